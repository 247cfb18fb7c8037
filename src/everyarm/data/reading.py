"""From a CSV file or a DataFrame to `Data`."""

import csv
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from everyarm.data.assembly import assemble, randomised_problems
from everyarm.data.comparisons import contrasts_as_arms
from everyarm.data.dataset import KINDS, Data
from everyarm.data.errors import Problem, refusal, refuse_any
from everyarm.data.numbers import parse_numbers
from everyarm.data.rows import Cells, Rows, texts
from everyarm.data.validation import (
    label_problems,
    repeated_arm_problems,
    shared_study_problems,
    spelling_problems,
    value_problems,
)

if TYPE_CHECKING:
    from pandas import DataFrame

LAYOUTS = {kind: ("study", "treatment", *values) for kind, values in KINDS.items()}
LAYOUTS["contrast"] = ("study", "treatment1", "treatment2", "effect", "se")
LABELS = ("study", "treatment", "treatment1", "treatment2", "randomised")


def read(*sources: "str | PathLike[str] | DataFrame") -> Data:
    """Read and check one or more CSV files or DataFrames. Raises `InputError`, listing every problem."""
    files, problems = [], []
    for source in sources:
        rows, unreadable = _rows(source, named=len(sources) > 1)
        problems += [*unreadable, *label_problems(rows), *value_problems(rows)]
        if rows.kind == "contrast":
            rows, inconsistent = contrasts_as_arms(rows)
            problems += inconsistent
        problems += [*repeated_arm_problems(rows), *randomised_problems(rows)]
        files.append(rows)
    refuse_any(problems, spelling_problems(files), shared_study_problems(files))
    return assemble(files, None, ())


def _grid(source: "str | PathLike[str] | DataFrame") -> list[list[str]]:
    if not isinstance(source, str | PathLike):
        return list(csv.reader(source.to_csv(index=False).splitlines(keepends=True)))
    try:
        return list(csv.reader(Path(source).read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    except (OSError, UnicodeError, csv.Error) as error:
        raise refusal(f'"{source}" cannot be read ({error})', "Give the path of a UTF-8 CSV file.") from error


def _rows(source: "str | PathLike[str] | DataFrame", *, named: bool) -> tuple[Rows, list[Problem]]:
    header, *body = [[cell.strip() for cell in row] for row in _grid(source)] or [[]]
    lines = [line for line, row in enumerate(body, 2) if any(row)]
    kind = next((kind for kind, roles in LAYOUTS.items() if set(roles) <= set(header)), None)
    if kind is None or not lines or any(len(body[line - 2]) != len(header) for line in lines):
        expected = "; ".join(",".join(roles) for roles in LAYOUTS.values())
        raise refusal("the table is not in a known layout", f"Give full rows under one of these headers: {expected}.")
    columns = dict(zip(header, map(texts, zip(*(body[line - 2] for line in lines)))))
    cells, unreadable = {}, {}
    for role in (*LAYOUTS[kind], "follow_up", "randomised"):
        if role in columns:
            text, number = columns.pop(role), np.full(len(lines), np.nan)
            if role not in LABELS:
                number, unreadable[role] = parse_numbers(text)
            cells[role] = Cells(text, texts([role] * len(lines)), number)
    name = str(source) if isinstance(source, str | PathLike) else "DataFrame"
    rows = Rows(kind, cells, np.array(lines), name if named else None, columns)
    return rows, [
        rows.problem([row], role, f'"{rows.text(role)[row]}" is not a number', "Enter a number.")
        for role, wrong in unreadable.items()
        for row in np.flatnonzero(wrong).tolist()
    ]
