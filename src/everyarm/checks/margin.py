"""The smallest effect that matters, as the range of effects that are too small to matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.formats import number
from everyarm.core.notes import Caution, Note
from everyarm.core.tables import Table
from everyarm.families.catalogue import absolute_scale
from everyarm.families.links import PROBIT_IN_LOGITS
from everyarm.families.measures import PROBIT, RD, Measure
from everyarm.families.scales import MEAN, Scale
from everyarm.results.absolute import at_first_threshold
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import GivenBaseline

LEAST_RATIO = 0.3  # below which a number is more likely a log or a difference in risks
LARGE_RATIO = 5


def _rescaled(effects: Floats, outcome: Floats, old: Scale, new: Scale) -> Floats:
    """Effects on one scale, as effects on another, where the comparator has this outcome."""
    outcome = np.clip(outcome, new.range[0] + 1e-12, new.range[1] - 1e-12)
    with np.errstate(divide="ignore"):
        return new.forward(np.clip(old.inverse(old.forward(outcome) + effects), *new.range)) - new.forward(outcome)


def between_measures(fit: FullFit, effects: Floats, versus: Ints, old: Measure, new: Measure) -> Floats:
    """Of the fit's own measure, its link's and its stand-in's."""
    if old == new:
        return effects
    if new == PROBIT and fit.measure == PROBIT:
        return effects / PROBIT_IN_LOGITS
    risks = at_first_threshold(fit.table("risks"))["estimate"][versus]
    return _rescaled(effects, risks, absolute_scale(fit.data, old), absolute_scale(fit.data, new))


@dataclass(frozen=True)
class Margin:
    fit: FullFit
    important: float | str
    baseline_risk: GivenBaseline = None

    def __post_init__(self) -> None:
        measure, lead = self.fit.measure, f"`important` is {self.important}"
        if isinstance(self.important, str):
            if measure.absolute is None or not self._scale.counts_events:
                raise refusal(f"{lead}, and the outcome is no event", f"Give a {measure.words}.")
            if self._scale.noun == "risk" and self._events >= 1000:
                raise refusal(f"{lead}, which no difference in risks can exceed", "Give fewer.")
        elif measure.is_ratio and (self.important < LEAST_RATIO or self.important == 1):
            raise refusal(
                f"{lead}, which is unlikely to be the smallest {measure.words} that matters",
                'Give a ratio such as 1.2 or 0.8, and not its log; or a difference in events, as in "20 per 1000".',
            )
        elif measure == RD and self.important >= 1:
            raise refusal(f"{lead}, which no risk difference can exceed", 'Give it as in 0.02, or "20 per 1000".')

    @property
    def _scale(self) -> Scale:
        return absolute_scale(self.fit.data, self.fit.measure)

    @property
    def _events(self) -> float:
        return float(str(self.important).split()[0])

    @property
    def needs_risks(self) -> bool:
        return isinstance(self.important, str) and self.fit.measure != RD

    @cached_property
    def _risks(self) -> Table:
        return at_first_threshold(self.fit.table("risks", baseline_risk=self.baseline_risk))

    @property
    def converged(self) -> bool:
        return not self.needs_risks or self._risks.converged

    def bounds(self, versus: Ints) -> Floats:
        """Below and above no effect, on the scale of the fit's effects: (2, comparators)."""
        sides = np.outer([-1.0, 1.0], np.ones(len(versus)))
        if self.needs_risks:
            return _rescaled(sides * self._events / 1000, self._risks["estimate"][versus], MEAN, self._scale)
        if isinstance(self.important, str):
            return sides * self._events / 1000
        return sides * (abs(np.log(self.important)) if self.fit.measure.is_ratio else self.important)

    @property
    def in_words(self) -> str:
        measure = self.fit.measure
        if isinstance(self.important, str):
            who = f' who reach "{cuts.first}"' if (cuts := self.fit.relative.cuts) else ""
            return f"{self._events:g} per 1,000" + (" units of exposure" if self._scale.noun == "rate" else who)
        article = "an" if measure.words[0] in "aeiou" else "a"
        reciprocal = f" or {number(1 / self.important)}" if measure.is_ratio else ""
        return f"{article} {measure.words} of {self.important:g}{reciprocal}"

    def notes(self) -> Iterator[Note]:
        text = f"The smallest effect that matters is {self.in_words}"
        if self.needs_risks:
            source = "the trials' baseline" if self.baseline_risk is None else "the given baseline"
            text += f", from the comparator's {self._scale.noun} at {source}"
        yield Note("important", f"{text}.")
        if self.fit.measure.is_ratio and not isinstance(self.important, str) and self.important >= LARGE_RATIO:
            advice = f'For a number of events, give "{self.important:g} per 1000".'
            yield Caution("important_large", f"Any effect short of {self.in_words} is taken not to matter.").advising(
                advice
            )


def idle_baseline_notes(baseline_risk: GivenBaseline, margin: Margin | None) -> Iterator[Note]:
    if baseline_risk is not None and not (margin and margin.needs_risks):
        yield Note("baseline_unused", "`baseline_risk` was not used here, since `important` needs no risk.")
