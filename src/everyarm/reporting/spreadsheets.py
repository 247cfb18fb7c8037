"""Tables as CSV and as workbooks. Numbers stay numbers, and text never becomes a formula."""

import io
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from everyarm.data.errors import refusal
from everyarm.data.storage import as_csv, write_new
from everyarm.results.table import Table, plain


def rows_of(table: Table) -> list[Iterable[Any]]:
    columns = table.readable()
    return [list(columns), *zip(*map(plain, columns.values()))]


def as_workbook(tables: Mapping[str, Table], *, captions: bool = False) -> bytes:
    from xlsxwriter import Workbook

    buffer, taken = io.BytesIO(), set()
    with Workbook(buffer, {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that the same results give the same file
        bold = book.add_format({"bold": True})
        for number, (name, table) in enumerate(tables.items(), 1):
            name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name)[:31].strip()
            name = name if name and name.casefold() not in taken else f"{name[:26]} {number}"
            taken.add(name.casefold())
            sheet = book.add_worksheet(name)
            sheet.add_write_handler(str, lambda sheet, row, column, *rest: sheet.write_string(row, column, *rest))
            header, *rows = rows_of(table)
            sheet.write_row(0, 0, header, bold)
            for at, row in enumerate(rows, 1):
                sheet.write_row(at, 0, row)
            for at, note in enumerate(table.notes if captions else (), len(rows) + 2):
                sheet.write_string(at, 0, note)
            for at, (column, values) in enumerate(table.columns.items()):
                sheet.set_column(
                    at,
                    at,
                    2 + min(max(10, len(column), *(len(one) for one in values[:200] if isinstance(one, str))), 50),
                )
            sheet.freeze_panes(1, 0)
    return buffer.getvalue()


def save_table(table: Table, path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise refusal(f'"{path}" is not a kind of file that can be written', "End its name with .csv or .xlsx.")
    write_new({path: as_csv(rows_of(table)) if path.suffix.lower() == ".csv" else as_workbook({table.title: table})})
