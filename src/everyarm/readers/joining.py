"""Reading each of several sources, so that one refusal can list what is wrong with them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice

from everyarm.core.errors import InputError, Problem, refusal, refuse_any
from everyarm.data.dataset import Data
from everyarm.readers.layouts import Header
from everyarm.readers.locating import HEADER_WITHIN_LINES
from everyarm.readers.one_file import File, Table, read_table, table_of
from everyarm.readers.rereading import as_file, name_of
from everyarm.readers.rows import texts
from everyarm.readers.sheets import Opened
from everyarm.readers.sources import Source, open_source
from everyarm.readers.spec import ReadSpec
from everyarm.readers.study_tables import StudyTable, describes, join_notes, joined, study_table_in
from everyarm.readers.vocabulary import plain_form

Input = Source | Data


class Problems(list[Problem]):
    @contextmanager
    def gathered(self, file: str | None) -> Iterator[None]:
        try:
            yield
        except InputError as refused:
            self.extend(replace(one, file=one.file or file) for one in refused.problems)


def _entries_in(opened: Opened, mapping: Mapping[str, str], sheet_names: Sequence[str | None] = ()) -> dict[str, str]:
    """Those of `column` whose headers it has."""
    found = set()
    for sheet in (sheet for sheet in opened.sheets if mapping and (not sheet_names or sheet.name in sheet_names)):
        with suppress(InputError):  # from the wrong separator, or raised again when the table is read
            for _, cells in islice((line for line in sheet.lines() if any(line[1])), HEADER_WITHIN_LINES):
                found |= set(mapping.values()).difference(Header(cells, mapping).unmatched)
    return {role: header for role, header in mapping.items() if header in found}


def _mappings(sources: list[Opened], spec: ReadSpec) -> list[Mapping[str, str]]:
    """Each takes the entries of `column` that are its own, and any that none has, to be refused."""
    if len(sources) < 2 and spec.study_sheet is None:
        return [spec.column] * len(sources)
    own = [
        _entries_in(
            one,
            spec.column,
            [sheet.name for sheet in one.sheets if spec.study_sheet is None or sheet.name != spec.study_sheet],
        )
        for one in sources
    ]
    known = {role for one in sources for role in _entries_in(one, spec.column)}
    return [entries | {role: header for role, header in spec.column.items() if role not in known} for entries in own]


def _on_study_sheets(sources: list[Opened], spec: ReadSpec) -> Iterator[StudyTable]:
    having = [one for one in sources if any(sheet.name == spec.study_sheet for sheet in one.sheets)]
    for opened in (having or sources[:1]) if spec.study_sheet is not None else ():
        if (table := study_table_in(opened, spec.column, spec.study_sheet)) is None:
            raise refusal(f'the sheet "{spec.study_sheet}" has no column of studies', 'Head one "study".')
        yield table


def _with_covariates(data: Data, table: StudyTable) -> Data:
    columns = {table.header.cells[at]: column for at, column in table.columns(texts(data.studies)[data.study])}
    return replace(data, covariates=columns | dict(data.covariates))


def read_each(given: Sequence[Input], spec: ReadSpec) -> list[File]:
    problems, sources = Problems(), list[Opened | Data]()
    for source in given:
        with problems.gathered(None):
            sources += [source] if isinstance(source, Data) else open_source(source, spec.encoding)
    opened = {at: one for at, one in enumerate(sources) if isinstance(one, Opened)}
    held = {at: one for at, one in enumerate(sources) if isinstance(one, Data)}
    spellings = {plain_form(label): label for data in held.values() for label in data.treatments}
    tables: dict[int, Table] = {}  # these by the source's position
    unread: dict[int, Problems] = {}
    for (at, one), mapping in zip(opened.items(), _mappings(list(opened.values()), spec)):
        with unread.setdefault(at, Problems()).gathered(one.name if len(given) > 1 else None):
            tables[at] = table_of(one, spec, mapping, spellings)

    studies = {study for table in tables.values() for study in table.found.studies.tolist()}
    studies.update(*(data.studies for data in held.values()))
    descriptions = list(_on_study_sheets(list(opened.values()), spec))
    for at in opened.keys() - tables.keys():
        with suppress(InputError):
            if (
                studies
                and (table_of_studies := study_table_in(opened[at], spec.column))
                and describes(table_of_studies, studies)
            ):
                descriptions.append(table_of_studies)
                continue
        problems += unread[at]
    for description in descriptions:
        tables = {at: table._replace(found=joined(table.found, description)) for at, table in tables.items()}
        held = {at: _with_covariates(data, description) for at, data in held.items()}

    is_joined, layouts = (
        len(tables) + len(held) > 1 or bool(problems),
        [table.found.layout for table in tables.values()],
    )
    if spec.treatments is not None and not problems and all(layout.treatment_columns for layout in layouts):
        subject = "the files name their" if is_joined else "the file names its"
        raise refusal(f"{subject} own treatments", "Leave `treatments` out; `merge` can rename them.")
    files: dict[int, File] = {}
    for at, data in held.items():
        with problems.gathered(name_of(data) if is_joined else None):
            files[at] = as_file(data, spec, is_joined=is_joined)
    for at, table in tables.items():
        # Names that are meant for a file with none must not replace another file's own.
        takes_names = table.found.layout.is_unnamed or not any(layout.is_unnamed for layout in layouts)
        with problems.gathered(table.opened.name if is_joined else None):
            files[at] = read_table(table, spec, spec.treatments if takes_names else None, is_joined=is_joined)
    refuse_any(problems)
    wanted = sorted(studies.difference(spec.exclude)) if descriptions else []
    return [
        *(files[at] for at in sorted(files)),
        *(File([], (one.origin,), set(), set(), [], [], list(join_notes(one, wanted))) for one in descriptions),
    ]
