"""What an effect is an estimate of."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from everyarm.core.notes import Note, Notes
from everyarm.core.tables import plain
from everyarm.core.words import in_words, quoted
from everyarm.families.measures import Measure
from everyarm.terms.baseline_arms import At, Scope
from everyarm.terms.covariates import about_values


@dataclass(frozen=True)
class KnownBias:
    """That of the single-arm studies, for which some effects were corrected."""

    biased: str  # what it acts on: "odds", "hazard", "rate" or "mean"
    by_treatment: Mapping[str, float]  # the factor by which they overstate it, or for a mean the amount

    def _clause(self, size: float) -> str:
        names = quoted((name for name, own in self.by_treatment.items() if own == size), most=8)
        if self.biased == "mean":
            return f"{'overstate' if size > 0 else 'understate'} the mean under {names} by {abs(size):g}"
        if size > 1:
            return f"overstate the {self.biased} under {names} by a factor of {size:g}"
        return f"understate the {self.biased} under {names} by a factor of {1 / size:.3g} (a bias of {size:g})"

    @property
    def note(self) -> Note:
        clauses = in_words(map(self._clause, dict.fromkeys(self.by_treatment.values())))
        text = f"Single-arm studies are assumed to {clauses}. Results that use them are corrected for that bias."
        return Note("assumed_bias", text, treatments=self.by_treatment)


@dataclass(frozen=True)
class Estimand:
    measure: Measure
    kind: Literal["conditional", "marginal"] = "conditional"  # within a study, or between population averages
    at: At = field(default_factory=dict)  # the covariates' values
    scope: Scope | None = None  # the population and period, where the effect itself would differ in another
    bias: KnownBias | None = None

    @property
    def scale(self) -> Literal["log", "linear"]:
        """On which the numbers are held."""
        return "log" if self.measure.is_ratio else "linear"

    @property
    def has_subgroups(self) -> bool:
        return any(isinstance(value, str) for value in self.at.values())

    def agrees_with(self, other: "Estimand") -> bool:
        """Whether the two can be added, or drawn on one axis."""
        return (self.measure, self.kind, dict(self.at)) == (other.measure, other.kind, dict(other.at))

    @property
    def bias_notes(self) -> Notes:
        """What anything that rests on these effects must say."""
        return (self.bias.note,) if self.bias else ()

    @property
    def notes(self) -> Notes:
        """What a table or a figure of these effects must say, beyond their measure."""
        notes = []
        if self.at:
            notes.append(about_values(self.at))
        if self.scope is not None and self.kind == "conditional":
            notes.append(self.scope.sentence(self.measure.words))
        elif self.scope is not None and self.scope.follow_up is not None:
            notes.append(Note("period", f"Effects are {self.scope.period}."))
        return (*notes, *self.bias_notes)

    def details(self) -> dict[str, Any]:
        """As JSON holds it."""
        scope = asdict(self.scope) if self.scope else dict.fromkeys(part.name for part in fields(Scope))
        own = {"measure": self.measure.name, "scale": self.scale, "kind": self.kind, "at": plain(self.at)}
        own |= {"horizon": self.measure.horizon} if self.measure.horizon else {}
        return own | scope | ({"bias": asdict(self.bias)} if self.bias else {})
