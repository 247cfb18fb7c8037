"""Numbers at risk and totals that cannot be of the same arm as the curve."""

from collections.abc import Iterator

import numpy as np

from everyarm.analyses.reconstruct.intervals import NEAR_ZERO, cohort_at
from everyarm.analyses.reconstruct.outline import Outline
from everyarm.core.errors import Problem
from everyarm.readers.curves.curve import Series

MOST_EXCESS = 0.05  # of survival, that the table may need above the curve
MOST_DISTORTION = 0.02  # of survival, for the sake of meeting the total
UNLIKE = 3  # the ratio of their lengths at which their units are in doubt: under that of a month to a week
CHECK = "Check that both are of this arm and outcome, in one unit of time, and typed as printed."


def table_problems(outline: Outline, table: Series) -> Iterator[Problem]:
    """Only the first need be shown, since it may cause the rest."""
    followed = np.flatnonzero(table.value > 0)
    time, count, slack = table.time[followed], table.value[followed], outline.slack
    cohort = cohort_at(outline.before(time), count)
    is_far_longer = time[-1] > UNLIKE * outline.end and cohort[-1] < cohort[0] * 0.9
    is_far_shorter = (
        len(table.time) > 2 and table.time[-1] * UNLIKE < outline.last_fall and cohort[-1] < cohort[0] * 0.7
    )
    if is_far_shorter or is_far_longer:
        found = f"the points run to time {outline.end:.4g}, and the numbers at risk to {table.time[-1]:g}"
        yield table.problem(found, "Give both in one unit of time, and the whole of the curve.", [-1])
    if len(followed) < len(table.time):
        empty = table.time[len(followed)]
        if outline.before(np.array([empty + slack]))[0] - outline.level[-1] > NEAR_ZERO[1]:
            found = f"nobody is at risk at time {empty:g}, but the curve falls until {outline.last_fall:.4g}"
            yield table.problem(found, CHECK, [len(followed)])
    if outline.level[-1] * cohort[0] < 0.25 and time[-1] > outline.last_fall + slack and cohort[0] * NEAR_ZERO[0] < 1:
        found = f"the curve reaches zero at time {outline.last_fall:.4g}, but some are at risk at {time[-1]:g}"
        yield table.problem(found, CHECK, followed[-1:])

    low, high = outline.bounds(time, slack)
    low[0] = 1
    least_step = np.maximum.accumulate(low / count)  # steps can only grow, as patients are censored
    excess = least_step * count - high
    if excess[worst := int(excess.argmax())] > MOST_EXCESS:
        since = int((low / count)[:worst].argmax())
        found = (
            f"{count[worst]:g} of the {count[since]:g} at risk at time {time[since]:g} remain at {time[worst]:g}, "
            f"but by the curve only {count[since] * high[worst] / low[since]:.0f} survive"
        )
        yield table.problem(found, CHECK, [since, worst])


def events_allowed(outline: Outline, table: Series) -> tuple[float, float]:
    """The fewest, if all censoring comes first in its interval, and the most, if it comes last."""
    followed = table.take(table.value > 0)
    entering, staying = followed.value, np.r_[followed.value[1:], 0]
    low, high = (
        np.r_[1, levels, outline.level[-1]].clip(min=1e-6)
        for levels in outline.bounds(followed.time[1:], outline.slack)
    )
    fewest = np.minimum(staying * (high[:-1] / high[1:] - 1), entering - staying).sum()
    most = (entering * (1 - low[1:] / low[:-1])).sum()
    slack = MOST_DISTORTION * entering[0] + 0.5
    return max(fewest - slack, float(outline.level[-1] < 1 - MOST_DISTORTION)), most + slack
