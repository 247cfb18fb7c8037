"""Arms of different studies on one scale, as if the hazards of all were proportional."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note, Notes
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.families.survival.horizons import rounded_down

INTERVALS, MOST_STEPS, SETTLED = 50, 500, 1e-8
DRIFTING = 1e-4  # in the last step. A level with no finite estimate moves by about 1/MOST_STEPS
SHARED_SHAPE, UNSETTLED = "times_shared_shape", "times_shape_unsettled"  # the codes of notes


def _overlap(arms: list[Patients]) -> bool:
    """Whether those with events cannot be parted into some that end before the rest have their first."""
    first, end = np.transpose(sorted((one.event_times[0], one.end) for one in arms if one.event.any()))
    return bool((first[1:] <= np.maximum.accumulate(end)[:-1]).all())


class SharedShape(NamedTuple):
    levels: Floats  # each arm's log cumulative hazard at `time`
    time: float  # a typical one
    is_settled: bool

    @classmethod
    def of(cls, arms: list[Patients]) -> Self:
        """By iterative proportional fitting."""
        events = np.array([one.event.sum() or 0.5 for one in arms])
        everyone = Patients.pooled(arms)
        if not everyone.event.any():
            raise refusal("no patient had the event", "Check the column that marks it.")
        cuts = np.unique(np.quantile(everyone.event_times, np.arange(1, INTERVALS) / INTERVALS))
        ends = np.r_[cuts[(cuts > 0) & (cuts < everyone.event_times[-1])], everyone.end]
        exposure = np.diff([one.exposure_by(ends) for one in arms], prepend=0)
        in_interval, level = np.diff(everyone.events_by(ends), prepend=0), np.ones(len(arms))
        in_interval = in_interval * events.sum() / in_interval.sum()  # with any halves, or the levels would drift
        for _ in range(MOST_STEPS):
            shape = in_interval / (level @ exposure)
            before, level = level, events / np.maximum(exposure @ shape, 1e-300)
            if (moved := np.abs(np.log(level / before)).max()) < SETTLED:
                break
        time = rounded_down(float(np.median(everyone.event_times)) or everyone.end)
        by_then = np.interp(time, np.r_[0, ends], np.r_[0, np.cumsum(shape * np.diff(ends, prepend=0))])
        return cls(np.log(level * by_then), time, bool(moved < DRIFTING) and _overlap(arms))

    def notes(self) -> Iterator[Note]:
        """For a model that compares arms across studies."""
        text = (
            "Arms of different studies are compared as if all their hazards were proportional. An arm's own result is "
            f"its risk by time {self.time:g} as that assumption fits it to its events, and not its Kaplan-Meier "
            "estimate."
        )
        yield Note(SHARED_SHAPE, text).advising("RMST as the `measure` does not assume that.")
        if not self.is_settled:
            text = (
                "Some arms' events come only after the others' follow-up has ended, or nearly so. The data do not "
                "bound the hazard ratios between them, so comparisons across those studies are arbitrary."
            )
            yield Caution(UNSETTLED, text).advising("Check that all times are in one unit.")


def about_levels(data: Data) -> Notes:
    """What a table of the arms' own results must say, if they are of times."""
    return tuple(note for note in data.notes if note.code in (SHARED_SHAPE, UNSETTLED))
