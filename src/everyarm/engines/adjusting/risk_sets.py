"""Who was at risk at each event, in weights; and the hazard ratio and restricted mean that follow."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints, ranges

MOST_STEPS, LONGEST_STEP, SETTLED = 40, 2.0, 1e-7
NOBODY = 1e-150  # in place of a weight of zero, where it divides


class Tally(NamedTuple):
    """Of one arm, with the times along the last axis. It can also be the slopes of some result against these."""

    events: Floats
    at_risk: Floats


def from_here_on(values: Floats) -> Floats:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


class Timeline:
    """The distinct times of some patients' events."""

    def __init__(self, time: Floats, event: Flags) -> None:
        self.event = event
        self.times, self.ties = np.unique(time[event], return_counts=True)
        self.last = np.searchsorted(self.times, time, side="right") - 1  # at which each was at risk, or −1

    @cached_property
    def efron(self) -> tuple[Ints, Floats]:
        """For each event, its time's position, and the share of those tied with it who are taken to have gone."""
        at = np.repeat(np.arange(len(self.times)), self.ties)
        return at, ranges(np.zeros_like(self.ties), self.ties) / self.ties[at]

    def by_time(self, of_events: Floats) -> Floats:
        return np.add.reduceat(of_events, np.cumsum(self.ties) - self.ties, axis=-1)

    def _by_last_time(self, weights: Floats, among: Flags) -> Floats:
        patients = np.flatnonzero(among & (self.last >= 0))
        rows, places = np.atleast_2d(weights).take(patients, axis=1), self.last[patients]
        sums = np.array([np.bincount(places, row, len(self.times)) for row in rows], dtype=float)
        return sums.reshape(*weights.shape[:-1], len(self.times))

    def tally(self, weights: Floats, among: Flags) -> Tally:
        """The patients are along the last axis of `weights`."""
        return Tally(self._by_last_time(weights, among & self.event), from_here_on(self._by_last_time(weights, among)))

    def remaining(self, tally: Tally) -> Floats:
        """At risk at each event, by Efron's method."""
        at, gone = self.efron
        return tally.at_risk.take(at, axis=-1) - gone * tally.events.take(at, axis=-1) + NOBODY

    def through_remaining(self, slopes: Floats) -> Tally:
        """From slopes against `remaining`, to those against its tally."""
        return Tally(-self.by_time(self.efron[1] * slopes), self.by_time(slopes))

    def by_patient(self, slopes: Tally) -> Floats:
        """From slopes against a tally, to those against each patient's weight."""
        at_risk, events = np.cumsum(slopes.at_risk, axis=-1)[..., self.last], slopes.events[..., self.last]
        return np.where(self.last >= 0, at_risk + self.event * events, 0)

    def widths(self, horizon: float) -> Floats:
        """From the start to the first time, and from each time to the next, as far as the horizon."""
        return np.diff(np.r_[0, np.minimum(self.times, horizon), horizon])


class TwoArmCox:
    """Of the first arm against the second, for any number of tallies at once."""

    def __init__(self, timeline: Timeline, first: Tally, second: Tally) -> None:
        self.timeline, self.observed = timeline, first.events.sum(axis=-1)
        self.mass = ((first.events + second.events) / timeline.ties).take(timeline.efron[0], axis=-1)
        self.remaining = timeline.remaining(first), timeline.remaining(second)

    def _chance(self, log_ratio: Floats) -> Floats:
        """That each event was in the first arm."""
        first = self.remaining[0] * np.exp(log_ratio)[..., None]
        return first / (first + self.remaining[1])

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def log_ratio(self) -> Floats:
        """NaN where the events put it at zero or infinity."""
        found = np.zeros_like(self.observed)
        for _ in range(MOST_STEPS):
            chance = self._chance(found)
            expected = self.mass * chance
            step = (self.observed - (total := expected.sum(axis=-1))) / (total - np.vecdot(expected, chance))
            found = found + step.clip(-LONGEST_STEP, LONGEST_STEP)
            if not (np.abs(step) > SETTLED).any():
                break
        return np.where((np.abs(step) <= SETTLED) & (np.abs(found) < 20), found, np.nan)

    def slopes(self) -> tuple[Tally, Tally]:
        """Of one log ratio, against each arm's tally."""
        line, chance = self.timeline, self._chance(self.log_ratio)
        variance = self.mass * chance * (1 - chance)
        usual, information = line.by_time(chance) / line.ties, variance.sum()
        first, second = (line.through_remaining(variance / one / information) for one in self.remaining)
        return (
            Tally((1 - usual) / information - first.events, -first.at_risk),
            Tally(second.events - usual / information, second.at_risk),
        )


def hazards(tally: Tally) -> Floats:
    return np.minimum(tally.events / (tally.at_risk + NOBODY), 1)


def restricted_mean(widths: Floats, survival: Floats) -> Floats:
    """Given the survival just after each time."""
    return widths[0] + survival @ widths[1:]


def kaplan_meier(tally: Tally) -> Floats:
    return np.cumprod(1 - hazards(tally), axis=-1)


def slopes_of_restricted_mean(widths: Floats, tally: Tally) -> Tally:
    survivors = np.maximum(tally.at_risk - tally.events, NOBODY)
    against_events = -from_here_on(widths[1:] * kaplan_meier(tally)) / survivors
    return Tally(against_events, -against_events * hazards(tally))
