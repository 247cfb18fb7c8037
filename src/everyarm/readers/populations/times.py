"""The published arms' reconstructed patients, by study and treatment."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from everyarm.core.errors import Problem, refusal, refuse_any, unknown
from everyarm.core.notes import Note, Notes, reworded
from everyarm.core.words import studies_in_words
from everyarm.data.dataset import Data, Origin
from everyarm.data.patients import Patients
from everyarm.readers.inputs import as_data
from everyarm.readers.joining import Input
from everyarm.readers.populations.labels import is_whole_study, spelling_problems
from everyarm.readers.populations.selecting import studies_in
from everyarm.readers.populations.spec import StudiesSpec
from everyarm.readers.populations.tables import Table, refusing_in
from everyarm.readers.sheets import Opened
from everyarm.readers.sources import open_content, open_source
from everyarm.readers.spec import ReadSpec


@runtime_checkable
class Reconstructed(Protocol):
    """A `Reconstruction`, whose room is above this one."""

    @property
    def default_study(self) -> str: ...

    @property
    def notes(self) -> Notes: ...

    def csv(self) -> bytes: ...


TimesInput = Input | Reconstructed | Sequence[Input | Reconstructed]


class Times(NamedTuple):
    by_study: dict[str, dict[str, Patients]]  # and then by treatment
    notes: Notes = ()
    origins: tuple[Origin, ...] = ()


def _sources(given: Any, tables: Sequence[Table], encoding: str | None) -> list[Input]:
    if isinstance(given, Reconstructed):
        return [replace(one, checksum=None) for one in open_content(given.csv(), "Reconstruction")]
    if not isinstance(given, str | PathLike | Opened):
        return [given]
    # One workbook can hold all three tables.
    taken = {(one.opened.checksum, one.found.sheet.name) for one in tables if one.found.sheet.name}
    return [
        replace(one, sheets=[sheet for sheet in one.sheets if (one.checksum, sheet.name) not in taken])
        for one in open_source(given, encoding)
    ]


def _by_study(data: Data) -> dict[str, dict[str, Patients]]:
    if not data.patients or None in data.patients:
        remedy = "Give reconstructed rows of study, treatment, time and event, or digitised curves."
        raise refusal("`times` has arms with no patients' times", remedy)
    by_study: dict[str, dict[str, Patients]] = {study: {} for study in data.studies}
    for study, treatment, patients in zip(data.study, data.treatment, filter(None, data.patients)):
        by_study[data.studies[study]][data.treatments[treatment]] = replace(patients, is_reconstructed=True)
    return by_study


def _unmatched_arms(summaries: Table, by_study: dict[str, dict[str, Patients]]) -> Iterator[Problem]:
    """An arm that only the times have is another arm, unless one of the summaries' is left without times too."""
    for study, arms in by_study.items():
        listed = summaries.treatments[(summaries.studies == study) & ~is_whole_study(summaries)].tolist()
        if without := [treatment for treatment in listed if treatment not in arms]:
            for treatment in (treatment for treatment in arms if treatment not in listed):
                yield replace(unknown("arm of the summaries for the times of", treatment, without), study=study)


def read_times(
    given: TimesInput, patients: Table, summaries: Table, known: Collection[str], spec: StudiesSpec
) -> Times:
    """`known` are the studies of both tables, with those that were set aside."""
    parts: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    sources = [one for part in parts for one in _sources(part, (patients, summaries), spec.encoding)]
    are_read = all(isinstance(one, Data) for one in sources)
    with refusing_in(sources[0].name if len(sources) == 1 and isinstance(sources[0], Opened) else "times"):
        data = as_data(sources, ReadSpec() if are_read else ReadSpec(decimal=spec.decimal))
    made = [part for part in parts if isinstance(part, Reconstructed)]
    by_study, published = _by_study(data), studies_in(summaries)
    notes = [*(note for one in made for note in one.notes), *data.notes]
    stand_ins = {"Study 1", *(Path(one.name).stem for one in data.origins), *(one.default_study for one in made)}
    if len(by_study) == len(published) == 1 and data.studies[0] in stand_ins.difference(known):
        by_study = {published[0]: by_study[data.studies[0]]}
        notes.append(Note("times_matched", f'The times name no study, and were taken to be of "{published[0]}".'))
    refuse_any(spelling_problems("study", {summaries.name: known, "times": by_study}))
    strangers = [study for study in by_study if study not in known and study not in spec.exclude]
    # With the times of every published study at hand, another's are only spare.
    if not by_study.keys() >= set(published):
        refuse_any(unknown("study in the summaries for the times of", study, published) for study in strangers)
    if spare := [study for study in by_study if study not in published]:
        notes = [note for note in notes if not note.studies or not set(note.studies) <= set(spare)]
        text = f"{studies_in_words(spare, 'was', 'were')} not analysed from `times`."
        notes.append(Note("times_unused", text, spare))
    by_study = {study: arms for study, arms in by_study.items() if study in published}
    refuse_any(_unmatched_arms(summaries, by_study))
    told = (reworded(note, f"In the published times, {note}") if note.code == "events_read" else note for note in notes)
    return Times(by_study, tuple(told), data.origins)
