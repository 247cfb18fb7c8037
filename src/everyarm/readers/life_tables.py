"""A life table, as national statistics offices publish them: ages, with qx or mx, perhaps for each sex."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem, refusal, refuse_any
from everyarm.core.numbers import decimal_marks_shown, parse_number
from everyarm.core.words import quoted
from everyarm.data.life_table import EVERYONE, MEN, WOMEN, LifeTable, Mortality
from everyarm.readers.numerals import sole_mark
from everyarm.readers.sheets import Line, Opened, Row, Sheet, as_wide_as
from everyarm.readers.sources import open_source
from everyarm.readers.vocabulary import SEX_HEADERS, SEX_OF, key_of

SEXES = {word: WOMEN if sex == "female" else MEN for word, sex in SEX_OF.items()}
SEXES |= dict.fromkeys(("total", "both", "bothsexes", "all", "persons", "t"), EVERYONE)
AGE_HEADER = re.compile(r"x|age(x|(in)?years|group|interval)?")
QUANTITY_HEADER = re.compile(r"(?P<before>{0})?n?(?P<quantity>[qm]x)(?P<after>{0})?".format("|".join(SEXES)))
AGE = re.compile(r"(?i)(\d+)(?:[.,]0+)?\s*(?:years?)?\s*(?:[-–]\s*\d+|\+|(?:and|or) (?:over|older))?\s*(?:years?)?")
INFANCY = re.compile(r"(?i)(<|under)\s*1\s*(year)?")
OLDEST, HIGHEST_RATE = 130, 6  # the Human Mortality Database caps its rates there
LAYOUT = "Give columns headed age, and qx or mx; and for each sex a column sex, or columns such as qx_female."


class Entry(NamedTuple):
    line: int
    sex: str
    age: str
    value: str


class Column(NamedTuple):
    at: int
    age_at: int
    quantity: str
    sex: str | None  # None where its header does not say


class Layout(NamedTuple):
    sheet: Sheet
    header: Line
    columns: list[Column]

    @property
    def quantity(self) -> str:
        return self.columns[0].quantity


def _columns(header: Row, above: Row) -> list[Column]:
    """A line above the header may name the sex of each block of columns. Rates serve where there are both."""
    keys = list(map(key_of, header))
    ages = [at for at, key in enumerate(keys) if AGE_HEADER.fullmatch(key)]
    blocks = {at: SEXES[key] for at, key in enumerate(map(key_of, above)) if key in SEXES}
    columns = []
    for at, key in enumerate(keys if ages else ()):
        if found := QUANTITY_HEADER.fullmatch(key):
            block = max((start for start in blocks if start <= at), default=-1)
            sex = SEXES.get(found["before"] or found["after"]) or blocks.get(block)
            columns.append(Column(at, max((one for one in ages if one < at), default=ages[0]), found["quantity"], sex))
    return [column for column in columns if column.quantity == "mx"] or columns


def _layout_of(sheet: Sheet) -> Layout | None:
    above: Row = ()
    for line, cells in sheet.possible_headers():
        if columns := _columns(cells, above):
            return Layout(sheet, (line, cells), columns)
        above = cells
    return None


def _layout_in(opened: Opened) -> Layout:
    layouts = filter(None, map(_layout_of, opened.sheets))
    if (first := next(layouts, None)) is None:
        raise refusal(f'"{opened.name}" is no life table', LAYOUT)
    if first.sheet.name and (others := [str(one.sheet.name) for one in layouts]):
        found = f'"{opened.name}" has life tables on the sheets {quoted([first.sheet.name, *others], most=4)}'
        raise refusal(found, "Save the one to use by itself.")
    return first


def _entries(layout: Layout, file: str) -> Iterator[Entry]:
    start, header = layout.header
    sex_at = next((at for at, cell in enumerate(header) if key_of(cell) in SEX_HEADERS), None)
    for line, cells in layout.sheet.filled_lines():
        is_footnote = not any(cells[1:]) and not AGE.fullmatch(cells[0])
        if line <= start or is_footnote or cells == header:
            continue
        row = as_wide_as(len(header), (line, cells), file)
        typed = "all" if sex_at is None else row[sex_at]
        if key_of(typed) not in SEXES:
            raise InputError(Problem(f'the sex is "{typed}"', 'Write "female" or "male".', lines=(line,), file=file))
        for column in layout.columns:
            if row[column.age_at] or row[column.at]:
                yield Entry(line, column.sex or SEXES[key_of(typed)], row[column.age_at], row[column.at])


def _age_in(text: str) -> float:
    """At which a row starts."""
    if INFANCY.fullmatch(text):
        return 0
    return float(found[1]) if (found := AGE.fullmatch(text)) else np.nan


def _problems(entries: list[Entry], ages: Floats, values: Floats, quantity: str, file: str) -> Iterator[Problem]:
    """Of one sex's rows, in order of age."""

    def problem(found: str, remedy: str, *rows: int) -> Problem:
        return Problem(found, remedy, lines=tuple(entries[row].line for row in rows), file=file)

    has_age = ages <= OLDEST
    if rows := np.flatnonzero(~has_age).tolist():
        typed = quoted([entries[row].age[:60] for row in rows], "or", 3)
        yield problem(f"the age is {typed}", "Give whole years.", *rows)
    is_possible = (values >= 0) & (values <= (1 if quantity == "qx" else HIGHEST_RATE))
    if rows := np.flatnonzero(has_age & ~is_possible).tolist():
        remedy = "Give a number for one person and one year, such as 0.012: not per cent, or per 1,000."
        yield problem(f"{quantity} is {quoted([entries[row].value[:60] for row in rows], 'or', 3)}", remedy, *rows)
    if quantity == "qx" and (rows := np.flatnonzero(values[: max(len(values) - 1, 1)] == 1).tolist()):
        yield problem("qx is 1, so that no one lives through the year", "Only the last age may have that.", *rows)
    steps = np.diff(ages)
    if len(repeats := np.flatnonzero(steps == 0)):
        remedy = "Keep one period and one population, and say which sex each row or column is for."
        yield problem(f"age {ages[repeats[0]]:g} is given more than once", remedy, repeats[0], repeats[0] + 1)
    if quantity == "qx" and len(gaps := np.flatnonzero(steps > 1)):
        found = f"the ages go from {ages[gaps[0]]:g} to {ages[gaps[0] + 1]:g}, so qx may be for more than a year"
        yield problem(found, "Give every year of age, or the rates mx.", gaps[0], gaps[0] + 1)


