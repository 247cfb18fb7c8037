"""Sheets of text cells: what every kind of source is opened as."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from everyarm.core.errors import InputError, Problem
from everyarm.core.limits import require_within
from everyarm.core.numbers import as_text

HEADER_WITHIN_LINES = 50
TOO_BIG = "Save only the table that is to be analysed."
Row = tuple[str, ...]  # not a list, which the garbage collector would go on scanning
Line = tuple[int, Row]  # its number in the user's file, and its cells
Place = tuple[int, int]  # a cell's row and column, from 0
Merge = tuple[Place, Place]  # its first and last cells


@dataclass(frozen=True)
class Markup:
    """What a workbook's sheet holds besides the values of its cells. Rows and columns count from 0."""

    merges: list[Merge] = field(default_factory=list)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    errors: dict[Place, str] = field(default_factory=dict)  # those that would pass for blanks or zeros


@dataclass(frozen=True)
class Sheet:
    """One way to read a source: a workbook has one for each of its sheets, and a text one for each separator."""

    lines: Callable[[], Iterator[Line]]
    name: str | None = None  # in a workbook
    separator: str | None = None
    markup: Callable[[], Markup] = Markup
    is_hidden: bool = False
    is_aligned: bool = False  # a single space need not end a cell
    has_quotes: bool = False  # its first two lines begin with them, as R writes a header and a row's name
    percentages: Callable[[], Collection[tuple[int, int]]] = tuple  # the row and column of each cell so formatted

    def filled_lines(self) -> Iterator[Line]:
        return (line for line in self.lines() if any(line[1]))

    def possible_headers(self) -> Iterator[Line]:
        for line, cells in islice(self.filled_lines(), HEADER_WITHIN_LINES):
            require_within("columns", len(cells), TOO_BIG)
            yield line, cells


@dataclass(frozen=True)
class Opened:
    name: str
    sheets: list[Sheet]
    checksum: str | None = None
    encoding: str | None = None
    studies_before: int = 0  # in the file's earlier tables


def as_wide_as(width: int, line: Line, file: str | None = None) -> Row:
    """A cell for each of so many headers. One beyond them shows that a value was split."""
    number, cells = line
    if any(cells[width:]):
        found = f"the row has {len(cells)} cells, but the header has {width}"
        raise InputError(Problem(found, "Quote any value that holds the separator.", lines=(number,), file=file))
    return (cells + ("",) * width)[:width]


def column_at(letters: str) -> int:
    """From 0, for A."""
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else as_text(float(value))
    return "" if value is None else str(value).strip()
