"""The report's first section: the findings, a table across outcomes, and the warnings that bear on them."""

from collections.abc import Iterator, Sequence

from everyarm.core.formats import UNDEFINED
from everyarm.core.notes import Note, reworded
from everyarm.core.words import counted
from everyarm.render.blocks import Block, Bullets, Grid, Heading, Paragraph
from everyarm.render.grids import estimates_as_text
from everyarm.reports.cautions import grouped, main_warnings, unconverged
from everyarm.reports.comparing import leading_fit
from everyarm.reports.outcome import Outcome
from everyarm.reports.primary import model_name
from everyarm.reports.verdicts import Pair, against, by_pair, pairs_of, verdict_of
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
    pairs, columns, strong, notes = _pairs(outcomes), [], set(), []
    for column, outcome in enumerate(outcomes, 1):
        fit = leading_fit(outcome)
        entries = by_pair(fit)
        places = {pair: at for at, pair in enumerate(entries)}
        known = [pair for pair in pairs if pair in entries]
        texts = dict(zip(known, estimates_as_text(fit.table("league").take([places[pair] for pair in known]))))
        title = f"{outcome.heading}: {fit.measure.name} ({fit.relative.interval})"
        columns.append([title, *(texts.get(pair, UNDEFINED) for pair in pairs)])
        is_clear = [verdict_of(entries.get(pair), None) in ("higher", "lower") for pair in pairs]
        strong |= {(row, column) for row, flag in enumerate(is_clear) if flag}
        direction = f"{outcome.better} is better; " if outcome.better else ""
        state = "" if fit.converged else ", which did not converge"
        notes.append(" ".join([f"{outcome.heading}: {direction}{model_name(fit)} model{state}.", *fit.estimand.notes]))
    notes += [f"{outcome.heading} has no comparison, and so no column." for outcome in every if not outcome.primary]
    header, *rows = zip(["Comparison", *(f"{treatment} vs {versus}" for treatment, versus in pairs)], *columns)
    guide = (
        "Each cell is the effect on one outcome, in bold where its interval excludes no effect. A dash marks a "
        "comparison that the studies of that outcome do not give."
    )
    numeric = (False, *[True] * len(columns))
    return Grid(
        "Effects on every outcome", header, tuple(rows), numeric, tuple(notes), guide=guide, strong=frozenset(strong)
    )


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
    if warnings := tuple(_warnings(outcomes)):
        yield from [Heading("Warnings", 2)] if several else []
        yield Bullets("" if several else "Warnings", warnings, is_warning=True)
