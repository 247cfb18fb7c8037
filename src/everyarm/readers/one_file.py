"""One source, from its bytes to checked rows for arms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from everyarm.core.arrays import Array
from everyarm.core.errors import InputError, Problem, refusal, refuse_any
from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.data.dataset import Origin
from everyarm.data.rating_names import TOPICS
from everyarm.readers import validation
from everyarm.readers import vocabulary as words
from everyarm.readers.agents import with_agents_at_doses, with_arms_own_columns
from everyarm.readers.aids import with_aids
from everyarm.readers.assembly import randomised_problems
from everyarm.readers.bundled import outcome_of_example
from everyarm.readers.canonical import Converted, convert
from everyarm.readers.choosing import Part, choose_parts, in_use
from everyarm.readers.comparisons import contrasts_as_arms, without_repeated_arms
from everyarm.readers.conditions import columns_tested
from everyarm.readers.conversions.missing_participants import with_observed_sizes
from everyarm.readers.declarations import with_declarations
from everyarm.readers.differences import differences_as_arms
from everyarm.readers.finding import Found, find_table
from everyarm.readers.group_names import facing_as_headed, require_no_third_arm, with_group_names
from everyarm.readers.headers import Roles
from everyarm.readers.layouts import Layout
from everyarm.readers.naming import split_study_notes, with_authors_years, with_names
from everyarm.readers.numerals import decimal_mark, with_numbers
from everyarm.readers.ordered.counts import as_ordered, with_plain_counts
from everyarm.readers.outcomes import choose_outcome
from everyarm.readers.patients.arms import arms_of_patients, with_one_treatment
from everyarm.readers.repeats import Repeats, repeated_comparisons, repeated_rows, selectable_columns
from everyarm.readers.revman import as_analysed
from everyarm.readers.rows import Rows, is_among
from everyarm.readers.selecting import columns_to_test, selected, without_empty_studies
from everyarm.readers.sheets import Opened
from everyarm.readers.sources import codec_name
from everyarm.readers.spec import ReadSpec
from everyarm.readers.spreadsheet_faults import (
    header_error_notes,
    hidden_notes,
    merged_value_problems,
    without_errors,
    without_failed_effects,
)
from everyarm.readers.study_parts import with_authors_ids, with_distinct_parts
from everyarm.readers.unpacking import clash_problems, unpack

if TYPE_CHECKING:
    from everyarm.data.provenance import Provenance

NOTHING_LEFT = Problem("no study is left to read", "Give at least one study with values that is not excluded.")


class Table(NamedTuple):
    opened: Opened
    found: Found  # the wanted outcome
    studies: set[str]  # those of other outcomes too
    treatments: set[str]


class File(NamedTuple):
    parts: list[Rows]  # one for each kind of study
    origins: tuple[Origin, ...]  # one, unless it is data that were read already
    studies: set[str]  # excluded ones too
    treatments: set[str]
    selectable: list[dict[str, Array]]  # the columns for `where`, before it left any row out
    problems: list[Problem]
    notes: list[Note]
    wholes: Mapping[str, str] = {}  # the study that each part was split from
    adjusted: "tuple[Provenance, ...]" = ()


def table_of(opened: Opened, spec: ReadSpec, mapping: Mapping[str, str], spellings: dict[str, str]) -> Table:
    """`spellings` gathers those of the treatments, so that joined files share them."""
    whole = find_table(opened, spec, mapping)
    whole = with_one_treatment(whole, spec.treatments) if whole.layout.is_of_patients else whole
    whole = with_authors_years(with_agents_at_doses(whole, mapping), spec.exclude)
    found = as_analysed(choose_outcome(whole, spec.outcome), whole, spec.measure)
    found = with_names(found, spellings, opened.name, opened.studies_before)
    studies, columns = set(found.studies.tolist()), whole.layout.treatment_columns
    treatments = set(found.cells[:, columns].ravel().tolist())
    if whole.layout.outcome:
        treatments.update(whole.cells[:, columns].ravel().tolist())
        studies.update(whole.cells[:, whole.layout.shared["study"]] if "study" in whole.layout.shared else ())
    return Table(opened, found.noting(*_unused_option_notes(opened, found, spec)), studies, treatments)


def _wanted_rows(found: Found, spec: ReadSpec) -> tuple[Found, dict[str, str], dict[str, Array]]:
    """Also gives the study that each new name is a part of, and the columns that `where` and `distinct` could use."""
    found = found if found.layout.is_of_patients else with_declarations(found)
    columns = columns_to_test(found, spec.decimal) if spec.where or spec.distinct else {}
    if spec.exclude:
        found = found.keep(~is_among(found.studies, spec.exclude))
        if not len(found.lines):
            raise InputError(NOTHING_LEFT)
    found = selected(found, spec) if spec.where else found
    parted, wholes = with_authors_ids(with_distinct_parts(found, spec.distinct)), {}
    if parted is not found:
        wholes = {part: whole for part, whole in zip(parted.studies, found.studies) if part != whole}
        parted = parted.keep(~is_among(parted.studies, spec.exclude))
    return without_empty_studies(parted.noting(*split_study_notes(parted))), wholes, columns


def _unused_option_notes(opened: Opened, found: Found, spec: ReadSpec) -> Iterator[Note]:
    name, is_text = f'"{opened.name}"', opened.encoding is not None
    if spec.sheet is not None and found.sheet.name is None:
        yield Note("option_unused", f"`sheet` was not used for {name}, which is not a workbook.")
    if spec.encoding and not is_text:
        yield Note("option_unused", f"`encoding` was not used for {name}, which is not a text file.")
    elif spec.encoding and codec_name(spec.encoding)[:5] != (opened.encoding or "")[:5]:
        used = (opened.encoding or "").upper().replace("_", "-")
        yield Note("option_unused", f"`encoding` was not used for {name}, which is valid {used}.")
    if spec.decimal and not is_text:
        yield Note("option_unused", f"`decimal` applies only to those cells of {name} that hold numbers as text.")


def read_table(table: Table, spec: ReadSpec, treatments: Sequence[str] | None, *, is_joined: bool) -> File:
    opened, (found, wholes, selectable) = table.opened, _wanted_rows(table.found, spec)
    outcome = found.outcome or outcome_of_example(opened.name, opened.checksum)
    origin = Origin(opened.name, found.layout.name, {}, found.sheet.name, opened.encoding, opened.checksum, outcome)
    file = File(
        [], (origin,), table.studies | wholes.keys(), table.treatments, [selectable], [], list(found.notes), wholes
    )
    if not len(found.lines):
        return file
    name = opened.name if is_joined else None
    if found.layout.is_of_patients:
        return _with_patients(file, found, spec, name)
    if is_joined and treatments is None and found.layout.is_unnamed:
        raise refusal(
            "it names no treatments, so it cannot join a network",
            "Add the columns treat1 and treat2. Or name its groups with `treatments`, which gives the same names to "
            "those of every such file.",
        )
    require_no_third_arm(found)
    found = without_failed_effects(with_aids(facing_as_headed(with_group_names(found, treatments)), spec))
    parts, notes = choose_parts(found, spec.measure)
    [shared] = in_use(found, [found.layout.shared])
    used = {at for slot in (shared, *(slot for part in parts for slot in part.slots)) for at in slot.values()}
    declared = {role: at for role, at in found.layout.declared.items() if role not in words.SIZES}
    found = without_errors(found, used | {found.layout.shared.get("design_effect", -1), *declared.values()})
    refuse_any(clash_problems(found, used), *(merged_value_problems(found.keep(one.rows), one.slots) for one in parts))
    covariates, demoted = found.covariates, found.demoted
    notes += [
        Note("column_as_covariate", f'The column "{found.header.cells[at]}" was taken as a covariate.')
        for at in demoted
    ]

    unpacked = [unpack(found, part, shared, covariates, name) for part in parts]
    typed = [rows for rows, _ in unpacked if len(rows)]
    converted, problems, conversion_notes = _in_canonical_values(typed, found, spec)
    notes += [*(note for _, own in unpacked for note in own), *conversion_notes]

    arms = []
    for one in converted:
        rows, faults, arm_notes = _as_arms(one.rows, found.layout, spec)
        rows, column_notes = with_arms_own_columns(rows, found, columns_tested(spec.where))
        arms.append(rows)
        problems += [*one.problems, *faults]
        notes += [*one.notes, *arm_notes, *column_notes]

    roles = _roles(found, shared | declared, parts, used={header for one in converted for header in one.headers})
    notes += [
        *_unused_column_notes(found, roles, demoted),
        *hidden_notes(found, list(roles)),
        *header_error_notes(found),
    ]
    return file._replace(
        parts=arms,
        origins=(replace(origin, roles=roles),),
        treatments=table.treatments
        | set(found.layout.named_by_header)
        | _treatments_in(found, unless=table.found.layout.treatment_columns),
        selectable=[selectable, *(selectable_columns(one.rows) for one in converted)],
        problems=problems,
        notes=[*found.notes, *_each_once(notes)],
    )


def _in_canonical_values(
    typed: list[Rows], found: Found, spec: ReadSpec
) -> tuple[list[Converted], list[Problem], list[Note]]:
    if not typed:
        raise InputError(NOTHING_LEFT)
    if found.layout.is_ordered:
        typed = list(map(with_plain_counts, typed))
    decimal = decimal_mark(typed, found, spec.decimal)
    converted, problems, notes = list[Converted](), list[Problem](), list[Note]()
    for rows in typed:
        rows, unreadable = with_numbers(rows, decimal)
        problems += [*unreadable, *validation.size_problems(rows)]
        rows, size_notes = with_observed_sizes(validation.within_size(rows), spec.n_counts)
        notes += size_notes
        if found.layout.is_ordered:
            converted.append(as_ordered(rows, found, spec))
        else:
            converted += convert(rows, spec.measure, spare_are_covariates=found.layout.row_is == "arm")
    return converted, problems, notes


def _with_patients(file: File, found: Found, spec: ReadSpec, name: str | None) -> File:
    rows, problems, notes = arms_of_patients(found, spec, name)
    roles = {found.header.cells[at]: role for role, at in found.layout.offered}
    return file._replace(
        parts=[rows],
        origins=(replace(file.origins[0], roles=roles),),
        selectable=[*file.selectable, selectable_columns(rows)],
        problems=problems,
        notes=[*file.notes, *notes, *hidden_notes(found, list(roles))],
    )


def _treatments_in(found: Found, unless: list[int]) -> set[str]:
    """In the columns that came to name the groups."""
    return set(found.cells[:, [at for at in found.layout.treatment_columns if at not in unless]].flat)


def _each_once(notes: list[Note]) -> list[Note]:
    """Several kinds of study in one table can give the same note, which then concerns them all."""
    kept: dict[Note, Note] = {}
    for note in notes:
        if note in kept:
            studies = dict.fromkeys(kept[note].studies + note.studies)
            note = type(note)(note.code, note.statement, studies, note.treatments).advising(note.advice)
        kept[note] = note
    return list(kept.values())


def _roles(found: Found, shared: Roles, parts: list[Part], used: set[str]) -> dict[str, str]:
    """Of the columns that were used, by header."""
    headers, slots = found.header.cells, [shared, *(slot for part in parts for slot in part.slots)]
    roles = {headers[at]: role for slot in slots for role, at in slot.items() if headers[at] in used}
    return roles | {headers[at]: "outcome" for at in found.layout.outcome}


def _unused_column_notes(found: Found, roles: dict[str, str], demoted: list[int]) -> Iterator[Note]:
    offered = {at for _, at in found.layout.offered}
    unused = [
        header
        for at, (header, key) in enumerate(zip(found.header.cells, found.header.keys))
        if header not in roles
        and key not in TOPICS
        and at not in (*demoted, *found.layout.declared.values())
        and (at in offered or at in found.header.chosen or words.names_a_value(key))
        and found.is_filled(at).any()
    ]
    if unused:
        used = [
            header for header, role in roles.items() if role not in (*words.LABELS, *words.OF_STUDY, *words.DECLARED)
        ]
        text = f"The results were read from {quoted(used, most=12)}, and not from {quoted(dict.fromkeys(unused))}."
        yield Note("columns_unused", text)


def _as_arms(rows: Rows, layout: Layout, spec: ReadSpec) -> tuple[Rows, list[Problem], list[Note]]:
    problems = [
        *validation.label_problems(rows),
        *validation.value_problems(rows),
        *validation.study_level_problems(rows),
    ]
    validation.require_few_arms(rows)
    notes: list[Note] = []
    is_one_line = layout.row_is == "study" or not layout.treatment_columns
    if groups := repeated_rows(rows) if is_one_line else repeated_comparisons(rows) if "treatment1" in rows else []:
        found = "the study has more than one row" if is_one_line else "a comparison is listed more than once"
        problems += Repeats(rows, groups, are_whole_studies=is_one_line).problems(found)
        rows = rows.take(~is_among(rows.text("study"), (rows.text("study")[same[0]] for same in groups)))
    faults: list[Problem] = []
    if "treatment1" in rows:
        rows, faults, notes = contrasts_as_arms(rows, spec.contrast_correlation)
    elif "difference" in rows:
        rows, faults, notes = differences_as_arms(rows, spec.contrast_correlation)
    elif layout.row_is == "comparison" and not is_one_line:
        rows, faults = without_repeated_arms(rows)
    return rows, [*problems, *faults, *randomised_problems(rows)], notes
