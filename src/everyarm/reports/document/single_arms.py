"""The sections on the single-arm studies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from everyarm.analyses.borrow.beside_trials import affected_first
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.analyses.tipping.wording import tipping_sentence
from everyarm.checks.check import Plot
from everyarm.core.notes import Note
from everyarm.core.words import in_words
from everyarm.plots import diagnostics, forests
from everyarm.render.blocks import Bullets, Paragraph
from everyarm.reports.document.glossary import methods_table
from everyarm.reports.document.parts import Part, checks, explained, not_included, shown, table_or_reason
from everyarm.reports.outcome import Outcome, part_of
from everyarm.results.parameter_names import parameter_in_words

MOST_IN_DETAIL = 3  # treatments
RANGES = {
    "weight": "Each row is a refit with another weight on the single-arm studies, from none of them to all.",
    "bias": "Each row is a refit after correcting some single-arm studies for a known bias of this size.",
    "omitted": "Each row is a refit without one single-arm study, and the dash is the fit with them all.",
    "prior": "Each row is a refit with one prior multiplied by this factor.",
}


def of_interest(outcome: Outcome, fit: BorrowingFit) -> list[str]:
    """The focus; or else the treatments whose results the single-arm studies change, if they change any."""
    if (focus := outcome.options.get("focus")) in fit.relative.others:
        return [focus]
    beside = outcome.tables.get(part_of(fit, "beside_rct_only"))
    return affected_first(beside)["treatment"].tolist() if beside else list(fit.relative.others)


def _methods_plot(outcome: Outcome, methods: MethodsCompared, names: list[str]) -> Plot:
    table = methods.table.take(np.flatnonzero([name in names for name in methods.table["treatment"]]))
    guide = (
        "The same effect under each way of adding the single-arm studies, and from the trials alone where they give "
        "it. A conclusion that holds in only some rows rests on their assumptions."
    )
    draw = partial(forests.by_method, table, methods.first, outcome.better)
    return Plot("methods", "The methods side by side", draw, guide, is_detail=len(names) > 2)


def _conclusions(tipping: TippingPoints, names: list[str]) -> tuple[str, ...]:
    lead = "" if tipping.converged else "Not converged: "
    points = (point for point in tipping.findings if point.treatment in names)
    return tuple(
        lead + tipping_sentence(point, tipping.threshold, tipping.biased, tipping.reference) for point in points
    )


def single_arm_studies(outcome: Outcome) -> Iterator[Part]:
    if (fit := outcome.borrowing_fit) is None:
        if (why := outcome.omitted.get("borrow")) and not outcome.data.randomised.all():
            yield not_included("The analysis with single-arm studies", why)
        return
    caveat = "These models compare arms across studies, which randomisation does not protect."
    yield Paragraph(" ".join([caveat, *fit.estimand.bias_notes]))
    title = f"{fit.estimand.kind.capitalize()} {fit.measure.plural} against {fit.reference}, by {fit.label}"
    guide = (
        "Each effect with the single-arm studies, beside the Bayesian one from the trials alone, and how far they "
        "change the length of its interval. A dash marks one that the trials alone cannot give."
    )
    if beside := outcome.tables.get(part_of(fit, "beside_rct_only")):
        yield explained(replace(affected_first(beside), title=title, headers={"rct_only": "Trials alone"}), guide)
    else:
        yield from table_or_reason(outcome, part_of(fit, "beside_rct_only"), title, guide)
    names = of_interest(outcome, fit)
    if outcome.methods:
        yield from [plot] if not (plot := _methods_plot(outcome, outcome.methods, names)).is_detail else []
        yield methods_table(outcome.methods)
    yield from checks(outcome, "borrowing")
    if why := outcome.omitted.get("tipping"):
        yield not_included("Tipping points", why)
    elif outcome.tipping and len(names) <= MOST_IN_DETAIL:
        yield Bullets("Tipping points, whose refits are in an appendix", _conclusions(outcome.tipping, names))
    for title, case in outcome.cases.items():
        if case.tipping and case.borrowing_fit:
            own = _conclusions(case.tipping, of_interest(case, case.borrowing_fit))
            yield Bullets(f'Tipping points in the scenario "{title}"', own)


def _refits(tipping: TippingPoints, names: list[str]) -> Iterator[Part]:
    for at, name in enumerate(names[:MOST_IN_DETAIL], 1):
        guide = (
            "The effect and its interval as one assumption changes. The conclusion tips where the band "
            "meets the dashes."
        )
        if tipping.estimand.bias:
            guide += f" {tipping.estimand.bias.note} A panel that varies a bias replaces it, in those studies."
        title = f"{name} against {tipping.reference}, as assumptions change"
        yield Plot(f"tipping-{at}", title, partial(diagnostics.tipping, tipping, name), guide)
    for kind, table in tipping.tables.items():
        own = table.take(np.flatnonzero([name in names[:MOST_IN_DETAIL] for name in table["treatment"]]))
        is_needed = any(point.rests_on for point in tipping.findings if point.treatment in names[:MOST_IN_DETAIL])
        if kind in ("weight", "omitted") and (is_needed or set(table[kind].tolist()) - set(own[kind].tolist())):
            own = own.noting(Note("rows_left_out", "A refit that has no study of a treatment has no row for it."))
        if "prior_on" in own.columns:
            own = replace(
                own, columns={**own.columns, "prior_on": list(map(parameter_in_words, own["prior_on"].tolist()))}
            )
        if len(own) < len(table):
            own = own.noting(Note("rows_left_out", "The workbook has the refits for the other treatments."))
        yield from shown(own, f"{RANGES[kind]} The threshold is {tipping.threshold:g}.")


def single_arm_details(outcome: Outcome) -> Iterator[Part]:
    if (fit := outcome.borrowing_fit) is None:
        return
    names = of_interest(outcome, fit)
    if methods := outcome.methods:
        yield from [plot] if (plot := _methods_plot(outcome, methods, names)).is_detail else []
        table = methods.table.take(np.flatnonzero([name in names for name in methods.table["treatment"]]))
        if len(table) < len(methods.table):
            table = table.noting(Note("rows_left_out", "The workbook has the rows of the other treatments."))
        if lacking := [label for label, one in methods.fits.items() if set(names) - set(one.treatments)]:
            text = f"{in_words(lacking)} use the trials alone, and have no row for a treatment that those do not link."
            table = table.noting(Note("rows_left_out", text))
        guide = "Each row is one method's estimate, from all the studies or from the trials alone."
        yield explained(
            table.without("evidence", *(["treatment"] if len(names) == 1 else [])).titled(
                f"Every method, for {in_words(names, most=MOST_IN_DETAIL)} against {fit.reference}"
            ),
            guide,
        )
    yield from checks(outcome, "borrowing details")
    if tipping := outcome.tipping:
        yield from [Bullets("Tipping points", _conclusions(tipping, names))] if len(names) > MOST_IN_DETAIL else []
        yield from _refits(tipping, names)
