"""The report's first section: the findings, a table across outcomes, and the warnings that bear on them."""

from collections.abc import Iterator, Sequence

from everyarm.core.notes import Note, reworded
from everyarm.core.words import counted
from everyarm.render.blocks import Block, Bullets, Grid, Heading, Paragraph
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.cautions import grouped, main_warnings, unconverged
from everyarm.reports.comparing import leading_fit
from everyarm.reports.document.adjusted import across_adjustments
from everyarm.reports.document.parts import explained
from everyarm.reports.document.side_by_side import side_by_side
from everyarm.reports.outcome import Outcome
from everyarm.reports.primary import model_name
from everyarm.reports.verdicts import Pair, against, pairs_of
from everyarm.reports.wording import sentences_of

SAID_IN_THE_FINDINGS = ("common_effect_disagrees",)


def _pairs(outcomes: Sequence[Outcome]) -> list[Pair]:
    """Without a focus, all are against the first outcome's reference, if they have it."""
    pairs, reference = [], leading_fit(outcomes[0]).reference
    foci = {outcome.options["focus"] for outcome in outcomes if outcome.appraising}
    for outcome in outcomes:
        fit, focus = leading_fit(outcome), outcome.options.get("focus")
        if outcome.appraising:
            pairs += pairs_of(fit, focus)
        elif focus not in foci:
            pairs += against(fit, reference if reference in fit.treatments else fit.reference)
    return list(dict.fromkeys(pairs))


def across_outcomes(every: Sequence[Outcome]) -> Grid | None:
    if len(every) < 2 or not (outcomes := [outcome for outcome in every if outcome.primary]):
        return None
    fits = {outcome.heading: leading_fit(outcome) for outcome in outcomes}
    notes = []
    for outcome, fit in zip(outcomes, fits.values()):
        direction = f"{outcome.better} is better; " if outcome.better else ""
        notes.append(" ".join([f"{outcome.heading}: {direction}{model_name(fit)} model.", *fit.estimand.notes]))
    notes += [f"{outcome.heading} has no comparison, and so no column." for outcome in every if not outcome.primary]
    return side_by_side("Effects on every outcome", "Each column is one outcome.", _pairs(outcomes), fits, notes)


def _warnings(outcomes: Sequence[Outcome]) -> Iterator[Note]:
    by_outcome = {
        outcome.heading: tuple(note for note in main_warnings(outcome) if note.code not in SAID_IN_THE_FINDINGS)
        for outcome in outcomes
    }
    for note, more in grouped(by_outcome, 1):
        others = f" The notes in the appendix have {counted(more, 'more warning')} of this kind." if more else ""
        yield reworded(note, note.statement + others)


def summary(outcomes: Sequence[Outcome]) -> Iterator[Block]:
    several = len(outcomes) > 1
    for outcome in outcomes:
        lead = f"{outcome.heading}. " if several else ""
        yield from (Paragraph(reworded(note, lead + note), is_warning=True) for note in unconverged(outcome))
    if table := across_outcomes(outcomes):
        yield table
    for outcome in outcomes:
        yield from [Heading(outcome.heading, 2)] if several else []
        yield Bullets("", sentences_of(outcome))
    if any(outcome.methods for outcome in outcomes):
        yield Paragraph('The section "Single-arm studies" spells out each method\'s short name, and what it assumes.')
    if warnings := tuple(_warnings(outcomes)):
        yield from [Heading("Warnings", 2)] if several else []
        yield Bullets("" if several else "Warnings", warnings, is_warning=True)


def adjusted_summary(adjustments: Adjustments, *, is_alone: bool) -> Iterator[Block]:
    if adjustments.each and not is_alone:
        yield Heading("Population adjustment", 2)
    yield from (Paragraph(note, is_warning=True) for note in adjustments.unconverged)
    if table := across_adjustments(adjustments):
        yield explained(table, "Each holds only in its own target population.")
    for one in adjustments.each:
        yield Bullets(one.heading if len(adjustments.each) > 1 else "", one.findings)
    if warnings := adjustments.warnings:
        yield Bullets("Warnings", warnings, is_warning=True)
