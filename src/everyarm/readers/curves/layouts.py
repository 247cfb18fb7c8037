"""The ways in which analysts lay out points, numbers at risk and totals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from everyarm.core.notes import Note
from everyarm.core.numbers import is_missing, parse_number
from everyarm.core.words import quoted
from everyarm.readers.curves.curve import Count, Name, Series
from everyarm.readers.curves.headers import Role, columns_by_role
from everyarm.readers.curves.pages import BRACKETED, Page, is_number
from everyarm.readers.finding import unescaped
from everyarm.readers.patients.columns import UNIT
from everyarm.readers.sheets import Line, Row
from everyarm.readers.vocabulary import plain_form

Holding = Literal["survival", "at_risk"]
AROUND_A_TIME = re.compile(rf"(?i)^({UNIT}|[mt])[ _]?|\s*({UNIT}|mos?|m)$")  # as in "Month 6"
UNNAMED = Name("", "")
MOST_TITLE_LINES = 20


@dataclass
class Contents:
    """Of one page."""

    survival: list[Series] = field(default_factory=list)
    at_risk: list[Series] = field(default_factory=list)
    events: list[Count] = field(default_factory=list)
    n: list[Count] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    time_headers: Sequence[str] = ()  # which may state a unit

    @classmethod
    def of(cls, holding: Holding, series: list[Series]) -> "Contents":
        return cls(survival=series) if holding == "survival" else cls(at_risk=series)


def _names_down(lines: Sequence[Line], study: int | None, treatment: int | None) -> list[Name]:
    """From these columns. A name is often typed on its first line alone, but a new study inherits no treatment."""
    spellings: dict[str, str] = {}

    def label(row: Row, column: int | None) -> str:
        """Labels that differ only in typography take the first one's spelling."""
        typed = "" if column is None else unescaped(row[column])
        return typed and spellings.setdefault(plain_form(typed), typed)

    names, last = [], Name("", "")
    for _, row in lines:
        own_study = label(row, study) or last.study
        last = Name(own_study, label(row, treatment) or (last.treatment if own_study == last.study else ""))
        names.append(last)
    return names


def contents_of(page: Page, holding: Holding) -> Contents | None:
    """`holding` is what its numbers are, unless it says otherwise. None if it is in no known layout."""
    for at, (_, row) in enumerate(page.lines[:MOST_TITLE_LINES]):
        roles, below = columns_by_role(row), page.lines[at + 1 :]
        headers = [row[column] for column in roles.get("time", ())]
        if _is_of_times(row) and (holding == "at_risk" or len(_times_in(row)) > 2):
            return _as_printed(page, page.lines[at:])
        if len(roles.get("time", ())) > 1 and len(roles["time"]) == len(roles.get(holding, ())):
            return replace(_side_by_side(page, at, roles["time"], roles[holding], holding), time_headers=headers)
        if _is_header(row, roles):
            return replace(_under_header(page, at, roles, holding), time_headers=headers)
        if sum(map(is_number, row)) > 1:
            columns = [column for column in range(len(row)) if any(cells[column] for _, cells in page.lines[at:])]
            if len(columns) != 2 or not below:
                return None
            lines = page.lines[at:]
            return Contents.of(holding, _series(page, lines, [UNNAMED] * len(lines), columns[0], columns[1], holding))
    return None


def _is_header(row: Row, roles: dict[Role, list[int]]) -> bool:
    return bool(roles.keys() & {"time", "events", "n"}) and sum(map(bool, row)) > 1


def _under_header(page: Page, at: int, roles: dict[Role, list[int]], holding: Holding) -> Contents:
    (line, header), lines = page.lines[at], page.lines[at + 1 :]
    if "time" in roles and "n" in roles and not roles.keys() & {"survival", "at_risk"}:
        roles = {**roles, "at_risk": roles["n"]}
    wanted: list[Role] = ["time", "survival", "at_risk"] if "time" in roles else ["events", "n"]
    column: dict[Role, int] = {}
    for role in ("study", "treatment", *wanted):
        if len(found := roles.get(role, [])) > 1:
            named = quoted(header[one] for one in found)
            raise page.refusal(f"the columns {named} could each be `{role}`", "Rename or remove all but one.", line)
        if found:
            column[role] = found[0]
    names, used = _names_down(lines, column.get("study"), column.get("treatment")), set(column.values())
    others = [one for one in range(len(header)) if one not in used and any(row[one] for _, row in lines)]
    contents = Contents()
    if "time" not in column:
        contents.events, contents.n = (_counts(page, lines, names, column.get(role)) for role in wanted)
    elif column.keys() & {"survival", "at_risk"}:
        if "survival" in column and "treatment" not in column and header[column["time"]] == "X" and at:
            names = [_names_above(page, at, [column["time"]])[0]] * len(lines)
        contents.survival = _series(page, lines, names, column["time"], column.get("survival"), "survival")
        contents.at_risk = _series(page, lines, names, column["time"], column.get("at_risk"), "at_risk")
    elif "treatment" in column or not others or not all(header[one] for one in others):
        raise page.refusal(f"no column is called `{holding}`", "Give that name to the one that holds it.", line)
    else:  # a column for each arm
        series = []
        for one in others:
            own = [Name(name.study, unescaped(header[one])) for name in names]
            series += _series(page, lines, own, column["time"], one, holding)
        contents, others = Contents.of(holding, series), []
    if others:
        unused = quoted(header[one] or f"column {one + 1}" for one in others)
        contents.notes.append(Note("columns_unused", f'In "{page.file}", no use was made of {unused}.'))
    contents.notes += _bracket_notes(page, lines)
    return contents


