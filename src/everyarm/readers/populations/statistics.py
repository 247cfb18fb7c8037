"""A covariate's published statistics, from cells as papers print them: 51 (3.2), 45%, 120/300 or 120 (40%)."""

import re

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats
from everyarm.readers.layouts import FRACTION
from everyarm.readers.packed_cells import LIMITS, NUMBER, WITH_SPREAD
from everyarm.readers.populations.matching import Summary
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import texts

PERCENTAGE = re.compile(rf"({NUMBER})\s*%")
COUNT_AND_PERCENTAGE = re.compile(rf"(\d+)\s*[(\[]\s*({NUMBER})\s*%?\s*[)\]]")
ROUNDING = 0.0101  # the most by which a share that was rounded to a whole percentage, or cut short, is out


def _parts(cells: Array, pattern: re.Pattern[str], group: int | str = 1) -> tuple[Array, Flags]:
    """A part of each cell that has this form, and which do."""
    matches = [pattern.fullmatch(text) for text in cells]
    parts = [(match[group] or "") if match else "" for match in matches]
    return texts(parts), np.array([bool(match) for match in matches], dtype=bool)


def _or_whole(cells: Array, pattern: re.Pattern[str], group: int | str = 1) -> Array:
    parts, is_such = _parts(cells, pattern, group)
    return np.where(is_such, parts, cells)


def moments_in(table: Table, summary: Summary, sizes: Floats) -> dict[str, Floats]:
    """Those of the mean, SD and median that this column gives."""
    at, stated = summary.at, summary.statistics
    cells = texts([text.replace("%", "").strip() for text in table[at]])  # here it is only a unit
    centre = "median" if "median" in stated else "mean"
    spread = next((name for name in ("sd", "se") if name in stated), None)
    if spread is None:
        remedy = f'Say what is in the brackets, with a header such as "{table.headers[at]} (SD)".'
        table.require(_parts(cells, WITH_SPREAD)[1] & (centre == "mean"), "it holds two numbers", remedy, at)
        # A range or an IQR beside the centre is of no use.
        cells = _or_whole(cells, WITH_SPREAD)
        centres = _parts(cells, LIMITS, "centre")[0]
        is_ranged = np.array([text.endswith((")", "]")) for text in cells], dtype=bool) & (centres != "")
        return {centre: table.numbers(at, np.where(is_ranged, centres, cells))}
    is_packed = centre in stated or _parts(cells, WITH_SPREAD)[1].any()
    found = {centre: table.numbers(at, _or_whole(cells, WITH_SPREAD))} if is_packed else {}
    sd = table.numbers(at, _parts(cells, WITH_SPREAD, 2)[0] if is_packed else cells)
    table.require(sd <= 0, f"the {spread.upper()} is not above zero", "Correct it, or leave it blank.", at)
    if spread == "se":
        _require_sizes(table, at, ~np.isnan(sd), sizes)
        sd = sd * np.sqrt(sizes)
    return found | {"sd": sd}


def _require_sizes(table: Table, at: int, rows: Flags, sizes: Floats) -> None:
    remedy = "Give the number of patients whom the row describes, under n_baseline."
    table.require(rows & np.isnan(sizes), "it means nothing without the number of patients", remedy, at)


def _require_stated_scale(table: Table, summary: Summary, plain: Floats, name: str, own_share: float) -> None:
    """Of the numbers that stand alone, so that only the header says whether they are percentages."""
    at, stated = summary.at, summary.statistics

    def said(*suffixes: str) -> list[dict[str, dict[str, str]]]:
        return [{"column": {f"{name}_{suffix}": table.headers[at]}} for suffix in suffixes]

    if stated.isdisjoint({"percent", "count"}):
        found = f'"{name}" is yes or no for each patient, but its proportion is above 1'
        remedy = (
            f"If these are percentages, head them {name}_pct; if counts, {name}_n. A mean of codes 1 and 2 is neither."
        )
        table.require(plain > 1, found, remedy, at, *said("pct", "n"))
    elif stated >= {"percent", "count"}:
        found, remedy = "it could be a count or a percentage", "Enter both, as 120 (40%), or say which it is."
        table.require(plain > 0, found, remedy, at, *said("pct", "n"))
    elif "percent" in stated and not (plain > 1).any() and own_share > 0.05:
        found = f'the percentages of "{name}" are no more than 1, though {own_share:.0%} of your patients have it'
        remedy = f"If they are proportions, head them {name}_prop. If they are percentages, add % to each."
        table.require(plain > 0, found, remedy, at, *said("prop"))


def shares_in(table: Table, summary: Summary, sizes: Floats, name: str, own_share: float) -> Floats:
    at, stated, cells = summary.at, summary.statistics, table[summary.at]
    if not stated.isdisjoint({"sd", "se", "median"}):
        found = f'"{name}" is yes or no for each patient, and so has no SD or median'
        remedy = "Give only its proportion. If it is a measurement, give each patient's value and not 0 or 1."
        table.require(table.found.is_filled(at), found, remedy, at)
    forms = PERCENTAGE, FRACTION, COUNT_AND_PERCENTAGE
    is_percentage, is_fraction, is_both = (_parts(cells, form)[1] for form in forms)
    percentage, part, count = (table.numbers(at, _parts(cells, form)[0]) for form in forms)
    whole, beside = (table.numbers(at, _parts(cells, form, 2)[0]) for form in forms[1:])
    plain = table.numbers(at, np.where(is_percentage | is_fraction | is_both, "", cells))
    _require_stated_scale(table, summary, plain, name, own_share)
    if "count" in stated:
        _require_sizes(table, at, ~np.isnan(plain), sizes)
        table.require(plain % 1 > 0, "a count is not a whole number", f"If it is a share, head it {name}_pct.", at)
    table.require(whole == 0, "it is out of 0", "Correct it, or leave it blank.", at)
    # A count is more exact than its percentage, unless that shows it to be out of fewer patients.
    of_both = np.where(np.abs(count / sizes - beside / 100) < ROUNDING, count / sizes, beside / 100)
    out_of = sizes if "count" in stated else 100 if "percent" in stated else 1
    shares = np.select([is_percentage, is_fraction, is_both], [percentage / 100, part / whole, of_both], plain / out_of)
    table.require((shares < 0) | (shares > 1), f'the share with "{name}" is not from 0 to 100%', "Correct it.", at)
    return shares


def agreed(table: Table, given: list[tuple[int, Floats]]) -> Floats:
    """One statistic from all the columns that give it, as a count and its percentage do."""
    values = np.full(len(table), np.nan)
    for at, own in given:
        differs = np.abs(own - values) > ROUNDING * np.maximum(np.abs(own), 1)
        table.require(differs, f'it disagrees with "{table.headers[given[0][0]]}"', "Correct or remove one.", at)
        values = np.where(np.isnan(values), own, values)
    return values
