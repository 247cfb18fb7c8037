"""What calamine does not report of a workbook: hidden rows and columns, formulas with no value, and merges in ods."""

import io
import re
from collections.abc import Callable
from functools import cache, partial
from operator import itemgetter
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from everyarm.core.limits import require_within
from everyarm.core.numbers import ERROR, UNCALCULATED
from everyarm.readers.sheets import TOO_BIG, Markup, column_at

FILLED_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\s(?:[^>]*?\s)?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# Parsing a sheet takes longer than reading it, so it is done only if something is hidden or a formula is blank or 0.
WORTH_PARSING = rb"hidden=.[1t]", rb" ht=.0[\"']", rb" width=.0[\"']", rb"f>\s*<(?!(?:\w+:)?v>(?!0?<))"
LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number's format, where a per cent sign is only printed
TRUE = "1", "true"
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def markup_reader(content: bytes) -> tuple[Callable[[str], Markup], bool]:
    """What gives the markup of a sheet from its name, and whether the workbook is an ods file."""
    if not content.startswith(b"PK"):
        return partial(_xls_markup, cache(partial(_xls_book, content))), False
    archive = ZipFile(io.BytesIO(content))
    _require_room(archive)
    if "content.xml" in archive.namelist():
        return _ods_markup(archive).__getitem__, True
    return partial(_xlsx_markup, archive), False


def _column_number(letters: str) -> int:
    """From 1, for A."""
    return column_at(letters[:4]) + 1


def _require_room(archive: ZipFile) -> None:
    """Refuse what would fill calamine's dense grid beyond memory."""
    require_within("bytes in an unpacked workbook", sum(member.file_size for member in archive.infolist()), TOO_BIG)
    for member in archive.infolist():
        filled = FILLED_XLSX_CELL.findall(archive.read(member))  # reading also checks the size that it declared
        letters, numbers = set(map(itemgetter(0), filled)), set(map(itemgetter(1), filled))
        columns = max((_column_number(column.decode()) for column in letters), default=0)
        require_within("cells in a sheet", columns * max((int(row[:12]) for row in numbers), default=0), TOO_BIG)


def _xlsx_sheet(archive: ZipFile, book: Element, title: str) -> bytes:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheet = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}[title]
    target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
    members = {name.casefold(): name for name in archive.namelist()}
    return archive.read(members["xl/" + target.casefold().lstrip("/").removeprefix("xl/")])


def _xlsx_markup(archive: ZipFile, title: str) -> Markup:
    markup = Markup()
    if "xl/workbook.xml" not in archive.namelist():
        return markup
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = _xlsx_sheet(archive, book, title)
    if not any(re.search(pattern, sheet) for pattern in WORTH_PARSING):
        return markup
    # Programs that cannot calculate save a 0 or nothing for each formula, and ask Excel to do it on opening.
    zero_is_stand_in = any(one.get("fullCalcOnLoad") in TRUE for one in book.iterfind("{*}calcPr"))
    line = 0
    for _, element in ElementTree.iterparse(io.BytesIO(sheet)):
        tag = element.tag.rpartition("}")[2]
        if tag == "col" and (element.get("hidden") in TRUE or element.get("width") == "0"):
            markup.hidden_columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
        elif tag == "row":
            line, column = int(element.get("r", line + 1)), 0
            if element.get("hidden") in TRUE or element.get("ht") == "0":
                markup.hidden_rows.append(range(line - 1, line))
            for cell in element:
                column = _column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                if _is_uncalculated(cell, zero_is_stand_in=zero_is_stand_in):
                    markup.errors[line - 1, column - 1] = UNCALCULATED
            element.clear()
    return markup


