"""Which copy of a study is analysed, where an adjusted comparison and another source both have it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Note, studies_noted
from everyarm.data.dataset import Data
from everyarm.data.provenance import Provenance, Totals
from everyarm.readers.adjusted import conflicts, notes
from everyarm.readers.adjusted.copies import Copy, copies_in, name_key, rows_of
from everyarm.readers.adjusted.inheriting import inherited
from everyarm.readers.one_file import File
from everyarm.readers.rows import Rows
from everyarm.readers.spec import ReadSpec


class Settled(NamedTuple):
    parts: list[Rows]
    adjusted: list[Provenance]
    notes: list[Note]


def _named(name: str, copies: Sequence[Copy]) -> Copy | None:
    """The fullest, if there are several."""
    named = (copy for copy in copies if name_key(copy.name) == name_key(name))
    return max(named, key=lambda copy: len(copy.places), default=None)


def _after_merging(one: Provenance, merges: Mapping[str, Sequence[str]]) -> Provenance:
    new_name = {part: name for name, parts in merges.items() for part in parts}

    def renamed(totals: Totals) -> Totals:
        return {new_name.get(name, name): arm for name, arm in totals.items()}

    return replace(one, unadjusted=renamed(one.unadjusted), published=renamed(one.published))


def _unwanted(files: Sequence[File], spec: ReadSpec) -> set[str]:
    """A study that `where` took from one source goes from all, though an adjustment lacks the column to test."""
    unselected = studies_noted((note for file in files for note in file.notes), "study_not_selected")
    used = {name_key(name) for file in files for one in file.adjusted for name in (one.study, one.target)}
    return used.intersection(map(name_key, (*spec.exclude, *(unselected if spec.where else ()))))


@dataclass
class _Settling:
    kept: list[Copy]
    problems: list[Problem] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def _others(self, own: Sequence[Rows]) -> list[Copy]:
        """Those that came with an adjustment were settled when they first met it."""
        return [copy for copy in self.kept if copy.part not in own]

    def take_replaced(self, one: Provenance, own: Sequence[Rows]) -> Copy | None:
        others = self._others(own)
        self.problems += conflicts.of_other_outcomes(one, others)
        self.notes += notes.about_horizons(one, others)
        if (copy := _named(one.study, others)) is None:
            self.problems += conflicts.under_another_name(one, one.study, one.unadjusted, others)
            self.notes += notes.about_namesakes(one, others)
            return None
        if not one.unadjusted.keys() >= set(copy.treatments):
            self.problems += conflicts.lacking_arms(one, copy, one.unadjusted)
        self.kept.remove(copy)
        self.notes += notes.about_replacing(one, copy)
        self.notes += notes.about_namesakes(
            one, [each for each in self._others(own) if each.looks_like(one.unadjusted)]
        )
        return copy

    def with_one_target(self, one: Provenance, own: Sequence[Rows]) -> Provenance:
        others = self._others(own)
        brought = _named(one.target, [copy for copy in self.kept if copy.part in own]) if one.brings_target else None
        if brought is None:
            return replace(one, brings_target=False)
        if copy := _named(one.target, others):
            self.problems += [*conflicts.unnamed_targets(one, copy)] or conflicts.lacking_arms(one, copy, one.published)
            self.kept.remove(brought)
        else:
            self.problems += conflicts.under_another_name(one, one.target, one.published, others)
        self.notes += notes.about_target(one, copy, others)
        return replace(one, brings_target=copy is None)

    def rest_of(self, part: Rows) -> Rows:
        rest = part.take(rows_of(part, self.kept))
        names = set(rest.text("study").tolist())
        return replace(rest, covariances={name: one for name, one in part.covariances.items() if name in names})


def counted_once(files: Sequence[File], spec: ReadSpec) -> Settled:
    """The files' treatments have been merged already."""
    refuse_any(*(file.problems for file in files))
    unwanted, parts = _unwanted(files, spec), [part for file in files for part in file.parts]
    settling = _Settling([copy for copy in copies_in(parts) if name_key(copy.name) not in unwanted])
    given = [(_after_merging(one, spec.merge), file.parts) for file in files for one in file.adjusted]
    # Of several that bring one target, the one with most of its arms comes last, and so keeps it.
    given.sort(key=lambda pair: len(pair[0].published))
    given = [(settling.with_one_target(one, own), own) for one, own in given]
    adjusted = [(one, own) for one, own in given if name_key(one.study) not in unwanted]
    refuse_any(conflicts.between_adjustments([one for one, _ in adjusted]))
    replaced = [settling.take_replaced(one, own) for one, own in adjusted]
    refuse_any(settling.problems)

    parts = [rest for part in parts if len(rest := settling.rest_of(part))]
    for (one, _), copy in zip(adjusted, replaced):
        copies = list(copies_in(parts))
        heir = _named(one.study, copies)
        assert heir is not None
        parts[parts.index(heir.part)] = inherited(heir.part, heir, one, copy, _named(one.target, copies))
    return Settled(parts, [one for one, _ in adjusted], settling.notes)


def _of_other_measures(data: Data, adjusted: Sequence[Provenance]) -> Iterator[Problem]:
    for one in adjusted:
        if data.measure not in (None, one.measure):
            found = f"{one.label} is of the {one.measure}, and the measure here is {data.measure}"
            yield Problem(found, f"Adjust with that `measure`, or analyse the {one.measure}.")


def with_provenance(data: Data, settled: Settled) -> Data:
    """Notes that an earlier reading made are dropped with the studies that they concern."""
    adjusted = tuple(one for one in settled.adjusted if one.study in data.studies)
    refuse_any(_of_other_measures(data, adjusted))
    given_way = {one.target for one in adjusted} - {one.target for one in adjusted if one.brings_target}

    def still_holds(note: Note) -> bool:
        is_stale = note.code in notes.OF_ADDED_TARGET and note.studies[0] in given_way
        return not note.code.startswith("adjusted_") or (note.studies[0] in data.studies and not is_stale)

    every = *(note for one in adjusted for note in one.notes), *data.notes, *settled.notes
    return replace(data, adjusted=adjusted, notes=tuple(dict.fromkeys(filter(still_holds, every))))
