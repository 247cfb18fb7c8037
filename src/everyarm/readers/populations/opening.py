"""Finding the patients' table and the summaries' in their sources, and telling which is which."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from everyarm.core.errors import InputError, refusal, refuse_any, unknown
from everyarm.core.numbers import PLAIN, parse_number
from everyarm.core.words import quoted
from everyarm.data.provenance import UNNAMED_TARGET
from everyarm.readers.finding import Found, table_below
from everyarm.readers.headers import Header
from everyarm.readers.layouts import Layout
from everyarm.readers.locating import Start, Top
from everyarm.readers.naming import with_names
from everyarm.readers.patients.columns import CENSORING, EVENT, TIME, most_in_an_arm
from everyarm.readers.populations.recognising import (
    LABELS,
    OF_CURVES,
    OF_GROUPS,
    ROWS_OF_AN_ARM,
    kinds_headed,
)
from everyarm.readers.populations.spec import StudiesSpec
from everyarm.readers.populations.tables import Table, refusing_in
from everyarm.readers.rows import texts
from everyarm.readers.sheets import Opened, Row, Sheet
from everyarm.readers.sources import Source, open_source
from everyarm.readers.spec import ReadSpec
from everyarm.readers.vocabulary import key_of

OF_EITHER = "study", "treatment", "exposure", "covariate"  # the roles that `column` gives in both tables at once
OF_PATIENTS = "time", "event", "censored", "response", "count", "y", "id", "endpoint"
RAISED_POINT = re.compile(r"(?<=\d)[·⋅∙](?=\d)")  # as in The Lancet's 62·1


class Side(NamedTuple):
    argument: str
    layout: str
    unnamed_study: str
    example: str


PATIENTS = Side("patients", "patients with covariates", "Index study", "study,treatment,age,male,response")
SUMMARIES = Side("arms", "published summaries", UNNAMED_TARGET, "study,treatment,n,events,age_mean,age_sd,male_pct")


def _has(cells: Row, header: str) -> bool:
    return not {key_of(part) for part in (header, *header.split(","))}.isdisjoint(map(key_of, cells))


def _is_header(start: Start, mapping: Mapping[str, str]) -> bool:
    """A row with a number is never taken for one, since messages quote headers and it may be a patient."""
    cells, keys = list(filter(None, start.header.cells)), start.header.keys
    if len(cells) < 2 or any(parse_number(cell, ".") == parse_number(cell, ".") for cell in cells):
        return False
    has_role = any(key in OF_GROUPS or kinds_headed(key) for key in keys) or start.header.roles(LABELS)
    is_as_wide = not start.rows or any(2 * len(cells) >= sum(map(bool, row)) > 1 for row in start.rows[:3])
    return is_as_wide and bool(has_role or any(_has(start.header.cells, one) for one in mapping.values()))


def _start_in(sheet: Sheet, mapping: Mapping[str, str]) -> Start | None:
    """The first header with a treatment, since a title can look like one without."""
    first = None
    for start in Top(sheet, ReadSpec(), {}).starts():
        if _is_header(start, mapping):
            if "treatment" in _headed(start, mapping).roles(LABELS):
                return start
            first = first or start
    return first


def _headed(start: Start, mapping: Mapping[str, str]) -> Header:
    cells = start.header.cells
    return Header(cells, {role: header for role, header in mapping.items() if _has(cells, header)})


def _has_many_to_an_arm(start: Start, mapping: Mapping[str, str]) -> bool:
    header = _headed(start, mapping)
    labels, has_sizes = header.roles(LABELS), not OF_GROUPS.isdisjoint(header.keys)
    # A patient's "N" may be a stage, but a table of arms with no labels to repeat is known only by its sizes.
    return most_in_an_arm(labels, start.rows) >= ROWS_OF_AN_ARM and ("treatment" in labels or not has_sizes)


def _has_covariates(start: Start) -> bool:
    """Unlike a sheet of reconstructed times, or of a curve's points."""
    plain = {*OF_CURVES, *LABELS["study"], *LABELS["treatment"]}
    return any(not any(one.fullmatch(key) for one in (TIME, EVENT, CENSORING)) for key in {*start.header.keys} - plain)


