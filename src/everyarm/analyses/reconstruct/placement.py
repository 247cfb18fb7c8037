"""The times of each interval's events and censoring."""

from typing import NamedTuple

import numpy as np

from everyarm.analyses.reconstruct.allocation import allocate
from everyarm.analyses.reconstruct.filtering import SHIFT
from everyarm.analyses.reconstruct.intervals import FollowUp, Interval
from everyarm.analyses.reconstruct.outline import Outline
from everyarm.core.arrays import Floats, Ints
from everyarm.data.patients import Patients

TILTS = np.sinh(np.linspace(-2.8, 2.8, 61))  # on the log odds, and finest near 0
MOST_ROUNDS = 6
MARGIN = 0.001  # of an interval: how far before a time is just before it
CLEAR_STEP = 0.005  # of survival: high enough to be seen through the noise
WORST_FIT = 9  # that one level can count for, since it may have been read on a vertical line


class _Order(NamedTuple):
    """Of one interval's events and censoring."""

    censored_before: Ints  # each event
    levels: Floats  # of the curve: at the start, and after each event
    tilt: float


def patients_of(follow_up: FollowUp, total: int | None) -> Patients:
    intervals = follow_up.intervals
    allocation = allocate(intervals, None if total is None else total - follow_up.last_dies)
    outline = follow_up.outline.corrected(allocation.shift, allocation.stretch)
    deaths, censored, level = [], [], 1.0
    for interval, events, target in zip(intervals, allocation.events.tolist(), allocation.levels.tolist()):
        order = _best_order(interval, outline, events, level, target)
        deaths.append(_event_times(interval, outline, order.levels))
        censored.append(_censoring_times(interval, order, deaths[-1]))
        level = order.levels[-1]
    (deaths if follow_up.last_dies else censored).append(intervals[-1].time[-1:])
    time = np.concatenate(deaths + censored)
    return Patients.of(time, np.arange(len(time)) < sum(map(len, deaths)), is_reconstructed=True)


def _best_order(interval: Interval, outline: Outline, events: int, level: float, target: float) -> _Order:
    """With the censoring tilted earlier or later, so that the steps fit the points and end near the `target`.

    The events' times depend on the heights of their steps, and those on who is censored by then: so both in turn.
    """
    censored, uncensored = interval.leaving - events, interval.entering - np.arange(events)
    if not (events and censored):
        return _Order(np.zeros(events, int), level * np.cumprod(np.r_[1, 1 - 1 / uncensored]), 0)
    oddness = TILTS**2 * (2 + min(censored, 20)) / 8  # many censored are less likely all to be early, or all late
    read, error = outline.levels_read(interval.time[0], interval.time[-1])
    guess, best = np.linspace(level, target, events + 1), None
    for _ in range(MOST_ROUNDS):
        share = np.interp(_event_times(interval, outline, guess), interval.time[:-1], interval.censored[:-1])
        gone = np.round(censored * _tilted(share, TILTS[:, None]))
        curves = level * np.cumprod(np.c_[np.ones(len(TILTS)), 1 - 1 / (uncensored - gone)], axis=1)
        misfit = oddness + (curves[:, -1] - target) ** 2 / (interval.variance / 3)
        if (level - target) / events > CLEAR_STEP:
            misfit += _misfit_of_steps(curves, read, error)
        earlier, best = best, int(misfit.argmin())
        if best == earlier:
            break
        guess = curves[best] if earlier is None else (guess + curves[best]) / 2  # or it could swing to and fro
    return _Order(gone[best].astype(int), curves[best], float(TILTS[best]))


def _tilted(share: Floats, tilt: Floats | float) -> Floats:
    """With its odds multiplied by exp(tilt)."""
    raised = share * np.exp(tilt)
    return np.asarray(raised / (raised + 1 - share))


def _misfit_of_steps(curves: Floats, read: Floats, error: Floats) -> Floats:
    """A level that was read should be that of some step. Steps grow with censoring, so this says when that came."""
    distance = np.abs(curves[:, :, None] - read).min(axis=1)
    return np.asarray(np.minimum(distance**2 / (error**2 + SHIFT**2 / 2), WORST_FIT).sum(axis=1))


def _event_times(interval: Interval, outline: Outline, levels: Floats) -> Floats:
    """Where the outline passes the middle of each step."""
    return _inside(outline.time_at((levels[:-1] + levels[1:]) / 2), interval)


def _censoring_times(interval: Interval, order: _Order, deaths: Floats) -> Floats:
    ranks = np.arange(interval.leaving - len(deaths))
    shares = _tilted((ranks + 0.5) / max(len(ranks), 1), -order.tilt)
    limits, deaths_before = np.r_[0, deaths, np.inf], np.searchsorted(order.censored_before, ranks, side="right")
    margin = np.ptp(interval.time) * MARGIN
    expected = np.interp(shares, interval.censored, interval.time)
    times = _inside(
        np.maximum(np.minimum(expected, limits[deaths_before + 1] - margin), limits[deaths_before]), interval
    )
    if interval.is_last:  # those who are left when the curve ends
        times[(shares > interval.censored[-2]) & (deaths_before == len(deaths))] = interval.time[-1]
    return times


def _inside(times: Floats, interval: Interval) -> Floats:
    """So that the table is met, and nobody leaves at time 0. They keep no more decimals than that needs."""
    start, stop = interval.time[[0, -1]]
    margin = (stop - start) * MARGIN
    decimals = int(np.ceil(-np.log10(margin))) + 1
    return np.asarray(
        times.clip(0 if start else margin, stop if interval.is_last else stop - margin)
        .round(decimals)
        .clip(start, stop)
    )
