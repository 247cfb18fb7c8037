"""Which columns of the summaries describe which of the patients'."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from everyarm.readers.populations.categories import Categories, categories_in
from everyarm.readers.populations.headings import Heading, readings
from everyarm.readers.populations.tables import Table


class Summary(NamedTuple):
    """A column of the published table."""

    at: int
    level: str | None  # whose share it gives, if its header names one
    statistics: frozenset[str]
    unit: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Characteristic:
    """A column of the patients' table."""

    at: int
    name: str
    keys: tuple[str, ...]  # with its unit, and without
    unit: str | None
    categories: Categories | None
    summaries: list[Summary] = field(default_factory=list)


class Meaning(NamedTuple):
    characteristic: Characteristic
    level: str | None
    heading: Heading


def _characteristic(patients: Table, at: int) -> Characteristic | None:
    name = patients.names[at]
    own = [one for one in readings(name) if one.statistics <= {"percent"}]
    if not own:
        return None
    unit = next((one.unit for one in own if one.unit), None)
    keys = tuple(one.key for one in own)
    return Characteristic(at, name, keys, unit, categories_in(patients[at], keys[0]))


class Matches:
    """The patients' characteristics, each with its summaries."""

    def __init__(self, patients: Table, own: Collection[int], summaries: Table, published: Collection[int]) -> None:
        self.characteristics = list(filter(None, (_characteristic(patients, at) for at in own)))
        of_levels = [
            (alias, one, level)
            for one in self.characteristics
            if one.categories
            for alias, level in dict(one.categories.aliases(one.keys[0])).items()
        ]
        uses = Counter(alias for alias, _, _ in of_levels)
        # A column's whole name outranks one without its unit, and that a level's, which must be no other column's.
        self._known: dict[str, tuple[Characteristic, str | None]] = {
            **{alias: (one, level) for alias, one, level in of_levels if uses[alias] == 1},
            **{key: (one, None) for one in self.characteristics for key in one.keys[1:]},
            **{one.keys[0]: (one, None) for one in reversed(self.characteristics)},
        }
        self.unmatched: list[int] = []
        ranges: dict[int, Characteristic] = {}
        for at in published:
            if (meaning := self.meaning_of(summaries.names[at])) is None:
                self.unmatched.append(at)
            elif meaning.heading.statistics == {"extremes"}:
                ranges[at] = meaning.characteristic
            else:
                _, statistics, unit = meaning.heading
                meaning.characteristic.summaries.append(Summary(at, meaning.level, statistics, unit))
        self.unmatched += [at for at, one in ranges.items() if not one.summaries]

    def meaning_of(self, name: str) -> Meaning | None:
        return next((Meaning(*self._known[one.key], one) for one in readings(name) if one.key in self._known), None)