def _could_hold(start: Start, side: Side, mapping: Mapping[str, str]) -> bool:
    return _has_many_to_an_arm(start, mapping) == (side is PATIENTS) and _has_covariates(start)


def _is_empty(sheet: Sheet) -> bool:
    """It has at most a header. A lone row with a number is data, though spaces can split one from "ECOG 1"."""
    rows = [cells for _, cells in islice(sheet.filled_lines(), 2)]
    return not rows or (len(rows) == 1 and (sheet.separator == " " or not any(map(PLAIN.fullmatch, rows[0]))))


def _has_summaries(arms: Opened, patients: Opened, mapping: Mapping[str, str]) -> bool:
    """The patients' own file has them only if it is a workbook with a sheet of them."""
    if not arms.checksum or arms.checksum != patients.checksum:
        return not all(map(_is_empty, arms.sheets))
    starts = (_start_in(sheet, mapping) for sheet in arms.sheets if sheet.name and not _is_empty(sheet))
    return any(_could_hold(one, SUMMARIES, mapping) for one in starts if one)


def _no_summaries() -> Table:
    """With labels and no rows, so that it is read as any other is."""
    layout = Layout(SUMMARIES.layout, {"study": 0}, [{"treatment": 1}])
    header, cells = Header(("study", "treatment"), {}), np.empty((0, 2), dtype=object)
    found = Found(Sheet(lambda: iter(())), header, layout, np.empty(0, dtype=int), cells)
    return Table(SUMMARIES.argument, Opened(SUMMARIES.argument, []), found, None)


def _sheets_of(opened: Opened, asked: str | None) -> Sequence[Sheet]:
    if asked is None:
        return opened.sheets
    if not (names := [sheet.name for sheet in opened.sheets if sheet.name]):
        raise refusal("it is not a workbook, and so has no `sheet`", "Leave that out.")
    if asked not in names:
        raise InputError(unknown("sheet", asked, names))
    return [sheet for sheet in opened.sheets if sheet.name == asked]


def _start_of(sheets: Sequence[Sheet], side: Side, mapping: Mapping[str, str]) -> Start:
    starts: Iterator[Start] = filter(None, (_start_in(sheet, mapping) for sheet in sheets))
    if (first := next(starts, None)) is None:
        remedy = f"Use headers such as {side.example}, or name your own with `column`."
        raise refusal("no row is a header that can be recognised", remedy)
    if first.sheet.name is None:
        return first
    every = [first, *starts]
    fitting = [one for one in every if _could_hold(one, side, mapping)]
    shown = [one for one in fitting if not one.sheet.is_hidden] or fitting or [first]
    if len(shown) > 1:
        found = f"the sheets {quoted(one.sheet.name or '' for one in shown)} could each hold the {side.layout}"
        raise refusal(found, f"Name one with `sheet`, as in {side.argument}={shown[0].sheet.name}.")
    return shown[0]


def _with_label(found: Found, role: str, label: str) -> Found:
    """Under no header, since the source has no such column."""
    at, layout = len(found.header.cells), found.layout
    shared = layout.shared | {role: at} if role == "study" else layout.shared
    arm = layout.arms[0] if role == "study" else layout.arms[0] | {role: at}
    wider = found.with_column("", texts([label] * len(found.lines)))
    return replace(wider, layout=replace(layout, shared=shared, arms=[arm]))


