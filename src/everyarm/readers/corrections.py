"""Cells that the user has corrected, without changing the file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from string import ascii_uppercase
from typing import NamedTuple

from everyarm.core.errors import InputError, Problem, refusal, refuse_any, unknown
from everyarm.core.limits import require_within
from everyarm.core.notes import Note
from everyarm.core.words import in_words
from everyarm.readers.sheets import Line, Markup, Opened, Row, Sheet, column_at

ADDRESS = re.compile(
    r"(?s)(?:\[(?P<file>.+)\])?(?:(?P<sheet>[^][]+)!)?(?P<letters>[A-Za-z]{1,3})(?P<line>[1-9][0-9]{0,8})"
)
MOST_NOTED = 30


def letters_of(column: int) -> str:
    """As a spreadsheet heads it. Columns count from 0."""
    before, last = divmod(column, 26)
    return (letters_of(before - 1) if before else "") + ascii_uppercase[last]


class Cell(NamedTuple):
    file: str | None
    sheet: str | None
    line: int
    column: int  # from 0

    @classmethod
    def at(cls, address: str) -> "Cell":
        if not (found := ADDRESS.fullmatch(address)):
            raise refusal(f'`correct` names no cell in "{address}"', "Write C5, Sheet!C5 or [trials.xlsx]Sheet!C5.")
        column = column_at(found["letters"])
        require_within("rows", int(found["line"]) - 1, "Correct a cell of the table.")
        require_within("columns", column + 1, "Correct a cell of the table.")
        return cls(found["file"], found["sheet"], int(found["line"]), column)

    def __str__(self) -> str:
        """As Excel writes it."""
        file, sheet = f"[{self.file}]" if self.file else "", f"{self.sheet}!" if self.sheet else ""
        return f"{file}{sheet}{letters_of(self.column)}{self.line}"


class Correction(NamedTuple):
    cell: Cell
    was: str
    now: str
    row: Row = ()  # how its line begins in the file, so that it cannot fall on another with the same value


def corrections_in(given: Mapping[str, Sequence[str]]) -> list[Correction]:
    refuse_any(
        Problem(f"`correct` does not give two values for {address}", "Give what it holds, and then what it should.")
        for address, values in given.items()
        if len(values) < 2
    )
    return [
        Correction(Cell.at(address), was.strip(), now.strip(), tuple(row))
        for address, (was, now, *row) in given.items()
    ]


def _mismatch(correction: Correction, held: Row) -> str | None:
    cell, was, now, start = correction
    held = (*held, *[""] * max(cell.column + 1, len(start)))
    if start and held[cell.column] == now:  # the file has since been put right
        held = (*held[: cell.column], was, *held[cell.column + 1 :])
    if held[cell.column] != was:
        return f'a correction takes {cell} to hold "{was}", and it holds "{held[cell.column]}"'
    if (found := held[: len(start)]) != start:
        return f'the correction of {cell} is for a line that begins "{", ".join(start)}", and not "{", ".join(found)}"'
    return None


def _mismatches(sheet: Sheet, corrections: Sequence[Correction]) -> list[Problem]:
    """If the file has changed since, a correction could fall on another study's value."""
    last = max(one.cell.line for one in corrections)
    try:
        rows = dict(takewhile(lambda line: line[0] <= last, sheet.lines()))
    except InputError as refused:  # as from the wrong separator
        return list(refused.problems) * len(corrections)
    remedy = "If the file has changed, remove that one from `correct`, and make it again if it is still needed."
    return [
        Problem(found, remedy, lines=(one.cell.line,))
        for one in corrections
        if (found := _mismatch(one, rows.get(one.cell.line, ())))
    ]


