"""The result of `tipping`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from everyarm.analyses.tipping.finding import Finding, Range
from everyarm.analyses.tipping.wording import tipping_sentence
from everyarm.core.hooks import above
from everyarm.core.kinds import Choice
from everyarm.core.notes import Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table, plain
from everyarm.data.dataset import Data
from everyarm.families.measures import Measure
from everyarm.results.estimand import Estimand
from everyarm.results.result import FORMAT, Summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TippingPoints(Summarised):
    """Where conclusions change, across ranges of assumptions about the single-arm studies."""

    KEPT = ("conclusions",)

    estimand: Estimand
    reference: str
    threshold: float  # as the user reads it
    biased: str  # what a bias acts on: "odds", "hazard", "rate" or "mean"
    model: Mapping[str, Any]
    tables: Mapping[Range, Table]
    findings: tuple[Finding, ...]
    converged: bool
    notes: Notes
    source: Data | None = None  # JSON does not hold it

    @property
    def measure(self) -> Measure:
        """The measure of the effects, such as the odds ratio."""
        return self.estimand.measure

    @property
    def title(self) -> str:
        return f"Tipping points: {self.estimand.kind} {self.measure.plural} against {self.reference}"

    @property
    def printed_tables(self) -> list[Table]:
        return list(self.tables.values())

    @cached_property
    def conclusions(self) -> list[str]:
        """The findings as sentences."""
        sentences = [tipping_sentence(finding, self.threshold, self.biased) for finding in self.findings]
        return sentences if self.converged else [f"Not converged: {sentence}" for sentence in sentences]

    def curve(self, range: Range) -> "DataFrame":
        """The effects across one range of assumptions.

        Args:
            range: The "weight" on the single-arm studies, a "bias" in them, which of them is "omitted", or under
                the default method the size of the "prior" on each SD.

        Returns:
            A row for each refit and treatment.

        Example:
            >>> ea.tipping("example:spondylitis").curve("weight")["weight"].tolist()[::9]
            [0.0, 1.0]
        """
        Choice(choices=tuple(self.tables)).read("range", range)
        return self.tables[range].frame()

    @with_plot_keywords
    def plot(self, treatment: str | None = None, **options: Any) -> "Figure":
        """One treatment's effect, by the weight on the single-arm studies, by their bias, and by any priors.

        Args:
            treatment: By default, the first that is not the reference.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.tipping("example:spondylitis").plot().savefig("tipping.svg")
        """
        return above("plots")("tipping", self, treatment, **options)

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them: unrounded, with ratios on the log scale.

        Returns:
            The `ranges` of refits, the `findings` as values, and the same as sentences in `conclusions`.

        Example:
            >>> list(ea.tipping("example:spondylitis").to_dict()["ranges"])
            ['weight', 'bias', 'omitted', 'prior']
        """
        document = {
            "format": FORMAT,
            "measure": self.measure.name,
            "scale": self.estimand.scale,
            "estimand": self.estimand.kind,
            "estimand_details": self.estimand.details(),
            "reference": self.reference,
            "threshold": self.threshold,
            "biased": self.biased,
            "model": self.model,
            "ranges": {name: table.records() for name, table in self.tables.items()},
            "table_details": {name: table.details() for name, table in self.tables.items()},
            "findings": [vars(finding) for finding in self.findings],
            "conclusions": self.conclusions,
            "diagnostics": {"converged": self.converged},
            "notes": self.notes,
            "note_details": note_details(self.notes),
        }
        return plain(document)
