"""The published arms' reconstructed patients, by study and treatment."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from everyarm.core.arrays import Floats
from everyarm.core.errors import Problem, refusal, refuse_any, unknown
from everyarm.core.files import as_csv
from everyarm.core.notes import Note, Notes, reworded
from everyarm.core.words import studies_in_words
from everyarm.data.dataset import Data, Origin
from everyarm.data.patients import Patients
from everyarm.readers.curves.reading import UNTITLED, contents_in
from everyarm.readers.inputs import as_data
from everyarm.readers.joining import Input, as_source
from everyarm.readers.populations.labels import is_whole_study, spelling_problems
from everyarm.readers.populations.selecting import studies_in
from everyarm.readers.populations.spec import Reconstructed, StudiesSpec, TimesInput
from everyarm.readers.populations.tables import Table, refusing_in
from everyarm.readers.populations.units import Stated, stated_in
from everyarm.readers.sheets import Opened
from everyarm.readers.sources import open_content, open_source
from everyarm.readers.spec import ReadSpec


class Times(NamedTuple):
    by_study: dict[str, dict[str, Patients]]  # and then by treatment
    notes: Notes = ()
    origins: tuple[Origin, ...] = ()
    units: tuple[Stated, ...] = ()


def _sources(given: Any, tables: Sequence[Table], encoding: str | None) -> list[Input]:
    if isinstance(given, Reconstructed):
        return [replace(one, checksum=None) for one in open_content(given.csv(), "Reconstruction")]
    if isinstance(given := as_source(given), Data):
        return [given]
    # One workbook can hold all three tables.
    taken = {(one.opened.checksum, one.found.sheet.name) for one in tables if one.found.sheet.name}
    return [
        replace(one, sheets=[sheet for sheet in one.sheets if (one.checksum, sheet.name) not in taken])
        for one in open_source(given, encoding)
    ]


def _sizes_for_curves(sources: Sequence[Input], summaries: Table, sizes: Floats) -> list[Opened]:
    """A table of totals, for the digitised curves that come with no size and no numbers at risk."""
    pages = [page for one in sources if isinstance(one, Opened) for page in contents_in(one)]
    sized = [one.name for page in pages for one in page.at_risk] + [one.name for page in pages for one in page.n]
    totals = []
    for name in (curve.name for page in pages for curve in page.survival):
        arms = zip(summaries.studies, summaries.treatments, sizes)
        fitting = [size for study, arm, size in arms if name.study in ("", study) and arm == name.treatment]
        has_own = any(one.study in ("", name.study) and one.treatment in ("", name.treatment) for one in sized)
        if len(fitting) == 1 and fitting[0] > 0 and not has_own:
            totals.append((*name, f"{fitting[0]:.0f}"))
    return open_content(as_csv([("study", "treatment", "n"), *totals]), summaries.name) if totals else []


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
    given: TimesInput, patients: Table, summaries: Table, sizes: Floats, known: Collection[str], spec: StudiesSpec
) -> Times:
    """`known` are the studies of both tables, with those that were set aside."""
    parts: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    sources = [one for part in parts for one in _sources(part, (patients, summaries), spec.encoding)]
    are_read = all(isinstance(one, Data) for one in sources)
    with refusing_in(sources[0].name if len(sources) == 1 and isinstance(sources[0], Opened) else "times"):
        totals = _sizes_for_curves(sources, summaries, sizes)
        data = as_data([*sources, *totals], ReadSpec() if are_read else ReadSpec(decimal=spec.decimal))
    made = [part for part in parts if isinstance(part, Reconstructed)]
    by_study, published = _by_study(data), studies_in(summaries)
    notes = [*(note for one in made for note in one.notes), *data.notes]
    if totals:
        notes.append(Note("sizes_from_summaries", "Curves with no size of their own took it from the summaries."))
    origins = tuple(one for one in data.origins if all(one.sha256 != added.checksum for added in totals))
    units = [unit for one in made for unit in stated_in(one.time_headers, "times")]
    for one in origins:
        units += stated_in(
            (header for header, role in one.roles.items() if role == "time"), one.name if one.sha256 else "times"
        )
    stand_ins = {
        "Study 1",
        UNTITLED.study,
        *(Path(one.name).stem for one in data.origins),
        *(one.default_study for one in made),
    }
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
    return Times(by_study, tuple(told), origins, tuple(units))
