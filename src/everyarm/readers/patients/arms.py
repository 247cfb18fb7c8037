"""Patients' rows, gathered into arms. No message quotes a patient's time or label."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import parse_numbers
from everyarm.core.words import quoted
from everyarm.data.patients import Patients
from everyarm.families.names import SURVIVAL_KIND
from everyarm.readers import validation
from everyarm.readers import vocabulary as words
from everyarm.readers.assembly import randomised_problems
from everyarm.readers.choosing import Part, in_use
from everyarm.readers.declarations import with_declarations
from everyarm.readers.finding import Found, lines_in_words
from everyarm.readers.numerals import EITHER_MARK, SET_A_MARK, UNCLEAR_MARK, mark_shown, want_a_mark, with_numbers
from everyarm.readers.patients.columns import IDENTIFIER, PATIENT
from everyarm.readers.patients.statuses import who_had_the_event
from everyarm.readers.rows import Rows, is_among, texts, varies_within
from everyarm.readers.spec import ReadSpec
from everyarm.readers.unpacking import clash_problems, unpack

RECONSTRUCTED = "reconstructed"  # the header by which rows say that they are not confidential
ENTRY = re.compile(r"t?start(time)?|entry(time)?")
WEIGHTS = re.compile(r"weights|w|freq|frequency|count")
BEYOND_CHANCE = 20  # distinct times, all of which are shared by an even number, or by a multiple of another


def _times(found: Found, decimal: str | None) -> tuple[Floats, str | None]:
    at = found.layout.arms[0]["time"]
    cells = found.cells[:, at]
    decimal = decimal or mark_shown(cells, found.sheet.separator)
    times, is_wrong = parse_numbers(cells, decimal)
    is_unclear = want_a_mark(cells, is_wrong)
    remedy = "Enter the time from the start of follow-up to the event or to censoring, as a number alone."
    faults = (
        (is_unclear, f"it {UNCLEAR_MARK}", SET_A_MARK),
        (is_wrong & ~is_unclear, "the time is not a number", remedy),
        (np.isnan(times) & ~is_wrong, "the time is blank", "Enter it, or remove the row."),
        (times < 0, "the time is negative", remedy),
        (times > validation.LARGEST_VALUE, "the time is too large", "Correct it, or use larger units."),
    )
    refuse_any(
        Problem(
            cause,
            advice,
            column=found.header.cells[at],
            lines=tuple(found.lines[rows].tolist()),
            choices=EITHER_MARK if rows is is_unclear else (),
        )
        for rows, cause, advice in faults
        if rows.any()
    )
    return times, decimal


def misfits(found: Found, columns: Iterable[int], arm: Ints, picking: str) -> Iterator[Problem]:
    """Columns which show that a row is not one patient, followed from time 0. `picking` keeps one outcome's rows."""
    for at in columns:
        header, key = found.header.cells[at], found.header.keys[at]
        aside = [{"column": {"covariate": header}}]
        if IDENTIFIER.fullmatch(key):
            labelled = np.flatnonzero(found.is_filled(at))
            _, label = np.unique(found.cells[labelled, at].astype(str), return_inverse=True)
            _, first = np.unique(arm[labelled] * len(labelled) + label, return_index=True)
            if lines := tuple(found.lines[np.delete(labelled, first)].tolist()):
                remedy = f"Give each patient one row. If the rows are several outcomes, keep one {picking}."
                yield Problem("a patient is listed again", remedy, column=header, lines=lines, choices=aside)
        elif ENTRY.fullmatch(key) and (found.numbers(at) > 0).any():
            remedy = "Measure each time from the patient's own start. If that is so, set this aside with `column`."
            yield Problem("late entry cannot be analysed", remedy, column=header, choices=aside)
        elif WEIGHTS.fullmatch(key) and set(found.cells[:, at].tolist()) != {"1"}:
            remedy = "Give each patient one row. If this is not a weight or a count, set it aside with `column`."
            yield Problem("weighted rows cannot be analysed", remedy, column=header, choices=aside)


def numbered(*columns: Array) -> Ints:
    """Each row's combination of labels, in the order in which they first come."""
    labels = list(zip(*(column.tolist() for column in columns)))
    number = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(number.__getitem__, labels), int, len(labels))


def members_of(arm: Ints) -> list[Ints]:
    return np.split(np.argsort(arm, kind="stable"), np.cumsum(np.bincount(arm))[:-1])


