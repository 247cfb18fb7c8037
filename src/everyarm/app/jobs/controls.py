"""What the sliders and the editor of judgements need to know of an outcome."""

import math
from collections.abc import Iterator
from itertools import pairwise

from everyarm.analyses.borrow.plan import plan_borrowing
from everyarm.analyses.tipping.curves import Point, every_change
from everyarm.analyses.tipping.finding import Finding
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.analyses.tipping.refits import bias_groups, biases_tried
from everyarm.analyses.tipping.wording import tipping_sentence
from everyarm.app.messages import Biases, Rated, Tipped, TippingMark
from everyarm.checks.certainty.table import CELLS, reason_column
from everyarm.core.notes import failures
from everyarm.reports.document.single_arms import MOST_IN_DETAIL, of_interest
from everyarm.reports.outcome import Outcome, part_of
from everyarm.reports.summary_of_findings import rated_fits
from everyarm.reports.verdicts import pairs_of


def biases_of(outcome: Outcome) -> Iterator[Biases]:
    """Over the range that the tipping points cover."""
    if fit := outcome.borrowing_fit:
        tried, is_factor = biases_tried(fit.source, fit.spec), fit.biased != "mean"
        between = [(low * high) ** 0.5 if is_factor else (low + high) / 2 for low, high in pairwise(tried)]
        steps = sorted(float(f"{step:.3g}") for step in (*tried, *between))
        yield Biases(fit.biased, steps, int(is_factor), bias_groups(plan_borrowing(fit.source, fit.spec)))


def _mark(tipping: TippingPoints, found: Finding, shown: str) -> TippingMark:
    """The paper's methods have their tipping points from one or two of them, which need not be the one `shown`."""
    sentence = tipping_sentence(found, tipping.threshold, tipping.biased, tipping.reference)
    if found.model != shown:
        return TippingMark(found.of or "", found.treatment, (), f"{shown} has no mark of its own. {sentence}")
    points = [
        Point(row[found.range], row["lower"], row["upper"], False)
        for row in tipping.tables[found.range].rows()
        if (row["treatment"], row.get("biased")) == (found.treatment, found.of) and not row.get("not_estimable")
    ]
    threshold = math.log(tipping.threshold) if tipping.measure.is_ratio else tipping.threshold
    changes = every_change(points, threshold, logged=found.range == "weight" or tipping.biased != "mean")
    return TippingMark(found.of or "", found.treatment, changes, sentence)


def tipping_marks(outcome: Outcome) -> Tipped:
    if not ((tipping := outcome.tipping) and (fit := outcome.borrowing_fit)):
        return Tipped([], outcome.omitted.get("tipping", ""))
    if not tipping.converged:
        return Tipped([], failures(tipping.notes)[0])
    names = of_interest(outcome, fit)[:MOST_IN_DETAIL]
    wanted = (one for one in tipping.findings if one.range in ("weight", "bias") and one.treatment in names)
    return Tipped([_mark(tipping, one, fit.spec.chosen.label) for one in wanted])


def rated_in(outcome: Outcome, wanted: tuple[str, str]) -> Iterator[Rated]:
    """The comparison that is `wanted`, or else the first of the findings."""
    rows: dict[tuple[str, str], dict] = {}
    leading: list[tuple[str, str]] = []
    for fit in rated_fits(outcome):
        leading += pairs_of(fit, outcome.options.get("focus"))
        for row in table.rows() if (table := outcome.tables.get(part_of(fit, "certainty"))) else ():
            rows.setdefault((row["treatment"], row["versus"]), row)
    known = {frozenset(pair): pair for pair in reversed([*leading, *rows]) if pair in rows}
    if pairs := [pair for pair in dict.fromkeys([*leading, *rows]) if known.get(frozenset(pair)) == pair]:
        pair = known.get(frozenset(wanted), pairs[0])
        yield Rated(pairs, pair, {name: (rows[pair][name], rows[pair][reason_column(name)]) for name in CELLS})