def percentage_cells(content: bytes, title: str) -> set[tuple[int, int]]:
    """The rows and columns of an xlsx sheet's cells that show 0.6 as 60%. Other workbooks have none."""
    if not content.startswith(b"PK"):
        return set()
    archive = ZipFile(io.BytesIO(content))
    if not set(parts := ("xl/workbook.xml", "xl/styles.xml")) <= set(archive.namelist()):
        return set()
    book, styles = (ElementTree.fromstring(archive.read(part)) for part in parts)
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/*")}
    formats = {"9", "10", *(key for key, code in codes.items() if "%" in LITERAL.sub("", code))}
    wanted = {str(at) for at, one in enumerate(styles.iterfind("{*}cellXfs/*")) if one.get("numFmtId") in formats}
    cells = ElementTree.fromstring(_xlsx_sheet(archive, book, title)).iterfind(".//{*}c") if wanted else ()
    numbers = (cell for cell in cells if cell.get("s") in wanted and cell.get("t", "n") == "n")
    places = filter(None, (re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "")) for cell in numbers))
    return {(int(place[2]) - 1, _column_number(place[1]) - 1) for place in places}


def _is_uncalculated(cell: Element, *, zero_is_stand_in: bool) -> bool:
    parts = {part.tag.rpartition("}")[2]: part.text or "" for part in cell}
    if "f" not in parts or "is" in parts or ("v" in parts and cell.get("t") == "str"):  # "" can be a formula's result
        return False
    return not parts.get("v") or (zero_is_stand_in and parts["v"] == "0" and cell.get("t") != "b")


def _xls_book(content: bytes) -> Any:
    import xlrd

    try:
        return xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    except Exception as error:  # xlrd meets damage with errors of many types
        raise ValueError(error) from error


def _xls_markup(book: Callable[[], Any], title: str) -> Markup:
    if title not in book().sheet_names():  # it is a chart
        return Markup()
    sheet = book().sheet_by_name(title)
    return Markup(
        hidden_rows=[range(at, at + 1) for at, row in sheet.rowinfo_map.items() if row.hidden],
        hidden_columns=[range(at, at + 1) for at, column in sheet.colinfo_map.items() if column.hidden],
    )


def _ods_markup(archive: ZipFile) -> dict[str, Markup]:
    sheets: dict[str, Markup] = {}
    markup, row, column = Markup(), 0, 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{ODS}table":
            sheets[element.get(f"{ODS}name", "")] = markup
            markup, row, column = Markup(), 0, 0
        elif element.tag == f"{ODS}table-column":
            columns = range(column, column + int(element.get(f"{ODS}number-columns-repeated", 1)))
            if element.get(f"{ODS}visibility", "visible") != "visible":
                markup.hidden_columns.append(columns)
            column = columns.stop
        elif element.tag == f"{ODS}table-row":
            rows = range(row, row + int(element.get(f"{ODS}number-rows-repeated", 1)))
            if element.get(f"{ODS}visibility", "visible") != "visible":
                markup.hidden_rows.append(rows)
            _add_ods_cells(markup, element, rows)
            row = rows.stop
            element.clear()
    return sheets


def _add_ods_cells(markup: Markup, cells: Element, rows: range) -> None:
    columns = range(0)
    for cell in cells:
        columns = range(columns.stop, columns.stop + int(cell.get(f"{ODS}number-columns-repeated", 1)))
        height, width = int(cell.get(f"{ODS}number-rows-spanned", 1)), int(cell.get(f"{ODS}number-columns-spanned", 1))
        if height * width > 1:
            markup.merges.append(((rows.start, columns.start), (rows.start + height - 1, columns.start + width - 1)))
        has_value = len(cell) > 0 or any(key.endswith("value-type") for key in cell.attrib)
        is_formula = f"{ODS}formula" in cell.attrib
        if has_value or is_formula:
            require_within("cells in a sheet", rows.stop * columns.stop, TOO_BIG)
        # Only the text of a failed formula says so: its value is "" or 0.
        if is_formula and ERROR.fullmatch(shown := "".join(cell.itertext()).strip() if has_value else UNCALCULATED):
            markup.errors.update({(row, column): shown for row in rows for column in columns})
