"""A covariate's published statistics, from cells as papers print them: 51, 51 (3.2) or 51 (34-88)."""

import re

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats
from everyarm.readers.packed_cells import LIMITS, WITH_SPREAD
from everyarm.readers.populations.matching import Summary
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import texts

ROUNDING = 0.0101  # the most by which a share that was rounded to a whole percentage, or cut short, is out


def parts_of(cells: Array, pattern: re.Pattern[str], group: int | str = 1) -> tuple[Array, Flags]:
    """A part of each cell that has this form, and which do."""
    matches = [pattern.fullmatch(text) for text in cells]
    parts = [(match[group] or "") if match else "" for match in matches]
    return texts(parts), np.array([bool(match) for match in matches], dtype=bool)


def _or_whole(cells: Array, pattern: re.Pattern[str], group: int | str = 1) -> Array:
    parts, is_such = parts_of(cells, pattern, group)
    return np.where(is_such, parts, cells)


def moments_in(table: Table, summary: Summary, sizes: Floats) -> dict[str, Floats]:
    """Those of the mean, SD and median that this column gives."""
    at, stated = summary.at, summary.statistics
    cells = texts([text.replace("%", "").strip() for text in table[at]])  # here it is only a unit
    centre = "median" if "median" in stated else "mean"
    spread = next((name for name in ("sd", "se") if name in stated), None)
    if spread is None:
        remedy = f'Say what is in the brackets, with a header such as "{table.headers[at]} (SD)".'
        table.require(parts_of(cells, WITH_SPREAD)[1] & (centre == "mean"), "it holds two numbers", remedy, at)
        # A range or an IQR beside the centre is of no use.
        cells = _or_whole(cells, WITH_SPREAD)
        centres = parts_of(cells, LIMITS, "centre")[0]
        is_ranged = np.array([text.endswith((")", "]")) for text in cells], dtype=bool) & (centres != "")
        if not stated:
            stem = table.headers[at]
            choices = [{"column": {f"{stem}_{name}": stem}} for name in ("median", "mean")]
            remedy = f'Say which, with a header such as "{stem}, median (range)".'
            table.require(is_ranged, "it could be a mean or a median", remedy, at, *choices)
        return {centre: table.numbers(at, np.where(is_ranged, centres, cells))}
    is_packed = centre in stated or parts_of(cells, WITH_SPREAD)[1].any()
    found = {centre: table.numbers(at, _or_whole(cells, WITH_SPREAD))} if is_packed else {}
    sd = table.numbers(at, parts_of(cells, WITH_SPREAD, 2)[0] if is_packed else cells)
    table.require(sd <= 0, f"the {spread.upper()} is not above zero", "Correct it, or leave it blank.", at)
    if spread == "se":
        require_sizes(table, at, ~np.isnan(sd), sizes)
        sd = sd * np.sqrt(sizes)
    return found | {"sd": sd}


def require_sizes(table: Table, at: int, rows: Flags, sizes: Floats) -> None:
    remedy = "Give the number of patients whom the row describes, under n_baseline."
    table.require(rows & np.isnan(sizes), "it means nothing without the number of patients", remedy, at)


def agreed(table: Table, given: list[tuple[int, Floats]]) -> Floats:
    """One statistic from all the columns that give it, as a count and its percentage do."""
    values = np.full(len(table), np.nan)
    for at, own in given:
        differs = np.abs(own - values) > ROUNDING * np.maximum(np.abs(own), 1)
        table.require(differs, f'it disagrees with "{table.headers[given[0][0]]}"', "Correct or remove one.", at)
        values = np.where(np.isnan(values), own, values)
    return values
