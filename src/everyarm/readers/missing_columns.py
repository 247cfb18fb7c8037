"""Saying which column is missing, and suggesting only those whose values could be it."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

import numpy as np

from everyarm.core.arrays import Array, Floats
from everyarm.core.errors import InputError, Problem, refusal, unknown
from everyarm.core.numbers import is_missing, parse_numbers
from everyarm.core.words import quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.layouts import MEASURED
from everyarm.readers.rows import Rows, texts
from everyarm.readers.sheets import Row

Columns = Mapping[str, Array]  # by header
USUAL_COVARIATE = re.compile(r".*(year|date|dose|duration|age)s?|yr|weeks?|months?|days?|id|rob|sex|country|p|pvalue")
NOT_A_COUNT = re.compile(r"%|per ?cent|pct|prop|rate|mean|median|iqr", re.IGNORECASE)
GROUPS_ON_A_ROW = (
    "Add it, or say which it is with `column`, as treatment=HEADER. "
    "If a row holds several groups, name each one's columns with `column`, as events1=HEADER, n1=HEADER, "
    "events2=HEADER and so on, and their treatments with `treatments`. If it only describes a study, copy its "
    "columns into the file that has the study's results."
)


def _numbers(column: Array) -> Floats:
    """All NaN unless every cell is a number or missing."""
    numbers, is_word = parse_numbers(column)
    return np.full(len(column), np.nan) if is_word.any() else numbers


def _could_be(role: str, column: Array, known: Mapping[str, Floats]) -> bool:
    """`known` has the numbers of the roles that were found."""
    numbers, nothing = _numbers(column), np.full(len(column), np.nan)
    given = numbers[~np.isnan(numbers)]
    if role in words.LABELS:
        return not len(given) and not all(map(is_missing, column))
    if not len(given):
        return False
    centre = next((known[name] for name in ("ratio", "effect", "mean", "estimate") if name in known), nothing)
    is_count = (given >= 0).all() and (given % 1 == 0).all()
    fits = {
        "events": is_count and not (numbers > known.get("n", nothing)).any(),
        "non_events": is_count,
        "n": is_count and (given > 0).all() and not (numbers < known.get("events", nothing)).any(),
        "lower": not (numbers >= centre).any(),
        "upper": not (numbers <= centre).any(),
    }
    return bool(fits.get(role, role in ("mean", "estimate", "effect", "difference") or (given > 0).all()))


def _resembles(role: str, header: str) -> bool:
    """By a slip of the keyboard, and no more: "median" is not the mean, nor "nonresponders" the responders."""
    key = words.key_of(header)
    names = [name for name in words.ROLES.get(role, (role,)) if len(name) > 3 and abs(len(name) - len(key)) <= 1]
    return bool(get_close_matches(key, names, cutoff=0.85))


def _candidates(role: str, spare: Columns, known: Mapping[str, Floats]) -> list[str]:
    return [
        header
        for header, column in spare.items()
        if (_resembles(role, header) or not USUAL_COVARIATE.fullmatch(words.key_of(header)))
        and not words.names_a_value(words.key_of(header))
        and not (role in ("events", "n") and NOT_A_COUNT.search(header))
        and _could_be(role, column, known)
    ]


def missing_column(role: str, spare: Columns, known: Mapping[str, Floats]) -> Problem:
    """Many a column has values that would do, so one is named in the advice only if its header is close too."""
    candidates = _candidates(role, spare, known)
    close = [header for header in candidates if _resembles(role, header)]
    remedy = f"Add it, or say which it is with `column`, as {role}={close[0] if len(close) == 1 else 'HEADER'}."
    if candidates and len(close) != 1:
        remedy += f" By their values alone, it could be {quoted(candidates, 'or', most=10)}."
    elif spare and not candidates:
        remedy += f" The columns with no role are {quoted(spare, most=10)}."
    if role == "events" and len(close) != 1:
        remedy += " If the results are means, name those instead, as mean=HEADER and sd=HEADER."
    return Problem(f'no column was found for "{role}"', remedy)


def missing_values(rows: Rows, forms: list[set[str]]) -> Iterator[Problem]:
    """For the form that is nearest to complete. Spare columns on either side of an estimate are surely its limits."""
    known = {role: cells.number for role, cells in rows.cells.items()}
    has_limits = all(role in known or _candidates(role, rows.covariates, known) for role in ("lower", "upper"))

    def nearness(roles: set[str]) -> tuple[int, bool, int]:
        return len(roles & known.keys()), has_limits and "lower" in roles, -len(roles)

    for role in sorted(max(forms, key=nearness) - known.keys()):
        yield missing_column(role, rows.covariates, known)


def unrecognised(header: Header, body: list[Row]) -> InputError:
    """Why the most promising row is no header."""
    if header.unmatched:
        return InputError(*(unknown("column", name, header.cells) for name in header.unmatched))
    found = header.roles(words.OF_STUDY | words.OF_ARM)
    absent = [role for role in ("study", "treatment") if role not in found]
    if MEASURED.isdisjoint(found):
        absent.append("mean" if "sd" in found else "events")
    if not found or not absent:
        return refusal(
            "no row is a header that can be recognised",
            "Use headers such as study,treatment,events,n, or name your own with `column`.",
        )
    columns = [texts([row[at] for row in body if len(row) == len(header.cells)]) for at in range(len(header.cells))]
    spare = {cell: columns[at] for at, cell in enumerate(header.cells) if cell and at not in found.values()}
    if effects := header.roles({role: words.OF_CONTRAST[role] for role in ("ratio", "effect")}):
        return refusal(
            f"the effects under {quoted(header.cells[at] for at in effects.values())} cannot be read",
            "Give each its study, its two treatments (treat1 and treat2), and its limits (lower and upper) or its "
            "standard error. `column` can name your own headers, as lower=HEADER.",
        )
    if "treatment" in absent and header.paired_treatments():
        return refusal(
            "each row names several treatments, but no columns were found for their results",
            "Say what those headers begin with, before each arm's number, with `column`: events=STUB and n=STUB, or "
            "mean=STUB, sd=STUB and n=STUB. For an effect, name it as effect=HEADER, OR=HEADER or the like.",
        )
    studies = columns[found["study"]].tolist() if "study" in found else []
    if "treatment" in absent and len(set(studies)) == len(studies) > 1:
        return refusal('no column was found for "treatment", and each study has only one row', GROUPS_ON_A_ROW)
    known = {role: _numbers(columns[at]) for role, at in found.items()}
    return InputError(*(missing_column(role, spare, known) for role in absent))
