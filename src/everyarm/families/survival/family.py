"""Each patient's time to an event, or to the end of follow-up."""

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import refusal
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.families.family import Approximation, ArmColumn, Correction, Family, Values
from everyarm.families.measures import HR, RMST, Measure
from everyarm.families.names import SURVIVAL_KIND


class Survival(Family):
    """Its `columns` are an arm's totals, and the rows are in `Data.patients`."""

    name = SURVIVAL_KIND
    columns = "events", "n", "exposure"
    measures = HR, RMST
    likelihood = "poisson"
    links = borrowing_links = ("log",)
    arm_wording = "{events} of {n}"
    arm_column = ArmColumn("Events/total", "{events}/{n}", "{events}/{n}")

    def approximate(self, data: Data, arms: Flags, measure: Measure, correction: Correction) -> Approximation:
        raise NotImplementedError

    def pooled(self, values: Values, weight: Floats) -> dict[str, float]:
        return {name: values[name].sum() for name in self.columns}

    @property
    def forms(self) -> tuple[set[str], ...]:
        """None, since a row is a patient and not an arm."""
        return ()


SURVIVAL = Survival()


def patients_of(data: Data) -> dict[int, Patients]:
    """By the position of each arm that has times."""
    found = {arm: data.patients[arm] for arm in SURVIVAL.arms(data).nonzero()[0].tolist()}
    if any(one is None for one in found.values()):
        raise refusal(
            "this needs the patients' rows, which are confidential and were not saved",
            "Fit it again from the data's file, or save it with `patients`.",
        )
    return {arm: one for arm, one in found.items() if one is not None}
