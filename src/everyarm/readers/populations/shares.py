"""A category's published share, from cells as papers print them: 0.4, 40%, 120/300, 120 (40%) or 40 (120)."""

import re

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.readers.layouts import FRACTION
from everyarm.readers.packed_cells import NUMBER
from everyarm.readers.populations.headings import STATISTICS, words_of
from everyarm.readers.populations.matching import Summary
from everyarm.readers.populations.statistics import ROUNDING, parts_of, require_sizes
from everyarm.readers.populations.tables import Table

PERCENTAGE = re.compile(rf"({NUMBER})\s*%")
PAIR = re.compile(rf"(?P<first>{NUMBER})\s*(?P<early>%)?\s*[(\[]\s*(?P<second>{NUMBER})\s*(?P<late>%)?\s*[)\]]")
ABOUT_SIZE = "If the row describes another number of patients, give that under n_baseline."


def _require_stated_scale(table: Table, summary: Summary, plain: Floats, name: str, own_share: float) -> None:
    """Of the numbers that stand alone, so that only the header says whether they are percentages."""
    at, stated = summary.at, summary.statistics

    def said(*suffixes: str) -> list[dict[str, dict[str, str]]]:
        return [{"column": {f"{name}_{suffix}": table.headers[at]}} for suffix in suffixes]

    # Half a per cent of what is rare among the patients is likelier than a half.
    is_rare = own_share <= 0.05 and (plain >= 0.5).any()
    if stated.isdisjoint({"percent", "count"}):
        found = f'"{name}" is yes or no for each patient, but its proportion is above 1'
        remedy = (
            f"If these are percentages, head them {name}_pct; if counts, {name}_n. A mean of codes 1 and 2 is neither."
        )
        table.require(plain > 1, found, remedy, at, *said("pct", "n"))
    elif stated >= {"percent", "count"}:
        found, remedy = "it could be a count or a percentage", "Enter both, as 120 (40%), or say which it is."
        table.require(plain > 0, found, remedy, at, *said("pct", "n"))
    elif "percent" in stated and not (plain > 1).any() and not is_rare:
        found = f'the percentages of "{name}" are no more than 1, and {own_share:.0%} of your patients have it'
        remedy = f"If they are proportions, head them {name}_prop. If they are percentages, add % to each."
        table.require(plain > 0, found, remedy, at, *said("prop"))


def _is_percentage_first(header: str) -> bool:
    order = [STATISTICS[word] for word in words_of(header) if STATISTICS.get(word) in ("percent", "count")]
    return order[-2:] == ["percent", "count"]


def _fits(count: Floats, percentage: Floats, sizes: Floats) -> Flags:
    return np.asarray(np.abs(count / sizes - percentage / 100) < ROUNDING)


def _of_pairs(table: Table, at: int, sizes: Floats) -> Floats:
    """Of a count with its percentage. A per cent sign shows which is which, or else the header's order does."""
    cells = table[at]
    first, second = (table.numbers(at, parts_of(cells, PAIR, group)[0]) for group in ("first", "second"))
    is_early, is_late = (parts_of(cells, PAIR, group)[0] != "" for group in ("early", "late"))
    is_turned = is_early | (~is_late & _is_percentage_first(table.headers[at]))
    count, percentage = np.where(is_turned, second, first), np.where(is_turned, first, second)
    is_of_all = _fits(count, percentage, sizes)
    is_reversed = ~is_of_all & ~is_early & ~is_late & (percentage % 1 == 0) & _fits(percentage, count, sizes)
    remedy = 'Mark the percentage in each cell, as in 120 (40%), or give their order in the header, as in "% (n)".'
    found = "the count and the percentage seem to be the other way round"
    table.require(is_reversed | (count % 1 > 0) | (is_early & is_late), found, remedy, at)
    excess, found = count / sizes - percentage / 100, "the count and the percentage are out of"
    table.require(
        ~is_of_all & (excess > 0), f"{found} more patients than the row has", f"Correct one. {ABOUT_SIZE}", at
    )
    remedy = "Correct one. If it is known for so few, give the percentage alone."
    table.require(~is_of_all & (-excess > percentage / 200), f"{found} under half of the row's patients", remedy, at)
    # A count is more exact than its percentage, unless that shows it to be out of fewer patients.
    return np.where(is_of_all, count / sizes, percentage / 100)


def _of_fractions(table: Table, at: int, sizes: Floats) -> Floats:
    part, whole = (table.numbers(at, parts_of(table[at], FRACTION, group)[0]) for group in (1, 2))
    table.require(whole == 0, "it is out of 0", "Correct it, or leave it blank.", at)
    table.require(whole > sizes, "it is out of more patients than the row has", f"Correct it. {ABOUT_SIZE}", at)
    found = "its two numbers add up to the row's patients, and so may count two categories"
    table.require((part > 0) & (part + whole == sizes), found, "Give the category's percentage, as in 40%.", at)
    return part / whole


def shares_in(table: Table, summary: Summary, sizes: Floats, name: str, own_share: float) -> Floats:
    at, stated, cells = summary.at, summary.statistics, table[summary.at]
    if not stated.isdisjoint({"sd", "se", "median"}):
        found = f'"{name}" is yes or no for each patient, and so has no SD or median'
        remedy = "Give only its proportion. If it is a measurement, give each patient's value and not 0 or 1."
        table.require(table.found.is_filled(at), found, remedy, at)
    is_percentage, is_fraction, is_pair = (parts_of(cells, form)[1] for form in (PERCENTAGE, FRACTION, PAIR))
    alone = table.numbers(at, np.where(is_percentage | is_fraction | is_pair, "", cells))
    is_formatted = table.is_shown_as_percentage(at) & ~np.isnan(alone)
    plain = np.where(is_formatted, np.nan, alone)
    _require_stated_scale(table, summary, plain, name, own_share)
    if "count" in stated:
        require_sizes(table, at, ~np.isnan(plain), sizes)
        table.require(plain % 1 > 0, "a count is not a whole number", f"If it is a share, head it {name}_pct.", at)
    percentage = table.numbers(at, parts_of(cells, PERCENTAGE)[0])
    shares = np.select(
        [is_formatted, is_percentage, is_fraction, is_pair],
        [alone, percentage / 100, _of_fractions(table, at, sizes), _of_pairs(table, at, sizes)],
        plain / (sizes if "count" in stated else 100 if "percent" in stated else 1),
    )
    table.require((shares < 0) | (shares > 1), f'the share with "{name}" is not from 0 to 100%', "Correct it.", at)
    return shares


def require_percentages_of(table: Table, at: int, events: Floats, sizes: Floats) -> None:
    """A result such as 120 (40%) is read by its count, which its percentage must bear out."""
    percentage = table.numbers(at, parts_of(table[at], PAIR, "second")[0])
    is_wrong = np.isfinite(percentage + sizes) & ~_fits(events, percentage, sizes)
    remedy = "Give the count first, and under n the number of patients that it is out of."
    table.require(is_wrong, "the percentage in brackets is not that of the count among n", remedy, at)
