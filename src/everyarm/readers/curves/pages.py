"""A text file, a table or one sheet of a workbook, as lines whose cells can be read as numbers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem, refuse_any
from everyarm.core.numbers import GROUPED, decimal_marks_shown, is_missing, parse_number, parse_numbers
from everyarm.readers.curves.spec import CurvesSpec
from everyarm.readers.numerals import EITHER_MARK, mark_among, sole_mark, why_unreadable
from everyarm.readers.rows import texts
from everyarm.readers.sheets import Line, Sheet
from everyarm.readers.sources import Source, open_source

BRACKETED = re.compile(r"\s*(\(\d[\d.,% ]*\)|\[\d[\d.,% ]*\])$")  # as in "123 (4)"
LINES_TRIED = 60


def bare(cell: str) -> str:
    """Without a per cent sign, or a second number in brackets."""
    return BRACKETED.sub("", cell).rstrip("% ") if cell.endswith(("%", ")", "]")) else cell


def is_number(cell: str) -> bool:
    return not np.isnan(parse_number(bare(cell), "."))


@dataclass(frozen=True, eq=False)
class Page:
    file: str | None  # with the sheet's name, as a refusal gives it
    title: str  # the name of the sheet or the file, if it has one
    lines: Sequence[Line]  # those that are not blank, all of one width
    is_one_of_several: bool  # sheets
    is_hidden: bool
    separator: str | None
    given_decimal: str | None

    def refusal(self, found: str, remedy: str, *lines: int) -> InputError:
        return InputError(Problem(found, remedy, lines=lines, file=self.file))

    @cached_property
    def decimal(self) -> str | None:
        cells = {bare(cell) for _, row in self.lines for cell in row}
        has_comma = any("," in cell and GROUPED.fullmatch(cell) for cell in cells)
        return mark_among(decimal_marks_shown(cells, whole=False), self.separator, has_comma=has_comma)

    def numbers(self, cells: Sequence[str], lines: Sequence[int], *, whole: bool = False) -> Floats:
        """NaN where they are missing."""
        plain = list(map(bare, cells))
        marks = decimal_marks_shown(plain, whole=True) if whole else set()
        decimal = self.given_decimal or sole_mark(marks) or self.decimal
        numbers, wrong = parse_numbers(texts(plain), decimal)
        refuse_any(
            Problem(
                *why_unreadable(cells[at]),
                lines=(lines[at],),
                file=self.file,
                choices=EITHER_MARK if GROUPED.fullmatch(plain[at]) else (),
            )
            for at in np.flatnonzero(wrong).tolist()
        )
        return numbers


def pages_of(source: Source, spec: CurvesSpec) -> Iterator[Page]:
    for opened in open_source(source, spec.encoding):
        is_workbook = opened.sheets[0].name is not None
        sheets = opened.sheets if is_workbook else [max(opened.sheets, key=_fitness)]
        filled = [(sheet, lines) for sheet in sheets if (lines := list(sheet.filled_lines()))]
        stem = Path(opened.name).stem if opened.checksum else ""
        for sheet, lines in filled:
            width, is_one_of_several = max(len(row) for _, row in lines), len(filled) > 1
            yield Page(
                file=f"{opened.name} [{sheet.name}]" if is_one_of_several else opened.name,
                title=sheet.name if sheet.name and is_one_of_several else stem,
                lines=[(line, row + ("",) * (width - len(row))) for line, row in lines],
                is_one_of_several=is_one_of_several,
                is_hidden=sheet.is_hidden,
                separator=sheet.separator,
                given_decimal=spec.decimal,
            )


def _fitness(sheet: Sheet) -> tuple[bool, float]:
    """How well a separator frees the numbers. Spaces come last, since they would free the year in "Smith 2020" too."""
    with suppress(InputError):
        cells = [cell for _, row in islice(sheet.filled_lines(), LINES_TRIED) for cell in row if not is_missing(cell)]
        share = sum(map(is_number, cells)) / max(len(cells), 1)
        return share > (0.9 if sheet.separator == " " else 0.1), share
    return False, 0
