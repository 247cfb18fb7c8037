"""The times of each interval's events and censoring."""

import numpy as np
from scipy.optimize import brentq

from everyarm.analyses.reconstruct.allocation import allocate
from everyarm.analyses.reconstruct.intervals import FollowUp, Interval
from everyarm.analyses.reconstruct.outline import Outline
from everyarm.core.arrays import Floats
from everyarm.data.patients import Patients

RELUCTANCE = 1e-4  # the miss of survival that is worth a tilt of 1
ROUNDS = 3
MOST_TILT = 8.0  # on the log odds


def patients_of(follow_up: FollowUp, total: int | None) -> Patients:
    intervals = follow_up.intervals
    allocation = allocate(intervals, None if total is None else total - follow_up.last_dies)
    outline = follow_up.outline.corrected(allocation.shift, allocation.stretch)
    deaths, censored, level = [], [], 1.0
    for interval, events, target in zip(intervals, allocation.events.tolist(), allocation.levels.tolist()):
        died, tilt, level = _events_in(interval, outline, events, level, target)
        deaths.append(died)
        censored.append(_censoring_times(interval, interval.leaving - events, tilt, follow_up))
    (deaths if follow_up.last_dies else censored).append(intervals[-1].time[-1:])
    time = np.concatenate(deaths + censored)
    return Patients.of(time, np.arange(len(time)) < sum(map(len, deaths)), is_reconstructed=True)


def _tilted(share: Floats, tilt: float) -> Floats:
    """With its odds multiplied by exp(tilt), so that the censoring comes earlier."""
    raised = share * np.exp(tilt)
    return np.asarray(raised / (raised + 1 - share))


def _inside(times: Floats, interval: Interval) -> Floats:
    """So that the table is met, and nobody leaves at time 0."""
    start, stop = interval.time[[0, -1]]
    margin = (stop - start) / 1000
    return times.clip(start or margin, stop - margin)


def _events_in(
    interval: Interval, outline: Outline, events: int, level: float, target: float
) -> tuple[Floats, float, float]:
    """Their times, the tilt of the censoring that takes the curve from `level` nearest to `target`, and where it ends.

    Each event is put where the outline passes the middle of its step. The steps' heights depend on who has been
    censored by then, so the two are found in turn.
    """
    if not events:
        return np.empty(0), 0.0, level
    censored, uncensored = interval.leaving - events, interval.entering - np.arange(events)

    def levels_after(gone: Floats) -> Floats:
        return level * np.cumprod(1 - 1 / (uncensored - gone))

    def miss(tilt: float, share: Floats) -> float:
        return float(levels_after(censored * _tilted(share, tilt))[-1] - target) - RELUCTANCE * tilt

    after: Floats = np.linspace(level, target, events + 1)[1:]
    for _ in range(ROUNDS if censored else 2):
        times = _inside(outline.time_at((np.r_[level, after[:-1]] + after) / 2), interval)
        share = np.interp(times, interval.time[:-1], interval.censored[:-1])
        highest, lowest = miss(-MOST_TILT, share), miss(MOST_TILT, share)
        if highest > 0 > lowest:
            tilt = brentq(miss, -MOST_TILT, MOST_TILT, args=(share,), xtol=0.01)
        else:
            tilt = MOST_TILT if lowest >= 0 else -MOST_TILT
        after = levels_after(np.round(censored * _tilted(share, tilt)))
    return times, tilt, float(after[-1])


def _censoring_times(interval: Interval, count: int, tilt: float, follow_up: FollowUp) -> Floats:
    shares = _tilted((np.arange(count) + 0.5) / max(count, 1), -tilt)
    times = _inside(np.interp(shares, interval.censored, interval.time), interval)
    if interval.is_open and not follow_up.last_dies:  # those who are left when the curve ends
        times[shares > interval.censored[-2]] = interval.time[-1]
    return times
