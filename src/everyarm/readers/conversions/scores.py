"""Which studies give change scores, and which have a scale that runs the other way."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.families.binary import BINARY
from everyarm.families.count import COUNT
from everyarm.families.estimates import CONTRAST
from everyarm.families.measures import HR, IRR, RR
from everyarm.families.ordered import ORDERED
from everyarm.families.scores import CHANGE, FINAL, REVERSED, SCORE_TYPE
from everyarm.families.survival.family import SURVIVAL
from everyarm.readers import vocabulary as words
from everyarm.readers.rows import Rows, arms_of, studies_marked, texts


def with_score_types(data: Data) -> Data:
    """Of joined files, those that declared none have final values."""
    if SCORE_TYPE not in data.covariates or not set(data.covariates[SCORE_TYPE].tolist()) <= {CHANGE, FINAL, ""}:
        return data
    is_change = data.covariates[SCORE_TYPE] == CHANGE
    data = replace(data, covariates={**data.covariates, SCORE_TYPE: texts(np.where(is_change, CHANGE, FINAL))})
    if is_change.all() or not is_change.any():
        return data
    changes, finals = data.study_names(is_change), data.study_names(~is_change)
    text = (
        f"Change scores were read for {quoted(changes, most=12)}, and final values for {quoted(finals, most=12)}. "
        "A mean difference pools both kinds; an SMD or a baseline takes one."
    )
    return data if text in data.notes else data.noting(Note("change_and_final", text, changes))


def _direction_notes(data: Data) -> Iterator[Note]:
    for name, column in data.covariates.items():
        values = (
            {text.casefold() for text in set(column.tolist())} - {""}
            if words.key_of(name) in words.DIRECTION_KEYS
            else ()
        )
        if len(values) == 2:
            sides = sorted((data.study_names(np.char.lower(column.astype(str)) == value) for value in values), key=len)
            text = (
                f'By the column "{name}", the scale of {quoted(sides[0], most=12)} runs the other way from the rest. '
                "It was not reversed."
            )
            yield Caution("scales_run_both_ways", text, sides[0]).advising(
                "Unless its values were turned round already, name it in `reverse`."
            )


def with_reversals(data: Data, files: list[Rows], named: Sequence[str]) -> Data:
    """Means and effects change sign (Cochrane Handbook, 6.5.1.2), and events change places with non-events."""
    declared = studies_marked(files, "reverse")
    if not declared and not named:
        return data.noting(*(note for note in _direction_notes(data) if note not in data.notes))
    arms = arms_of(data, {*declared, *named})
    if rates := data.study_names(arms & COUNT.arms(data)):
        raise refusal(
            f"the rates of {quoted(rates, most=12)} cannot be reversed", "Reverse only means, effects and risks."
        )
    if studies := data.study_names(arms & SURVIVAL.arms(data)):
        raise refusal(f"the times of {quoted(studies, most=12)} cannot be reversed", "Check their `event_codes`.")
    if studies := data.study_names(arms & ORDERED.arms(data)):
        raise refusal(
            f"the ordered counts of {quoted(studies, most=12)} cannot be reversed",
            "Enter how many reach each threshold, as for the other studies, or read one with `threshold`.",
        )
    is_binary = arms & BINARY.arms(data)
    values = {name: np.where(arms, 0 - data[name], data[name]) for name in ("mean", "estimate")}
    values["events"] = np.where(is_binary, data["n"] - data["events"], data["events"])
    notes: list[Note] = []
    if data.measure in (RR.name, HR.name, IRR.name) and (studies := data.study_names(arms & CONTRAST.arms(data))):
        text = (
            f"The published {data.measure} of {quoted(studies, most=12)} was inverted. That swaps its treatments, and "
            f"is not the {data.measure} of the opposite outcome."
        )
        notes.append(Caution("ratio_inverted", text, studies))
    for own, text in (
        (arms & ~is_binary, "The results of {} were multiplied by -1, since the scale runs the other way."),
        (is_binary, "In {}, events and non-events were swapped, since the outcome is counted the other way."),
    ):
        if studies := data.study_names(own):
            notes.append(Note("scale_reversed", text.format(quoted(studies, most=12)), studies))
    was_reversed = np.equal(data.covariates.get(REVERSED, texts([""] * len(arms))), "yes")
    covariates = {**data.covariates, REVERSED: texts(np.where(arms != was_reversed, "yes", "no"))}
    return replace(data, values={**data.values, **values}, covariates=covariates).noting(*notes)
