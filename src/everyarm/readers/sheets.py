"""Sheets of text cells: what every kind of source is opened as."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from everyarm.core.numbers import as_text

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


@dataclass(frozen=True)
class Opened:
    name: str
    sheets: list[Sheet]
    checksum: str | None = None
    encoding: str | None = None
    studies_before: int = 0  # in the file's earlier tables


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else as_text(float(value))
    return "" if value is None else str(value).strip()
