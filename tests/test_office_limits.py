"""Tables too large for an Excel sheet or a Word page are continued, and lose nothing."""

import io

import docx
import pandas as pd
import pytest
from helpers import DESIGNS, simulated

import everyarm as ea
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.render.blocks import Grid
from everyarm.render.sheets import sheets_of
from everyarm.render.spreadsheets import workbook_of
from everyarm.render.word import as_word


def table_of(title, columns, notes=()):
    return Table(title, columns, dict.fromkeys(columns, "number"), tuple(Note("about", text) for text in notes))


def read_back(**tables):
    book = io.BytesIO(workbook_of(sheets_of(tables, captions=True)))
    sheets = pd.read_excel(book, sheet_name=None, engine="calamine", header=None, dtype=object, na_filter=False)
    return {name: sheet.to_numpy().tolist() for name, sheet in sheets.items()}


def test_rows_past_the_last_of_a_sheet():
    sheets = read_back(draws=table_of("Draws", {"run": [*[None] * 1_048_574, 1, 2, 3]}, notes=("A note",)))
    assert (len(sheets["draws"]), sheets["draws"][-1]) == (1_048_576, [1])
    assert sheets["draws (2)"] == [["run"], [2], [3], [""], ["A note"]]


@pytest.mark.parametrize("rows", range(7))
def test_notes_survive_wherever_the_sheet_ends(monkeypatch, rows):
    monkeypatch.setattr("everyarm.render.sheets.MOST_ROWS", 4)
    sheets = read_back(draws=table_of("Draws", {"run": list(range(rows))}, notes=("One", "Two"))).values()
    assert max(map(len, sheets)) <= 4
    assert [cell for sheet in sheets for (cell,) in sheet[1:] if cell != ""] == [*range(rows), "One", "Two"]


def test_columns_past_the_last_of_a_sheet():
    sheets = read_back(wide=table_of("Wide", {"label": ["A"]} | {f"c{at}": [at] for at in range(16_385)}))
    assert sheets["wide"][1] == ["A", *range(16_383)]
    assert sheets["wide (2)"] == [["label", "c16383", "c16384"], ["A", 16_383, 16_384]]


def test_text_too_long_for_a_cell():
    fits, cell, note = "x" * 32_767, "y" * 32_767 + "z", "𠀀" * 17_000  # Excel counts the last as two each
    table, apart = read_back(notes=table_of("Notes", {"text": [fits, cell]}, notes=(note,))).values()
    assert table[1] == [fits]
    assert "long text 1" in table[2][0]
    assert "long text 2" in table[4][0]
    assert ["".join(piece for at, piece in apart[1:] if at == number) for number in (1, 2)] == [cell, note]


def test_names_that_excel_would_confuse_stay_apart():
    names = ["a" * 40, "A" * 41, "a" * 27 + " (2)", "b/c", "b:c"]
    sheets = read_back(**{name: table_of(name, {"at": [at]}) for at, name in enumerate(names)})
    assert [sheet[1] for sheet in sheets.values()] == [[at] for at in range(len(names))]


@pytest.mark.usefixtures("blank_figures")
def test_the_contents_name_every_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr("everyarm.render.sheets.MOST_ROWS", 1501)
    monkeypatch.setattr("everyarm.render.sheets.MOST_IN_A_NAME", 12)
    ea.analyze(simulated(designs=DESIGNS[:2]), out=tmp_path)
    sheets = pd.read_excel(tmp_path / "results.xlsx", sheet_name=None, engine="calamine")
    contents = sheets.pop("contents").set_index("sheet").contents
    assert list(contents.index) == list(sheets)
    assert contents["draws (2)"].endswith("(part 2 of 2)")
    assert len(sheets["draws"]) == 1500


@pytest.mark.parametrize(("columns", "tables"), [(5, 1), (70, 7)])
def test_a_wide_word_table_is_continued_with_its_labels(columns, tables):
    header = ("Study", "Treatment", *(f"Rank {at}" for at in range(columns)))
    rows = tuple((study, "Placebo", *(f"{at}.{study}%" for at in range(columns))) for study in "12")
    grid = Grid("Ranks", header, rows, (False, False, *[True] * columns), ("A note",), number=4)
    document = docx.Document(io.BytesIO(as_word("Report", [grid])))
    parts = [[tuple(cell.text for cell in row.cells) for row in table.rows] for table in document.tables]
    assert len(parts) == tables
    for at, row in enumerate([header, *rows]):
        assert {part[at][:2] for part in parts} == {row[:2]}
        assert tuple(cell for part in parts for cell in part[at][2:]) == row[2:]
    texts = [paragraph.text for paragraph in document.paragraphs]
    assert sum(text.startswith("Table 4, continued") for text in texts) == tables - 1
    assert texts[-1] == "A note"
