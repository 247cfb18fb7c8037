"""A mean and an SD from a median with its quartiles or its range."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Problem
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.readers.rows import Rows

IN_ORDER = "minimum", "lower_quartile", "median", "upper_quartile", "maximum"
ROLES = *IN_ORDER, "iqr"


def _first_known(*estimates: Floats) -> Floats:
    known = estimates[0]
    for other in estimates[1:]:
        known = np.where(np.isnan(known), other, known)
    return known


def _luo_mean(n: Floats, low: Floats, q1: Floats, median: Floats, q3: Floats, high: Floats) -> Floats:
    """Luo et al. (2018)."""
    to_range, to_quartiles = (low + high) / 2 - median, (q1 + q3) / 2 - median
    return median + _first_known(
        2.2 / (2.2 + n**0.75) * to_range + (0.7 - 0.72 / n**0.55) * to_quartiles,
        (0.7 + 0.39 / n) * to_quartiles,
        4 / (4 + n**0.75) * to_range,
    )


def _wan_sd(n: Floats, span: Floats, iqr: Floats) -> Floats:
    """Wan et al. (2014)."""
    from_range = span / (2 * ndtri((n - 0.375) / (n + 0.25)))
    from_quartiles = iqr / (2 * ndtri((0.75 * n - 0.125) / (n + 0.25)))
    return _first_known((from_range + from_quartiles) / 2, from_quartiles, from_range)


@np.errstate(all="ignore")
def _is_skewed(n: Floats, low: Floats, q1: Floats, median: Floats, q3: Floats, high: Floats) -> Flags:
    """By the tests of Shi et al. (2023), at the 5% level."""
    of_range, of_quartiles = np.abs(low + high - 2 * median) / (high - low), np.abs(q1 + q3 - 2 * median) / (q3 - q1)
    excess = _first_known(
        np.maximum(2.65 * np.log(0.6 * n) / np.sqrt(n) * of_range, of_quartiles) - (3 / np.sqrt(n) - 40 / n**3),
        of_quartiles - (2.65 / np.sqrt(n) - 6 / n**2),
        of_range - (1 / np.log(n + 9) + 2.5 / (n + 1)),
    )
    return excess >= 0


def _problems(rows: Rows, five: Floats, sd: Floats, used: Flags) -> Iterator[Problem]:
    def shown(row: int) -> str:
        return ", ".join(
            f"{role.replace('_', ' ')} {number:g}" for role, number in zip(IN_ORDER, five[:, row]) if number == number
        )

    role = next(filter(rows.__contains__, ("median", *ROLES)))
    disordered = used & (five < np.fmax.accumulate(five)).any(axis=0)
    yield from rows.problems(
        disordered, role, lambda row: f"these are out of order: {shown(row)}", "Check the columns."
    )
    yield from rows.problems(
        used & ~disordered & (sd <= 0),
        role,
        lambda row: "the quartiles or the range have no width, and so give no SD",
        "Enter an SD, or leave them blank.",
    )


def from_medians(rows: Rows) -> tuple[Rows, list[Problem], list[Note]]:
    """Only where a mean or an SD is missing."""
    source = next(filter(rows.__contains__, ("median", *ROLES)), None)
    if source is None:
        return rows, [], []
    distance = np.abs(rows.given("mean") - rows.given("median")) / np.where(
        rows.given("sd") > 0, rows.given("sd"), np.nan
    )
    if (distance > 2).sum() > (distance <= 2).sum():  # one distribution's are never more than an SD apart
        text = (
            f"The medians under {quoted(rows.cells['median'].headers)} lie far from the means beside them, and "
            "were not used."
        )
        return rows, [], [Caution("medians_of_other", text)]
    n = np.where(rows["n"] > 1, rows["n"], np.nan)
    low, q1, median, q3, high = five = np.stack([rows.given(role) for role in IN_ORDER])
    # With no median beside it, a range that studies with SDs give too is more likely that of the scale.
    is_of_scale = np.isnan(median) & (~np.isnan(high - low + rows.given("sd"))).any()
    is_of_other = (rows.given("mean") < low) | (rows.given("mean") > high)
    span = np.where(is_of_scale | is_of_other, np.nan, high - low)
    sd = _wan_sd(n, span, _first_known(q3 - q1, rows.given("iqr")))
    # The width of the quartiles alone says nothing of where the mean lies.
    mean = _first_known(_luo_mean(n, *five), np.where(np.isnan(sd), np.nan, median))
    for_mean = np.isnan(rows.given("mean")) & ~np.isnan(mean)
    for_sd = np.isnan(rows.given("sd")) & ~np.isnan(sd) & (for_mean | ~np.isnan(rows.given("mean")))
    notes: list[Note] = []
    for used, code, text in (
        (
            for_mean,
            "mean_from_median",
            "The means of {} were estimated from medians (Luo et al. 2018), which assumes no skew.",
        ),
        (for_sd, "sd_from_quantiles", "The SDs of {} were estimated from quartiles or ranges (Wan et al. 2014)."),
    ):
        if studies := rows.studies(used):
            notes.append(Note(code, text.format(quoted(studies, most=12)), studies))
    if studies := rows.studies((for_mean | for_sd) & _is_skewed(n, *five)):
        text = (
            f"The values in {quoted(studies, most=12)} are skewed (Shi et al. 2023), so their estimated means and SDs "
            "may be far out."
        )
        notes.append(Caution("skewed", text, studies).advising("See whether the result holds without them."))
    filled = rows.filling("mean", mean, source).filling("sd", np.where(for_sd & (sd > 0), sd, np.nan), source)
    return filled, list(_problems(rows, five, sd, for_mean | for_sd)), notes