def _mortality(entries: list[Entry], quantity: str, decimal: str | None, file: str) -> Mortality:
    entries = sorted(entries, key=lambda entry: np.nan_to_num(_age_in(entry.age), nan=np.inf))
    ages = np.array([_age_in(entry.age) for entry in entries], dtype=float)
    values = np.array([parse_number(entry.value, decimal) for entry in entries])
    refuse_any(_problems(entries, ages, values, quantity, file))
    if quantity == "mx":
        return Mortality(ages, values)
    is_closed = values < 1  # a last row with qx of 1 is for all later ages, and says nothing of their rate
    return Mortality(ages[is_closed], -np.log1p(-values[is_closed]))


def read_life_table(source: str | tuple[Row, ...]) -> LifeTable:
    """From a file, or from the rows of a table."""
    if isinstance(source, str):
        opened = open_source(source, None)[0]
    else:
        opened = Opened("DataFrame", [Sheet(partial(enumerate, source, 1))])
    layout, by_sex = _layout_in(opened), dict[str, list[Entry]]()
    for entry in _entries(layout, opened.name):
        by_sex.setdefault(entry.sex, []).append(entry)
    if not by_sex:
        raise refusal(f'"{opened.name}" has no ages', LAYOUT)
    marks = decimal_marks_shown({entry.value for entries in by_sex.values() for entry in entries}, whole=False)
    decimal = sole_mark(marks)
    mortality = {sex: _mortality(entries, layout.quantity, decimal, opened.name) for sex, entries in by_sex.items()}
    return LifeTable(opened.name, opened.checksum, layout.quantity, mortality)
