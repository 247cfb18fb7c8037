"""Arms with no events, or only events, which the normal approximation cannot take as they are."""

import numpy as np

from everyarm.core.arrays import Flags, Floats, totals
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.families.events import bounded_groups, has_events, has_non_events, without_uninformative
from everyarm.families.family import Correction
from everyarm.families.measures import RD, RR, Measure
from everyarm.families.names import BINARY_KIND, COUNT_KIND, ORDERED_KIND, SURVIVAL_KIND
from everyarm.families.smoothing import in_sparse_design

MOST_PULL = 0.5  # standard errors


def informative_for(data: Data, measure: Measure, correction: Correction = "zero-cells") -> Data:
    """Less the studies that netmeta, too, leaves out for this measure."""
    if correction == "always" or data.kinds.isdisjoint({BINARY_KIND, ORDERED_KIND}) or measure == RD:
        return data
    return without_uninformative(data, only_events=measure != RR)


def has_zero_cell(data: Data) -> Flags:
    """The arms of studies that have one."""
    return data.study_total(~has_events(data) | ~has_non_events(data)) > 0


def usual_correction(measure: Measure) -> Correction:
    return "smoothed" if measure == RD else "proportional"


def smoothed_arms(data: Data) -> Flags:
    return in_sparse_design(data, np.minimum(data["events"], data["n"] - data["events"]))


def added_counts(data: Data, correction: Correction) -> Floats:
    """What each arm's events, and its non-events, are raised by."""
    if correction == "always":
        return np.isin(data.kind, [BINARY_KIND, COUNT_KIND, ORDERED_KIND, SURVIVAL_KIND]) / 2
    if correction == "smoothed":
        return (has_zero_cell(data) & ~smoothed_arms(data)) / 2
    if correction == "zero-cells":
        return has_zero_cell(data) / 2
    # Sweeting et al. (2004). Half an event in a small arm can outweigh a large arm's real events; a share cannot.
    size = np.where(np.isin(data.kind, [BINARY_KIND, ORDERED_KIND]), data["n"], data["exposure"])
    return np.where(has_zero_cell(data), size * data.sizes[data.study] / data.study_total(size) / 2, 0.0)


def _largest_pull(data: Data) -> float:
    """How many standard errors the events opposite zero cells could move some effect of the network.

    Roughly, T events give a comparison the information T/4, and Z of them all on one side give it a score of Z/2.
    """
    (first, second), count, events = data.arm_pairs, len(data.treatments), np.fmax(data["events"], 0)
    non_events = np.where(data.kind == BINARY_KIND, data["n"] - events, np.inf)
    rarer = np.minimum(events[first] + events[second], non_events[first] + non_events[second])
    extreme = 1.0 * (non_events == 0) - (data["events"] == 0)
    score = np.sign(extreme[first] - extreme[second]) * rarer / 2
    cell = data.treatment[first] * count + data.treatment[second]

    def by_comparison(values: Floats) -> Floats:
        return totals(cell, values, count**2).reshape(count, count)

    one_way, scores = by_comparison(rarer / 4), by_comparison(score)
    information = one_way + one_way.T
    covariance = np.linalg.inv(np.diag(information.sum(axis=1) + 1e-6) - information)
    se = np.sqrt(np.maximum(covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance, 1e-12))
    shift = covariance @ (scores.sum(axis=1) - scores.sum(axis=0))
    # Zero cells on both sides of a comparison cancel in its estimate, but not in its spread.
    return float(np.maximum(np.abs(shift[:, None] - shift) / se, by_comparison(np.abs(score)) * se).max())


def zero_cells_matter(data: Data, measure: Measure) -> bool:
    """Whether some ratio could depend on how zero cells are corrected."""
    if not measure.is_ratio or not has_zero_cell(data).any():
        return False
    return bool((bounded_groups(data, measure) != data.group).any() or _largest_pull(data) > MOST_PULL)


def correction_notes(data: Data, measure: Measure, correction: Correction) -> Notes:
    notes = []
    if correction == "smoothed" and (smoothed := data.study_names(smoothed_arms(data))):
        subject = studies_in_words(smoothed, "has", "have")
        text = f"{subject} variances that were smoothed over each design, since counts are small."
        notes.append(Note("variances_smoothed", text, smoothed))
    corrected = data.study_names(added_counts(data, correction) > 0)
    if not corrected:
        return tuple(notes)
    where = " for the variance" if measure == RD else ""
    subject = studies_in_words(corrected, "has a zero cell", "have a zero cell")
    if correction == "always":
        note = Note("all_counts_corrected", f"0.5 was added to the counts of every arm{where}.", corrected)
    elif correction == "proportional":
        text = f"{subject}, so 0.5 an arm was added to the counts, in proportion to the arms' sizes."
        note = Note("zero_cell_corrected", text, corrected)
    else:
        note = Note("zero_cell_corrected", f"{subject}, so 0.5 was added to the counts of each arm{where}.", corrected)
    if not zero_cells_matter(data, measure):
        return *notes, note
    warning = "The correction of zero cells may decide some of these effects."
    if empty := data.treatment_names(np.flatnonzero(data.treatment_total(has_events(data)) == 0)):
        warning += f" No events at all were seen under {quoted(empty)}."
    advice = "`bayes` needs no correction, nor does `nma` on counts with its default model."
    return *notes, note, Caution("correction_matters", warning, data.study_names(has_zero_cell(data))).advising(advice)
