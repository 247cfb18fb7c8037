"""Events over a time at risk."""

import numpy as np
from scipy.special import gammaincinv

from everyarm.core.arrays import Flags, Floats
from everyarm.data.dataset import Data
from everyarm.families.effective_sizes import whole_counts
from everyarm.families.events import EVENTS
from everyarm.families.family import ABOVE_ZERO, Approximation, ArmColumn, Correction, Effective, Family, Rule, Values
from everyarm.families.measures import HR, IRR, Measure
from everyarm.families.names import COUNT_KIND
from everyarm.families.scales import LOG_RATE
from everyarm.families.zero_cells import added_counts


class Count(Family):
    name = COUNT_KIND
    columns: tuple[str, ...] = "events", "exposure"
    rules = ("events", EVENTS), ("exposure", Rule(ABOVE_ZERO, "Enter the total time at risk, which is above zero."))
    measures: tuple[Measure, ...] = IRR, HR
    likelihood = "poisson"
    links = borrowing_links = ("log",)
    own_scale = LOG_RATE
    arm_wording = "{events} in {exposure}"
    arm_column = ArmColumn("Events/exposure", "{events}/{exposure}", "{events}/{exposure}")
    is_rate = True

    def approximate(self, data: Data, arms: Flags, measure: Measure, correction: Correction) -> Approximation:
        events = data["events"][arms] + added_counts(data, correction)[arms]
        return Approximation(np.log(events / data["exposure"][arms]), 1 / events)

    def own_results(self, data: Data, level: float) -> tuple[Floats, Floats, Floats]:
        """With exact Poisson limits."""
        events, exposure = data["events"], data["exposure"]
        lower = np.nan_to_num(gammaincinv(events, (1 - level) / 2))
        upper = gammaincinv(events + 1, (1 + level) / 2)
        return events / exposure, lower / exposure, upper / exposure

    def pooling_weights(self, values: Values) -> Floats:
        return values["exposure"]

    def pooled(self, values: Values, weight: Floats) -> dict[str, float]:
        return {name: values[name].sum() for name in self.columns}

    def effective(self, data: Data, design_effect: Floats) -> Effective:
        events, _, divisor = whole_counts(data, design_effect)
        return Effective({"events": events, "exposure": data["exposure"] / divisor}, divisor, is_rounded=True)


COUNT = Count()
