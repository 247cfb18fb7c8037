"""The treatment that the others are compared with."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from everyarm.core.arrays import Ints
from everyarm.core.errors import InputError, refusal, unknown
from everyarm.core.notes import Note, Notes
from everyarm.core.words import quoted
from everyarm.data.dataset import Data

CONTROL_LABEL = re.compile(
    r"\b(placebo|plac|pbo|controls?|contr?|ctr?l|sham|vehicle|untreated|tau|soc|bsc|wait(ing)? ?list"
    r"|standard( of)? care|usual care|care as usual|treatment as usual|(best )?supportive care"
    r"|no (treatment|contact|intervention))\b"
)

UNNAMED_GROUPS = "group 1", "group 2"  # whose effect is by convention the first against the second
CONTROL_FILLER = re.compile(r"\b(group|arm|only|alone|or|matching|matched)\b|[\W_]")


def facing_reference(later: Ints, earlier: Ints, reference: int) -> tuple[Ints, Ints]:
    """The same comparisons, with the reference always second."""
    flipped = later == reference
    return np.where(flipped, earlier, later), np.where(flipped, later, earlier)


def standing(data: Data, reference: int) -> Ints:
    """Each treatment's place, from 0: the reference, and then the others from the most studied down."""
    order = by_evidence(data)
    return np.argsort(np.r_[reference, order[order != reference]])


def by_evidence(data: Data) -> Ints:
    """The treatments, from the one in most trials down. Ties go to the data, so that spelling decides nothing."""
    amounts = [np.nan_to_num(data[name]) for name in ("mean", "events", "exposure", "n")]
    amounts.insert(0, np.nan_to_num(data["se"] ** -2))
    return np.lexsort([-data.treatment_total(one * data.randomised).round(6) for one in (*amounts, ~data.is_repeat)])


@lru_cache(maxsize=4096)
def is_control(label: str) -> bool:
    """True for "Placebo" and "Control/placebo", but not for "Drug + placebo" or "Glucose control"."""
    rest, found = CONTROL_LABEL.subn(" ", re.sub(r"[_\-.]", " ", unicodedata.normalize("NFKC", label).casefold()))
    return bool(found) and not CONTROL_FILLER.sub("", rest)


def require_in_a_trial(data: Data, reference: int) -> None:
    if not data.randomised[data.treatment == reference].any():
        raise refusal(f'the reference "{data.treatments[reference]}" is in no randomised trial', "Choose one that is.")


def choose_reference(
    data: Data, asked: str | None, *, matters_to: str | None = None, gives_baseline: bool = False
) -> tuple[int, Notes]:
    """The reference's position, and a note if it was chosen for the user.

    `matters_to` names a model whose answers depend on the reference, so that only a control label can stand in.
    `gives_baseline` says that the reference's own risk enters the comparisons between the others.
    """
    if asked is not None:
        if str(asked) in data.treatments:
            return data.treatments.index(str(asked)), ()
        if about := [note for note in data.notes if str(asked) in note.treatments]:
            raise refusal(f'the reference "{asked}" has no usable study', " ".join(["Choose another.", *about]))
        raise InputError(unknown("treatment", asked, data.treatments))
    trials = data.trials
    controls = [at for at, label in enumerate(data.treatments) if trials[at] and is_control(label)]
    if len(controls) == 1:
        text = f'The reference is "{data.treatments[controls[0]]}", whose label marks a control.'
        return controls[0], (Note("reference_chosen", text),)
    if matters_to:
        raise refusal(
            f"{matters_to} gives other answers under another reference, and no one label marks a control",
            f"Set `reference` to {quoted(data.treatments, 'or', most=12)}.",
        )
    most = int(by_evidence(data)[0] if gives_baseline and len(trials) > 2 else np.argmax(trials))
    if data.treatments == UNNAMED_GROUPS and trials[0] == trials[1]:
        most = 1
    why = (
        "which is in the most randomised studies"
        if (trials == trials[most]).sum() == 1
        else "since none is in more randomised studies"
    )
    return most, (Note("reference_chosen", f'The reference is "{data.treatments[most]}", {why}.'),)
