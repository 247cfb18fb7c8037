"""Sheets of xlsx, xls and ods files."""

import io
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from xml.etree import ElementTree
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from everyarm.core.errors import InputError, refusal
from everyarm.core.limits import require_within
from everyarm.readers.markup import markup_reader, percentage_cells
from everyarm.readers.sheets import TOO_BIG, Line, Markup, Row, Sheet, cell_text

DAMAGE = BadZipFile, CalamineError, ElementTree.ParseError, EOFError, KeyError, RuntimeError, ValueError, zlib.error


def _damaged(name: str, error: Exception) -> InputError:
    return refusal(f'"{name}" is not a workbook that can be read ({error})', "Save it again as xlsx, with no password.")


def workbook_sheets(content: bytes, name: str) -> list[Sheet]:
    try:
        markup_of, is_ods = markup_reader(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except InputError:
        raise
    except DAMAGE as error:
        raise _damaged(name, error) from error

    @cache
    def loaded(title: str) -> tuple[list[Row], Markup]:
        try:
            sheet, markup = book.get_sheet_by_name(title, load_merged_cells=not is_ods), markup_of(title)
        except DAMAGE as error:
            raise _damaged(name, error) from error
        markup = markup if is_ods else replace(markup, merges=sheet.merged_cell_ranges)
        height, width = (1 + max(axis) for axis in zip(sheet.end or (0, 0), *markup.errors))
        require_within("rows", height - 1, TOO_BIG)
        require_within("cells in a sheet", height * width, TOO_BIG)
        cells = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
        if markup.errors:  # they can lie beyond the last cell with a value
            cells = [row + [""] * (width - len(row)) for row in cells + [[]] * (height - len(cells))]
        for (row, column), error_text in markup.errors.items():
            cells[row][column] = error_text
        for (top, left), (bottom, _) in markup.merges:
            for covered in cells[top + 1 : bottom + 1] if left < width else ():
                covered[left] = cells[top][left]
        return list(map(tuple, cells)), markup

    def lines(title: str) -> Iterator[Line]:
        return enumerate(loaded(title)[0], 1)

    def markup(title: str) -> Markup:
        return loaded(title)[1]

    @cache
    def percentages(title: str) -> set[tuple[int, int]]:
        try:
            return percentage_cells(content, title)
        except DAMAGE as error:
            raise _damaged(name, error) from error

    return [
        Sheet(
            partial(lines, sheet.name),
            sheet.name,
            markup=partial(markup, sheet.name),
            percentages=partial(percentages, sheet.name),
            is_hidden=sheet.visible != SheetVisibleEnum.Visible,
        )
        for sheet in book.sheets_metadata
    ]
