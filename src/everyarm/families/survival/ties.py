"""Events that were recorded in batches, as at visits, and that a model of continuous time would misjudge."""

from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.families.survival.family import patients_by_study

NEGLIGIBLE = 0.02  # the share of those at risk who tie with an event. A hazard is understated by about half of it
FEWEST_TIED = 3
TIES_SPREAD = "times_ties_spread"


def _batches(arms: list[Patients]) -> tuple[Floats, Floats]:
    """When events came in batches, and how far back each reaches. There are none if ties barely matter."""
    everyone = Patients.pooled(arms)
    times, tied = np.unique(everyone.event_times, return_counts=True)
    share = (tied - 1) / everyone.at_risk(times)
    is_batch = (share > NEGLIGIBLE / 2) & (times > 0)
    if tied.max(initial=0) < FEWEST_TIED or share @ tied < NEGLIGIBLE * tied.sum() or not is_batch.any():
        return np.empty(0), np.empty(0)
    gaps = np.diff(times[is_batch], prepend=0)
    return times[is_batch], np.minimum(gaps, np.median(gaps)) * (1 - 1 / tied[is_batch])


def _spread(patients: Patients, times: Floats, widths: Floats) -> Patients:
    time = patients.time.copy()
    for at, width in zip(times, widths):
        rows = np.flatnonzero((patients.time == at) & patients.event)
        time[rows] -= width * (np.arange(len(rows)) + 0.5) / max(len(rows), 1)
    time[-1] = patients.end
    return Patients.of(time, patients.event, is_reconstructed=patients.is_reconstructed)


def with_ties_spread(data: Data) -> Data:
    """Evenly, back towards the batch before. Survival at each visit is then Kaplan-Meier's, as under Efron's method."""
    patients, studies = list(data.patients), []
    for study, arms in patients_by_study(data).items():
        times, widths = _batches(list(arms.values()))
        if len(times):
            studies.append(data.studies[study])
            for arm, one in arms.items():
                patients[arm] = _spread(one, times, widths)
    if not studies:
        return data
    text = (
        f"Many events in {quoted(studies, most=12)} share their times, as at visits. The model takes them to have "
        "happened evenly since the visit before."
    )
    return replace(data, patients=tuple(patients)).noting(Note(TIES_SPREAD, text, studies))
