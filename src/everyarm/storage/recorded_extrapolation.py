"""The result of `extrapolate` from its JSON, which holds every fit and so loses nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from everyarm.analyses.extrapolate.arms import FittedArm, Observed
from everyarm.analyses.extrapolate.result import Extrapolation, assembled
from everyarm.analyses.extrapolate.spec import ExtrapolationSpec
from everyarm.core.arrays import Floats
from everyarm.core.notes import note_from
from everyarm.data.dataset import Origin
from everyarm.data.life_table import LifeTable, Mortality
from everyarm.engines.parametric.fitting import CurveFit

Record = Mapping[str, Any]


def _numbers(values: Any) -> Floats:
    """With NaN for null."""
    return np.array(values, dtype=float)


def _fit(record: Record) -> CurveFit:
    loglik, estimate, covariance = (_numbers(record[name]) for name in ("loglik", "estimate", "covariance"))
    return CurveFit(record["family"], record["problem"], float(loglik), estimate, covariance, tuple(record["knots"]))


def _arm(record: Record) -> FittedArm:
    fits = {family: _fit(fit) for family, fit in record["fits"].items()}
    return FittedArm(**{**record, "observed": Observed(*map(_numbers, record["observed"])), "fits": fits})


def _life_table(record: Record) -> LifeTable:
    by_sex = {sex: Mortality(*map(_numbers, columns)) for sex, columns in record["by_sex"].items()}
    return LifeTable(**{**record, "by_sex": by_sex})


def extrapolation_from(document: Record) -> Extrapolation:
    return assembled(
        tuple(map(_arm, document["arms"])),
        ExtrapolationSpec(**document["options"]),
        document["life_table"] and _life_table(document["life_table"]),
        tuple(map(note_from, document["data_notes"])),
        tuple(Origin(**origin) for origin in document["origins"]),
    )
