"""Numbers at risk that cannot be of the same arm as the curve."""

from collections.abc import Iterator

import numpy as np

from everyarm.analyses.reconstruct.intervals import NEAR_ZERO, cohort_at
from everyarm.analyses.reconstruct.outline import Outline
from everyarm.core.errors import Problem
from everyarm.readers.curves.curve import Series

MOST_EXCESS = 0.05  # of survival, that the table may need above the curve
LATEST = 5  # blurs, by which the curve and the table may disagree on when follow-up ends
UNLIKE = 3  # the ratio of their lengths at which their units are in doubt: under that of a month to a week
CHECK = "Check that both are of this arm and outcome, in one unit of time, and typed as printed."


def table_problems(outline: Outline, table: Series) -> Iterator[Problem]:
    """Only the first need be shown, since it may cause the rest."""
    followed = np.flatnonzero(table.value > 0)
    time, count, slack = table.time[followed], table.value[followed], LATEST * outline.blur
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

    low, high = outline.bounds(time)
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
