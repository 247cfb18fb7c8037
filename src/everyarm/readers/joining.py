"""Reading each of several sources, so that one refusal can list what is wrong with them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from os import PathLike, fsdecode
from pathlib import Path
from typing import Protocol, runtime_checkable

from everyarm.core.errors import InputError, Problems, refusal, refuse_any
from everyarm.core.hooks import above
from everyarm.data.dataset import Data, Origin
from everyarm.readers.corrections import corrected, corrections_in, require_one_file_each
from everyarm.readers.curves.headers import heads_points
from everyarm.readers.headers import Header
from everyarm.readers.one_file import File, Table, read_table, table_of
from everyarm.readers.rereading import as_file, name_of
from everyarm.readers.rows import texts
from everyarm.readers.sheets import Opened, Sheet
from everyarm.readers.sources import Source, content_at, open_source
from everyarm.readers.spec import ReadSpec
from everyarm.readers.study_tables import StudyTable, describes, join_notes, joined, study_table_in
from everyarm.readers.vocabulary import PROVENANCE, plain_form


@runtime_checkable
class Adjusted(Protocol):
    """A result of `adjust`."""

    def as_study(self) -> Data: ...


Input = Source | Data | Adjusted


def _saved_study(path: Path) -> Data:
    if not isinstance(result := above("load")(path), Adjusted):
        found = f'"{path.name}" is a saved result, and only those of `adjust` can stand among the data'
        raise refusal(found, "Give the data that it was fitted to.")
    study, checksum = result.as_study(), sha256(content_at(str(path))).hexdigest()
    return replace(study, origins=(Origin(path.name, "adjusted comparison", {}, None, None, checksum), *study.origins))


def as_source(given: Input) -> Source | Data:
    """An adjusted comparison, or the file in which one was saved, gives its studies."""
    if isinstance(given, str | PathLike) and Path(fsdecode(given)).suffix.casefold() == ".everyarm":
        return _saved_study(Path(fsdecode(given)))
    return given.as_study() if isinstance(given, Adjusted) else given


def _with_any_provenance(file: File) -> File:
    if not any(PROVENANCE in part.covariates for part in file.parts):
        return file
    from everyarm.readers.adjusted.in_tables import with_recorded_provenance

    return with_recorded_provenance(file)


def roles_headed_in(sheets: Iterable[Sheet], mapping: Mapping[str, str]) -> set[str]:
    """Those of `column` whose headers these sheets have."""
    headers = set()
    for sheet in sheets:
        with suppress(InputError):  # from the wrong separator, or raised again when the table is read
            for _, cells in sheet.possible_headers():
                headers |= set(mapping.values()).difference(Header(cells, mapping).unmatched)
    return {role for role, header in mapping.items() if header in headers}


def _mappings(sources: Mapping[int, Opened], spec: ReadSpec) -> dict[int, Mapping[str, str]]:
    """For each, `column` less the entries that are meant for another table. Any that none has stay, to be refused."""
    mappings = dict.fromkeys(sources, spec.column)
    if not spec.column or (len(sources) < 2 and spec.study_sheet is None):
        return mappings
    anywhere = roles_headed_in((sheet for one in sources.values() for sheet in one.sheets), spec.column)
    for at, opened in sources.items():
        own = [sheet for sheet in opened.sheets if sheet.name is None or sheet.name != spec.study_sheet]
        elsewhere = anywhere - roles_headed_in(own, spec.column)
        mappings[at] = {role: header for role, header in spec.column.items() if role not in elsewhere}
    return mappings


def _as_description(opened: Opened, spec: ReadSpec, studies: set[str]) -> StudyTable | None:
    """Of a source in which no results could be found."""
    with suppress(InputError):
        table = study_table_in(opened, spec.column) if studies else None
        return table if table and describes(table, studies) else None
    return None


def _on_study_sheets(sources: list[Opened], spec: ReadSpec) -> Iterator[StudyTable]:
    having = [one for one in sources if any(sheet.name == spec.study_sheet for sheet in one.sheets)]
    for opened in (having or sources[:1]) if spec.study_sheet is not None else ():
        if (table := study_table_in(opened, spec.column, spec.study_sheet)) is None:
            raise refusal(f'the sheet "{spec.study_sheet}" has no column of studies', 'Head one "study".')
        yield table


def _with_covariates(data: Data, table: StudyTable) -> Data:
    columns = {table.header.cells[at]: column for at, column in table.columns(texts(data.studies)[data.study])}
    may_rate = [name for name in columns if name not in data.covariates]  # which is decided once all are joined
    return replace(data, covariates=columns | dict(data.covariates), ratings=(*data.ratings, *may_rate))


def _outcomes_read(tables: Iterable[Table], held: Iterable[Data], spec: ReadSpec) -> list[str]:
    """The names that the outcome goes by."""
    names = [table.found.outcome for table in tables] + [origin.outcome for data in held for origin in data.origins]
    return list(dict.fromkeys(filter(None, [*names, spec.outcome])))


def _may_hide_curves(table: Table) -> bool:
    """A workbook's sheet of totals can pass for trials, and so can points that are headed time and y."""
    is_one_of_several = table.found.sheet.name is not None and len(table.opened.sheets) > 1
    return is_one_of_several or heads_points(table.found.header.cells)


