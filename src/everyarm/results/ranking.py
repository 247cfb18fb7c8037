"""Treatments in order, once the user has said which direction is better."""

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.tables import Table, Types
from everyarm.core.words import quoted
from everyarm.families.measures import RMST
from everyarm.results.effects import Comparisons, Effects
from everyarm.results.spec import Better, InterpretationSpec, RankingSpec
from everyarm.results.uncertainty import Joint, ranks_of

RANK_TYPES: Types = {"treatment": "label", "score": "score", "median_rank": "estimate"}
RESTS_ON = {
    "by_structure": "the model's structure, and not on trials that link them",
    "extrapolated": "the model's shape beyond their curves",
}


def rank_column(place: int) -> str:
    """Of the probability of this place, from 1."""
    return f"rank_{place}"


def score_name(effects: Comparisons) -> str:
    return "SUCRA" if effects.is_posterior else "P-score"


def about_scores(effects: Comparisons, better: Better) -> Note:
    return Note(
        "ranking",
        f"The score is the {score_name(effects)}, from 0 (surely worst) to 1 (surely best). A {better} outcome is "
        "taken as better.",
    )


def about_direction(effects: Comparisons, better: Better | None) -> Notes:
    """A lower hazard is a longer time, so the direction that suits a hazard ratio does not suit a restricted mean."""
    if effects.estimand.measure != RMST or better != "lower":
        return ()
    text = "A shorter time to the event is taken as better, as it is for a recovery."
    return (Caution("shorter_is_better", text).advising('For a death or a progression, set `better` to "higher".'),)


def rank_table(effects: Effects, better: Better | None = None, unanchored: bool = False) -> Table:
    better = InterpretationSpec(better=better).better
    if better is None:
        raise refusal("ranking needs to know which direction is good", 'Set `better` to "higher" or "lower".')
    ranked = effects.can_be_ranked(unanchored=RankingSpec(unanchored=unanchored).unanchored)
    names, level = np.array(effects.treatments, dtype=object), effects.level
    notes = effects.estimand.notes
    if not ranked.all():
        notes = (
            Note("not_ranked", f"Not ranked, being not estimable or unanchored: {quoted(names[~ranked])}."),
            *notes,
        )
    marks = {mark: flags for mark, flags in effects.marks.items() if mark in RESTS_ON and flags[ranked].any()}
    for mark, flags in marks.items():
        text = f"The places of {quoted(names[ranked & flags], most=12)} rest on {RESTS_ON[mark]}."
        notes = (Note(f"ranked_{mark}", text), *notes)
    notes += about_direction(effects, better)
    if effects.tied_group is not None and len(set(effects.tied_group[ranked].tolist())) < ranked.sum():
        notes = (Note("ranks_shared", "Treatments that are assumed to be equal share their places evenly."), *notes)
    if ranked.sum() < 2:
        return Table("Ranks", {"treatment": [], "score": []}, RANK_TYPES, notes)

    score, probability = _scores_and_probabilities(effects.joint, np.flatnonzero(ranked), better)
    cumulative = probability.cumsum(axis=1)
    shares = {"median_rank": 0.5, "median_rank_lower": (1 - level) / 2, "median_rank_upper": (1 + level) / 2}
    places = {rank_column(at + 1): probability[:, at] for at in range(len(score))}
    columns = {"treatment": names[ranked], "score": score}
    columns |= {name: 1 + (cumulative < share).sum(axis=1) for name, share in shares.items()}
    columns |= {mark: flags[ranked] for mark, flags in marks.items()}
    order = np.argsort(-score, kind="stable")
    return Table(
        "Ranks",
        {name: column[order] for name, column in (columns | places).items()},
        {**RANK_TYPES, **dict.fromkeys(places, "share")},
        (about_scores(effects, better), *notes),
        interval=f"{100 * level:g}% interval",
    )


def _scores_and_probabilities(joint: Joint, treatments: Ints, better: Better) -> tuple[Floats, Floats]:
    """The latter by treatment and place."""
    count = len(treatments)
    score = joint.share_beaten(treatments)
    ranks = ranks_of(joint.sample(treatments))
    if better == "higher":
        ranks = count - 1 - ranks
    else:
        score = 1 - score
    if count == 2:  # the score is then the chance of being best, with no Monte Carlo error
        return score, np.c_[score, 1 - score]
    return score, np.array([np.bincount(row, minlength=count) for row in ranks]) / ranks.shape[1]
