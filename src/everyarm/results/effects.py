"""Relative effects, labelled with their treatments and with what they estimate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.notes import Note
from everyarm.core.tables import ColumnType, Table, Types
from everyarm.data.selection import main_group
from everyarm.results.estimand import Estimand
from everyarm.results.uncertainty import Joint

COMPARISON: Types = {"treatment": "label", "versus": "label"}


def effect_name(treatment: str) -> str:
    """Among posterior draws, and for a prior."""
    return f"effect[{treatment}]"


def risk_name(treatment: str) -> str:
    return f"risk[{treatment}]"


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparisons:
    """The labels of some effects."""

    treatments: tuple[str, ...]
    reference: str
    estimand: Estimand
    level: float
    is_posterior: bool

    @property
    def versus(self) -> int:
        """The reference's position."""
        return self.treatments.index(self.reference)

    @property
    def others(self) -> tuple[str, ...]:
        return tuple(name for name in self.treatments if name != self.reference)

    @property
    def interval(self) -> str:
        return f"{100 * self.level:g}% {'CrI' if self.is_posterior else 'CI'}"

    def table(
        self,
        title: str,
        columns: Mapping[str, Any],
        types: Types,
        effects: Sequence[str] = (),
        notes: Iterable[Note] = (),
    ) -> Table:
        """A table at this level, whose `effects` columns are on this measure."""
        measure = self.estimand.measure
        of_effects: ColumnType = "ratio" if measure.is_ratio else "estimate"
        return Table(
            title,
            columns,
            {**types, **dict.fromkeys(effects, of_effects)},
            tuple(notes),
            measure=measure.name if effects else "Estimate",
            interval=self.interval,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Effects(Comparisons):
    joint: Joint
    bounded_group: Ints | None = None  # effects between treatments of different groups are not estimable
    anchored_group: Ints | None = None  # and between these, unanchored

    @property
    def _groups(self) -> dict[str, Ints]:
        groups = {"not_estimable": self.bounded_group, "unanchored": self.anchored_group}
        return {mark: group for mark, group in groups.items() if group is not None and group.any()}

    @property
    def marks(self) -> dict[str, Flags]:
        """Of each treatment against the reference."""
        return {mark: group != group[self.versus] for mark, group in self._groups.items()}

    @property
    def has_estimates(self) -> bool:
        """Whether the events bound any effect against the reference."""
        unbounded = self.marks.get("not_estimable")
        return unbounded is None or unbounded.sum() < len(self.others)

    def between(self, first: Ints, second: Ints, title: str = "") -> Table:
        names = np.array(self.treatments, dtype=object)
        numbers = self.joint.compare(first, second, self.level)
        marks = {mark: group[first] != group[second] for mark, group in self._groups.items()}
        if "not_estimable" in marks:
            numbers = {name: np.where(marks["not_estimable"], np.nan, column) for name, column in numbers.items()}
        columns = {"treatment": names[first], "versus": names[second]} | numbers | marks
        return self.table(title, columns, {**COMPARISON, "p": "p"}, ["estimate", "prediction"], self.estimand.notes)

    def against(self, versus: int) -> Table:
        others = np.delete(np.arange(len(self.treatments)), versus)
        title = f"{self.estimand.measure.plural.capitalize()} against {self.treatments[versus]}"
        return self.between(others, np.full(len(others), versus), title)

    def league(self) -> Table:
        first, second = np.nonzero(~np.eye(len(self.treatments), dtype=bool))
        return self.between(first, second, "League table")

    def can_be_ranked(self, *, unanchored: bool) -> Flags:
        ranked = np.ones(len(self.treatments), dtype=bool)
        for mark, group in self._groups.items():
            if mark == "not_estimable" or not unanchored:
                ranked &= main_group(group, self.versus)
        return ranked

    def samples(self) -> Floats:
        """(treatments, samples)"""
        return self.joint.sample(np.arange(len(self.treatments)))