def _label_problems(found: Found, arm: Ints) -> Iterator[Problem]:
    remedy = "Fill it down every patient's row."
    for at in found.layout.treatment_columns[0], found.layout.shared.get("study"):
        if at is not None and (lines := tuple(found.lines[found.cells[:, at] == ""].tolist())):
            yield Problem("the name is blank", remedy, column=found.header.cells[at], lines=lines)
    for role, at in found.layout.shared.items():
        if role != "study" and varies_within(arm, found.cells[:, at]):
            yield Problem("it differs within an arm", remedy, column=found.header.cells[at])


def with_one_treatment(found: Found, treatments: Sequence[str] | None) -> Found:
    """For a table that names none."""
    if "treatment" in found.layout.arms[0] or not treatments:
        return found
    arm = found.layout.arms[0] | {"treatment": len(found.header.cells)}
    wider = found.with_column("treatment", texts([treatments[0]] * len(found.lines)))
    return replace(wider, layout=replace(found.layout, arms=[arm], named_by_header=(treatments[0],)))


def is_repeated(values: Floats) -> bool:
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) >= BEYOND_CHANCE and np.gcd.reduce(counts) > 1


def twin_notes(studies: list[str]) -> Iterator[Note]:
    if studies:
        text = f"Every patient of an arm in {quoted(studies, most=12)} has a twin. Were the rows pasted twice?"
        yield Caution("patients_repeated", text, studies)


def arms_of_patients(found: Found, spec: ReadSpec, file: str | None) -> tuple[Rows, list[Problem], list[Note]]:
    """A row for each arm, which keeps the columns that all its patients share."""
    arm = numbered(found.studies, found.cells[:, found.layout.arms[0]["treatment"]])
    used = {*found.layout.shared.values(), *found.layout.treatment_columns}
    refuse_any(clash_problems(found, used), _label_problems(found, arm))
    refuse_any(misfits(found, found.covariates, arm, "with `where`"))
    (times, decimal), (events, about_events) = _times(found, spec.decimal), who_had_the_event(found, spec.event_codes)
    said = found.column(RECONSTRUCTED)
    is_marked = is_among(said, (text for text in set(said.tolist()) if text.casefold() in words.YES))
    members = members_of(arm)
    patients = [Patients.of(times[own], events[own], is_reconstructed=bool(is_marked[own].all())) for own in members]

    marks = [at for at in found.covariates if found.header.keys[at] == RECONSTRUCTED]
    personal = [
        at
        for at in found.covariates
        if PATIENT.fullmatch(found.header.keys[at]) or varies_within(arm, found.cells[:, at])
    ]
    firsts = found.keep(np.isin(np.arange(len(arm)), [own[0] for own in members]))
    firsts.cells[:, [*marks, *personal]] = ""
    firsts = with_declarations(firsts)
    part = Part(np.ones(len(members), dtype=bool), [{"treatment": found.layout.treatment_columns[0]}], False)
    rows, _ = unpack(firsts, part, in_use(firsts, [found.layout.shared])[0], firsts.covariates, file)
    rows, problems = with_numbers(replace(rows, kind=SURVIVAL_KIND, patients=texts(patients)), decimal)
    totals = {"n": np.bincount(arm), "events": np.bincount(arm, events), "exposure": np.bincount(arm, times)}
    rows = rows.having(**{role: rows.blank(role).holding(total.astype(float)) for role, total in totals.items()})
    validation.require_few_arms(rows)
    problems += [*validation.value_problems(rows), *validation.study_level_problems(rows), *randomised_problems(rows)]
    problems += rows.problems(rows["exposure"] == 0, "treatment", lambda row: "every time is 0", "Check the times.")

    notes = [about_events]
    if unused := [found.header.cells[at] for at in personal if at not in marks]:
        text = f"Columns that differ between an arm's patients were not analysed: {quoted(unused, most=12)}."
        notes.append(Note("columns_unused", text))
    if studies := found.studies_of((times == 0) & events):
        text = f"Some events in {quoted(studies, most=12)} are at time 0, and were taken to be just after it."
        notes.append(Caution("events_at_zero", text, studies))
    if (is_alone := totals["n"][arm] == 1).any():
        text = f"{lines_in_words(found.lines[is_alone].tolist())} had a patient who is the only one of an arm."
        advice = "Check the spelling of the study and the treatment."
        notes.append(Caution("patient_alone", text, found.studies_of(is_alone)).advising(advice))
    notes += twin_notes(found.studies_of(np.array([is_repeated(one.time) for one in patients])[arm]))
    return rows, problems, notes
