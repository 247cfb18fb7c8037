"""One of the two tables, and how to point at a place in it without quoting a cell."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats
from everyarm.core.errors import InputError, Problem, Problems, Settling, refuse_any
from everyarm.core.notes import Note
from everyarm.core.numbers import parse_numbers
from everyarm.data.dataset import Origin
from everyarm.readers.finding import Found
from everyarm.readers.numerals import EITHER_MARK, SET_A_MARK, UNCLEAR_MARK, mark_shown, want_a_mark
from everyarm.readers.sheets import Opened
from everyarm.readers.validation import LARGEST_VALUE
from everyarm.readers.vocabulary import key_of


@contextmanager
def refusing_in(file: str) -> Iterator[None]:
    problems = Problems()
    with problems.gathered(file):
        yield
    refuse_any(problems)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    name: str  # of its file, or else of the argument that it was
    opened: Opened
    found: Found
    decimal: str | None  # as the user gave it

    def __len__(self) -> int:
        return len(self.found.lines)

    def __getitem__(self, at: int) -> Array:
        return self.found.cells[:, at]

    @property
    def is_absent(self) -> bool:
        """It stands in for summaries that were not given."""
        return not self.opened.sheets

    @property
    def headers(self) -> Sequence[str]:
        return self.found.header.cells

    @property
    def studies(self) -> Array:
        return self.found.studies

    @property
    def treatments(self) -> Array:
        return self[self.labels["treatment"]]

    @property
    def labels(self) -> dict[str, int]:
        return {"study": self.found.layout.shared["study"], "treatment": self.found.layout.arms[0]["treatment"]}

    @cached_property
    def names(self) -> dict[int, str]:
        """Of each column but the labels: what the user says that it holds, or else its header."""
        header = self.found.header
        said = {key_of(cell): role for role, cell in header.mapping.items() if role != "covariate"}
        return {
            at: said.get(key_of(cell), cell) if at in header.chosen else cell
            for at, cell in enumerate(header.cells)
            if cell and at not in self.labels.values()
        }

    def keep(self, rows: Flags, *notes: Note) -> "Table":
        return replace(self, found=self.found.keep(rows, *notes))

    def problem(
        self, found: str, remedy: str, at: int | None, rows: Array | None = None, choices: Sequence[Settling] = ()
    ) -> Problem:
        studies = [] if rows is None or self.found.layout.is_of_patients else self.found.studies_of(rows)
        lines = () if rows is None else tuple(self.found.lines[rows].tolist())
        column = None if at is None else self.headers[at]
        return Problem(found, remedy, studies[0] if len(studies) == 1 else None, column, lines, self.name, choices)

    def require(self, is_wrong: Flags, found: str, remedy: str, at: int | None, *choices: Settling) -> None:
        if is_wrong.any():
            raise InputError(self.problem(found, remedy, at, is_wrong, choices))

    def decimal_mark(self, cells: Array) -> str | None:
        separator = self.found.sheet.separator
        return self.decimal or mark_shown(cells, separator) or mark_shown(self.found.cells, separator)

    def numbers(self, at: int, cells: Array | None = None) -> Floats:
        """Of a column, or of a part of each of its cells. They are NaN where it is blank."""
        cells = self[at] if cells is None else cells
        numbers, is_wrong = parse_numbers(cells, self.decimal_mark(cells))
        self.require(want_a_mark(cells, is_wrong), f"it {UNCLEAR_MARK}", SET_A_MARK, at, *EITHER_MARK)
        self.require(is_wrong, "it is not a number", "Enter a number alone, or leave the cell blank.", at)
        self.require(np.abs(numbers) > LARGEST_VALUE, "the value is too large", "Correct it, or use larger units.", at)
        return numbers

    def is_shown_as_percentage(self, at: int) -> Flags:
        """A workbook holds 0.6 where it shows 60%."""
        shown = self.found.sheet.percentages()
        return np.array([(line - 1, at) in shown for line in self.found.lines.tolist()], dtype=bool)

    def origin(self, roles: dict[int, str]) -> Origin:
        opened, found = self.opened, self.found
        by_header = {self.headers[at]: role for at, role in roles.items() if self.headers[at]}
        return Origin(opened.name, found.layout.name, by_header, found.sheet.name, opened.encoding, opened.checksum)
