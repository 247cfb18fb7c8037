"""What an analysis can use of the data: its trials, their links, and the reference."""

from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Ints, totals
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data

NO_LOOP = Note("no_loop", "The network has no loop, so inconsistency cannot be assessed.")


def one_arm_left(studies: list[str]) -> Note:
    text = f"{studies_in_words(studies, 'was', 'were')} left with one usable arm, and set aside."
    return Note("one_arm_left", text, studies)


def leave_out(data: Data, arms: Flags, *notes: Note) -> Data:
    """The data without these arms. A trial left with one arm goes too: it does not become a single-arm study."""
    run = np.cumsum(~data.is_repeat)  # which the arms of one treatment in a study share
    is_first_kept = np.zeros(len(arms), dtype=bool)
    is_first_kept[~arms] = np.diff(run[~arms], prepend=0) > 0
    stranded = ~arms & data.randomised & (data.study_total(is_first_kept) == 1)
    if stranded.any():
        notes += (one_arm_left(data.study_names(stranded)),)
    kept = data.keep(~arms & ~stranded, *notes)
    if not kept.studies:
        raise refusal("no study is left to analyse", " ".join(kept.notes))
    return kept


def leave_out_studies(data: Data, arms: Flags, notes: list[Note], fate: str) -> Data:
    kept = leave_out(data, arms, *notes)
    if lost := [name for name in data.treatments if name not in kept.treatments]:
        studies = data.study_names(np.isin(data.treatments, lost)[data.treatment])
        text = f"The trials give no result for {quoted(lost)}: {fate}."
        return kept.noting(Caution("treatment_lost", text, studies, lost))
    return kept


def trials_only(data: Data, *, and_single_arms: bool = False) -> Data:
    """The randomised trials."""
    if data.randomised.all():
        return data
    if not data.randomised.any() and data.adjusted:
        found = f"{data.adjusted[0].label} is unanchored, and no study is a randomised comparison"
        raise refusal(found, "Give `borrow` some trials with it.")
    if not data.randomised.any():
        raise refusal(
            "no study is a randomised comparison",
            "Give the arms of a trial the same study name, or add a trial. `historical` pools single arms alone.",
        )
    single = data.sizes[data.study] == 1
    elsewhere = "" if data.has_contrasts else "`borrow` can use such studies."
    notes = []
    if single.any() and not and_single_arms:
        studies = data.study_names(single)
        subject = studies_in_words(studies, "has one arm and was", "have one arm and were")
        notes.append(
            Note("single_arm_unused", f"{subject} not used in the analysis of the trials.", studies).advising(elsewhere)
        )
    if (observational := ~data.randomised & ~single).any():
        studies = data.study_names(observational)
        subject = studies_in_words(studies, "was", "were")
        notes.append(
            Note("not_randomised_unused", f"{subject} not randomised, and left out.", studies).advising(elsewhere)
        )
    return leave_out_studies(
        data, ~data.randomised & ~(single & and_single_arms), notes, "no randomised comparison was found"
    )


def linked_trials(data: Data, reference: int) -> Data:
    """The randomised trials in the reference's group, with no note of what is left out."""
    return data.keep(data.randomised & (data.group[data.treatment] == data.group[reference]))


def require_connected(data: Data) -> None:
    if data.group.any():
        groups = "; ".join(f"({quoted(group)})" for group in data.groups)
        raise refusal(
            f"no usable trial links these {len(data.groups)} groups of treatments: {groups}",
            " ".join(
                [
                    "Add a trial that links them; or `exclude` any that could not be used, and pick one `group`.",
                    *data.notes,
                ]
            ),
        )


def has_loop(data: Data) -> bool:
    """Whether some design's contrasts follow from the others'."""
    independent = len(data.treatments) - len(set(data.group.tolist()))
    # A design of k treatments has k/2 comparisons for each of its contrasts, which settles most networks at once.
    if data.randomised.all() and len(data.direct[0]) > independent * data.sizes.max(initial=0) / 2:
        return True
    designs = {design for design, randomised in zip(data.designs, data.randomised[data.first_arm]) if randomised}
    return sum(len(design) - 1 for design in designs) > independent


def main_group(group: Ints, reference: int) -> Flags:
    """The reference's; or the largest, if the reference stands alone."""
    with_reference = group == group[reference]
    return with_reference if with_reference.sum() > 1 else group == np.bincount(group).argmax()


def unanchored_notes(data: Data, reference: int) -> Notes:
    is_apart = data.group != data.group[reference]
    if not is_apart.any():
        return ()
    names = data.treatment_names(np.flatnonzero(is_apart))
    text = (
        f'No randomised trial links {quoted(names)} to "{data.treatments[reference]}". Those comparisons are '
        "unanchored: they rest wholly on the assumption that the studies' populations are alike."
    )
    return (Caution("unanchored", text, data.study_names(is_apart[data.treatment])),)


class Direct(NamedTuple):
    trials: int
    patients: float  # in the two treatments' arms, or NaN if some trial does not say


NO_TRIALS = Direct(0, np.nan)


def direct_trials(data: Data) -> dict[frozenset[str], Direct]:
    """For each pair of treatments that randomised trials compare."""
    trials = data.keep(data.randomised)
    (later, earlier, which), (first, second), size = trials.direct, trials.arm_pairs, trials["n"]
    patients = totals(which, size[first] * ~trials.is_repeat[second] + size[second] * ~trials.is_repeat[first])
    pairs = map(frozenset, zip(trials.treatment_names(later), trials.treatment_names(earlier)))
    return dict(zip(pairs, map(Direct, trials.direct_studies.tolist(), patients.tolist())))
