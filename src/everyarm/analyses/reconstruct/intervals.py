"""The intervals between the table's times, and when in each the censoring is likely to have been.

The number at risk is survival times the `cohort`, the size of the arm less what censoring has taken from it. So a death
lowers the curve by 1/cohort, and only censoring lowers the cohort. The table gives it at its own times.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from everyarm.analyses.reconstruct.cleaning import USUAL_NOISE
from everyarm.analyses.reconstruct.outline import Outline
from everyarm.core.arrays import Array, Floats
from everyarm.readers.curves.curve import Series

GRID = np.linspace(0, 1, 65)
NEAR_ZERO = 0.003, 0.01  # a curve that ends below half a step has reached zero, within these limits
DOUBT, OPEN_DOUBT = 0.001, 0.03  # the second is for an interval whose end the table does not give
EVEN_SHARE = 0.02  # of censoring, so that some can fall at any time


@dataclass(frozen=True, eq=False)
class Interval:
    """From its first time up to, but not including, its last."""

    time: Floats  # a grid
    censored: Floats  # the share of its censoring that is expected by each
    entering: int
    staying: int
    level: float  # of the curve at its end
    variance: float  # of that
    lead: float  # the share of the cohort's loss that comes before the average death
    doubt: float  # the variance of that, apart from chance
    is_last: bool
    is_flat_tail: bool

    @property
    def leaving(self) -> int:
        return self.entering - self.staying

    @property
    def most_events(self) -> int:
        return 0 if self.is_flat_tail else self.leaving


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The intervals hold all but the last patient, who leaves as the curve ends."""

    outline: Outline
    intervals: list[Interval]
    last_dies: bool

    def can_hold(self, total: int) -> bool:
        return total - self.last_dies <= sum(interval.most_events for interval in self.intervals)


def cohort_at(survival: Floats, at_risk: Array) -> Floats:
    return np.minimum.accumulate(at_risk / np.maximum(survival, USUAL_NOISE))


def follow_up_of(outline: Outline, table: Series, total: int | None) -> FollowUp:
    times, at_risk = table.time, table.value
    starts, entering = times[at_risk > 0], at_risk[at_risk > 0].astype(int)
    cohort = cohort_at(outline.before(starts), entering)
    reaches_zero = outline.level[-1] < np.clip(0.5 / cohort[-1], *NEAR_ZERO)
    last_dies = bool(total == entering[0] or (reaches_zero and total != 0))
    first_empty = times[at_risk == 0].min(initial=np.inf)
    is_open, moment = bool(np.isinf(first_empty)), min(outline.blur, np.diff(times).min(initial=np.inf)) / 100
    end = max(min(outline.last_fall if reaches_zero else outline.end, first_empty - moment), starts[-1] + moment)
    knots = np.r_[starts, end]

    level = np.r_[outline.before(starts[1:]), outline.level[-1]]
    variance, carried_on = outline.variance(knots[1:]), _carried_on(knots, cohort)
    if last_dies:
        height = max(outline.before(np.array([outline.last_fall - outline.blur]))[0], 1 / cohort[-1])
        level[-1] = height / max(round(height * carried_on), 1)  # several may share the last step
        variance[-1] = USUAL_NOISE**2 + (height - level[-1]) ** 2
    one_patient = min(1 / max(level[-1], USUAL_NOISE), cohort[-1])

    grids = starts[:, None] + np.diff(knots)[:, None] * GRID
    if len(times) > 1:
        remaining = PchipInterpolator(knots, np.r_[cohort, max(carried_on, one_patient) if is_open else one_patient])(
            grids
        )
        remaining[-1, -1] = one_patient
        lost = remaining[:, :1] - remaining
        lost += (EVEN_SHARE * lost[:, -1:] + 1e-6) * GRID
    else:  # follow-up mostly ends late; and with no total either, nothing shows that any ends early
        lost = np.array([np.floor(GRID) if total is None else 0.9 * GRID**2 + 0.1 * np.floor(GRID)])
    censored, lead = _timing(lost, np.maximum(outline.before(grids), USUAL_NOISE))

    last_doubt = 0 if len(times) == 1 and total is None else OPEN_DOUBT if is_open else DOUBT
    staying, tail = np.r_[entering[1:], 1], outline.last_fall + 2 * outline.blur
    intervals = [
        Interval(
            time=grids[at],
            censored=censored[at],
            entering=int(entering[at]),
            staying=int(staying[at]),
            level=float(level[at]),
            variance=float(variance[at]),
            lead=float(lead[at]),
            doubt=last_doubt if at == len(starts) - 1 else DOUBT,
            is_last=at == len(starts) - 1,
            is_flat_tail=starts[at] > tail or outline.level[-1] == 1,
        )
        for at in range(len(starts))
    ]
    return FollowUp(outline, intervals, last_dies)


def _timing(lost: Floats, survival: Floats) -> tuple[Floats, Floats]:
    """Each interval's `censored` and `lead`, from what the cohort has lost by each time on its grid."""
    censored = np.cumsum(np.diff(lost, prepend=0) * survival, axis=1)
    at_deaths = np.average(lost[:, :-1], weights=1e-12 - np.diff(survival), axis=1)
    return censored / censored[:, -1:], at_deaths / lost[:, -1]


def _carried_on(knots: Floats, cohort: Floats) -> float:
    """The cohort at the end, if it goes on shrinking as in the table's last interval."""
    if len(cohort) == 1:
        return float(cohort[0])
    return float(cohort[-1] + (cohort[-1] - cohort[-2]) / (knots[-2] - knots[-3]) * (knots[-1] - knots[-2]))
