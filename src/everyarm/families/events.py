"""Which effects the events bound, where arms count them."""

import numpy as np

from everyarm.core.arrays import Flags, Ints
from everyarm.core.graph import strong_components
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.selection import leave_out_studies
from everyarm.families.categories import reached
from everyarm.families.family import Rule
from everyarm.families.measures import RR, Measure
from everyarm.families.names import BINARY_KIND, ORDERED_KIND, SUMMARISED_KINDS

EVENTS = Rule(0, "Enter how many had the event, not a percentage or a rate.", is_whole=True)


def has_events(data: Data) -> Flags:
    """False for an arm that counted events and found none, or in which nobody reached a threshold."""
    if ORDERED_KIND in data.kinds:
        return np.nansum(reached(data), axis=1) > 0
    if not data.kinds.isdisjoint(SUMMARISED_KINDS):  # which have allowed for it
        return (data["events"] != 0) | np.isin(data.kind, SUMMARISED_KINDS)
    return data["events"] != 0


def has_non_events(data: Data) -> Flags:
    """False for an arm in which everyone had the event, or reached every threshold."""
    if ORDERED_KIND in data.kinds:
        return np.nansum(data["n"][:, None] - reached(data), axis=1) > 0
    is_short_of_all = data["events"] != data["n"]
    return is_short_of_all if data.kinds == {BINARY_KIND} else is_short_of_all | (data.kind != BINARY_KIND)


def without_uninformative(data: Data, *, no_events: bool = True, only_events: bool = True) -> Data:
    """Less the trials that say nothing about a ratio, having no events, or only events, in every arm."""
    empty = data.randomised & (data.study_total(has_events(data)) == 0) & no_events
    full = data.randomised & (data.study_total(has_non_events(data)) == 0) & only_events
    notes = []
    for arms, code, what in (
        (empty, "study_without_events", "no events in any arm"),
        (full, "study_with_only_events", "only events in every arm"),
    ):
        if studies := data.study_names(arms):
            subject = studies_in_words(studies, f"has {what} and was", f"have {what} and were")
            notes.append(Note(code, f"{subject} left out.", studies))
    return leave_out_studies(data, empty | full, notes, "every study of it was left out") if notes else data


def can_be_exceeded(data: Data, measure: Measure | None = None) -> Flags:
    """False for an arm whose odds or hazard is infinite. A risk never is."""
    return has_non_events(data) | (measure == RR)


def floors(data: Data, measure: Measure | None = None) -> tuple[Ints, Ints]:
    """Pairs of a study's arms with events in the first and non-events in the second: a floor under their ratio."""
    first, second = data.arm_pairs
    above, below = np.concatenate([first, second]), np.concatenate([second, first])
    is_floor = has_events(data)[above] & can_be_exceeded(data, measure)[below]
    return above[is_floor], below[is_floor]


def bounded_groups(data: Data, measure: Measure | None = None) -> Ints:
    """For each treatment, a label that it shares with those against which the events bound it on both sides."""
    above, below = floors(data, measure)
    return strong_components(len(data.treatments), data.treatment[above], data.treatment[below])


def bounded_by_totals(data: Data, measure: Measure | None = None, arms: Flags | bool = True) -> Flags:
    """For each treatment, whether these arms together keep a ratio with it from being zero or infinite."""
    above, below = has_events(data), can_be_exceeded(data, measure)
    return (data.treatment_total(arms & above) > 0) & (data.treatment_total(arms & below) > 0)


def bounded_across_studies(data: Data, measure: Measure) -> Ints:
    """As `bounded_groups`, for a model that compares arms across studies, where only a treatment's totals count."""
    return np.where(bounded_by_totals(data, measure), 0, 1 + np.arange(len(data.treatments)))


def extremes_in_words(data: Data) -> list[str]:
    sentences = []
    for sign, what in (has_events, "No events"), (has_non_events, "Only events"):
        if names := data.treatment_names(np.flatnonzero(data.treatment_total(sign(data)) == 0)):
            sentences.append(f"{what} were seen under {quoted(names)}.")
    return sentences


def unbounded_notes(data: Data, group: Ints, reference: int) -> Notes:
    if not group.any():
        return ()
    sentences, is_unbounded = extremes_in_words(data), group != group[reference]
    unbounded = quoted(data.treatment_names(np.flatnonzero(is_unbounded)))
    sentences.append(
        f'The events do not bound the effect of {unbounded} against "{data.treatments[reference]}", so it is not '
        "estimable."
    )
    advice = "`nma` can still give a risk difference." if data.kinds == {BINARY_KIND} else ""
    return (
        Caution("not_estimable", " ".join(sentences), data.study_names(is_unbounded[data.treatment])).advising(advice),
    )
