"""The first of some arms against the second, or else by itself, under any weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.engines.adjusting import risk_sets
from everyarm.engines.adjusting.risk_sets import Timeline, TwoArmCox
from everyarm.families.measures import HR, OR, RMST, Measure

SIGNS = np.array([1.0, -1.0])


class Linearised(NamedTuple):
    estimate: float
    influence: Floats
    levels: Floats  # each arm's risk, mean, rate or restricted mean. A hazard ratio has none


def on_scale(measure: Measure, levels: Floats) -> Floats:
    """The arms are along the first axis."""
    assert measure.absolute is not None
    with np.errstate(divide="ignore", invalid="ignore"):
        return SIGNS[: len(levels)] @ measure.absolute.forward(levels)


def slopes_of_scale(measure: Measure, levels: Floats) -> Floats:
    """Of `on_scale`, against each arm's level."""
    return SIGNS[: len(levels)] / (levels * (1 - levels) if measure == OR else levels if measure.is_ratio else 1)


@dataclass(frozen=True, eq=False)
class Contrast(ABC):
    measure: Measure
    arms: Flags  # (one or two arms, patients)
    outcome: Floats
    time: Floats  # to the event, or over which events were counted; and otherwise 1

    @abstractmethod
    def estimates(self, weights: Floats) -> Floats:
        """For each row of weights."""

    @abstractmethod
    def linearised(self, weights: Floats) -> Linearised:
        """With the weights taken as known."""


class OfMeans(Contrast):
    def _levels(self, weights: Floats) -> Floats:
        return (self.arms * self.outcome) @ weights.T / ((self.arms * self.time) @ weights.T)

    def estimates(self, weights: Floats) -> Floats:
        return on_scale(self.measure, self._levels(weights))

    def linearised(self, weights: Floats) -> Linearised:
        levels = self._levels(weights)
        slopes = slopes_of_scale(self.measure, levels) / (self.arms @ (weights * self.time))
        influence = weights * (slopes @ self.arms) * (self.outcome - levels @ self.arms * self.time)
        return Linearised(float(on_scale(self.measure, levels)), influence, levels)


class OfTimes(Contrast, ABC):
    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.time, self.outcome > 0)

    def tallies(self, weights: Floats) -> list[risk_sets.Tally]:
        return [self.timeline.tally(weights, arm) for arm in self.arms]


class OfHazards(OfTimes):
    def estimates(self, weights: Floats) -> Floats:
        return TwoArmCox(self.timeline, *self.tallies(weights)).log_ratio

    def linearised(self, weights: Floats) -> Linearised:
        cox = TwoArmCox(self.timeline, *self.tallies(weights))
        slopes = np.where(self.arms[0], *map(self.timeline.by_patient, cox.slopes()))
        return Linearised(float(cox.log_ratio), weights * slopes, np.full(2, np.nan))


class OfRestrictedMeans(OfTimes):
    @cached_property
    def widths(self) -> Floats:
        assert self.measure.horizon is not None
        return self.timeline.widths(self.measure.horizon)

    def _levels(self, weights: Floats) -> Floats:
        curves = map(risk_sets.kaplan_meier, self.tallies(weights))
        return np.array([risk_sets.restricted_mean(self.widths, curve) for curve in curves])

    def estimates(self, weights: Floats) -> Floats:
        return on_scale(self.measure, self._levels(weights))

    def linearised(self, weights: Floats) -> Linearised:
        levels, slopes = self._levels(weights), np.zeros(len(weights))
        for sign, arm, tally in zip(SIGNS, self.arms, self.tallies(weights)):
            slopes += sign * arm * self.timeline.by_patient(risk_sets.slopes_of_restricted_mean(self.widths, tally))
        return Linearised(float(on_scale(self.measure, levels)), weights * slopes, levels)


def contrast_of(measure: Measure, arms: Flags, outcome: Floats, time: Floats) -> Contrast:
    kinds: dict[Measure, type[Contrast]] = {HR: OfHazards, RMST: OfRestrictedMeans}
    return kinds.get(measure, OfMeans)(measure, arms, outcome, time)