def _side_by_side(page: Page, at: int, times: list[int], values: list[int], holding: Holding) -> Contents:
    """As WebPlotDigitizer exports several data sets."""
    lines, names = page.lines[at + 1 :], _names_above(page, at, times)
    if not all(name.treatment for name in names) or any(abs(one - other) > 1 for one, other in zip(times, values)):
        remedy = "Put each curve's two columns together, with its name on the line above them."
        raise page.refusal("the curves side by side cannot be told apart", remedy, page.lines[at][0])
    series = [
        one
        for name, time, value in zip(names, times, values)
        for one in _series(page, lines, [name] * len(lines), time, value, holding)
    ]
    return Contents.of(holding, series)


def _names_above(page: Page, at: int, columns: list[int]) -> list[Name]:
    """Over each pair of columns, its treatment. A line over that names studies, unless it is only a title."""

    def over(row: Row) -> list[str]:
        return [next(filter(None, row[column : column + 2]), "") for column in columns]

    blank = [""] * len(columns)
    treatments = over(page.lines[at - 1][1]) if at else blank
    studies = over(page.lines[at - 2][1]) if at > 1 else blank
    if sum(map(bool, studies)) < 2:
        studies = blank
    return _names_down([(0, pair) for pair in zip(studies, treatments)], 0, 1) if all(treatments) else [UNNAMED]


def _times_in(row: Row) -> dict[int, str]:
    cells = (AROUND_A_TIME.sub("", cell) for cell in row)
    return {at: cell for at, cell in enumerate(cells) if is_number(cell)}


def _is_of_times(row: Row) -> bool:
    """Numbers at risk never rise, so a line that does throughout is of times."""
    cells = _times_in(row)
    times = [parse_number(cell, "," if "," in cell else ".") for cell in cells.values()]
    is_long_enough = len(times) > 2 or (len(times) == 2 and times[0] == 0 and 0 not in cells)
    return is_long_enough and all(one < other for one, other in pairwise(times))


def _as_printed(page: Page, lines: Sequence[Line]) -> Contents:
    """A line of times and one for each arm, as under a figure. Each study may have its own times, after its name."""
    starts = [at for at, (_, row) in enumerate(lines) if _is_of_times(row)]
    roles, contents = columns_by_role(lines[0][1]), Contents(notes=list(_bracket_notes(page, lines)))
    corners = ["" if is_number(lines[start][1][0]) else lines[start][1][0] for start in starts]
    headings = corners if len(set(corners)) > 1 else [""] * len(starts)
    for heading, (start, stop) in zip(headings, pairwise([*starts, len(lines)])):
        line, cells = lines[start][0], _times_in(lines[start][1])
        times, first = page.numbers(list(cells.values()), [line] * len(cells)), min(cells)
        arms = [one for one in lines[start + 1 : stop] if any(one[1][first:])]
        if odd := [number for number, row in arms if any(row[at] for at in range(first, len(row)) if at not in cells)]:
            raise page.refusal("a number has no time above it", "Give each column a time, or remove it.", line, *odd)
        study, treatment = _label_columns(
            page, line, roles, [at for at in range(first) if any(row[at] for _, row in arms)]
        )
        for name, (number, row) in zip(_names_down(arms, study, treatment), arms):
            counts = page.numbers([row[at] for at in cells], [number] * len(cells), whole=True)
            known = ~np.isnan(counts)
            if not known.any():
                continue
            own = name if study is not None else Name(heading, name.treatment)
            contents.at_risk.append(Series(own, times[known], counts[known], np.full(known.sum(), number), page.file))
    return contents


def _label_columns(page: Page, line: int, roles: dict[Role, list[int]], filled: list[int]) -> list[int | None]:
    """Of the study and the treatment, which are in that order unless their headers say otherwise."""
    if len(filled) > 2:
        raise page.refusal("over two columns come before the times", "Keep only the study and the treatment.", line)
    in_order: list[int | None] = [None, None, *filled][-2:]
    is_reversed = in_order[1] in roles.get("study", ()) or in_order[0] in roles.get("treatment", ())
    return in_order[::-1] if is_reversed else in_order


def _series(
    page: Page, lines: Sequence[Line], names: Sequence[Name], time: int, value: int | None, holding: Holding
) -> list[Series]:
    """One for each name, from these two columns."""
    if value is None:
        return []
    filled = [at for at, (_, row) in enumerate(lines) if not is_missing(row[value])]
    numbers = [lines[at][0] for at in filled]
    times = page.numbers([lines[at][1][time] for at in filled], numbers)
    values = page.numbers([lines[at][1][value] for at in filled], numbers, whole=holding == "at_risk")
    if missing := [numbers[at] for at in np.flatnonzero(np.isnan(times + values))]:
        raise page.refusal("a number has no time beside it", "Give its time, or remove it.", *missing)
    places: dict[Name, list[int]] = {}
    for place, at in enumerate(filled):
        places.setdefault(names[at], []).append(place)
    every = np.array(numbers)
    return [Series(name, times[own], values[own], every[own], page.file) for name, own in places.items()]


def _counts(page: Page, lines: Sequence[Line], names: Sequence[Name], column: int | None) -> list[Count]:
    if column is None:
        return []
    values = page.numbers([row[column] for _, row in lines], [line for line, _ in lines], whole=True).tolist()
    return [
        Count(name, value, page.file, (line,)) for name, value, (line, _) in zip(names, values, lines) if value == value
    ]


def _bracket_notes(page: Page, lines: Sequence[Line]) -> Iterator[Note]:
    if any(
        cell.endswith((")", "]")) and BRACKETED.search(cell) and is_number(cell) for _, row in lines for cell in row
    ):
        yield Note(
            "brackets_unused",
            f'In "{page.file}", no use was made of the numbers in brackets, which journals use for several things.',
        )
