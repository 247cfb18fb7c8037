"""Which curve each table and total belongs to. Nothing is matched by its position."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from everyarm.core.errors import Problem, refuse_any, unknown
from everyarm.core.words import quoted
from everyarm.readers.curves.curve import Count, Name, Series
from everyarm.readers.vocabulary import caseless

Entry = TypeVar("Entry", Series, Count)


def _typed(name: Name) -> str:
    """As an option names it."""
    return "/".join(filter(None, name))


class Names:
    """Of the curves. Case, spacing and typography do not tell labels apart."""

    def __init__(self, curves: Sequence[Series]) -> None:
        self.names = [curve.name for curve in curves]
        self.places: dict[tuple[str, str], list[int]] = {}
        for at, (study, treatment) in enumerate(self.names):
            own = caseless(study), caseless(treatment)
            for key in dict.fromkeys([own, (own[0], ""), ("", own[1]), ("", ""), ("", "/".join(own))]):
                self.places.setdefault(key, []).append(at)
        refuse_any(
            curve.problem(
                f"there are {len(same)} sets of points, as {quoted(str(self.names[one]) for one in same)}",
                "If they are one curve, join them under one spelling. If not, give each its own study or treatment.",
            )
            for at, curve in enumerate(curves)
            if len(same := self._fitting(curve.name)) > 1 and at == same[-1]
        )

    def _fitting(self, name: Name) -> list[int]:
        study = caseless(name.study) if self.names[0].study else ""
        return self.places.get((study, caseless(name.treatment)), [])

    def assigned(self, entries: Iterable[Entry], what: str) -> dict[int, Entry]:
        """By the place of the curve, and under its name."""
        found: dict[int, Entry] = {}
        problems: list[Problem] = []
        for entry in entries:
            fitting = self._fitting(entry.name)
            if not fitting:
                nearest = unknown("curve called", _typed(entry.name), list(map(_typed, self.names)))
                problems.append(entry.problem(f"there is no curve of that name, to take the {what}", nearest.remedy))
            elif len(fitting) > 1:
                options = quoted((_typed(self.names[at]) for at in fitting), "or", most=6)
                problems.append(entry.problem(f"the {what} could be of {options}", "Name the study and the treatment."))
            elif fitting[0] in found and not entry.repeats(found[fitting[0]]):
                problems.append(entry.problem(f"the {what} are given twice, and differ", "Keep one."))
            else:
                found[fitting[0]] = replace(entry, name=self.names[fitting[0]])
        refuse_any(problems)
        return found
