"""`read`: from files and DataFrames to `Data`."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from everyarm.data.dataset import Data, Origin
from everyarm.data.errors import InputError, Problem, quoted, refusal, refuse_any, unknown
from everyarm.data.input import validation
from everyarm.data.input.assembly import assemble, randomised_problems
from everyarm.data.input.clusters import with_design_effects
from everyarm.data.input.comparisons import contrasts_as_arms, differences_as_arms, without_repeated_arms
from everyarm.data.input.conversion import convert
from everyarm.data.input.layouts import require_known_roles
from everyarm.data.input.numerals import decimal_mark, with_numbers
from everyarm.data.input.outcomes import choose_outcome, without_headings
from everyarm.data.input.rows import Rows, texts
from everyarm.data.input.sheets import Source, open_source
from everyarm.data.input.tables import Found, find_table
from everyarm.data.input.unpacking import DEFAULT_TREATMENTS, unpack
from everyarm.data.input.vocabulary import RATIOS, key_of, plain_form
from everyarm.data.measures import measure_named
from everyarm.data.network import studies_in_words
from everyarm.data.reshaping import Conditions, listed, one_group, pool_repeated_arms, repeated_arms, select
from everyarm.data.suspicions import suspicions


@dataclass(frozen=True)
class Request:
    sheet: str | None
    column: Mapping[str, str]
    outcome: str | None
    treatments: Sequence[str] | None
    decimal: str | None
    encoding: str | None
    measure: str | None
    exclude: list[str]
    is_joined: bool


class File(NamedTuple):
    rows: Rows
    origin: Origin
    measure: str | None
    studies: set[str]  # those of other outcomes, and excluded ones, too
    treatments: set[str]
    problems: list[Problem]
    notes: list[str]


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Reading makes a list for every row and no cycles, so the collector's scans would only double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def read(
    *sources: Source,
    sheet: str | None = None,
    column: Mapping[str, str] | None = None,
    outcome: str | None = None,
    treatments: Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    measure: str | None = None,
    exclude: str | Sequence[str] | None = None,
    where: Conditions = None,
    merge: Mapping[str, str | Sequence[str]] | None = None,
    group: str | None = None,
) -> Data:
    """Read and check files or DataFrames in any known layout; "-" is standard input. See docs/data.md.

    `column` maps roles to other headers, as in {"events": "deaths"}. `treatments` names the groups of a file that
    does not. `exclude`, `where`, `merge` and `group` then reshape the data, in that order. Raises `InputError`,
    listing every problem.
    """
    if not sources:
        raise refusal("there is nothing to read", "Give the path of a file, or a DataFrame.")
    if decimal not in (None, ".", ","):
        raise InputError(unknown("decimal mark", decimal, [".", ","]))
    column = dict(column or {})
    require_known_roles(column)
    measure = (
        measure_named(measure).name
        if measure
        else next((RATIOS[key] for key in map(key_of, column) if key in RATIOS), None)
    )
    names = None if treatments is None else listed(treatments)
    request = Request(
        sheet,
        column,
        None if outcome is None else str(outcome),
        names,
        decimal,
        encoding,
        measure,
        listed(exclude),
        len(sources) > 1,
    )
    files, problems = list[File](), list[Problem]()
    for source in sources:
        try:
            files.append(_read_file(source, request))
        except InputError as refused:
            problems += refused.problems
    refuse_any(problems)

    studies = sorted(set().union(*(file.studies for file in files)))
    problems += [unknown("study", name, studies) for name in request.exclude if name not in studies]
    notes = [note for file in files for note in file.notes]
    notes += [f"{studies_in_words(request.exclude, 'was', 'were')} excluded on request."] * bool(request.exclude)
    merges = {str(name): listed(parts) for name, parts in (merge or {}).items()}
    notes += [
        f'{quoted(parts)} {"were merged" if len(parts) > 1 else "was taken"} as "{name}".'
        for name, parts in merges.items()
    ]
    problems += validation.merge_problems(set().union(*(file.treatments for file in files)), merges)
    pooled = [name for name, parts in merges.items() if parts == [name]]
    repeats = [problem for file in files for problem in validation.repeated_arm_problems(file.rows, pooled)]
    problems += [] if where else repeats
    merged = [_relabelled(file.rows, merges) for file in files]
    if len(measures := {file.measure for file in files} - {None}) > 1:
        problems.append(Problem("the files' effects are on different measures", "Analyse each measure by itself."))
    refuse_any(
        problems,
        *(file.problems for file in files),
        validation.spelling_problems(merged),
        validation.shared_study_problems(merged),
    )

    data = replace(
        assemble(merged, next(iter(measures), None), tuple(notes)), origins=tuple(file.origin for file in files)
    )
    data = select(data, where)  # which may pick one of a study's time points
    refuse_any(problem for problem in repeats if problem.study in data.study_names(repeated_arms(data)))
    data = pool_repeated_arms(data)
    data = data if group is None else one_group(data, str(group))
    return data.noting(*suspicions(data))


def _relabelled(rows: Rows, merges: Mapping[str, list[str]]) -> Rows:
    if not merges:
        return rows
    target = {part: name for name, parts in merges.items() for part in parts}
    return rows.having(
        as_typed=rows.cells["treatment"],
        treatment=replace(
            rows.cells["treatment"], text=texts([target.get(label, label) for label in rows.text("treatment")])
        ),
    )


def _with_one_spelling(rows: Rows) -> tuple[Rows, list[str]]:
    """Labels that differ only in typography take the first one's spelling."""
    roles, notes = [role for role in ("treatment", "treatment1", "treatment2") if role in rows], []
    for together in ["study"], roles:
        first: dict[str, str] = {}
        labels = dict.fromkeys(label for role in together for label in rows.text(role).tolist())
        changes = {label: usual for label in labels if (usual := first.setdefault(plain_form(label), label)) != label}
        for role in together if changes else ():
            respelt = texts([changes.get(label, label) for label in rows.text(role)])
            rows = rows.having(**{role: replace(rows.cells[role], text=respelt)})
        notes += [f'"{label}" was read as "{usual}".' for label, usual in changes.items()]
    return rows, notes


