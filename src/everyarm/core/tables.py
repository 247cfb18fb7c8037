"""A table of unrounded numbers with typed columns, which can become JSON, a DataFrame or a display."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from everyarm.core.notes import Failure, Note, Notes, note_details

if TYPE_CHECKING:
    from pandas import DataFrame

ColumnType = Literal[
    "label",
    "flag",
    "count",
    "number",
    "p",
    "share",  # of a whole, from 0 to 1
    "change",  # in proportion, with its sign
    "score",  # from 0 to 1, of a ranking
    "ratio",  # held as its log, as are its limits
    "absolute",  # a risk, a rate or a mean
    "per_1000",  # events, or a difference in them
    "estimate",  # of anything else
]
Types = Mapping[str, ColumnType]

WITH_UNCERTAINTY = "ratio", "absolute", "per_1000", "estimate"  # their PARTS stand `beside` them, and need no type
LIMITS = "lower", "upper"
PARTS = "se", *LIMITS
CAVEATS = "unanchored", "by_structure", "extrapolated"  # of an effect that rests on more than its trials
EFFECT_MARKS = "not_estimable", *CAVEATS
MARKS: Types = dict.fromkeys((*EFFECT_MARKS, "not_converged"), "flag")
NOT_CONVERGED = Failure("table_not_converged", "Not converged: do not use these numbers.")


def beside(column: str, part: str) -> str:
    """The name of an estimate's `se`, `lower` or `upper`: bare for "estimate", else as in "direct_lower"."""
    return part if column == "estimate" else f"{column}_{part}"


def plain(value: Any) -> Any:
    """As JSON holds it: no numpy types, and null for an undefined number."""
    if type(value) in (str, int, bool):  # most cells of a large table
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        cells = value.astype(object)
        cells[~np.isfinite(value)] = None
        return cells.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, str) else value


def marks_of(effect: Mapping[str, Any]) -> dict[str, bool]:
    """Of a row, whose table has a mark's column only if some effect bears it."""
    return {mark: bool(effect.get(mark)) for mark in EFFECT_MARKS}


def caveat_of(effect: Mapping[str, Any]) -> str:
    """What follows a row's estimate, as in ", unanchored"."""
    return "".join(f", {mark.replace('_', ' ')}" for mark in CAVEATS if effect.get(mark))


def columns_of(rows: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """NaN stands for what a row lacks."""
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, np.nan) for row in rows] for name in names}


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    columns: Mapping[str, Any]  # sequences of one length
    types: Types  # it may have more names than the columns do
    notes: Notes = ()
    measure: str = "Estimate"  # what the "estimate" column holds
    interval: str = "95% CI"
    converged: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)  # of columns that the user named

    def __post_init__(self) -> None:
        if untyped := self.columns.keys() - self.types.keys() - MARKS.keys() - self.parts.keys():
            raise TypeError(f'the columns {sorted(untyped)} of "{self.title}" have no type')

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, column: str) -> Any:
        """A copy, since a fit keeps its tables."""
        return np.array(self.columns[column])

    @cached_property
    def parts(self) -> dict[str, tuple[str, str]]:
        """For each column that could stand beside an estimate, that estimate and which of its PARTS it is."""
        estimates = [name for name, kind in self.types.items() if kind in WITH_UNCERTAINTY]
        return {beside(name, part): (name, part) for name in estimates for part in PARTS}

    @property
    def ratios(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind == "ratio"]

    def only(self, *columns: str) -> "Table":
        return replace(self, columns={name: self.columns[name] for name in columns if name in self.columns})

    def take(self, rows: Any) -> "Table":
        return replace(self, columns={name: [column[row] for row in rows] for name, column in self.columns.items()})

    def without(self, *columns: str) -> "Table":
        return self.only(*(name for name in self.columns if name not in columns))

    def titled(self, title: str) -> "Table":
        return replace(self, title=title)

    def noting(self, *notes: Note) -> "Table":
        return replace(self, notes=self.notes + notes)

    def marked_unless(self, converged: bool) -> "Table":
        """A column as well as a note, since a DataFrame prints without its notes."""
        if converged or not self.converged:
            return self
        columns = {**self.columns, "not_converged": np.ones(len(self), dtype=bool)}
        return replace(self, columns=columns, notes=(NOT_CONVERGED, *self.notes), converged=False)

    def rows(self) -> list[dict[str, Any]]:
        """With ratios on the log scale, and NaN for what is undefined."""
        return [dict(zip(self.columns, row)) for row in zip(*self.columns.values())]

    def readable_rows(self) -> list[dict[str, Any]]:
        columns = self.readable()
        return [dict(zip(columns, row)) for row in zip(*columns.values())]

    def records(self) -> list[dict[str, Any]]:
        """The rows as JSON holds them.

        Returns:
            A dictionary for each, with ratios on the log scale and None for what is undefined.

        Example:
            >>> ea.nma("example:antiplatelet").table("effects").records()[0]["treatment"]
            'Aspirin'
        """
        return [dict(zip(self.columns, row)) for row in zip(*map(plain, self.columns.values()))]

    def details(self) -> dict[str, Any]:
        """What JSON needs beside the `records` to make this table again."""
        return {
            "title": self.title,
            "columns": list(self.columns),
            "types": dict(self.types),
            "headers": dict(self.headers),
            "measure": self.measure,
            "interval": self.interval,
            "converged": self.converged,
            "note_details": note_details(self.notes),
        }

    def readable(self) -> dict[str, Any]:
        """The columns as people read them: ratios, not their logs."""
        columns = dict(self.columns)
        renamed = {}
        with np.errstate(over="ignore"):
            for ratio in self.ratios:
                renamed[beside(ratio, "se")] = beside(ratio, "log_se")
                for name in columns.keys() & {ratio, *(beside(ratio, limit) for limit in LIMITS)}:
                    columns[name] = np.exp(np.asarray(columns[name], dtype=float))
        return {renamed.get(name, name): column for name, column in columns.items()}

    def frame(self) -> "DataFrame":
        """The table as a fit's methods give it.

        Returns:
            A DataFrame that shows ratios as ratios, with its notes in `attrs`.

        Example:
            >>> ea.nma("example:antiplatelet").table("effects").frame()["estimate"].round(2).tolist()
            [0.49, 0.56]
        """
        from pandas import DataFrame, Index, Series, array
        from pandas.api.types import infer_dtype

        columns = self.readable()
        for name, column in columns.items():  # R can convert neither pandas 3's text, nor NaN among booleans
            if infer_dtype(column) == "string":
                columns[name] = Index([np.nan if text is None else text for text in column], dtype=object)
            elif self.types.get(name) == "flag" and Series(column).dtype == object:
                columns[name] = array(column, dtype="boolean")
        frame = DataFrame(columns)
        frame.attrs["notes"] = [str(note) for note in self.notes]
        frame.attrs["note_details"] = note_details(self.notes)
        return frame


def tables_as_json(tables: Mapping[str, Table]) -> dict[str, Any]:
    return {
        "tables": {name: table.records() for name, table in tables.items()},
        "table_notes": {name: plain(table.notes) for name, table in tables.items()},
        "table_details": {name: table.details() for name, table in tables.items()},
    }
