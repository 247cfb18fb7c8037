"""Input rows on their way to `Data`, each remembering where in the user's file it came from."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats, Ints
from everyarm.core.errors import Problem, Settling
from everyarm.core.numbers import rounding_of
from everyarm.data.dataset import Data
from everyarm.families.catalogue import FAMILIES
from everyarm.families.family import Family
from everyarm.readers.vocabulary import YES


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

    @property
    def headers(self) -> list[str]:
        return list(dict.fromkeys(self.header.tolist()))

    def slack(self) -> Floats:
        """The most that rounding may have moved each number."""
        if self.rounding is not None:
            return self.rounding
        distinct = {text: rounding_of(text) for text in set(self.text.ravel().tolist())}
        return np.array([distinct[text] for text in self.text.ravel().tolist()]).reshape(self.text.shape)

    def holding(self, number: Floats) -> "Cells":
        """Numbers derived from these cells, to which any fault in them is still traced."""
        return replace(self, number=number)


@dataclass(frozen=True, eq=False)
class Rows:
    kind: str  # the name of its family; empty until the columns have shown it
    cells: Mapping[str, Cells]
    lines: Ints  # 0 for rows that come from `Data`, and so from no line
    file: str | None = None  # named only when several are read together
    covariates: Mapping[str, Array] = field(default_factory=dict)
    covariances: Mapping[str, Floats] = field(default_factory=dict)
    measure: str | None = None  # of contrasts; or, for arms, the one that the file prefers
    level: float | None = None  # of the limits, as the lines above the header state it
    chosen: frozenset[str] = frozenset()  # the roles that the user gave with `column`
    patients: Array | None = None  # each row's `Patients`, for times to an event

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, role: str) -> bool:
        return role in self.cells

    def __getitem__(self, role: str) -> Floats:
        return self.cells[role].number

    @property
    def family(self) -> Family:
        return FAMILIES[self.kind]

    def text(self, role: str) -> Array:
        return self.cells[role].text

    def studies(self, rows: Array) -> list[str]:
        """Of these rows, each once."""
        return list(dict.fromkeys(self.text("study")[rows].tolist()))

    def take(self, rows: Array) -> "Rows":
        return replace(
            self,
            cells={role: cells.take(rows) for role, cells in self.cells.items()},
            lines=self.lines[rows],
            covariates={name: column[rows] for name, column in self.covariates.items()},
            patients=None if self.patients is None else self.patients[rows],
        )

    def having(self, **cells: Cells) -> "Rows":
        return replace(self, cells={**self.cells, **cells})

    def repeated(self, *roles: str) -> list[list[int]]:
        """The groups of two or more rows that are alike in these roles."""
        hashes = np.fromiter(map(hash, zip(*(self.text(role).tolist() for role in roles))), np.int64, len(self))
        if np.diff(np.sort(hashes)).all():  # the usual case, and quick
            return []
        return [same for same in self.grouped(*roles) if len(same) > 1]

    def without(self, *roles: str) -> "Rows":
        return replace(self, cells={role: cells for role, cells in self.cells.items() if role not in roles})

    def renaming(self, old: str, new: str) -> "Rows":
        return replace(self, cells={new if role == old else role: cells for role, cells in self.cells.items()})

    def blank(self, header: str) -> Cells:
        return Cells(texts([""] * len(self)), texts([header] * len(self)), np.full(len(self), np.nan))

    def filling(self, role: str, number: Floats, source: str) -> "Rows":
        """With these numbers where the role has none. They are traced to the cells of `source`."""
        own, other = self.cells.get(role, self.cells[source]), self.cells[source]
        fills = np.isnan(self.given(role)) & ~np.isnan(number)
        text, header = np.where(fills, other.text, own.text), np.where(fills, other.header, own.header)
        return self.having(**{role: Cells(text, header, np.where(fills, number, self.given(role)))})

    def given(self, role: str) -> Floats:
        """A role's numbers, all NaN if the file has no such column."""
        return self[role] if role in self else np.full(len(self), np.nan)

    def named_covariates(self) -> dict[str, Array]:
        return {covariate_name(name): column for name, column in self.covariates.items()}

    def with_covariates(self, covariates: Mapping[str, Array]) -> "Rows":
        return replace(self, covariates=covariates)

    def grouped(self, *roles: str) -> list[list[int]]:
        """The rows that share each combination of labels, where none is blank."""
        groups: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, labels in enumerate(zip(*(self.text(role).tolist() for role in roles))):
            groups[labels].append(row)
        return [rows for labels, rows in groups.items() if all(labels)]

    def problem(self, rows: list[int], role: str, found: str, remedy: str, choices: Sequence[Settling] = ()) -> Problem:
        studies = set(self.text("study")[rows])
        study = studies.pop() if len(studies) == 1 else None
        lines = tuple(filter(None, self.lines[rows].tolist()))
        return Problem(found, remedy, study, self.cells[role].header[rows[0]], lines, self.file, choices)

    def problems(
        self, wrong: Flags, role: str, found: Callable[[int], str], remedy: str, choices: Sequence[Settling] = ()
    ) -> Iterator[Problem]:
        for row in np.flatnonzero(wrong).tolist():
            yield self.problem([row], role, found(row), remedy, choices)


def covariate_name(header: str) -> str:
    """Less the prefixes by which MetaInsight's headers and the canonical ones mark it."""
    return re.sub(r"(?i)^covar(\.|iate: )", "", header)


def studies_marked(files: Iterable[Rows], role: str, word: re.Pattern[str] | None = None) -> set[str]:
    """With a yes, or with this word, on any of their rows."""
    return {
        study
        for rows in files
        if role in rows
        for study, text in zip(rows.text("study").tolist(), rows.text(role).tolist())
        if text.casefold() in YES or (word and word.match(text))
    }


def number_by_study(files: Iterable[Rows], role: str) -> dict[str, float]:
    return {
        study: number
        for rows in files
        if role in rows
        for study, number in zip(rows.text("study").tolist(), rows[role].tolist())
        if number == number
    }


def is_among(labels: Array, names: Iterable[str]) -> Flags:
    """As `np.isin`, which for text takes time in proportion to the product of their lengths."""
    wanted = set(names)
    if not wanted:
        return np.zeros(len(labels), dtype=bool)
    return np.fromiter(map(wanted.__contains__, labels.tolist()), bool, len(labels))


def arms_of(data: Data, studies: Iterable[str]) -> Flags:
    return is_among(texts(data.studies), studies)[data.study]


def in_every_row_of_study(studies: Array, flags: Flags) -> Flags:
    return ~is_among(studies, studies[~flags].tolist())


def varies_within(studies: Array, column: Array) -> bool:
    """Whether some study has more than one value."""
    names, values = studies.tolist(), column.tolist()
    return list(map(dict(zip(names, values)).__getitem__, names)) != values


def texts(values: object) -> Array:
    return np.array(values, dtype=object)
