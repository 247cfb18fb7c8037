"""Tables cut to fit Excel's sheets, with nothing left out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from everyarm.core.tables import Table, plain

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_IN_A_CELL = 32_767
MOST_IN_A_NAME = 31
PIECE = 16_000  # characters, which fit a cell even where Excel counts each as two

Rows = Sequence[Sequence[Any]]


class Sheet(NamedTuple):
    name: str
    table: str  # the key of the table that it comes from
    title: str
    rows: Rows  # the header first
    is_text: bool = False  # it is for reading, and so its cells wrap


def rows_of(table: Table) -> Rows:
    columns = table.readable()
    return [list(columns), *zip(*map(plain, columns.values()))]


def sheets_of(tables: Mapping[str, Table], *, captions: bool = False) -> list[Sheet]:
    """One for each table, and more where it does not fit. With `captions`, a table's notes go under it."""
    sheets: list[Sheet] = []
    taken: set[str] = set()
    for key, table in tables.items():
        notes = [(), *((note.statement,) for note in table.notes)] if captions and table.notes else []
        rows, long_texts = _with_long_texts_apart([*rows_of(table), *notes])
        parts = list(_parts(rows))
        titled = [
            (f"{table.title} (part {at} of {len(parts)})" if len(parts) > 1 else table.title, part)
            for at, part in enumerate(parts, 1)
        ]
        if long_texts:
            titled += [(f"{table.title} (long texts)", part) for part in _parts([("number", "text"), *long_texts])]
        for title, part in titled:
            name = next(name for name in _names_for(key) if name.casefold() not in taken)
            taken.add(name.casefold())
            sheets.append(Sheet(name, key, title, part, set(table.types.values()) == {"label"}))
    return sheets


def _names_for(key: str) -> Iterator[str]:
    legal = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", key).strip() or "table"
    for number in count(1):
        ending = f" ({number})" if number > 1 else ""
        yield legal[: MOST_IN_A_NAME - len(ending)].rstrip() + ending


def _is_too_long(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) > PIECE and len(cell.encode("utf-16-le", "replace")) > 2 * MOST_IN_A_CELL


def _with_long_texts_apart(rows: Rows) -> tuple[Rows, Rows]:
    """The rows, with a pointer in place of each text that no cell can hold; and those texts, numbered, in pieces."""
    numbers: dict[str, int] = {}

    def pointer(text: str) -> str:
        number = numbers.setdefault(text, len(numbers) + 1)
        return f"{text[:200]}… [in full as long text {number}, on a sheet after this table]"

    if not any(isinstance(cell, str) and len(cell) > PIECE for row in rows for cell in row):
        return rows, []
    shortened = [[pointer(cell) if _is_too_long(cell) else cell for cell in row] for row in rows]
    pieces = [(number, text[at : at + PIECE]) for text, number in numbers.items() for at in range(0, len(text), PIECE)]
    return shortened, pieces


def _parts(rows: Rows) -> Iterator[Rows]:
    """Each repeats the header and the first column."""
    header = rows[0]
    height, width = MOST_ROWS - 1, MOST_COLUMNS - 1
    for top in range(1, max(len(rows), 2), height):
        band = [header, *rows[top : top + height]]
        if len(header) <= MOST_COLUMNS:
            yield band
        else:
            for left in range(1, len(header), width):
                yield [[*row[:1], *row[left : left + width]] for row in band]
