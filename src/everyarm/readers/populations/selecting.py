"""Which studies are analysed, and from which table. None is taken from both."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from everyarm.core.errors import InputError, each_of, refusal, refuse_any, unknown
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted, studies_in_words
from everyarm.readers.populations.labels import is_whole_study
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import is_among


def studies_in(table: Table) -> list[str]:
    return list(dict.fromkeys(table.studies.tolist()))


def _without(table: Table, studies: Collection[str], code: str, fate: str) -> Table:
    if not (gone := [study for study in studies_in(table) if study in studies]):
        return table
    return table.keep(
        ~is_among(table.studies, gone), Note(code, f"{studies_in_words(gone, 'was', 'were')} {fate}.", gone)
    )


def _only(table: Table, study: str | None, what: str, fate: str) -> Table:
    if study is None:
        return table
    if study not in (studies := studies_in(table)):
        raise InputError(unknown(what, study, studies))
    return _without(table, set(studies) - {study}, "study_unused", fate)


def _lost_arm_notes(patients: Table, summaries: Table) -> Iterator[Note]:
    own, is_arm = set(zip(patients.studies.tolist(), patients.treatments.tolist())), ~is_whole_study(summaries)
    for study in studies_in(patients):
        arms = summaries.treatments[is_arm & (summaries.studies == study)]
        if lost := [treatment for treatment in arms if (study, treatment) not in own]:
            text = f'{quoted(lost)} in "{study}" has summaries but no patients, and went unused.'
            yield Caution("arm_unused", text, [study], lost)


def select(
    patients: Table, summaries: Table, exclude: Collection[str], only: str | None, index_study: str | None
) -> tuple[Table, Table]:
    known = list(dict.fromkeys(studies_in(patients) + studies_in(summaries)))
    refuse_any(unknown("study", name, known) for name in exclude if name not in known)
    patients, summaries = (
        _without(one, exclude, "study_excluded", "excluded on request") for one in (patients, summaries)
    )
    if not len(patients):
        raise refusal("every study with patients is excluded", "Take one out of `exclude`.")
    patients = _only(patients, index_study, "study with patients called", "not the `index_study`, and went unused")
    own = studies_in(patients)
    if only in own:
        remedy = "Choose a published study as the `target`, or name another as the `index_study`."
        published = [study for study in studies_in(summaries) if study not in own]
        raise refusal(f'"{only}" is a study whose patients you have', remedy, each_of("target", published))
    lost = list(_lost_arm_notes(patients, summaries))
    summaries = _without(summaries, own, "study_in_both", "in both tables, and only the patients were used")
    summaries = _only(summaries, only, "published study", "not the `target`, and went unused")
    return patients, replace(summaries, found=summaries.found.noting(*lost))
