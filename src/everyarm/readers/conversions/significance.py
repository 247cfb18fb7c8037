"""A standard error or an SD from a difference's p-value, t or limits (Cochrane Handbook, 6.5.2.3)."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, stdtrit

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.notes import Caution, Note, studies_noted
from everyarm.core.numbers import is_missing, parse_number
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.readers.intervals import from_limits
from everyarm.readers.rows import Rows, arms_of, is_among, studies_marked, texts
from everyarm.readers.vocabulary import CROSSOVER, OF_TESTS

P_VALUE = re.compile(r"(?i)p?\s*(?:=|(?P<bound><=?|≤))?\s*(?P<number>[\d.,e-]+)\**")
IN_WORDS = {
    "difference_se": "standard error",
    "difference_lower": "limits",
    "t_value": "t",
    "p_value": "two-sided p-value",
}


def _p_values(rows: Rows) -> tuple[Floats, Flags]:
    """And which are only upper bounds. "NS" and "> 0.05" give nothing."""
    matches = [P_VALUE.fullmatch(text) for text in rows.text("p_value")]
    p = np.array([parse_number(match["number"], None) if match else np.nan for match in matches])
    return np.where((p > 0) & (p < 1), p, np.nan), np.array([bool(match and match["bound"]) for match in matches])


@np.errstate(all="ignore")
def _from_statistics(rows: Rows, effect: Floats, freedom: Floats) -> dict[str, Floats]:
    """Standard errors, by the role that they come from. The test is normal where `freedom` is NaN."""
    statistics = {"t_value": rows["t_value"]} if "t_value" in rows else {}
    if "p_value" in rows:
        tail = _p_values(rows)[0] / 2
        statistics["p_value"] = np.where(np.isnan(freedom), ndtri(tail), stdtrit(freedom, tail))
    errors = {role: np.abs(effect / statistic) for role, statistic in statistics.items()}
    return {role: np.where(np.isfinite(se) & (se > 0), se, np.nan) for role, se in errors.items()}


def _notes(rows: Rows, role: str, used: Flags, code: str, what: str) -> Iterator[Note]:
    if studies := rows.studies(used):
        text = (
            f"In {quoted(studies, most=12)}, the {what} was worked out from the {IN_WORDS[role]} of the difference "
            "between the arms."
        )
        yield Note(code, text, studies)
    if role == "p_value" and (studies := rows.studies(used & _p_values(rows)[1])):
        text = (
            f"The p-value of {quoted(studies, most=12)} is only an upper bound, and was taken as exact. That "
            f"overstates the {what}."
        )
        yield Caution("p_value_is_bound", text, studies)


def se_from_tests(rows: Rows, effect: Floats, *, is_of_means: bool) -> tuple[Rows, list[Note]]:
    """Of published effects, where they have none."""
    freedom = rows.given("size1") + rows.given("size2") - 2
    notes: list[Note] = []
    for role, se in _from_statistics(rows, effect, np.where(is_of_means & (freedom > 0), freedom, np.nan)).items():
        notes += _notes(rows, role, np.isnan(rows.given("se")) & ~np.isnan(se), "se_from_test", "standard error")
        rows = rows.filling("se", se, role)
    return rows, notes


def _other_arms(rows: Rows) -> Ints:
    """For each row, the other of its study's two; or its own, in a study of any other size."""
    other = np.arange(len(rows))
    for study in rows.grouped("study"):
        if len(study) == 2:
            other[study] = study[::-1]
    return other


def sd_from_tests(rows: Rows) -> tuple[Rows, list[Note]]:
    """Of two-arm studies, where it is missing. A test gives the SD that the arms have in common."""
    if not OF_TESTS.keys() & rows.cells.keys() or "mean" not in rows:
        return rows, []
    other = _other_arms(rows)
    notes: list[Note] = []
    for role in filter(rows.__contains__, OF_TESTS):
        cells = texts(["" if is_missing(text) else text.replace(" ", "") for text in rows.text(role)])
        if studies := rows.studies((cells != cells[other]) & (cells != "") & (cells[other] != "")):
            text = (
                f'"{rows.cells[role].header[0]}" differs between the arms of {quoted(studies, most=3)}, so it seems to '
                "be about each arm's own change, and gave no SD."
            )
            notes.append(Caution("test_of_each_arm", text, studies))
            rows = rows.without(role)
    n = np.where((other != np.arange(len(rows))) & (rows["n"] > 1), rows["n"], np.nan)
    is_paired = is_among(rows.text("study"), studies_marked([rows], "crossover", CROSSOVER))
    difference = rows["mean"] - rows["mean"][other]
    freedom = np.where(is_paired, np.minimum(n, n[other]) - 1, n + n[other] - 2)
    errors = {"difference_se": np.where(rows.given("difference_se") > 0, rows.given("difference_se"), np.nan)}
    if {"difference_lower", "difference_upper"} <= rows.cells.keys():
        limits = (
            rows.without("lower", "upper").renaming("difference_lower", "lower").renaming("difference_upper", "upper")
        )
        middle, width = (limits["lower"] + limits["upper"]) / 2, limits["upper"] - limits["lower"]
        se = from_limits(limits, "mean", middle, np.zeros(len(rows), dtype=bool), [], freedom).se.number
        is_of_means = np.abs(np.abs(middle) - np.abs(difference)) < width / 4  # and not of an SMD, say
        errors["difference_lower"] = np.where(is_of_means, se, np.nan)
    for role, se in (errors | _from_statistics(rows, difference, freedom)).items():
        se = np.fmax(se, se[other])
        sd = se / np.sqrt(1 / n + 1 / n[other])
        # Where the other arm has an SD, this one's is what makes up the pooled variance, if anything can.
        rest = (sd**2 * (n + n[other] - 2) - (n[other] - 1) * rows.given("sd")[other] ** 2) / (n - 1)
        sd = np.where(is_paired & ~np.isnan(rest), np.nan, np.sqrt(np.where(rest > 0, rest, sd**2)))
        if (used := np.isnan(rows.given("sd")) & ~np.isnan(sd + difference)).any():
            notes += _notes(rows, role, used, "sd_from_test", "SD")
            rows = rows.filling("sd", sd, role)
    return rows, notes


def arms_with_tested_sds(data: Data) -> Flags:
    """Their SDs only give back the published test, whatever design that allowed for."""
    return arms_of(data, studies_noted(data.notes, "sd_from_test"))
