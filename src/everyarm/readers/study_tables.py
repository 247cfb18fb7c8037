"""A separate table with a row of covariates for each study, and its join to the results."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from everyarm.core.arrays import Array
from everyarm.core.errors import InputError, Problem, refuse_any, unknown
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted
from everyarm.data.dataset import Origin
from everyarm.data.rating_names import Meaning, level_of
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.headers import Header
from everyarm.readers.naming import YEAR_KEYS
from everyarm.readers.rating_tables import ROB2_NAME, apparatus, of_outcome, rated_columns, worst_of_each
from everyarm.readers.ratings import unknown_word
from everyarm.readers.rows import texts
from everyarm.readers.sheets import Line, Opened, Sheet, as_wide_as

OF_RESULTS = "follow_up", "randomised", "design_effect"  # the roles that its columns can play


class StudyTable(NamedTuple):
    origin: Origin
    header: Header
    label: int
    rows: Mapping[str, list[Line]]  # by each name that a study may go by
    lines: Sequence[Line]
    unused: Collection[int] = ()  # columns
    notes: Notes = ()

    @property
    def own_columns(self) -> list[int]:
        return [at for at, name in enumerate(self.header.cells) if name and at != self.label and at not in self.unused]

    @property
    def rates_outcomes(self) -> bool:
        return any(self.header.keys[at] in words.OF_STUDY["outcome"] for at in self.unused)

    def unknown_words(self, rated: Mapping[int, Meaning]) -> Iterator[Problem]:
        for at, meaning in rated.items():
            for line, row in self.lines:
                if level_of(row[at], meaning.topic) is None:
                    problem = unknown_word(row[at], meaning.topic, self.header.cells[at])
                    yield replace(problem, study=row[self.label], lines=(line,), file=self.origin.name)

    @property
    def rates_in_known_words(self) -> bool:
        rated = rated_columns(self.header, self.lines)
        return bool(rated) and not any(self.unknown_words(rated))

    def for_outcome(self, read: Sequence[str], asked: Sequence[str]) -> "StudyTable":
        """Ratings may differ between outcomes, as covariates cannot."""
        if not (rated := rated_columns(self.header, self.lines)):
            return self
        refuse_any(self.unknown_words(rated))
        lines, notes = of_outcome(self.header, self.lines, self.label, read, asked)
        if ROB2_NAME in self.header.keys:
            lines, of_worst = worst_of_each(lines, self.label, rated)
            notes += of_worst
        rows = _by_name(self.header, self.label, lines)
        return self._replace(rows=rows, lines=lines, unused=apparatus(self.header, rated), notes=notes)

    def line_of(self, study: str) -> Line | None:
        lines = self.rows.get(words.caseless(study), [])
        if len(lines) > 1 and len({tuple(row[at] for at in self.own_columns) for _, row in lines}) > 1:
            found = "the table of studies has several rows for it"
            raise InputError(
                Problem(found, "Keep one.", study, lines=tuple(line for line, _ in lines), file=self.origin.name)
            )
        return lines[0] if lines else None

    def columns(self, studies: Array) -> Iterator[tuple[int, Array]]:
        """Each of its own, with a cell for each of these."""
        lines = {study: self.line_of(study) for study in dict.fromkeys(studies.tolist())}
        for at in self.own_columns:
            cells = {study: line[1][at] if line else "" for study, line in lines.items()}
            yield at, texts(list(map(cells.__getitem__, studies.tolist())))


def _by_name(header: Header, label: int, lines: Sequence[Line]) -> dict[str, list[Line]]:
    year, other = header.find(YEAR_KEYS, is_label=True), header.find([ROB2_NAME], is_label=True)
    rows: dict[str, list[Line]] = {}
    for line, row in lines:
        name = row[label] if other is None else row[label] or row[other]
        for one in {name, name if year is None else f"{name} {row[year]}"} - {""}:
            rows.setdefault(words.caseless(one), []).append((line, row))
    return rows


def _on_sheet(opened: Opened, sheet: Sheet, mapping: Mapping[str, str]) -> StudyTable | None:
    for start, cells in sheet.possible_headers():
        header = Header(cells, mapping)
        label = header.find((*words.OF_STUDY["study"], ROB2_NAME), is_label=True)
        if label is None or sum(map(bool, cells)) < 2:
            continue
        body = [(line, as_wide_as(len(cells), (line, row))) for line, row in sheet.filled_lines() if line > start]
        if ROB2_NAME in header.keys and not any(row[label] for _, row in body):
            label = header.keys.index(ROB2_NAME)
        origin = Origin(
            opened.name, "study covariates", {cells[label]: "study"}, sheet.name, opened.encoding, opened.checksum
        )
        return StudyTable(origin, header, label, _by_name(header, label, body), body)
    return None


def study_table_in(opened: Opened, mapping: Mapping[str, str], sheet_name: str | None = None) -> StudyTable | None:
    names = [sheet.name or "" for sheet in opened.sheets]
    if sheet_name is not None and sheet_name not in names:
        raise InputError(unknown("sheet", sheet_name, list(filter(None, names))))
    sheets = [sheet for sheet in opened.sheets if sheet_name in (None, sheet.name)]
    tables = filter(None, (_on_sheet(opened, sheet, mapping) for sheet in sheets))
    first = next(tables, None)
    if first is None or ROB2_NAME not in first.header.keys:
        return first
    # RoB 2's workbook has the same assessments on several sheets, and on some as symbols.
    return next((one for one in chain([first], tables) if one.rates_in_known_words), first)


def describes(table: StudyTable, studies: set[str]) -> bool:
    """A file of results that could not be read has other studies, and must not pass for this."""
    own = {lines[0][0] for lines in table.rows.values()}
    known = sum(words.caseless(study) in table.rows for study in studies)
    return known > 0 and 2 * known >= min(len(own), len(studies))


def join_notes(table: StudyTable, studies: list[str]) -> Iterator[Note]:
    name = table.origin.sheet or table.origin.name
    headers = [table.header.cells[at] for at in table.own_columns]
    yield from table.notes
    yield Note("covariates_joined", f'"{name}" was read as a table of studies, which gave {quoted(headers, most=12)}.')
    used = {line for study in studies for line, _ in table.rows.get(words.caseless(study), ())}
    if others := list(
        dict.fromkeys(row[table.label] for lines in table.rows.values() for line, row in lines if line not in used)
    ):
        yield Note(
            "described_studies_unused", f'"{name}" also has {quoted(others, most=12)}, for which no results were read.'
        )
    if absent := [study for study in studies if table.line_of(study) is None]:
        text = f'"{name}" has no row for {quoted(absent, most=12)}, whose covariates from it are blank.'
        yield Caution("study_not_described", text, absent)


def joined(found: Found, table: StudyTable) -> Found:
    for own, column in table.columns(found.studies):
        header, key = table.header.cells[own], table.header.keys[own]
        role = next((role for role in OF_RESULTS if key in words.OF_STUDY[role]), None)
        if header in found.header.cells and found.header.cells.index(header) not in found.layout.value_columns:
            found = _completed(found, found.header.cells.index(header), column, table)
        elif role and role not in found.layout.shared:
            layout = replace(found.layout, shared=found.layout.shared | {role: len(found.header.cells)})
            found = replace(found.with_column(header, column, key), layout=layout)
        else:
            # A study's mean age or its total is no arm's result.
            key = "totalclusters" if key in words.COUNTED_BY_ARM["clusters"] else key
            is_declared = key.startswith("=") or any(key in keys for keys in words.DECLARED.values())
            is_taken = header in found.header.cells
            found = found.with_column(f"study {header}" if is_taken else header, column, key if is_declared else "")
    return found


def _completed(found: Found, at: int, column: Array, table: StudyTable) -> Found:
    """A column that both tables have."""
    cells, is_filled = found.cells.copy(), found.is_filled(at)
    if at in found.layout.treatment_columns or at in found.layout.outcome:
        return found
    refuse_any(
        Problem(
            f'it is "{own}", but "{other}" in "{table.origin.name}"',
            "Correct one of them.",
            study,
            found.header.cells[at],
        )
        for study, own, other in zip(found.studies[is_filled], cells[is_filled, at], column[is_filled])
        if own != other and not is_missing(other)
    )
    cells[~is_filled, at] = column[~is_filled]
    return replace(found, cells=cells)