def _labels(whole: Found, rows: Rows, *roles: str) -> set[str]:
    columns = [
        at
        for slot in (whole.layout.shared, whole.layout.contrast, *whole.layout.arms)
        for role, at in slot.items()
        if role in roles
    ]
    of_other_outcomes = whole.cells[:, columns].ravel().tolist() if whole.layout.outcome else []
    return set(of_other_outcomes).union(*(rows.text(role).tolist() for role in roles if role in rows))


def _read_file(source: Source, request: Request) -> File:
    opened = open_source(source, request.encoding)
    try:
        whole = find_table(opened, request.sheet, request.column)
        found, heading = without_headings(choose_outcome(whole, request.outcome))
        unpacked = unpack(found, request.treatments, request.measure, opened.name if request.is_joined else None)
        if unpacked.default_names and request.is_joined:
            raise refusal(
                "it names no treatments, so it cannot join a network", "Name its two groups with `treatments`."
            )
        rows, spelling_notes = _with_one_spelling(unpacked.rows)
        studies, treatments = (
            _labels(whole, rows, "study"),
            _labels(whole, rows, "treatment", "treatment1", "treatment2"),
        )
        rows = rows.take(~np.isin(rows.text("study"), request.exclude)) if request.exclude else rows
        if not len(rows):
            raise refusal("no study is left to read", "Give at least one study with values that is not excluded.")
        rows, problems = with_numbers(rows, decimal_mark(rows, found, request.decimal))
        problems += validation.size_problems(rows)
        rows, measure, faults, notes = convert(validation.within_size(rows), found.layout, request.measure, heading)
    except InputError as refused:
        raise InputError(
            *(replace(one, file=opened.name if request.is_joined else None) for one in refused.problems)
        ) from None
    problems += [
        *faults,
        *validation.label_problems(rows),
        *validation.value_problems(rows),
        *validation.study_level_problems(rows),
    ]
    validation.require_few_arms(rows)
    if "treatment1" in rows:
        rows, faults = contrasts_as_arms(rows)
    elif "difference" in rows:
        rows, faults = differences_as_arms(rows)
    elif found.layout.row_is == "comparison":
        rows, faults = without_repeated_arms(rows)
    else:
        faults = list(validation.repeated_study_problems(rows) if found.layout.row_is == "study" else ())
    problems += [*faults, *randomised_problems(rows)]
    rows, cluster_notes = with_design_effects(rows)
    if unpacked.default_names:
        notes.append(f"The file names no treatments, so its groups are called {quoted(DEFAULT_TREATMENTS)}.")
    origin = Origin(opened.name, found.layout.name, unpacked.roles, found.sheet.name, opened.encoding, opened.checksum)
    return File(
        rows,
        origin,
        measure,
        studies,
        treatments,
        problems,
        [*found.notes, *unpacked.notes, *spelling_notes, *notes, *cluster_notes],
    )
