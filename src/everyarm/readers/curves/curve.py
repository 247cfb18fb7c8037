"""What a paper shows of one arm's survival."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import Problem


class Name(NamedTuple):
    """Either part is empty if the input does not give it."""

    study: str
    treatment: str

    def __str__(self) -> str:
        return ", ".join(filter(None, self))


@dataclass(frozen=True, eq=False)
class Series:
    """Numbers over time, with the place of each in the input."""

    name: Name
    time: Floats
    value: Floats
    lines: Ints
    file: str | None

    def problem(self, found: str, remedy: str, at: Iterable[int] = (0,)) -> Problem:
        lines = tuple(int(self.lines[one]) for one in at if self.lines[one])  # 0 stands for an option
        return _problem(self.name, found, remedy, self.file, lines)

    def take(self, places: Array) -> "Series":
        return replace(self, time=self.time[places], value=self.value[places], lines=self.lines[places])

    def repeats(self, other: "Series") -> bool:
        return np.array_equal([self.time, self.value], [other.time, other.value])


@dataclass(frozen=True)
class Count:
    """An arm's total events or its size, from a file or an option."""

    name: Name
    value: float
    file: str | None = None
    lines: tuple[int, ...] = ()

    def problem(self, found: str, remedy: str) -> Problem:
        return _problem(self.name, found, remedy, self.file, self.lines)

    def repeats(self, other: "Count") -> bool:
        return self.value == other.value


@dataclass(frozen=True, eq=False)
class Curve:
    points: Series  # of survival, as a proportion, in any order
    at_risk: Series  # in order of time, from 0; only the arm's size if the paper has no table
    events: Count | None

    @property
    def total(self) -> int | None:
        return None if self.events is None else int(self.events.value)


def _problem(name: Name, found: str, remedy: str, file: str | None, lines: tuple[int, ...]) -> Problem:
    lead = f'for "{name.treatment}", ' if name.treatment else ""
    return Problem(lead + found, remedy, study=name.study or None, lines=lines, file=file)
