"""A file's decimal mark, and its cells as numbers."""

import numpy as np

from everyarm.core.arrays import Array, Flags
from everyarm.core.errors import Problem, each_of
from everyarm.core.numbers import GROUPED, as_text, decimal_marks_shown, parse_numbers
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.layouts import DATE
from everyarm.readers.rows import Rows, texts

UNPARSED = *words.LABELS, *words.WORDED
WHOLE = "events", "n", "non_events", "threshold", "denominator"
UNCLEAR_MARK = "could have a decimal mark or a thousands separator"
SET_A_MARK, EITHER_MARK = 'Set `decimal` to "." or ",".', each_of("decimal", ".,")


def sole_mark(marks: set[str]) -> str | None:
    return min(marks) if len(marks) == 1 else None


def mark_among(marks: set[str], separator: str | None, *, has_comma: bool) -> str | None:
    """Where cells show none, it is a point, unless one has a comma or the separator is usual beside decimal commas."""
    if marks:
        return sole_mark(marks)
    return "." if separator in (",", " ", None) and not has_comma else None


def decimal_mark(parts: list[Rows], found: Found, given: str | None) -> str | None:
    if given:
        return given
    marks = set().union(
        *(
            decimal_marks_shown(set(cells.text.tolist()), whole=role.rstrip("0123456789") in WHOLE)
            for rows in parts
            for role, cells in rows.cells.items()
            if role not in UNPARSED
        )
    )
    has_comma = any(
        "," in "".join(rows.text(role).tolist())
        for rows in parts
        for role in rows.cells
        if role not in (*UNPARSED, "events", "n") and not role.startswith("threshold")
    )
    return mark_among(marks, found.sheet.separator, has_comma=has_comma)


def mark_shown(cells: Array, separator: str | None) -> str | None:
    """The decimal mark of these cells, if they or their file's separator leave no doubt."""
    distinct = set(cells.ravel().tolist())
    return mark_among(decimal_marks_shown(distinct, whole=False), separator, has_comma="," in "".join(distinct))


def want_a_mark(cells: Array, is_wrong: Flags) -> Flags:
    """Of those that could not be read, the ones such as 1,234 that `decimal` would settle."""
    is_unclear = is_wrong.copy()
    is_unclear[is_wrong] = [bool(GROUPED.fullmatch(text)) for text in cells[is_wrong]]
    return is_unclear


def with_numbers(rows: Rows, decimal: str | None) -> tuple[Rows, list[Problem]]:
    problems = []
    for role in [role for role in rows.cells if role not in UNPARSED]:
        number, wrong = parse_numbers(rows.text(role), decimal)
        for row in np.flatnonzero(wrong).tolist():
            text = rows.text(role)[row]
            choices = EITHER_MARK if GROUPED.fullmatch(text) else ()
            problems.append(rows.problem([row], role, *why_unreadable(text), choices))
        rows = rows.having(**{role: rows.cells[role].holding(number)})
    return rows.with_covariates(
        {name: with_decimal_points(column, decimal) for name, column in rows.covariates.items()}
    ), problems


def why_unreadable(text: str) -> tuple[str, str]:
    if GROUPED.fullmatch(text):
        return f"{text} {UNCLEAR_MARK}", SET_A_MARK
    if DATE.fullmatch(text):
        return (
            f'"{text}" is a date, which a spreadsheet makes of entries such as 12/8',
            "Format the cells as text, and retype them.",
        )
    return f'"{text[:60]}" is not a number', "Enter a number alone, or leave the cell blank."


def with_decimal_points(column: Array, decimal: str | None) -> Array:
    """A covariate that is all numbers, respelt with decimal points if it was not."""
    if decimal != "," and not any("," in text for text in set(column.tolist())):
        return column
    marks = decimal_marks_shown(set(column.tolist()), whole=False)
    numbers, wrong = parse_numbers(column, sole_mark(marks) or decimal)
    if wrong.any():
        return column
    pairs = zip(column, numbers.tolist())
    return texts([text if np.isnan(number) or text.isdigit() else as_text(number) for text, number in pairs])
