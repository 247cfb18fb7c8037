"""The measures of effect that several families, or the links, share."""

from dataclasses import dataclass, field, replace

from everyarm.core.words import plural
from everyarm.families import scales
from everyarm.families.scales import Scale


@dataclass(frozen=True)
class Measure:
    name: str
    noun: str
    is_ratio: bool
    absolute: Scale | None = field(compare=False, repr=False)  # on which it adds to a baseline, if it can
    horizon: float | None = field(default=None, compare=False)  # to which it is an average over time, or an area

    def up_to(self, horizon: float | None) -> "Measure":
        return replace(self, horizon=horizon)

    def _over_time(self, noun: str) -> str:
        if self.horizon is None:
            return noun
        return f"{'average ' if self.is_ratio else ''}{noun} (to time {self.horizon:g})"

    @property
    def words(self) -> str:
        return self._over_time(self.noun)

    @property
    def label(self) -> str:
        """Its `name`, told apart from the same over another period."""
        return self.name if self.horizon is None else f"{self.name} to time {self.horizon:g}"

    @property
    def plural(self) -> str:
        return self._over_time(plural(self.noun))

    @property
    def analysis_scale(self) -> str:
        """In words."""
        return self._over_time(f"log {self.noun}" if self.is_ratio else self.noun)

    @property
    def heading(self) -> str:
        """Of a column on the scale of the analysis."""
        return f"log_{self.name}" if self.is_ratio else self.name

    @property
    def no_effect(self) -> float:
        """As it is read, and not as its log."""
        return 1.0 if self.is_ratio else 0.0


OR = Measure("OR", "odds ratio", True, scales.LOG_ODDS)
RR = Measure("RR", "risk ratio", True, scales.LOG_RISK)
RD = Measure("RD", "risk difference", False, scales.RISK)
HR = Measure("HR", "hazard ratio", True, scales.LOG_HAZARD)
IRR = Measure("IRR", "rate ratio", True, scales.LOG_RATE)
MD = Measure("MD", "mean difference", False, scales.MEAN)
SMD = Measure("SMD", "standardised mean difference", False, None)
RMST = Measure("RMST", "difference in restricted mean survival", False, scales.RESTRICTED_MEAN)
PROBIT = Measure("probit", "probit difference", False, scales.PROBITS)  # what a model estimates under that link
