"""One curve to its patients, and how much of its table and total can be honoured."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.analyses.reconstruct.cleaning import USUAL_NOISE, Cleaned, cleaned
from everyarm.analyses.reconstruct.contradictions import LATEST, table_problems
from everyarm.analyses.reconstruct.intervals import cohort_at, follow_up_of
from everyarm.analyses.reconstruct.notes import arm_notes
from everyarm.analyses.reconstruct.outline import BLUR, Outline, outline_of
from everyarm.analyses.reconstruct.placement import patients_of
from everyarm.analyses.reconstruct.spec import Falls
from everyarm.core.errors import InputError, refuse_any
from everyarm.core.notes import Note
from everyarm.readers.curves.curve import Curve

MOST_DISTORTION = 0.02  # of survival, for the sake of meeting the total
MOST_UNSEEN_EVENTS = 5  # that would be expected on a stretch that is taken to be flat
FEW_EVENTS, SMALL_SHARE = 5, 0.25  # a total that is out by more than both is of something else


@dataclass(frozen=True, eq=False)
class _Attempt:
    curve: Curve
    points: Cleaned
    outline: Outline
    entries: int  # of the table, that are to be met

    def arm(self, total: int | None) -> ReconstructedArm | None:
        """None if there is no room for that many events."""
        table, points = self.curve.at_risk, self.curve.points
        follow_up = follow_up_of(self.outline, table.time[: self.entries], table.value[: self.entries], total)
        if total is not None and not follow_up.can_hold(total):
            return None
        return ReconstructedArm(
            study=points.name.study,
            treatment=points.name.treatment,
            patients=patients_of(follow_up, total),
            point_times=np.delete(points.time, self.points.strays),
            point_survival=np.delete(points.value, self.points.strays),
            blur=LATEST * self.outline.blur / 2,
            table_times=table.time,
            at_risk=table.value.astype(int),
            total_events=self.curve.total,
        )

    def without_total(self) -> ReconstructedArm:
        arm = self.arm(None)
        assert arm is not None
        return arm


def reconstruct_arm(curve: Curve, falls: Falls) -> tuple[ReconstructedArm, list[Note]]:
    points = cleaned(curve.points)
    outline = _outline(curve, points, falls)
    refuse_any(islice(table_problems(outline, curve.at_risk), 1))
    arm = _honouring_total(_as_far_as_shown(_Attempt(curve, points, outline, len(curve.at_risk.time))))
    return arm, list(arm_notes(arm, curve, points.strays, outline.end))


def _outline(curve: Curve, points: Cleaned, falls: Falls) -> Outline:
    table, end = curve.at_risk, points.time[-1]
    times, counts = table.time[table.value > 0], table.value[table.value > 0]
    cohort = cohort_at(np.interp(times, points.time, points.level), counts)
    axis_end = np.clip(table.time[-1], end, 2 * end)
    return outline_of(points, 1 / np.interp(points.time, times, cohort), BLUR * axis_end, falls)


def _as_far_as_shown(whole: _Attempt) -> _Attempt:
    """A table may outrun the points since a flat tail was not read, or since the reading stopped short.

    The tail is added only if few events could be expected on it, or if the total says that there were none.
    """
    table, outline, total = whole.curve.at_risk, whole.outline, whole.curve.total
    shown = int(np.searchsorted(table.time, outline.end + LATEST * outline.blur, side="right"))
    exposure = np.diff(table.time[shown:], prepend=outline.end) @ table.value[shown:]
    hazard = -np.log(max(outline.level[-1], USUAL_NOISE)) / outline.end
    if hazard * exposure <= MOST_UNSEEN_EVENTS:
        return whole
    cut = replace(whole, entries=shown)
    return whole if total is not None and total <= 1.03 * whole.without_total().events + 1 else cut


def _honouring_total(attempt: _Attempt) -> ReconstructedArm:
    """A total that the curve does not allow is set aside. It may count events after the figure ends."""
    curve = attempt.curve
    if curve.events is None:
        return attempt.without_total()
    met = attempt.arm(curve.total)
    if met and met.curve_misses.max() <= MOST_DISTORTION:
        return met
    free = attempt.without_total()
    if met and met.curve_misses.max() <= free.curve_misses.max() + MOST_DISTORTION:
        return met
    if abs(free.events - curve.events.value) > max(FEW_EVENTS, SMALL_SHARE * free.events):
        found = f"the total is {curve.total} events, but the curve and the numbers at risk show about {free.events}"
        remedy = "Check that it is of this arm and outcome. If it counts events after the curve ends, leave it out."
        raise InputError(curve.events.problem(found, remedy))
    return free
