"""Sheets of xlsx, xls and ods files."""

import io
import re
import zlib
from collections.abc import Iterator
from functools import cache, partial
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook

from everyarm.data.errors import InputError, refusal
from everyarm.data.input.sheets import TOO_BIG, Line, Sheet, cell_text
from everyarm.data.limits import require_within

Merge = tuple[tuple[int, int], tuple[int, int]]  # its first and last cells
FILLED_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def _damaged(name: str, error: Exception) -> InputError:
    return refusal(f'"{name}" is not a workbook that can be read ({error})', "Save it again as xlsx, with no password.")


def workbook_sheets(content: bytes, name: str) -> list[Sheet]:
    try:
        ods_merges = _inspect_archive(ZipFile(io.BytesIO(content))) if content.startswith(b"PK") else None
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except InputError:
        raise
    except (BadZipFile, CalamineError, ElementTree.ParseError, EOFError, RuntimeError, ValueError, zlib.error) as error:
        raise _damaged(name, error) from error

    @cache
    def cells_of(title: str) -> list[list[str]]:
        try:
            sheet = book.get_sheet_by_name(title, load_merged_cells=ods_merges is None)
        except CalamineError as error:
            raise _damaged(name, error) from error
        last_row, last_column = sheet.end or (0, 0)
        require_within("rows", last_row, TOO_BIG)
        require_within("cells in a sheet", (last_row + 1) * (last_column + 1), TOO_BIG)
        cells = [[cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
        for (top, left), (bottom, _) in (sheet.merged_cell_ranges or []) if ods_merges is None else ods_merges[title]:
            for row in cells[top + 1 : bottom + 1] if left <= last_column else ():
                row[left] = cells[top][left]
        return cells

    def lines(title: str) -> Iterator[Line]:
        return enumerate(cells_of(title), 1)

    return [Sheet(partial(lines, title), title) for title in book.sheet_names]


def _inspect_archive(archive: ZipFile) -> dict[str, list[Merge]] | None:
    """Refuse what would fill calamine's dense grid beyond memory. Returns the merges of an ods file."""
    require_within("bytes in an unpacked workbook", sum(member.file_size for member in archive.infolist()), TOO_BIG)
    for member in archive.infolist():
        filled = FILLED_XLSX_CELL.findall(archive.read(member))  # reading also checks the size that it declared
        letters = max((column for column, _ in filled), key=lambda column: (len(column), column), default=b"")
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:4])))
        require_within("cells in a sheet", columns * max((int(row[:12]) for _, row in filled), default=0), TOO_BIG)
    if "content.xml" not in archive.namelist():
        return None
    merges: dict[str, list[Merge]] = {}
    found: list[Merge] = []
    row = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{ODS}table":
            merges[element.get(f"{ODS}name", "")], found, row = found, [], 0
        elif element.tag == f"{ODS}table-row":
            column, height = 0, int(element.get(f"{ODS}number-rows-repeated", 1))
            for cell in element:
                if (span := int(cell.get(f"{ODS}number-rows-spanned", 1))) > 1:
                    found.append(((row, column), (row + span - 1, column)))
                column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if len(cell) or any(key.endswith("value-type") for key in cell.attrib):
                    require_within("cells in a sheet", (row + height) * column, TOO_BIG)
            row += height
            element.clear()
    return merges
