"""The report as one list of blocks, in the order of PRISMA-NMA, from which every format is written."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from everyarm.core.notes import Note
from everyarm.core.words import in_words
from everyarm.render.blocks import Block, Bullets, Grid, Heading, Paragraph, Picture, Switch, as_first_shown, numbered
from everyarm.reports.adjusted import Adjustments, NamedAdjustment
from everyarm.reports.document import (
    adjusted,
    adjusted_checklist,
    appendices,
    certainty,
    checks,
    evidence,
    results,
    single_arms,
    survival,
)
from everyarm.reports.document.changes import changes_in_full, changes_of_adjustments
from everyarm.reports.document.citations import references
from everyarm.reports.document.figures import Illustrator, Subject, completed
from everyarm.reports.document.findings_table import findings_across
from everyarm.reports.document.glossary import abbreviations
from everyarm.reports.document.methods import methods
from everyarm.reports.document.parts import Part
from everyarm.reports.document.summary import adjusted_summary, summary
from everyarm.reports.outcome import Outcome

Sections = Mapping[str, Callable[[Outcome], Iterable[Part]]]  # by title, which is blank for a chapter's only one

EVIDENCE: Sections = {
    "": evidence.evidence,
    "The studies' curves": survival.own_curves,
    "Risk of bias": certainty.risk_of_bias,
}
RESULTS: Sections = {
    "The treatment under appraisal": results.focus,
    "Relative effects": results.relative_effects,
    "Absolute effects": results.absolute_effects,
    "Effects over time": survival.over_time,
    "Ranks": results.ranks,
    "League table": results.league,
    "Certainty of the evidence": certainty.certainty,
    "Survival beyond the data": survival.beyond_the_data,
    "Each treatment by itself": results.pooled_arms,
}
CHECKS: Sections = {
    "Other models": checks.other_models,
    "Scenarios": checks.scenarios,
    "Agreement between the trials": checks.heterogeneity,
    "Small-study effects": checks.small_studies,
    "Risk of bias in each estimate": certainty.contributions_by_bias,
    "Decision thresholds": certainty.thresholds,
    "Single-arm studies": single_arms.single_arm_studies,
}
APPENDICES: Sections = {
    "The studies": lambda outcome: chain(evidence.studies_in_full(outcome), certainty.traffic_lights(outcome)),
    "Reasons for the certainty": certainty.reasons,
    "League table": results.large_league,
    "More from the other models": checks.other_models_in_full,
    "Further checks": checks.further_checks,
    "Single-arm studies in detail": single_arms.single_arm_details,
    "Priors and convergence": appendices.priors_and_convergence,
}
OPTION = re.compile(r"`([a-z_ -]+)`")


def _named_or_counted(treatments: Sequence[str]) -> str:
    return in_words(treatments) if len(treatments) <= 4 else f"{len(treatments)} treatments"


def title_of(given: str | None, outcomes: Sequence[Outcome], adjustments: Adjustments) -> str:
    if not outcomes:
        treatments = dict.fromkeys(name for one in adjustments.each for name in one.treatments)
        return given or f"Population-adjusted comparison of {_named_or_counted(list(treatments))}"
    kind = "Meta-analysis" if any(outcome.fits for outcome in outcomes) else "Pooled single-arm studies"
    kind = kind if any(outcome.fits or outcome.pooled for outcome in outcomes) else "Survival curves"
    title = given or ("Network meta-analysis" if any(one.is_network and one.fits for one in outcomes) else kind)
    names = [outcome.heading if len(outcomes) > 1 else outcome.title for outcome in outcomes]
    unsaid = [name for name in names if name and name.casefold() not in title.casefold()]
    if not (given or unsaid):
        return f"{title} of {_named_or_counted(outcomes[0].treatments)}"
    return f"{title}: {in_words(filter(None, names), most=6)}" if unsaid else title


def _by_subject(
    illustrators: Sequence[Illustrator[Subject]], sections: Mapping[str, Callable[[Subject], Iterable[Part]]]
) -> Iterator[Block]:
    several = len(illustrators) > 1
    for illustrator in illustrators:
        own: list[Block] = []
        for title, section in sections.items():
            blocks: list[Block] = list(illustrator.begun(section(illustrator.subject)))
            own += [Heading(title, 3 if several else 2), *blocks] if title and blocks else blocks
        yield from [Heading(illustrator.subject.heading, 2), *own] if own and several else own


def _chapters(chapters: Mapping[str, Iterable[Block]], *, are_appendices: bool = False) -> Iterator[Block]:
    for title, chapter in chapters.items():
        if blocks := list(chapter):
            yield Heading(title, is_appendix=are_appendices)
            yield from map(_for_readers, blocks)


def _sentence_for_readers(text: str) -> str:
    """A note loses its advice to the analyst, and gives any option as a setting."""
    if not isinstance(text, Note):
        return text
    led = f"The setting {text.statement}" if text.startswith("`") else text.statement
    return OPTION.sub(lambda found: f'"{found[1].replace("_", " ")}"', led)


def _for_readers(block: Block) -> Block:
    match block:
        case Paragraph():
            return replace(block, text=_sentence_for_readers(block.text))
        case Bullets():
            return replace(block, items=tuple(map(_sentence_for_readers, block.items)))
        case Grid():
            return replace(block, notes=tuple(map(_sentence_for_readers, block.notes)))
        case Switch():
            return Switch({name: tuple(map(_for_readers, own)) for name, own in block.by_reference.items()})
    return block


def _words_of(blocks: Iterable[Block]) -> Iterator[str]:
    for block in as_first_shown(blocks):
        match block:
            case Heading() | Paragraph():
                yield block.text
            case Bullets():
                yield from block.items
            case Grid():
                yield from (block.title, block.guide, *block.header, *block.notes)
                yield from {cell for row in block.rows for cell, numeric in zip(row, block.numeric) if not numeric}
            case Picture():
                yield from (block.title, block.guide)


def _population_adjustment(illustrators: Sequence[Illustrator[NamedAdjustment]]) -> Iterator[Block]:
    if each := [illustrator.subject for illustrator in illustrators]:
        yield from _by_subject(illustrators, adjusted.SECTIONS)
        yield from (Heading(adjusted_checklist.TITLE, 2), adjusted_checklist.checklist([one.fit for one in each]))


def compose(
    illustrators: Sequence[Illustrator[Outcome]],
    adjustments: Adjustments,
    of_adjustments: Sequence[Illustrator[NamedAdjustment]],
    reproducing: Sequence[Block],
) -> list[Block]:
    outcomes = [illustrator.subject for illustrator in illustrators]
    changes: Sections = {"": lambda outcome: changes_in_full(outcome.changes) if outcome.changes else ()}
    chapters = {
        "Summary": chain(summary(outcomes), adjusted_summary(adjustments, is_alone=not outcomes)),
        "Evidence": _by_subject(illustrators, EVIDENCE),
        "Methods": methods(outcomes),
        "Results": _by_subject(illustrators, RESULTS),
        "Summary of findings across outcomes": filter(None, [findings_across(outcomes)]),
        "Checks": _by_subject(illustrators, CHECKS),
        "Population adjustment": _population_adjustment(of_adjustments),
        "Changes since the earlier report": chain(
            _by_subject(illustrators, changes), changes_of_adjustments(adjustments)
        ),
    }
    further = {title: _by_subject(illustrators, {"": section}) for title, section in APPENDICES.items()}
    further |= {"Notes": appendices.notes(outcomes)}
    body, back = list(_chapters(chapters)), list(_chapters(further, are_appendices=True))
    closing = [*appendices.sources(outcomes, adjustments), *reproducing]
    text = " ".join(_words_of([*body, *back, *closing]))
    last: dict[str, Iterable[Block]] = {"Abbreviations": [abbreviations(text)], "Reproducing this report": closing}
    blocks = [*body, Heading("References"), references(text), *back, *_chapters(last, are_appendices=True)]
    return list(numbered(completed(blocks)))
