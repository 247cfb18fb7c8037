"""A mean with its SD."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from everyarm.core.arrays import Flags, Floats
from everyarm.data.dataset import Data
from everyarm.families.effective_sizes import fewer_patients
from everyarm.families.family import (
    ABOVE_ZERO,
    Approximation,
    ArmColumn,
    Correction,
    Effective,
    Family,
    Fault,
    Rule,
    Values,
)
from everyarm.families.measures import MD, SMD, Measure

QUANTILES = "lower_quartile upper_quartile", "minimum maximum", "iqr"
TESTS = "p_value", "t_value", "difference_se", "difference_lower difference_upper"


class Continuous(Family):
    name = "continuous"
    columns = "mean", "sd", "n"
    other_forms = (
        *({"mean", "n", *spread.split()} for spread in ("se", "lower upper", "sd_squared", "se_squared")),
        *({centre, "n", *spread.split()} for centre in ("mean", "median") for spread in QUANTILES),
        *({"mean", "n", *test.split()} for test in TESTS),
    )
    rules = (
        *Family.rules,
        ("sd", Rule(ABOVE_ZERO, "Enter the standard deviation, which is above zero, or an imputed one.")),
    )
    measures = MD, SMD
    arm_wording = "{mean} (SD {sd}, n {n})"
    arm_column = ArmColumn("Mean (SD), total", "{mean} ({sd}), {n}", "{n}")

    def approximate(self, data: Data, arms: Flags, measure: Measure, correction: Correction) -> Approximation:
        if measure == SMD:
            return Approximation(*(column[arms] for column in _hedges(data)))
        return Approximation(data["mean"][arms], (data["sd"] ** 2 / data["n"])[arms])

    def faults(self, values: Values) -> Iterator[Fault]:
        yield Fault(values["n"] == 1, "n", lambda arm: "one participant gives no standard deviation", "Remove the arm.")

    def pooled(self, values: Values, weight: Floats) -> dict[str, float]:
        """The Cochrane Handbook's formulas for combining groups."""
        n, mean = values["n"], weight @ values["mean"]
        squares = (n - 1) @ values["sd"] ** 2 + n @ (values["mean"] - mean) ** 2
        return {"mean": mean, "sd": np.sqrt(squares / (n.sum() - 1)), "n": n.sum()}

    def effective(self, data: Data, design_effect: Floats) -> Effective:
        n = fewer_patients(data, design_effect, least=2)
        return Effective({"n": n}, data["n"] / n, is_rounded=True)


CONTINUOUS = Continuous()


def pooled_sd(data: Data) -> float:
    """Over every arm that has one."""
    return float(np.sqrt(np.nansum((data["n"] - 1) * data["sd"] ** 2) / (data["n"] - 1)[CONTINUOUS.arms(data)].sum()))


def _hedges(data: Data) -> tuple[Floats, Floats, Floats]:
    """Hedges' g against the study's first arm, on the SD pooled over all its arms."""
    n = data["n"]
    total, freedom = data.study_total(n), data.study_total(n - 1)
    study_sd = np.sqrt(data.study_total((n - 1) * data["sd"] ** 2) / freedom)
    unbiasing = np.exp(gammaln(freedom / 2) - gammaln((freedom - 1) / 2)) / np.sqrt(freedom / 2)
    g = unbiasing * (data["mean"] - data["mean"][data.first_arm][data.study]) / study_sd
    return g, 1 / n, g / np.sqrt(2 * total)
