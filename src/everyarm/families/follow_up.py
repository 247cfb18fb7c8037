"""How long arms were followed, and what that means for comparing them."""

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.families.measures import HR
from everyarm.families.names import BINARY_KIND, COUNT_KIND, RESTRICTED_MEAN_KIND

WIDELY = 2  # the longest follow-up of the trials over the shortest


def _has_follow_up(data: Data) -> bool:
    return not np.isnan(data["follow_up"]).all()


def _extremes(data: Data) -> tuple[Floats, Floats]:
    """For each arm, the shortest and the longest follow-up in its study."""
    given = data["follow_up"]
    return np.fmin.reduceat(given, data.first_arm)[data.study], np.fmax.reduceat(given, data.first_arm)[data.study]


def follow_up_of(data: Data) -> Floats:
    """By arm, and NaN where unknown. A study's one value is often typed on its first row alone."""
    if not _has_follow_up(data):
        return data["follow_up"]
    shortest, longest = _extremes(data)
    return np.where(shortest == longest, shortest, data["follow_up"])


def followed_unequally(data: Data) -> Flags:
    """The arms of studies whose arms differ in follow-up."""
    shortest, longest = _extremes(data)
    return shortest < longest


def distinct_follow_ups(data: Data) -> Floats:
    return np.unique(data["follow_up"][~np.isnan(data["follow_up"])])


def usual_follow_up(lengths: Floats) -> float | None:
    """The commonest that is known, and the shortest of those that tie."""
    if not len(known := lengths[~np.isnan(lengths)]):
        return None
    distinct, arms = np.unique(known, return_counts=True)
    return float(distinct[arms.argmax()])


def require_follow_up(data: Data, arms: Flags) -> None:
    if (absent := arms & np.isnan(follow_up_of(data))).any():
        raise refusal(
            f"`follow_up` differs between arms that are compared, and is missing in "
            f"{quoted(data.study_names(absent), most=12)}",
            "Give it for every arm, or leave those studies out with `exclude`.",
        )


def log_follow_up(data: Data) -> Floats:
    """What a binary arm's complementary log-log exceeds its log hazard by. It cancels where a study gives none."""
    is_binary = data.kind == BINARY_KIND
    require_follow_up(data, is_binary & followed_unequally(data))
    return np.where(is_binary, np.nan_to_num(np.log(follow_up_of(data))), 0.0)


def _varies_widely(data: Data) -> bool:
    lengths = data["follow_up"][data.randomised & ~np.isnan(data["follow_up"])]
    return bool(len(lengths) and lengths.max() >= WIDELY * lengths.min())


def measure_for_follow_up(data: Data, asked: str | None) -> str | None:
    """Of the measures of binary data, only a hazard ratio stays the same as time goes on."""
    is_free = asked is None and data.measure is None and data.kinds == {BINARY_KIND}
    if (
        is_free
        and _has_follow_up(data)
        and ((followed_unequally(data) & data.randomised).any() or _varies_widely(data))
    ):
        return HR.name
    return asked


def follow_up_notes(data: Data, *, as_hazards: bool, across_studies: bool = False) -> Notes:
    """`across_studies` is for models that compare arms of different studies."""
    lengths = distinct_follow_ups(data)
    if not len(lengths) or RESTRICTED_MEAN_KIND in data.kinds:
        return ()
    span = f"runs from {lengths[0]:g} to {lengths[-1]:g}"
    if data.kinds == {COUNT_KIND}:
        return (
            Note("follow_up_unused", "`follow_up` was not used, since the exposure holds each arm's time at risk."),
        )
    if len(lengths) == 1:
        if studies := data.study_names(np.isnan(follow_up_of(data))):
            text = f"Follow-up is {lengths[0]:g}, but unknown in {quoted(studies, most=12)}."
            return (Note("follow_up_unknown", text, studies),)
        return (Note("follow_up_equal", f"Follow-up is {lengths[0]:g} in every study."),)
    if as_hazards and BINARY_KIND in data.kinds:
        text = f"Follow-up {span}, and was allowed for by taking each hazard as constant over time."
        return (Note("constant_hazard", text),)
    remedy = "Set `measure` to HR, with no other `link`, to allow for it." if data.kinds == {BINARY_KIND} else ""
    if studies := data.study_names(followed_unequally(data) & (data.kind != COUNT_KIND)):
        text = f"The arms of {quoted(studies, most=12)} differ in follow-up, which biases these effects."
        return (Caution("follow_up_differs_between_arms", text, studies).advising(remedy),)
    if across_studies:
        text = f"Follow-up {span}, yet this model compares the studies as if it were equal."
        return (Caution("follow_up_ignored", text).advising(remedy),)
    text = f"Follow-up {span}, and the effects are taken to be the same at each."
    if BINARY_KIND in data.kinds and _varies_widely(data):
        text += " If events accrue over time they are not, nor are the absolute effects right."
        return (Caution("follow_up_varies_widely", text).advising(remedy),)
    return (Note("follow_up_varies", text),)
