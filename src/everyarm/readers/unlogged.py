"""Ratios that were typed where their logs belong."""

from collections.abc import Iterator

import numpy as np

from everyarm.core.arrays import Array, Floats
from everyarm.core.notes import Caution, Note
from everyarm.core.words import range_in_words
from everyarm.families.catalogue import MEASURES
from everyarm.readers.rows import Rows, texts
from everyarm.readers.vocabulary import measure_in

# A ratio's standard error is small beside 1, so ratios taken for logs look both large and beyond doubt.
LEAST_TYPICAL_RATIO = 0.45
LEAST_TYPICAL_RATIO_HEADED_LOG = 0.65  # it takes more to doubt a header
MOST_TYPICAL_RATIO_UNSTATED = 3  # larger effects of no stated measure are more likely differences
LEAST_TYPICAL_Z = 2.5
LEAST_TYPICAL_Z_OF_SEVERAL = 2.0  # of three or more ratios, whose header does not say that they are logs


def _lopsidedness(value: Floats, lower: Floats, upper: Floats) -> float:
    return float((np.abs(lower + upper - 2 * value) / np.maximum(upper - lower, 1e-12)).sum())


def limits_look_unlogged(value: Floats, lower: Floats, upper: Floats) -> bool:
    """A ratio's limits are even about it only once they are logged."""
    known = ~np.isnan(value + lower + upper)
    value, lower, upper = value[known], lower[known], upper[known]
    if not known.any() or (lower <= 0).any() or (value <= 0).any() or (upper <= lower).any():
        return False
    return _lopsidedness(*np.log([value, lower, upper])) <= _lopsidedness(value, lower, upper)


def _null_value(first: Array, second: Array, effect: Floats, se: Floats) -> tuple[float, float]:
    """What the loops of a network show the effect of a treatment against itself to be, and its standard error.

    It is the intercept in effect = intercept + first - second: 0 for logs, and near 1 for ratios.
    """
    labels, codes = np.unique(np.r_[first, second].astype(str), return_inverse=True)
    columns = np.c_[np.zeros(len(effect), dtype=int), 1 + codes.reshape(2, -1).T]
    signs, weight = np.array([1, 1, -1]), se**-2.0
    information = np.diag(np.full(1 + len(labels), 1e-4))  # a vague prior, so that no loop is needed
    np.add.at(information, (columns[:, :, None], columns[:, None]), weight[:, None, None] * np.outer(signs, signs))
    score = np.bincount(columns.ravel(), np.outer(weight * effect, signs).ravel())
    covariance = np.linalg.inv(information)[0]
    return float(covariance @ score), float(np.sqrt(np.abs(covariance[0])))


def _look_unlogged(
    first: Array, second: Array, effect: Floats, se: Floats, typical: tuple[float, float], least_z: float
) -> bool:
    if not len(effect) or (effect <= 0).any():
        return False
    se = np.maximum(se, 0.01)  # so that no one study can settle it
    null, error = _null_value(first, second, effect, se)
    if null > max(3 * error, 0.4):
        return True
    if null < 1 - 3 * error and abs(null) < 2 * error:
        return False
    return bool(typical[0] < np.median(effect) < typical[1] and np.median(effect / se) > least_z)


def unlogged_notes(rows: Rows) -> Iterator[Note]:
    """For effects that came with no limits, whose shape would have settled it."""
    if rows.measure is not None and not MEASURES[rows.measure].is_ratio:
        return
    role = "effect" if "treatment1" in rows else "difference"
    if not (rows[role] > 0).any() or (rows[role] <= 0).any():
        return
    if role == "effect":
        first, second = rows.text("treatment1"), rows.text("treatment2")
    else:
        first, is_baseline = rows.text("treatment"), np.isnan(rows[role])
        baselines = dict(zip(rows.text("study")[is_baseline], first[is_baseline]))
        second = texts([baselines.get(study, "") for study in rows.text("study")])
    known = ~np.isnan(rows[role]) & (rows["se"] > 0)
    effect, header = rows[role][known], rows.cells[role].header[-1]
    least = LEAST_TYPICAL_RATIO_HEADED_LOG if measure_in(header) else LEAST_TYPICAL_RATIO
    most = np.inf if rows.measure else MOST_TYPICAL_RATIO_UNSTATED
    are_several = rows.measure and not measure_in(header) and len(effect) > 2
    least_z = LEAST_TYPICAL_Z_OF_SEVERAL if are_several else LEAST_TYPICAL_Z
    if _look_unlogged(first[known], second[known], effect, rows["se"][known], (least, most), least_z):
        span = range_in_words(effect.min(), effect.max())
        reading = (
            f"They were taken as logs, so {effect.min():.3g} means a ratio of {np.exp(min(effect.min(), 50)):.3g}."
            if rows.measure
            else "That is no fault in a difference, but for OR, RR, HR or IRR they are taken as logs."
        )
        yield Caution(
            "effects_like_ratios",
            f'The effects under "{header}" are all above zero ({span}), as ratios would be before they are logged. '
            f"{reading}",
            rows.studies(known),
        ).advising("If they are ratios, enter their logs, each with the standard error of the log.")
