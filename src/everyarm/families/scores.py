"""Change scores, final values and reversed scales. Their differences can be pooled, but not their means."""

import numpy as np

from everyarm.core.arrays import Array
from everyarm.core.errors import each_of, refusal
from everyarm.core.notes import studies_noted
from everyarm.core.words import quoted
from everyarm.data.dataset import Data

# The covariates in which `read` records what a file declared.
SCORE_TYPE, REVERSED = "score_type", "reversed"
CHANGE, FINAL = "change", "final"
SD_OF_ONE_SCALE = "sd_imputed_for_one_scale"  # the code of a note
IN_WORDS = {FINAL: "final values", CHANGE: "change scores", REVERSED: "values on a reversed scale"}


def _is(data: Data, covariate: str, value: str) -> Array:
    return (
        data.covariates[covariate] == value if covariate in data.covariates else np.zeros(len(data.study), dtype=bool)
    )


def kinds_of_mean(data: Data) -> Array:
    """For each arm. A reversed change is a change like any other, but a reversed final value has another origin."""
    is_reversed = _is(data, REVERSED, "yes") & np.isnan(data["events"])
    return np.where(_is(data, SCORE_TYPE, CHANGE), CHANGE, np.where(is_reversed, REVERSED, FINAL))


def _mixture(data: Data, kinds: Array) -> str:
    groups = (
        f"{text} in {quoted(data.study_names(kinds == kind), most=4)}"
        for kind, text in IN_WORDS.items()
        if kind in kinds
    )
    return "; and ".join(groups)


def require_sds_for_smd(data: Data) -> None:
    """The SD of a change is not that of a final value (Cochrane Handbook, 10.5.2)."""
    imputed = studies_noted(data.notes, SD_OF_ONE_SCALE)
    if studies := list(filter(imputed.__contains__, data.studies)) if imputed else []:
        raise refusal(
            f"an SD for {quoted(studies, most=12)} must come from studies on the same scale, and under SMD "
            "they may differ",
            'Name each study\'s scale in a column headed "scale", or leave `impute_sd` out.',
        )
    kinds = np.where(_is(data, SCORE_TYPE, CHANGE), CHANGE, FINAL)
    if CHANGE in kinds and FINAL in kinds:
        raise refusal(
            f"an SMD cannot pool change scores with final values, whose SDs differ. There are {_mixture(data, kinds)}",
            f'Analyse each kind by itself with `where`, as in "{SCORE_TYPE}={FINAL}". On one scale, MD can pool both.',
            each_of("where", ([f"{SCORE_TYPE}={kind}"] for kind in (FINAL, CHANGE))),
        )


def require_comparable_means(data: Data, model: str) -> None:
    """For a model that compares arms across studies."""
    kinds = kinds_of_mean(data)
    if (kinds != kinds[0]).any():
        choices = each_of("where", ([f"{SCORE_TYPE}={kind}"] for kind in (FINAL, CHANGE) if CHANGE in kinds))
        raise refusal(
            f"{model} compares means across studies, but there are {_mixture(data, kinds)}",
            "Keep one kind, with `where` or `exclude`.",
            choices,
        )
