"""The patients' rows, gathered into arms. No message quotes a cell, but for a label that several share."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import InputError, each_of, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.words import counted, in_words, quoted
from everyarm.data.populations import PatientArm
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import lines_in_words
from everyarm.readers.patients.arms import ENTRY, is_repeated, members_of, misfits, numbered, twin_notes
from everyarm.readers.patients.statuses import HAD_IT, HAD_NONE, SEVERAL, plain_code, quotable_codes, who_had_the_event
from everyarm.readers.populations.categories import categories_in
from everyarm.readers.populations.covariates import Covariate, missing_code_notes
from everyarm.readers.populations.outcomes import Outcome
from everyarm.readers.populations.tables import Table, refusing_in
from everyarm.readers.rows import is_among

RESPONDED = words.YES | HAD_IT | {"responder", "response", "success", "r"}
DID_NOT = words.NO | HAD_NONE | {"non-responder", "nonresponder", "non responder", "no response", "failure", "nr"}


class Measured(NamedTuple):
    by_column: dict[int, Floats]  # in the order of the outcome's roles, and NaN where missing
    outcome: Floats
    time: Floats | None
    notes: list[Note]


def require_one_row_each(patients: Table, outcome: Outcome, unused: Sequence[int]) -> None:
    keys = patients.found.header.keys
    columns = [at for at in unused if outcome.kind == "survival" or not ENTRY.fullmatch(keys[at])]
    with refusing_in(patients.name):
        refuse_any(misfits(patients.found, columns, numbered(patients.studies), "alone in the table"))


def _responses(patients: Table, at: int, event_codes: tuple[str, ...]) -> tuple[Floats, list[Note]]:
    cells, categories = patients[at], categories_in(patients[at], "")
    is_filled = patients.found.is_filled(at) if categories is None else categories.of_each != ""
    code_of = {text: plain_code(text) for text in set(cells[is_filled].tolist())}
    if absent := [code for code in event_codes if plain_code(code) not in code_of.values()]:
        raise InputError(patients.problem(f"it never holds {quoted(absent)}", "Check `event_codes`.", at))
    wanted = set(map(plain_code, event_codes)) or RESPONDED
    responded = is_among(cells, (text for text, code in code_of.items() if code in wanted))
    is_odd = is_among(cells, (text for text, code in code_of.items() if code not in RESPONDED | DID_NOT))
    if is_odd.any() and not event_codes:
        listed = quotable_codes(cells[is_filled], 8)
        remedy = "Enter 1 for a response and 0 for none, or name the codes that mark one with `event_codes`."
        choices = each_of("event_codes", ([code] for code in listed))
        patients.require(is_odd, "it is neither 1 nor 0, nor yes or no", remedy, at, *choices)
    responses, among = counted(int(responded.sum()), "response"), counted(int(is_filled.sum()), "patient")
    text = f'"{patients.headers[at]}" was read as {responses} ({quoted(event_codes, "or")}) among {among}.'
    return np.where(is_filled, responded, np.nan), [Note("events_read", text)] if event_codes else []


def _survival(patients: Table, outcome: Outcome, event_codes: tuple[str, ...]) -> Measured:
    at, *marks = outcome.roles.values()
    time, event = patients.numbers(at), np.full(len(patients), np.nan)
    patients.require(time < 0, "the time is negative", "Enter the time from the start of follow-up.", at)
    is_known = np.all([patients.found.is_filled(mark) for mark in marks], axis=0)
    found = patients.found.keep(is_known)
    with refusing_in(patients.name):
        event[is_known], note = who_had_the_event(
            replace(found, layout=replace(found.layout, arms=[outcome.roles])), event_codes
        )
    return Measured({at: time, marks[0]: event}, event, time, [note])


def measure(patients: Table, outcome: Outcome, event_codes: tuple[str, ...]) -> Measured:
    at = next(iter(outcome.roles.values()))
    if outcome.kind == "survival":
        return _survival(patients, outcome, event_codes)
    if outcome.kind == "binary":
        responses, notes = _responses(patients, at, event_codes)
        return Measured({at: responses}, responses, None, notes)
    values = patients.numbers(at)
    notes = list(missing_code_notes(patients, at, values))
    if event_codes:
        notes.append(Note("option_unused", "`event_codes` was not used, since the outcome is a number."))
    if outcome.kind == "continuous":
        return Measured({at: values}, values, None, notes)
    remedy = "Enter how many events the patient had."
    patients.require((values < 0) | (values % 1 > 0), "a count is not a whole number of 0 or more", remedy, at)
    if (over := outcome.roles.get("exposure")) is None:
        text = "Neither table has an exposure, so every patient was taken to be followed equally long."
        return Measured({at: values}, values, np.ones(len(values)), [*notes, Caution("exposure_equal", text)])
    exposure = patients.numbers(over)
    patients.require(exposure <= 0, "the exposure is not above zero", "Enter the patient's time at risk.", over)
    return Measured({at: values, over: exposure}, values, exposure, notes)


def _arm_in_words(patients: Table, row: int) -> str:
    return f'"{patients.treatments[row]}" in "{patients.studies[row]}"'


def _missing_notes(patients: Table, lacks: dict[int, Flags], is_dropped: Flags) -> Iterator[Note]:
    if not is_dropped.any():
        return
    by_arm = [
        f"{is_dropped[rows].sum():,} of {len(rows):,} on {_arm_in_words(patients, rows[0])}"
        for rows in members_of(numbered(patients.studies, patients.treatments))
        if is_dropped[rows].any()
    ]
    by_column = [
        f'"{patients.headers[at]}" for {rows.sum():,} ({lines_in_words(patients.found.lines[rows].tolist()).lower()})'
        for at, rows in lacks.items()
        if rows.any()
    ]
    text = (
        f"{counted(int(is_dropped.sum()), 'patient')} had a missing value, and went unused: {in_words(by_arm)}. What "
        f"was missing was {in_words(by_column)}. The result may be biased if they differ from the rest."
    )
    yield Caution("patients_incomplete", text, patients.found.studies_of(is_dropped))


def fingerprints(rows: Floats) -> Floats:
    """Unequal multipliers give each distinct row a number of its own."""
    return (rows * np.sqrt(np.arange(rows.shape[1]) + np.pi)).sum(axis=1)


def studies_without_outcomes(patients: Table, measured: Measured) -> set[str]:
    """Of one group each: a trial's arms without outcomes are a mistake, as is a table with none at all."""
    with_some = set(patients.studies[~np.isnan(measured.outcome)].tolist())
    others = set(patients.studies.tolist()) - with_some if with_some else set()
    return {name for name in others if len(set(patients.treatments[patients.studies == name].tolist())) == 1}


