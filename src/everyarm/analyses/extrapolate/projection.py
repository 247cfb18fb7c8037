"""An arm's survival at any time: its fitted curve, then what is assumed of its effect, and then the floor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from everyarm.analyses.extrapolate.cohort import Cohort
from everyarm.core.arrays import Floats
from everyarm.engines.parametric.distribution import Distribution

STEPS_FOR_ONE, STEPS_FOR_MANY = 2000, 120  # the limits of an interval need less precision than the estimate
STEPS_OF_WANING = 32
LARGEST_LOG = 200  # of a hazard, so that those of wild draws can still be multiplied and subtracted


class Curve(NamedTuple):
    """A family at one set of parameters or many. Its values are (draws, times)."""

    distribution: Distribution
    parameters: Floats

    @np.errstate(all="ignore")
    def cumulative_hazard(self, times: Floats) -> Floats:
        found = self.distribution.cumulative_hazard(self.parameters, np.where(times > 0, times, 1))
        return np.where(times > 0, found.clip(0, np.exp(LARGEST_LOG)), 0)

    @np.errstate(all="ignore")
    def hazard(self, times: Floats) -> Floats:
        return np.exp(self.distribution.log_hazard(self.parameters, times).clip(-LARGEST_LOG, LARGEST_LOG))


class Effect(NamedTuple):
    """After `since`, an arm's hazard is the reference's times their ratio at that time, which may wane."""

    reference: Curve
    since: float
    waning: tuple[float, float] | None

    def _waning_period(self) -> tuple[float, float]:
        start, end = self.waning or (np.inf, np.inf)
        return max(start, self.since), max(end, self.since)

    @property
    def breaks(self) -> Floats:
        return np.r_[self.since, np.linspace(*self._waning_period(), STEPS_OF_WANING + 1) if self.waning else []]

    def ratio(self, own: Curve, times: Floats) -> Floats:
        start, end = self._waning_period()
        left = ((end - times) / (end - start)).clip(0, 1) if start < end else times <= end
        since = np.array([self.since])
        return left * own.hazard(since) / self.reference.hazard(since) + (1 - left)


class Outcomes(NamedTuple):
    """Up to some time, for each draw."""

    median: Floats  # infinite where it is not reached
    mean: Floats
    alive: Floats  # at that time


@dataclass(frozen=True, eq=False)
class Projection:
    own: Curve
    effect: Effect | None = None
    floor: Cohort | None = None

    def hazard(self, times: Floats) -> Floats:
        hazard = self.own.hazard(times)
        if (effect := self.effect) is not None:
            assumed = effect.ratio(self.own, times) * effect.reference.hazard(times)
            hazard = np.where(times > effect.since, assumed, hazard)
        return hazard if self.floor is None else np.maximum(hazard, self.floor.hazard(times))

    def ratio_to(self, other: "Projection", times: Floats) -> Floats:
        return self.hazard(times) / other.hazard(times)

    def _grid(self, last: float) -> Floats:
        """Finest near zero, where curves change fastest, and with every time at which the hazard has a break."""
        steps = STEPS_FOR_ONE if len(self.own.parameters) == 1 else STEPS_FOR_MANY
        breaks = np.r_[self.effect.breaks if self.effect else [], self.floor.birthdays if self.floor else []]
        return np.union1d(last * np.linspace(0, 1, steps + 1) ** 3, breaks.clip(0, last))

    def cumulative_hazard(self, times: Floats) -> Floats:
        """A sum of differences of closed forms, each exact unless the effect wanes or the floor is met in it."""
        if self.effect is None and self.floor is None:
            return self.own.cumulative_hazard(times)
        grid = np.union1d(self._grid(times.max()), times)
        steps = np.diff(self.own.cumulative_hazard(grid))
        if (effect := self.effect) is not None and (first := np.searchsorted(grid, effect.since)) < len(grid) - 1:
            later = grid[first:]
            ratios = effect.ratio(self.own, (later[:-1] + later[1:]) / 2)
            steps[:, first:] = ratios * np.diff(effect.reference.cumulative_hazard(later))
        least = 0 if self.floor is None else np.diff(self.floor.cumulative_hazard(grid))
        totals = np.pad(np.maximum(steps, least).cumsum(axis=1), ((0, 0), (1, 0)))
        return totals[:, np.searchsorted(grid, times)]

    def survival(self, times: Floats) -> Floats:
        return np.exp(-self.cumulative_hazard(times))

    def outcomes(self, until: float) -> Outcomes:
        grid = self._grid(until)
        survival = self.survival(grid)
        return Outcomes(_median(grid, survival), np.asarray(np.trapezoid(survival, grid)), survival[:, -1].copy())


def _median(times: Floats, survival: Floats) -> Floats:
    median, reached = np.full(len(survival), np.inf), np.flatnonzero(survival[:, -1] <= 0.5)
    after = (survival[reached] <= 0.5).argmax(axis=1)
    high, low = survival[reached, after - 1], survival[reached, after]
    median[reached] = times[after] - (0.5 - low) / (high - low) * np.diff(times)[after - 1]
    return median
