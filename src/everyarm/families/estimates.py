"""Results that come with their standard errors: an arm's own, or the differences between a study's arms."""

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.data.dataset import CONTRAST_KIND, Data
from everyarm.families.effective_sizes import fewer_patients
from everyarm.families.family import Approximation, ArmColumn, Correction, Effective, Family, Values
from everyarm.families.measures import MD, Measure


class ArmEstimate(Family):
    name = "estimate"
    columns = "estimate", "se"
    measures: tuple[Measure, ...] = (MD,)
    arm_wording = "{estimate} (SE {se})"
    arm_column: ArmColumn | None = ArmColumn("Estimate (SE)", "{estimate} ({se})")

    def approximate(self, data: Data, arms: Flags, measure: Measure, correction: Correction) -> Approximation:
        return Approximation(data["estimate"][arms], data["se"][arms] ** 2)

    def pooling_weights(self, values: Values) -> Floats:
        """By patients where they are known, and otherwise by precision."""
        return values["se"] ** -2 if np.isnan(values["n"]).any() else values["n"]

    def pooled(self, values: Values, weight: Floats) -> dict[str, float]:
        return {
            "estimate": weight @ values["estimate"],
            "se": float(np.linalg.norm(weight * values["se"])),
            "n": values["n"].sum(),
        }

    def effective(self, data: Data, design_effect: Floats) -> Effective:
        values = {"se": data["se"] * np.sqrt(design_effect), "n": fewer_patients(data, design_effect, least=1)}
        return Effective(values, design_effect, is_rounded=False)

    @property
    def forms(self) -> tuple[set[str], ...]:
        spreads = {"se"}, {"lower", "upper"}, {"se_squared"}
        return tuple({centre, *spread} for centre in ("mean", "estimate") for spread in spreads)


class Contrast(ArmEstimate):
    """Stored as arms too: see `Data.covariances`. The input states its measure, so it can join any other family."""

    name = CONTRAST_KIND
    measures = ()
    borrowing_links = ()
    arm_wording = ""
    arm_column = None
    forms_of_comparisons = (  # for a row that compares two treatments
        {"effect", "se"},
        {"effect", "log_se"},
        {"effect", "variance"},
        {"effect", "lower", "upper"},
        {"ratio", "lower", "upper"},
        {"ratio", "log_se"},
        {"observed_less_expected", "variance"},
        *({centre, test} for centre in ("effect", "ratio") for test in ("p_value", "t_value")),
    )

    @property
    def forms(self) -> tuple[set[str], ...]:
        """For an arm's difference from its study's baseline arm."""
        return {"difference", "se"}, {"difference", "variance"}, {"difference", "lower", "upper"}


ESTIMATE = ArmEstimate()
CONTRAST = Contrast()
