"""Input rows on their way to `Data`, each remembering where in the user's file it came from."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from everyarm.arrays import Array, Flags, Floats, Ints
from everyarm.data.errors import Problem


@dataclass(frozen=True, eq=False)
class Cells:
    """One role's cell in every row."""

    text: Array
    header: Array  # by row, because a wide file has a column for each arm
    number: Floats  # NaN for labels and for missing or unreadable values
    rounding: Floats | None = None  # the most that rounding may have moved each number, if not what `text` shows

    def take(self, rows: Array) -> "Cells":
        rounding = None if self.rounding is None else self.rounding[rows]
        return Cells(self.text[rows], self.header[rows], self.number[rows], rounding)

    def holding(self, number: Floats) -> "Cells":
        """Numbers derived from these cells, to which any fault in them is still traced."""
        return replace(self, number=number)


@dataclass(frozen=True, eq=False)
class Rows:
    kind: str
    cells: Mapping[str, Cells]
    lines: Ints
    file: str | None = None  # named only when several are read together
    covariates: Mapping[str, Array] = field(default_factory=dict)
    covariances: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    def __getitem__(self, role: str) -> Floats:
        return self.cells[role].number

    def text(self, role: str) -> Array:
        return self.cells[role].text

    def take(self, rows: Array) -> "Rows":
        return replace(
            self,
            cells={role: cells.take(rows) for role, cells in self.cells.items()},
            lines=self.lines[rows],
            covariates={name: column[rows] for name, column in self.covariates.items()},
        )

    def having(self, **cells: Cells) -> "Rows":
        return replace(self, cells={**self.cells, **cells})

    def with_covariates(self, covariates: Mapping[str, Array]) -> "Rows":
        return replace(self, covariates=covariates)

    def grouped(self, *roles: str) -> list[list[int]]:
        """The rows that share each combination of labels, where none is blank."""
        groups: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, labels in enumerate(zip(*(self.text(role).tolist() for role in roles))):
            groups[labels].append(row)
        return [rows for labels, rows in groups.items() if all(labels)]

    def problem(self, rows: list[int], role: str, found: str, remedy: str) -> Problem:
        studies = set(self.text("study")[rows])
        study = studies.pop() if len(studies) == 1 else None
        return Problem(
            found, remedy, study, self.cells[role].header[rows[0]], tuple(self.lines[rows].tolist()), self.file
        )

    def problems(self, wrong: Flags, role: str, found: Callable[[int], str], remedy: str) -> Iterator[Problem]:
        for row in np.flatnonzero(wrong).tolist():
            yield self.problem([row], role, found(row), remedy)


def texts(values: object) -> Array:
    return np.array(values, dtype=object)
