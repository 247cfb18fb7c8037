"""A multi-arm trial that gives only its effects against one arm, whose covariance must come from elsewhere."""

from collections.abc import Iterator

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.core.words import quoted

EQUAL_ARMS = ({"contrast_correlation": 0.5},)
REMEDY = "give each arm's size, or a `contrast_correlation`, which is 0.5 if the arms are of equal size"


def shared_covariance(se: Floats, sizes: Floats, control_size: float, correlation: float | None) -> Floats | None:
    """Of the effects. If patients vary alike in every arm, n/(n + n₀) of an effect's variance is the control's."""
    share = sizes / (sizes + control_size)
    if np.isnan(share).any():
        if correlation is None:
            return None
        share = np.full(len(se), correlation)
    loading = se * np.sqrt(share)
    return np.outer(loading, loading) + np.diag(se**2 * (1 - share))


def covariance_notes(from_sizes: list[str], assumed: list[str], correlation: float | None) -> Iterator[Note]:
    for studies, code, source in (
        (from_sizes, "covariance_from_sizes", "the arms' sizes"),
        (assumed, "covariance_assumed", f"a correlation of {correlation}"),
    ):
        if studies:
            text = (
                f"In {quoted(studies, most=12)}, the covariance of the effects against one arm was worked out "
                f"from {source}."
            )
            yield Note(code, text, studies)
