"""What an analysis can use of the data: its trials, their links, and the reference."""

import numpy as np

from everyarm.arrays import Flags, Ints
from everyarm.data.dataset import Data
from everyarm.data.errors import Caution, quoted, refusal
from everyarm.data.graph import strong_components
from everyarm.data.measures import Measure

NO_LOOP = "The network has no loop, so inconsistency cannot be assessed."


def studies_in_words(names: list[str], one: str, many: str) -> str:
    """'Study "A" has' or 'Studies "A" and "B" have'."""
    return f"Study {quoted(names)} {one}" if len(names) == 1 else f"Studies {quoted(names)} {many}"


def leave_out(data: Data, arms: Flags, *notes: str) -> Data:
    """The data without these arms. A trial left with one arm goes too: it does not become a single-arm study."""
    stranded = ~arms & data.randomised & (data.study_total(~arms) == 1)
    if stranded.any():
        subject = studies_in_words(data.study_names(stranded), "was", "were")
        notes += (f"{subject} left with one usable arm, and set aside.",)
    kept = data.keep(~arms & ~stranded, *notes)
    if not kept.studies:
        raise refusal("no study is left to analyse", " ".join(kept.notes))
    return kept


def _leave_out_studies(data: Data, arms: Flags, notes: list[str], fate: str) -> Data:
    kept = leave_out(data, arms, *notes)
    if lost := [name for name in data.treatments if name not in kept.treatments]:
        return kept.noting(Caution(f"The trials give no result for {quoted(lost)}: {fate}."))
    return kept


def trials_only(data: Data, *, and_single_arms: bool = False) -> Data:
    """The randomised trials."""
    if data.randomised.all():
        return data
    if not data.randomised.any():
        raise refusal(
            "no study is a randomised comparison",
            "Give the arms of a trial the same study name, or add a trial: single-arm studies cannot stand alone.",
        )
    single = data.sizes[data.study] == 1
    elsewhere = "." if "contrast" in data.kinds else "; `borrow` can use such studies."
    notes = []
    if single.any() and not and_single_arms:
        subject = studies_in_words(data.study_names(single), "has one arm and was", "have one arm and were")
        notes.append(f"{subject} not used{elsewhere}")
    if (observational := ~data.randomised & ~single).any():
        subject = studies_in_words(data.study_names(observational), "was", "were")
        notes.append(f"{subject} not randomised, and left out{elsewhere}")
    return _leave_out_studies(
        data, ~data.randomised & ~(single & and_single_arms), notes, "no randomised comparison was found"
    )


def has_events(data: Data) -> Flags:
    """False for an arm that counted events and found none."""
    return data["events"] != 0


def has_non_events(data: Data) -> Flags:
    """False for an arm in which everyone had the event."""
    return (data.kind != "binary") | (data["events"] != data["n"])


def without_uninformative(data: Data, *, no_events: bool = True, only_events: bool = True) -> Data:
    """Less the trials that say nothing about a ratio, having no events, or only events, in every arm."""
    empty = data.randomised & (data.study_total(has_events(data)) == 0) & no_events
    full = data.randomised & (data.study_total(has_non_events(data)) == 0) & only_events
    notes = [
        f"{studies_in_words(data.study_names(arms), f'has {what} and was', f'have {what} and were')} left out."
        for arms, what in ((empty, "no events in any arm"), (full, "only events in every arm"))
        if arms.any()
    ]
    return _leave_out_studies(data, empty | full, notes, "every study of it was left out") if notes else data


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
    designs = {design for design, randomised in zip(data.designs, data.randomised[data.first_arm]) if randomised}
    return sum(len(design) - 1 for design in designs) > len(data.treatments) - len(set(data.group.tolist()))


def can_be_exceeded(data: Data, measure: Measure | None = None) -> Flags:
    """False for an arm whose odds or hazard is infinite. A risk never is."""
    return has_non_events(data) | (measure is not None and measure.name == "RR")


def floors(data: Data, measure: Measure | None = None) -> tuple[Ints, Ints]:
    """Pairs of a study's arms with events in the first and non-events in the second: a floor under their ratio."""
    first, second = data.arm_pairs
    above, below = np.r_[first, second], np.r_[second, first]
    is_floor = has_events(data)[above] & can_be_exceeded(data, measure)[below]
    return above[is_floor], below[is_floor]


def bounded_groups(data: Data, measure: Measure | None = None) -> Ints:
    """For each treatment, a label that it shares with those against which the events bound it on both sides."""
    above, below = floors(data, measure)
    return strong_components(len(data.treatments), data.treatment[above], data.treatment[below])


def main_group(group: Ints, reference: int) -> Flags:
    """The reference's; or the largest, if the reference stands alone."""
    with_reference = group == group[reference]
    return with_reference if with_reference.sum() > 1 else group == np.bincount(group).argmax()


def bounded_by_totals(data: Data, measure: Measure | None = None, arms: Flags | bool = True) -> Flags:
    """For each treatment, whether these arms together keep a ratio with it from being zero or infinite."""
    above, below = has_events(data), can_be_exceeded(data, measure)
    return (data.treatment_total(arms & above) > 0) & (data.treatment_total(arms & below) > 0)


def bounded_across_studies(data: Data, measure: Measure) -> Ints:
    """As `bounded_groups`, for a model that compares arms across studies, where only a treatment's totals count."""
    return np.where(bounded_by_totals(data, measure), 0, 1 + np.arange(len(data.treatments)))


def unbounded_notes(data: Data, group: Ints, reference: int) -> tuple[str, ...]:
    if not group.any():
        return ()
    notes = []
    for sign, what in (has_events, "No events"), (has_non_events, "Only events"):
        if names := data.treatment_names(np.flatnonzero(data.treatment_total(sign(data)) == 0)):
            notes.append(f"{what} were seen under {quoted(names)}.")
    unbounded = quoted(data.treatment_names(np.flatnonzero(group != group[reference])))
    notes.append(
        f'The events do not bound the effect of {unbounded} against "{data.treatments[reference]}", so it is not '
        "estimable."
    )
    if data.kinds == {"binary"}:
        notes.append("`nma` can still give a risk difference.")
    return (Caution(" ".join(notes)),)


def unanchored_notes(data: Data, reference: int) -> tuple[str, ...]:
    names = data.treatment_names(np.flatnonzero(data.group != data.group[reference]))
    note = (
        f'No randomised trial links {quoted(names)} to "{data.treatments[reference]}". Those comparisons are '
        "unanchored: they rest wholly on the assumption that the studies' populations are alike."
    )
    return (Caution(note),) if names else ()
