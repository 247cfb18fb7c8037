"""How many of those who leave each interval had the event.

Whole numbers are chosen for all the intervals together, so that they add up to the total and make the curve's levels at
the table's times most likely. Those levels are read with error, and depend on the unknown order of deaths and
censoring. A Kalman filter weighs the two along each path of a Viterbi search.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from everyarm.analyses.reconstruct.filtering import Belief
from everyarm.analyses.reconstruct.intervals import Interval
from everyarm.core.arrays import Floats, Ints

SHAPE_DOUBT = 0.02  # as if the expected timing of censoring rested on 50 patients
WORST_AXIS = 0.004  # a greater error in it would be a sign of something else
MOVES = np.arange(-4, 5)  # of one interval's events, in strides
DRIFTS = np.arange(-8, 9)  # of their running total
MOST_SEARCHES = 10  # at each stride


class Allocation(NamedTuple):
    events: Ints
    levels: Floats  # the best estimate of survival at each interval's end
    shift: float  # and of the errors in the axis of survival, as `Belief` has them
    stretch: float


class _Step(NamedTuple):
    """Over one interval, on the best path to each drift."""

    events: Ints
    origin: Ints  # the place of the drift before it
    ratio: Floats
    predicted: Belief
    updated: Belief


def allocate(intervals: Sequence[Interval], total: int | None) -> Allocation:
    """The total must be within what the intervals can hold."""
    events = _first_guess(intervals, total)
    stride = max(intervals[0].entering // 200, 1)
    while True:  # from coarse to fine, so that the work hardly grows with the size of the arm
        for _ in range(MOST_SEARCHES):
            found = _best_near(intervals, events, stride, keeps_total=total is not None)
            is_settled, events = np.abs(found.events - events).max() < stride * MOVES[-1], found.events
            if is_settled:
                break
        if stride == 1:
            return found
        stride = max(stride // 3, 1)


def _first_guess(intervals: Sequence[Interval], total: int | None) -> Ints:
    level = np.maximum([1, *(one.level for one in intervals)], 1e-6)
    lead, entering, staying = np.transpose([(one.lead, one.entering, one.staying) for one in intervals])
    cohort = (1 - lead) * entering / level[:-1] + lead * staying / level[1:]
    most = np.array([one.most_events for one in intervals])
    events = np.clip(np.round(-np.diff(level) * cohort), 0, most).astype(int)
    if total is None or total == events.sum():
        return events
    gap = total - events.sum()
    room = np.cumsum(most - events if gap > 0 else events)
    return events + np.sign(gap) * np.diff(room * abs(gap) // room[-1], prepend=0)


def _survival_ratio(interval: Interval, events: Ints, lead: Floats | float) -> Floats:
    """The r at which events = (1 − r)((1 − lead) entering + lead staying / r): the fall times the mean cohort."""
    early, late = (1 - lead) * interval.entering, lead * interval.staying
    slope = events + late - early
    return np.asarray((np.sqrt(slope**2 + 4 * early * late) - slope) / (2 * early))


def _ratio_and_spread(interval: Interval, events: Ints) -> tuple[Floats, Floats]:
    """The lead varies by chance, the more so with few censored, and since their expected timing is only a guess."""
    lead, censored = interval.lead, np.maximum(interval.leaving - events, 1)
    spread = np.sqrt(lead * (1 - lead) * (0.4 / censored + SHAPE_DOUBT) + interval.doubt)
    leads = np.clip([lead - spread, np.full(len(events), lead), lead + spread], 1e-6, 1 - 1e-6)
    high, middle, low = _survival_ratio(interval, events, leads)
    return middle, (high - low) / 2


def _best_near(intervals: Sequence[Interval], guess: Ints, stride: int, *, keeps_total: bool) -> Allocation:
    origins = DRIFTS[:, None] - MOVES - DRIFTS[0]  # (drift, move): the place of the drift before the move
    is_outside = (origins < 0) | (origins >= len(DRIFTS))
    origins = origins.clip(0, len(DRIFTS) - 1)
    cost = np.where(DRIFTS == 0, 0, np.inf)
    belief = Belief.at_start(len(DRIFTS))
    steps = []
    for interval, centre in zip(intervals, guess):
        events = centre + stride * MOVES
        possible = events.clip(0, interval.most_events)
        ratio, spread = _ratio_and_spread(interval, possible)
        predicted = belief.at(origins).carried(ratio, spread)
        updated, misfit = predicted.given(interval.level, interval.variance)
        costs = np.where(is_outside | (events != possible), np.inf, cost[origins] + misfit)
        move = costs.argmin(axis=1)
        best = np.arange(len(DRIFTS)), move
        cost, belief = costs[best], updated.at(best)
        steps.append(_Step(events[move], origins[best], ratio[move], predicted.at(best), belief))
    return _traced_back(steps, int(-DRIFTS[0] if keeps_total else cost.argmin()))


def _traced_back(steps: Sequence[_Step], place: int) -> Allocation:
    state = steps[-1].updated.mean[place]
    events, levels = [steps[-1].events[place]], [state[0]]
    for later, step in pairwise(reversed(steps)):
        origin = later.origin[place]
        state = step.updated.at(origin).smoothed(later.ratio[place], later.predicted.at(place), state)
        events.append(step.events[origin])
        levels.append(state[0])
        place = origin
    return Allocation(np.array(events[::-1]), np.array(levels[::-1]), *state[1:].clip(-WORST_AXIS, WORST_AXIS))
