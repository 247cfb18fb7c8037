"""The sections on risk of bias, certainty and thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from everyarm.checks import bias_contributions
from everyarm.checks.certainty.table import domains_table, reasons_table
from everyarm.checks.check import MOST_ROWS_SHOWN, Plot
from everyarm.checks.thresholds.display import as_printed, invariant_intervals
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.core.words import counted, in_words, quoted
from everyarm.data.rating_names import HIGH, LOW, SOME, UNRATED
from everyarm.data.ratings import ratings_of, studies_at
from everyarm.plots import bias
from everyarm.render.blocks import Paragraph
from everyarm.reports.comparing import leading_fit
from everyarm.reports.document.findings_table import findings_table
from everyarm.reports.document.parts import Part, explained, not_included, shown
from everyarm.reports.grading import BY_STUDY
from everyarm.reports.outcome import Outcome, part_of
from everyarm.reports.primary import model_name
from everyarm.reports.summary_of_findings import rated_fits, summary_key
from everyarm.reports.verdicts import Pair, pairs_of
from everyarm.results.full_fit import FullFit

STUDIES_ON_A_PAGE, MOST_PAGES = 36, 16
MOST_RATED_ROWS = 45
MOST_STUDY_THRESHOLDS = 5
KINDS = {LOW: "at low risk of bias", SOME: "with some concerns", HIGH: "at high risk", UNRATED: "with no rating"}
ABOUT_DOMAINS = (
    "The concerns about each comparison. Within-study bias and indirectness follow from the studies that contribute to "
    "it. Imprecision, heterogeneity and incoherence ask whether its interval, the effect in a new trial, or its direct "
    "and indirect evidence allow different conclusions. An appendix gives the reasons."
)
ABOUT_THRESHOLDS = (
    "Each row shows how far one piece of evidence could move from its own estimate before another treatment is "
    "recommended on this outcome, and which. Where that is within its interval, chance alone could do it. Otherwise, "
    "ask whether a bias so large is plausible."
)


def risk_of_bias(outcome: Outcome) -> Iterator[Part]:
    data = outcome.data
    if ratings_of(data) is None:
        return
    studies = {level: studies_at(data, level) for level in KINDS}
    counts = [
        f"{counted(len(names), 'study', 'studies')} {KINDS[level]}"
        + (f" ({quoted(names, most=8)})" if level in (HIGH, UNRATED) else "")
        for level, names in studies.items()
        if names
    ]
    all_high = set(studies[HIGH]).issuperset(data.study_names(data.randomised)) and data.randomised.any()
    scenario = " No trial would be left in an analysis without those at high risk." if all_high else ""
    yield Paragraph(f"The ratings show {in_words(counts)}.{scenario}")
    guide = "Each study counts once, whatever its size. The first appendix shows each one's ratings."
    yield Plot("bias-summary", "Risk of bias over the studies", partial(bias.summary, data), guide)


def traffic_lights(outcome: Outcome) -> Iterator[Part]:
    if ratings_of(outcome.data) is None:
        return
    title, starts = "Each study's risk of bias", range(0, len(outcome.data.studies), STUDIES_ON_A_PAGE)
    if len(starts) > MOST_PAGES:
        yield not_included(title, Note("too_large", "With this many studies, it is in the workbook alone."))
        return
    for page, start in enumerate(starts, 1):
        draw = partial(bias.traffic_lights, outcome.data, slice(start, start + STUDIES_ON_A_PAGE))
        name, part = (
            (f"traffic-lights-{page}", f" ({page} of {len(starts)})") if len(starts) > 1 else ("traffic-lights", "")
        )
        yield Plot(name, title + part, draw, "Each row is a study, with its rating in any domains and overall.")


def _among(table: Table, pairs: list[Pair]) -> Table:
    place = {pair: at for at, pair in enumerate(zip(table["treatment"].tolist(), table["versus"].tolist()))}
    rest = Note("rows_left_out", f"These are {len(pairs)} of {len(table):,} comparisons. The workbook has them all.")
    kept = table.take([place[pair] for pair in pairs])
    return kept.noting(rest) if len(kept) < len(table) else kept


def contributions_by_bias(outcome: Outcome) -> Iterator[Part]:
    if table := outcome.tables.get("bias contributions"):
        fit = leading_fit(outcome)
        if len(table) > bias_contributions.MOST_PLOTTED:
            table = _among(table, pairs_of(fit, outcome.options.get("focus")))
        guide = "Each bar divides an estimate among the studies that it rests on, directly or through the network."
        title = f"{table.title}, in the {model_name(fit)} model"
        yield Plot("bias-contributions", title, partial(bias_contributions.draw_shares, table), guide)


def _summarised(outcome: Outcome) -> Iterator[tuple[FullFit, Table, Table]]:
    """Each fit that has a summary of findings, with its certainty: in full, and for the summary's comparisons."""
    for fit in rated_fits(outcome):
        if summary := outcome.tables.get(summary_key(outcome, fit)):
            table = outcome.tables[part_of(fit, "certainty")]
            yield fit, table, _among(table, list(zip(summary["treatment"].tolist(), summary["versus"].tolist())))