def _of_curves(opened: Mapping[int, Opened], tables: Mapping[int, Table], spec: ReadSpec) -> list[int]:
    unread = opened.keys() - tables.keys()
    doubtful = {at: one for at, one in opened.items() if at in unread or _may_hide_curves(tables[at])}
    if spec.sheet is not None or spec.column or not doubtful:
        return []
    from everyarm.readers.curves.among import of_curves  # which a plain CSV file need not wait for

    return of_curves(doubtful, unread)


def read_each(given: Sequence[Source | Data], spec: ReadSpec) -> list[File]:
    problems, sources = Problems(), list[Opened | Data]()
    for source in given:
        with problems.gathered():
            sources += [source] if isinstance(source, Data) else open_source(source, spec.encoding)
    opened = {at: one for at, one in enumerate(sources) if isinstance(one, Opened)}
    if spec.correct:
        refuse_any(problems)
        corrections = corrections_in(spec.correct)
        require_one_file_each(corrections, [one.name for one in opened.values()])
        opened = {at: corrected(one, corrections) for at, one in opened.items()}
    held = {at: one for at, one in enumerate(sources) if isinstance(one, Data)}
    spellings = {plain_form(label): label for data in held.values() for label in data.treatments}
    tables: dict[int, Table] = {}  # these by the source's position
    unread: dict[int, Problems] = {}
    mappings = _mappings(opened, spec)
    for at, one in opened.items():
        with unread.setdefault(at, Problems()).gathered(one.name if len(given) > 1 else None):
            tables[at] = table_of(one, spec, mappings[at], spellings)

    if curves := _of_curves(opened, tables, spec):
        with problems.gathered():
            held[curves[0]] = above("curves")([opened[at] for at in curves], spec)
        opened = {at: one for at, one in opened.items() if at not in curves}
        tables = {at: one for at, one in tables.items() if at not in curves}

    studies = {study for table in tables.values() for study in table.found.studies.tolist()}
    studies.update(*(data.studies for data in held.values()))
    descriptions = list(_on_study_sheets(list(opened.values()), spec))
    for at in opened.keys() - tables.keys():
        if table_of_studies := _as_description(opened[at], spec, studies):
            descriptions.append(table_of_studies)
        else:
            problems += unread[at]
    outcomes = _outcomes_read(tables.values(), held.values(), spec)
    descriptions = [one.for_outcome(outcomes, spec.rated_outcome) for one in descriptions]
    if spec.rated_outcome and not any(one.rates_outcomes for one in descriptions) and not problems:
        raise refusal(
            "`rated_outcome` is given, and no table of ratings names its outcomes", "Add one, or leave it out."
        )
    for description in descriptions:
        tables = {at: table._replace(found=joined(table.found, description)) for at, table in tables.items()}
        held = {at: _with_covariates(data, description) for at, data in held.items()}

    is_joined = len(tables) + len(held) > 1 or bool(problems)
    layouts = [table.found.layout for table in tables.values()]
    if spec.treatments is not None and not problems and all(layout.names_treatments for layout in layouts):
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
            file = read_table(table, spec, spec.treatments if takes_names else None, is_joined=is_joined)
            files[at] = _with_any_provenance(file)
    refuse_any(problems)
    wanted = sorted(studies.difference(spec.exclude)) if descriptions else []
    return [
        *(files[at] for at in sorted(files)),
        *(File([], (one.origin,), set(), set(), [], [], list(join_notes(one, wanted))) for one in descriptions),
    ]
