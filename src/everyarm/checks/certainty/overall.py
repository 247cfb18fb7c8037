"""The overall rating that is proposed from a comparison's domains, for which CINeMA has no rule."""

from collections.abc import Mapping

from everyarm.checks.certainty.domains import Estimate, Proposed
from everyarm.checks.certainty.overruling import Cell
from everyarm.checks.certainty.rules import MOSTLY, NOT_RANDOMISED, counted_once
from everyarm.core.notes import Note
from everyarm.core.words import in_words
from everyarm.readers.judgements import CONCERNS, NOT_ASSESSED, RATINGS

IN_WORDS = {
    NOT_RANDOMISED: "non-randomised evidence",
    "within_study_bias": "within-study bias",
    "reporting_bias": "reporting bias",
}
STEPS = "", "one level", "two levels"
THE_RULE = Note(
    "certainty_proposed",
    "Unless it is marked as the reviewers' own, a rating is proposed by this rule. It starts at high, and falls one "
    "level for some concerns and two for major ones. Of imprecision, heterogeneity and incoherence, which overlap, "
    "only the worst counts. Incoherence does not lower an estimate that rests on direct evidence alone, and lowers an "
    "indirect one by one level where it cannot be tested.",
)
OF_NOT_RANDOMISED = Note(
    "not_randomised_evidence",
    "An estimate is non-randomised evidence if single-arm or non-randomised studies, or the plan's own prior on the "
    "effects, give a tenth of its precision or move it by a quarter of a standard error. Its share is that of the "
    "precision. It falls two levels if that is over half and otherwise one, or as far as for within-study bias if that "
    "is further. Where no trial links two treatments, each one's studies count for half of its risk of bias.",
)


def domain_in_words(name: str) -> str:
    return IN_WORDS.get(name, name)


def steps_down(cells: Mapping[str, Cell], not_randomised: float | None) -> dict[str, int]:
    """Each concern's, before related ones are set against each other."""
    steps = {NOT_RANDOMISED: 0 if not_randomised is None else 1 + (not_randomised > MOSTLY)}
    for name, cell in cells.items():
        if cell.judgement != NOT_ASSESSED:
            steps[name] = min(CONCERNS.index(cell.judgement), 2 if cell.own else cell.proposed.most_steps)
    return steps


def overall(cells: Mapping[str, Cell], steps: Mapping[str, int], estimate: Estimate) -> Proposed:
    """Without the studies' risk of bias, any rating but the lowest would take it to be low."""
    counted = counted_once(steps)
    rating = RATINGS[min(sum(counted.values()), len(RATINGS) - 1)]
    falls = in_words(f"{STEPS[count]} for {domain_in_words(name)}" for name, count in counted.items())
    sentences = [
        f"{estimate.in_words}.",
        f"From high, it falls {falls}." if counted else "Nothing that was assessed lowers it.",
    ]
    if cells["incoherence"].judgement in CONCERNS[1:] and not steps["incoherence"]:
        sentences.append("Incoherence does not count, since it rests on direct evidence alone.")
    if spared := [name for name in cells if steps.get(name) and name not in counted]:
        sentences.append(f"The related concerns about {in_words(map(domain_in_words, spared))} are not counted again.")
    if unassessed := [name for name, cell in cells.items() if cell.judgement == NOT_ASSESSED]:
        sentences.append(f"Not assessed: {in_words(map(domain_in_words, unassessed))}.")
    if "within_study_bias" in unassessed and rating != RATINGS[-1]:
        sentences.append(f"So it cannot be rated, but is at best {rating}.")
        rating = NOT_ASSESSED
    return estimate.proposing(rating, " ".join(sentences), estimate.interval)