def certainty(outcome: Outcome) -> Iterator[Part]:
    for fit, whole, own in _summarised(outcome):
        if grid := findings_table(outcome, fit):
            yield grid
        table = whole if fit is outcome.primary and len(whole) <= MOST_RATED_ROWS else own
        titled = domains_table(table).titled(f"The domains of certainty, in the {model_name(fit)} model")
        yield replace(explained(titled, ABOUT_DOMAINS), is_wide=True)
    for fit in rated_fits(outcome):
        if why := outcome.omitted.get(part_of(fit, "certainty")):
            yield not_included(f"Certainty in the {model_name(fit)} model", why)
        elif (summary := outcome.tables.get(summary_key(outcome, fit))) is not None and not len(summary):
            yield Paragraph(summary.notes[0])
    if outcome.primary and outcome.data.ratings and "important" not in outcome.options:
        yield Paragraph("Certainty was not rated, since the plan does not give the smallest effect that matters.")


def reasons(outcome: Outcome) -> Iterator[Part]:
    guide = "The numbers behind each comparison of the summary of findings. The workbook has those of every other."
    for fit, _, own in _summarised(outcome):
        table = reasons_table(own)
        yield explained(table.titled(f"{table.title}, in the {model_name(fit)} model"), guide)


def _most_sensitive(table: Table, most: int) -> Table:
    rest = Note("rows_left_out", f"These are the {most} most sensitive of {len(table):,}. The workbook has them all.")
    return table.take(np.arange(most)).noting(rest) if len(table) > most else table


def thresholds(outcome: Outcome) -> Iterator[Part]:
    if (fit := outcome.primary) is None or not (by_study := outcome.tables.get(BY_STUDY)):
        return
    tables = [_most_sensitive(by_study, MOST_STUDY_THRESHOLDS)]
    plotted = outcome.tables[part_of(fit, "thresholds")] if len(fit.treatments) > 2 else by_study
    if plotted is not by_study:
        repeats = {note for note in plotted.notes if note.code != "rows_left_out"}
        own = replace(tables[0], notes=tuple(note for note in tables[0].notes if note not in repeats))
        tables = [_most_sensitive(plotted, MOST_ROWS_SHOWN), own]
    for table in tables:
        guide = ABOUT_THRESHOLDS if table is tables[0] else "The same, for one study's own result at a time."
        yield from shown(as_printed(table).titled(f"{table.title}, in the {model_name(fit)} model"), guide)
    if "important" in outcome.options:
        title = f"Invariant intervals, in the {model_name(fit)} model"
        guide = "The shaded interval is how far each piece of evidence could move and leave the decision as it is."
        yield Plot("thresholds", title, partial(invariant_intervals, plotted, fit), guide)