def with_cells(lines: Mapping[int, Row], corrections: Sequence[Correction]) -> Iterator[Line]:
    """A new row is as wide as the others, and a new column runs through them all."""
    rows, widths = dict(lines), Counter(len(row) for row in lines.values() if row)
    usual = max(widths, key=widths.__getitem__, default=0)
    width = max([usual, *(one.cell.column + 1 for one in corrections if one.now)])
    added = {one.cell.line for one in corrections if not lines.get(one.cell.line)}
    for line in (*added, *(line for line, row in lines.items() if len(row) == usual < width)):
        rows[line] = (*rows.get(line, ()), *[""] * width)[:width]
    for (_, _, line, column), _, now, _ in corrections:
        row = rows.get(line, ())
        rows[line] = (*row[:column], *[""] * (column - len(row)), now, *row[column + 1 :])
    return iter(sorted(rows.items()))


def _unmerged(sheet: Sheet, corrections: Sequence[Correction]) -> Markup:
    """A merged cell that is corrected has been given its own value in each row."""
    markup, places = sheet.markup(), [(one.cell.line - 1, one.cell.column) for one in corrections]
    kept = [
        ((top, left), (bottom, right))
        for (top, left), (bottom, right) in markup.merges
        if not any(top <= row <= bottom and left <= column <= right for row, column in places)
    ]
    return replace(markup, merges=kept)


def _corrected_sheet(sheet: Sheet, corrections: Sequence[Correction]) -> Sheet:
    return replace(
        sheet, lines=lambda: with_cells(dict(sheet.lines()), corrections), markup=partial(_unmerged, sheet, corrections)
    )


def _on_sheets(opened: Opened, corrections: Sequence[Correction]) -> Iterator[Sheet]:
    names = [sheet.name for sheet in opened.sheets if sheet.name is not None]
    for cell in (one.cell for one in corrections):
        if cell.sheet not in (None, *names):
            raise InputError(unknown("sheet to correct called", cell.sheet, names))
        if cell.sheet is None and len(names) > 1:
            raise refusal(f"`correct` does not say on which sheet {cell} is", f"Write it as in {names[0]}!C5.")
    if not names:  # each is one way to split the text, of which only those that have these cells can be meant
        found = [_mismatches(sheet, corrections) for sheet in opened.sheets]
        fewest = min(found, key=len)
        refuse_any(fewest)
        yield from (_corrected_sheet(sheet, corrections) for sheet, wrong in zip(opened.sheets, found) if not wrong)
    for sheet in opened.sheets if names else ():
        own = [one for one in corrections if one.cell.sheet in (None, sheet.name)]
        refuse_any(_mismatches(sheet, own) if own else ())
        yield _corrected_sheet(sheet, own) if own else sheet


def corrected(opened: Opened, corrections: Sequence[Correction]) -> Opened:
    own = [one for one in corrections if one.cell.file in (None, opened.name)]
    return replace(opened, sheets=list(_on_sheets(opened, own))) if own else opened


def require_one_file_each(corrections: Sequence[Correction], names: Sequence[str]) -> None:
    """`names` are those of every table that was opened."""
    for cell in (one.cell for one in corrections):
        if cell.file not in (None, *names):
            raise InputError(unknown("file to correct called", cell.file, names))
        if sum(cell.file in (None, name) for name in names) > 1:
            remedy = f"Write it as in [{names[0]}]C5, and keep each table in a file with a name of its own."
            raise refusal(f"`correct` does not say in which table {cell} is", remedy)


def _in_words(cell: Cell, row: Row) -> str:
    labels = ", ".join(filter(None, row[: min(cell.column, 2)]))
    return f"{cell._replace(file=None)}{f' ({labels})' if labels else ''}"


def correction_notes(corrections: Sequence[Correction]) -> Iterator[Note]:
    for file in dict.fromkeys(one.cell.file for one in corrections):
        changes = [
            f'{_in_words(cell, row)} from "{was}" to "{now}"'
            for cell, was, now, row in corrections
            if cell.file == file
        ]
        source = f'"{file}"' if file else "the file"
        yield Note("cells_corrected", f"These cells of {source} were corrected: {in_words(changes, most=MOST_NOTED)}.")
