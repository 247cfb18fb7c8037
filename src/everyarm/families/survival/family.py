"""Each patient's time to an event, and the two summaries of an arm's times that a network can pool."""

from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import refusal
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.families.count import Count
from everyarm.families.estimates import ArmEstimate
from everyarm.families.family import ArmColumn, Effective, Family
from everyarm.families.measures import HR, RMST
from everyarm.families.names import LOG_HAZARD_KIND, RESTRICTED_MEAN_KIND, SUMMARISED_KINDS, SURVIVAL_KIND

EVENTS_OF_TOTAL = ArmColumn("Events/total", "{events}/{n}", "{events}/{n}")
WITHOUT_ROWS = "It needs the patients' rows, which are confidential and were not saved."


class Survival(Count):
    """Its `columns` are an arm's totals, and the rows are in `Data.patients`. No model takes its crude rates."""

    name = SURVIVAL_KIND
    columns = "events", "n", "exposure"
    measures = HR, RMST
    arm_wording = "{events} of {n}"
    arm_column = EVENTS_OF_TOTAL
    own_scale = None
    is_rate = False

    def effective(self, data: Data, design_effect: Floats) -> Effective:
        return Family.effective(self, data, design_effect)

    @property
    def forms(self) -> tuple[set[str], ...]:
        """None, since a row is a patient and not an arm. `readers.patients` finds its columns."""
        return ()


class Summarised(ArmEstimate):
    """Made by `summarised`, and never read."""

    arm_wording = Survival.arm_wording

    @property
    def forms(self) -> tuple[set[str], ...]:
        return ()


class LogHazard(Summarised):
    """Only the differences between arms mean anything, since the hazard's shape is left out."""

    name = LOG_HAZARD_KIND
    measures = (HR,)
    links = borrowing_links = ("cloglog",)
    arm_column = EVENTS_OF_TOTAL


class RestrictedMean(Summarised):
    """Its `follow_up` is the horizon."""

    name = RESTRICTED_MEAN_KIND
    measures = (RMST,)
    arm_column = ArmColumn("Restricted mean (SE)", "{estimate} ({se})")


SURVIVAL, LOG_HAZARD, RESTRICTED_MEAN = Survival(), LogHazard(), RestrictedMean()


def has_times(data: Data) -> bool:
    return not data.kinds.isdisjoint((SURVIVAL_KIND, *SUMMARISED_KINDS))


def timed_arms(data: Data) -> Flags:
    return np.isin(data.kind, (SURVIVAL_KIND, *SUMMARISED_KINDS))


def has_rows(data: Data) -> bool:
    return has_times(data) and all(data.patients[arm] for arm in np.flatnonzero(timed_arms(data)))


def patients_of(data: Data) -> dict[int, Patients]:
    """By the position of each arm that has times."""
    if has_times(data) and not has_rows(data):
        remedy = "Fit it again from the data's file, or save it with `patients`."
        raise refusal("this cannot be done with a saved result", f"{WITHOUT_ROWS} {remedy}")
    return {arm: one for arm, one in enumerate(data.patients) if one}


def patients_by_study(data: Data) -> dict[int, dict[int, Patients]]:
    """Of those that have times."""
    studies: dict[int, dict[int, Patients]] = {}
    for arm, one in patients_of(data).items():
        studies.setdefault(int(data.study[arm]), {})[arm] = one
    return studies


def horizon_of(data: Data) -> float | None:
    if RESTRICTED_MEAN.is_in(data):
        return float(data["follow_up"][RESTRICTED_MEAN.arms(data)][0])
    return next((one.horizon for one in data.adjusted), None)


def as_read(data: Data) -> Data:
    """As they were before they were `summarised`."""
    if data.kinds.isdisjoint(SUMMARISED_KINDS):
        return data
    arms = timed_arms(data)
    studies = set(data.study_names(arms))
    return replace(
        data,
        kind=np.where(arms, SURVIVAL_KIND, data.kind),
        values={**data.values} | {name: np.where(arms, np.nan, data[name]) for name in ("estimate", "se", "follow_up")},
        covariances={name: matrix for name, matrix in data.covariances.items() if name not in studies},
        notes=tuple(note for note in data.notes if not note.code.startswith("times_")),
    )