def _found(start: Start, side: Side, mapping: Mapping[str, str]) -> Found:
    header = _headed(start, mapping)
    labels = header.roles(LABELS)
    for first, second in header.clashes:
        raise refusal(f'columns {first + 1} and {second + 1} are both headed "{header.cells[first]}"', "Rename one.")
    if side is PATIENTS and "treatment" not in labels:
        remedy = "Add one, even if all had the same, or name it with `column`, as treatment=HEADER."
        raise refusal("no column was found for the patients' treatment", remedy)
    arm = {f"column {at}": at for at, cell in enumerate(header.cells) if cell and at not in labels.values()}
    if not arm:
        raise refusal("the table has nothing but labels", f"Give it columns such as {side.example}.")
    shared = {role: at for role, at in labels.items() if role == "study"}
    arm |= {role: at for role, at in labels.items() if role == "treatment"}
    layout = Layout(side.layout, shared, [arm], is_of_patients=side is PATIENTS)
    found = table_below(start.sheet, header, layout, [one for one in start.sheet.lines() if one[0] > start.line])
    found = found if "study" in labels else _with_label(found, "study", side.unnamed_study)
    return found if "treatment" in labels else _with_label(found, "treatment", "")


def _require_in_order(patients: Start, arms: Start | None, mapping: Mapping[str, str]) -> None:
    """Before anything is read as a summary, whose cells a message may quote."""
    has_rows, has_rows_too = (one and _has_many_to_an_arm(one, mapping) for one in (patients, arms))
    has_sizes, has_sizes_too = (
        one and not OF_GROUPS.isdisjoint(_headed(one, mapping).keys) for one in (patients, arms)
    )
    if arms and has_sizes and not has_rows and (has_rows_too or not has_sizes_too):
        raise refusal("the two tables are in the wrong order", "Give the patients first, and then the summaries.")
    if has_rows_too:
        remedy = "Put every patient in the first table, and give the second one row for each published arm or study."
        raise refusal("the second table has many rows for an arm, as if they were patients", remedy)
    if has_sizes and not has_rows:
        remedy = "Give it a row for each patient. If there are only summaries, compare the studies with `nma`."
        raise refusal("the first table has a row for each arm, and so holds no patients", remedy)


def _mappings(patients: Row, arms: Row, mapping: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Each table's part of `column`. In age_mean=Age, the header is the summaries', though the patients have it too."""
    known = list(filter(None, dict.fromkeys((*patients, *arms))))
    refuse_any(unknown("column", header, known) for header in mapping.values() if not _has(tuple(known), header))
    of_arms = {role: header for role, header in mapping.items() if _has(arms, header)}
    of_arms = {
        role: header for role, header in of_arms.items() if role not in OF_PATIENTS or not _has(patients, header)
    }
    return {role: header for role, header in mapping.items() if role in OF_EITHER or role not in of_arms}, of_arms


def _with_plain_points(table: Table) -> Table:
    cells, changed = table.found.cells.copy(), 0
    for at in table.names:
        for row, text in enumerate(table[at]):
            cells[row, at], count = RAISED_POINT.subn(".", text)
            changed += count
    return replace(table, found=replace(table.found, cells=cells), decimal=table.decimal or ".") if changed else table


def open_tables(patients: Source, arms: Source | None, spec: StudiesSpec) -> tuple[Table, Table]:
    sides = PATIENTS, SUMMARIES
    sources = [open_source(source, spec.encoding)[0] for source in (patients, arms) if source is not None]
    names = [one.name if one.checksum else side.argument for one, side in zip(sources, sides)]
    given = [side.argument for side in sides[: len(sources)]]
    refuse_any(unknown("table for a `sheet` called", name, given) for name in spec.sheet if name not in given)
    starts, tables, spellings = [], [], dict[str, str]()
    for opened, side, name in zip(sources, sides, names):
        with refusing_in(name):
            asked = spec.sheet.get(side.argument)
            if side is PATIENTS or asked or _has_summaries(opened, sources[0], spec.column):
                starts.append(_start_of(_sheets_of(opened, asked), side, spec.column))
    published = starts[1] if starts[1:] else None
    mappings = _mappings(starts[0].header.cells, published.header.cells if published else (), spec.column)
    _require_in_order(starts[0], published, spec.column)
    for opened, side, name, start, mapping in zip(sources, sides, names, starts, mappings):
        with refusing_in(name):
            found = with_names(_found(start, side, mapping), spellings, name, 0)
        tables.append(Table(name, opened, found, spec.decimal))
    return tables[0], _with_plain_points(tables[1]) if published else _no_summaries()
