"""One curve to its patients, and how much of its table and total can be honoured."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.analyses.reconstruct.cleaning import USUAL_NOISE, Cleaned, cleaned
from everyarm.analyses.reconstruct.contradictions import events_allowed, table_problems
from everyarm.analyses.reconstruct.intervals import cohort_at, follow_up_of
from everyarm.analyses.reconstruct.notes import arm_notes
from everyarm.analyses.reconstruct.outline import BLUR, Outline, outline_of
from everyarm.analyses.reconstruct.placement import patients_of
from everyarm.analyses.reconstruct.spec import Falls
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Note
from everyarm.data.patients import Patients
from everyarm.readers.curves.curve import Count, Curve, Series

MOST_UNSEEN_EVENTS = 5  # that would be expected on a stretch that is taken to be flat
GROSS_MISS = 0.05  # of survival
FEW_EVENTS, SMALL_SHARE = 5, 0.25  # a total that is out by more than both is of something else


def reconstruct_arm(curve: Curve, falls: Falls) -> tuple[ReconstructedArm, list[Note]]:
    points, table = cleaned(curve.points), curve.at_risk
    outline = _outline(points, table, falls)
    refuse_any(islice(table_problems(outline, table), 1))
    shown = _as_far_as_shown(outline, table, curve.total)

    def arm_of(patients: Patients) -> ReconstructedArm:
        return ReconstructedArm(
            study=curve.points.name.study,
            treatment=curve.points.name.treatment,
            patients=patients,
            point_times=np.delete(curve.points.time, points.strays),
            point_survival=np.delete(curve.points.value, points.strays),
            blur=outline.slack / 2,
            table_times=table.time,
            at_risk=table.value.astype(int),
            total_events=curve.total,
        )

    met = None if curve.total is None else _meeting(outline, shown, curve.total)
    arm = None if met is None else arm_of(met)
    if arm is None or arm.curve_misses.max() > GROSS_MISS:
        free = arm_of(_without_total(outline, shown))
        if arm is None or _is_distorted(arm, free):
            # The total is set aside, and may count events after the figure ends.
            refuse_any(_total_problems(curve.events, free.events))
            arm = free
    return arm, list(arm_notes(arm, curve, points.strays, outline.end))


def _outline(points: Cleaned, table: Series, falls: Falls) -> Outline:
    followed, end = table.take(table.value > 0), points.time[-1]
    cohort = cohort_at(np.interp(followed.time, points.time, points.level), followed.value)
    blur = max(BLUR * np.clip(table.time[-1], end, 2 * end), points.time_noise)
    return outline_of(points, 1 / np.interp(points.time, followed.time, cohort), blur, falls)


def _as_far_as_shown(outline: Outline, table: Series, total: int | None) -> Series:
    """A table may outrun the points since a flat tail was not read, or since the reading stopped short.

    The tail is added only if few events could be expected on it, or if the total says that there were none.
    """
    is_shown = table.time <= outline.end + outline.slack
    exposure = np.diff(table.time[~is_shown], prepend=outline.end) @ table.value[~is_shown]
    hazard = -np.log(max(outline.level[-1], USUAL_NOISE)) / outline.end
    if hazard * exposure <= MOST_UNSEEN_EVENTS:
        return table
    is_accounted_for = total is not None and total <= _without_total(outline, table).event.sum() + FEW_EVENTS
    return table if is_accounted_for else table.take(is_shown)


def _without_total(outline: Outline, table: Series) -> Patients:
    return patients_of(follow_up_of(outline, table, None), None)


def _meeting(outline: Outline, table: Series, total: int) -> Patients | None:
    """None if no timing of the censoring could give that many events."""
    (fewest, most), follow_up = events_allowed(outline, table), follow_up_of(outline, table, total)
    return patients_of(follow_up, total) if fewest <= total <= most and follow_up.can_hold(total) else None


def _is_distorted(met: ReconstructedArm, free: ReconstructedArm) -> bool:
    """Without a table there is nothing to judge by, since the free curve then has no censoring and always fits."""
    is_far = len(met.at_risk) > 1 and abs(met.events - free.events) > FEW_EVENTS
    return bool(is_far and met.curve_misses.max() > free.curve_misses.max() + GROSS_MISS)


def _total_problems(total: Count | None, shown: int) -> Iterator[Problem]:
    if total and abs(shown - total.value) > max(FEW_EVENTS, SMALL_SHARE * shown):
        found = f"the total is {total.value:g} events, but the curve and the number of patients show about {shown}"
        remedy = "Check that it is of this arm and outcome. If it counts events after the curve ends, leave it out."
        yield total.problem(found, remedy)
