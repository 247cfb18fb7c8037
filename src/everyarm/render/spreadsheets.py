"""Tables as CSV and as workbooks. Numbers stay numbers, and text never becomes a formula."""

import io
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from pathlib import Path

from everyarm.core.errors import refusal
from everyarm.core.files import as_csv, write_new
from everyarm.core.tables import Table
from everyarm.render.sheets import Sheet, rows_of, sheets_of


def workbook_of(sheets: Iterable[Sheet]) -> bytes:
    from xlsxwriter import Workbook

    buffer = io.BytesIO()
    with Workbook(buffer, {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that the same results give the same file
        bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
        for sheet in sheets:
            page = book.add_worksheet(sheet.name)
            page.add_write_handler(str, lambda page, row, column, *rest: page.write_string(row, column, *rest))
            for at, row in enumerate(sheet.rows):
                page.write_row(at, 0, row, (wrapped if sheet.is_text and len(row) > 1 else None) if at else bold)
            above_notes = takewhile(len, sheet.rows[:200])
            for at, column in enumerate(zip(*above_notes)):
                longest = max((len(cell) for cell in column if isinstance(cell, str)), default=0)
                page.set_column(at, at, 2 + min(max(longest, 10), 50))
            page.freeze_panes(1, 0)
    return buffer.getvalue()


def with_notes_apart(name: str, table: Table) -> dict[str, Table]:
    """For a table that a model will read row by row, under which notes would be taken for data."""
    notes = Table(f"{table.title}: what they are", {"note": list(table.notes)}, {"note": "label"})
    return {name: replace(table, notes=()), f"{name} notes": notes}


def save_table(table: Table, path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise refusal(f'"{path}" is not a kind of file that can be written', "End its name with .csv or .xlsx.")
    is_csv = path.suffix.lower() == ".csv"
    content = as_csv(rows_of(table)) if is_csv else workbook_of(sheets_of(with_notes_apart(table.title, table)))
    write_new({path: content})
