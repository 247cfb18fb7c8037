"""Relative effects, labelled with their treatments and with what they estimate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.notes import Note, Notes
from everyarm.core.tables import ColumnType, Table, Types
from everyarm.data.selection import main_group
from everyarm.results.cut_points import CutPoints
from everyarm.results.estimand import Estimand
from everyarm.results.uncertainty import Joint

COMPARISON: Types = {"treatment": "label", "versus": "label"}
BY_STRUCTURE = Note(
    "about_by_structure",
    "A result that is marked by structure rests on the model's classes, components or doses. The trials alone would "
    "not give it.",
)
EXTRAPOLATED = Note(
    "about_extrapolated",
    "A result that is marked as extrapolated reaches beyond the curves behind it, and so rests on the model's shape.",
)


def effect_name(treatment: str) -> str:
    """Among posterior draws, and for a prior."""
    return f"effect[{treatment}]"


def risk_name(treatment: str, threshold: str | None = None) -> str:
    return f"risk[{treatment}]" if threshold is None else f"risk[{treatment}, {threshold}]"


def about_marks(marks: Mapping[str, Any]) -> Notes:
    notes = {"by_structure": BY_STRUCTURE, "extrapolated": EXTRAPOLATED}
    return tuple(note for mark, note in notes.items() if mark in marks and np.any(marks[mark]))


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
    linked_group: Ints | None = None  # and between these, they rest on classes, components or doses alone...
    tied_group: Ints | None = None  # ...as do those within these, which are assumed to be equal
    observed_group: Ints | None = None  # and between these, the curves end before the horizon
    cuts: CutPoints | None = None  # of an ordered outcome

    @property
    def _groups(self) -> dict[str, Ints]:
        groups = {"not_estimable": self.bounded_group, "unanchored": self.anchored_group}
        return {mark: group for mark, group in groups.items() if group is not None and group.any()}

    @property
    def marks(self) -> dict[str, Flags]:
        """Of each treatment against the reference."""
        every = np.arange(len(self.treatments))
        return self._marks(every, np.full(len(every), self.versus))

    def _marks(self, first: Ints, second: Ints) -> dict[str, Flags]:
        marks = {mark: group[first] != group[second] for mark, group in self._groups.items()}
        linked, tied = self.linked_group, self.tied_group
        if linked is not None and tied is not None and (linked.any() or len(set(tied.tolist())) < len(tied)):
            is_assumed = (linked[first] != linked[second]) | ((tied[first] == tied[second]) & (first != second))
            marks["by_structure"] = is_assumed & np.logical_not(marks.get("not_estimable", False))
        if self.observed_group is not None and self.observed_group.any():
            marks["extrapolated"] = self.observed_group[first] != self.observed_group[second]
        return marks

    @property
    def has_estimates(self) -> bool:
        """Whether the events bound any effect against the reference."""
        unbounded = self.marks.get("not_estimable")
        return unbounded is None or unbounded.sum() < len(self.others)

    def between(self, first: Ints, second: Ints, title: str = "") -> Table:
        names = np.array(self.treatments, dtype=object)
        numbers = self.joint.compare(first, second, self.level)
        marks = self._marks(first, second)
        if "not_estimable" in marks:
            numbers = {name: np.where(marks["not_estimable"], np.nan, column) for name, column in numbers.items()}
        columns = {"treatment": names[first], "versus": names[second]} | numbers | marks
        notes = (*self.estimand.notes, *about_marks(marks))
        return self.table(title, columns, {**COMPARISON, "p": "p"}, ["estimate", "prediction"], notes)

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

    def equal_to(self, treatment: str) -> tuple[str, ...]:
        """Itself, and any that the model assumes to be the same."""
        tied = np.arange(len(self.treatments)) if self.tied_group is None else self.tied_group
        own = tied[self.treatments.index(treatment)]
        return tuple(name for name, group in zip(self.treatments, tied) if group == own)

    def samples(self) -> Floats:
        """(treatments, samples)"""
        return self.joint.sample(np.arange(len(self.treatments)))