def patient_arms(
    patients: Table, covariates: Sequence[Covariate], measured: Measured, only_described: Collection[str]
) -> tuple[tuple[PatientArm, ...], list[Note]]:
    """The studies that are `only_described` need no outcomes."""
    needs_outcome = ~is_among(patients.studies, only_described)
    lacks = {one.at: np.isnan(one.values) for one in covariates}
    lacks |= {at: np.isnan(values) & needs_outcome for at, values in measured.by_column.items()}
    is_dropped = np.any(list(lacks.values()), axis=0)
    values, time, arms = np.column_stack([one.values for one in covariates]), measured.time, []
    for rows in members_of(numbered(patients.studies, patients.treatments)):
        if len(own := rows[~is_dropped[rows]]) < SEVERAL:
            worst = max(lacks, key=lambda at: lacks[at][rows].sum())
            found = f"hardly any patient on {_arm_in_words(patients, rows[0])} is left, since this is missing"
            remedy = "Fill it in, leave the covariate out, or `exclude` the study."
            raise InputError(patients.problem(found, remedy, worst, rows[lacks[worst][rows]]))
        labels = patients.studies[own[0]], patients.treatments[own[0]]
        own_time = None if time is None else time[own]
        arms.append(PatientArm(*labels, patients.found.lines[own], values[own], measured.outcome[own], own_time))
    twinned = [arm.study for arm in arms if is_repeated(fingerprints(arm.covariates) + np.nan_to_num(arm.outcome))]
    notes = [*measured.notes, *_missing_notes(patients, lacks, is_dropped), *twin_notes(list(dict.fromkeys(twinned)))]
    return tuple(arms), notes
