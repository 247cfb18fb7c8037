"""A corrected cell gives what the file would give with that cell retyped. The data are simulated."""

import numpy as np
import pytest
from helpers import arms_of, command_here, note_of, refused, simulated
from xlsxwriter import Workbook

import everyarm as ea
from everyarm.readers.corrections import Cell

ARMS = simulated(3)
WRITERS = {
    "trials.csv": lambda arms, path: arms.to_csv(path, index=False),
    "semicolons.csv": lambda arms, path: arms.to_csv(path, index=False, sep=";"),
    "pasted.txt": lambda arms, path: arms.to_csv(path, index=False, sep="\t"),
    "trials.xlsx": lambda arms, path: arms.to_excel(path, index=False),
}


def counts(data):
    return arms_of(data, "events", "n")


@pytest.mark.parametrize("name", WRITERS)
def test_a_correction_is_the_same_as_retyping_the_cell(name, tmp_path):
    wrong = ARMS.astype(str)
    rows = np.random.default_rng(0).choice(len(ARMS), 3, replace=False)
    wrong.loc[rows, "events"] = "many"
    WRITERS[name](wrong, path := tmp_path / name)
    before = path.read_bytes()
    data = ea.read(path, correct={f"C{row + 2}": ("many", ARMS.events[row]) for row in rows})
    assert counts(data) == counts(ea.read(ARMS))
    assert f'C{rows[0] + 2} from "many" to "{ARMS.events[rows[0]]}"' in note_of(data, "cells_corrected")
    assert path.read_bytes() == before


def test_a_header_can_be_corrected_and_a_row_added():
    last = len(ARMS) + 1
    added = {f"{letter}{last}": ("", text) for letter, text in zip("ABCD", ARMS.iloc[-1])}
    data = ea.read(ARMS[:-1].rename(columns={"n": "?"}), correct={"D1": ("?", "n"), **added})
    assert counts(data) == counts(ea.read(ARMS))


@pytest.mark.parametrize("name", WRITERS)
def test_a_correction_never_falls_on_another_value(name, tmp_path):
    WRITERS[name](ARMS[2:], path := tmp_path / name)  # its rows have moved up
    message = refused(ea.read, path, correct={"C2": (ARMS.events[0], 1)})
    assert f'takes C2 to hold "{ARMS.events[0]}", and it holds' in message


def test_a_merged_number_can_be_given_to_each_arm(tmp_path):
    with Workbook(path := tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet("Trials")
        for at, row in enumerate([("study", "treatment", "events", "n"), ("S", "A", 5), ("S", "B", 9)]):
            sheet.write_row(at, 0, row)
        sheet.merge_range("D2:D3", 100, book.add_format())
        book.add_worksheet("Notes")
    assert "merged" in refused(ea.read, path)
    assert "on which sheet" in refused(ea.read, path, correct={"D2": (100, 48)})
    data = ea.read(path, correct={"Trials!D2": (100, 48), "[merged.xlsx]Trials!D3": (100, 52)})
    assert data["n"].tolist() == [48, 52]


def test_among_several_files_a_correction_names_one(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, part in zip(paths, (ARMS[:4], ARMS[4:])):
        part.to_csv(path, index=False)
    change = (ARMS.events[4], 1)
    assert "in which table" in refused(ea.read, *paths, correct={"C2": change})
    assert 'no file to correct called "c.csv"' in refused(ea.read, *paths, correct={"[c.csv]C2": change})
    assert ea.read(*paths, correct={"[b.csv]C2": change})["events"][4] == 1


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"5C": (1, 2)}, "names no cell"), ({"C5": 2}, "two values"), ({"C9999999": ("", 1)}, "The limit is")],
)
def test_a_correction_that_cannot_be_read_is_refused(given, cause):
    assert cause in refused(ea.read, ARMS, correct=given)


@pytest.mark.parametrize(("address", "column"), [("A1", 0), ("Z9", 25), ("AA10", 26), ("[a b.xlsx]x!y!ZZ3", 701)])
def test_cells_are_addressed_as_in_excel(address, column):
    assert (Cell.at(address).column, str(Cell.at(address))) == (column, address)


def test_the_command_takes_corrections():
    printed = command_here("check", "example:spondylitis", "--correct", "A1=study,trial").stdout
    assert 'A1 from "study" to "trial"' in printed


def test_a_new_row_or_column_is_no_cause_for_a_warning_and_nor_is_a_file_that_was_put_right(tmp_path):
    ARMS[:-1].assign(year=2000).to_csv(path := tmp_path / "trials.csv", index=False)
    added = {f"{letter}{len(ARMS) + 1}": ("", text) for letter, text in zip("ABCD", ARMS.iloc[-1])}
    data = ea.read(path, correct={**added, "F1": ("", "age"), "C2": (1, ARMS.events[0], "S0", "A", 1)})
    assert counts(data) == counts(ea.read(ARMS))
    assert [note.code for note in data.notes] == ["cells_corrected"]
