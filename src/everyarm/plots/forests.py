"""What goes into each kind of forest plot."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.defaults import LEVEL
from everyarm.core.errors import refusal
from everyarm.core.formats import cell
from everyarm.core.tables import CAVEATS, LIMITS, Table, beside
from everyarm.data.dataset import Data
from everyarm.families.catalogue import absolute_scale, families_of
from everyarm.families.categories import thresholds_of
from everyarm.families.count import COUNT
from everyarm.families.follow_up import distinct_follow_ups, follow_up_of
from everyarm.families.ordered import at_threshold
from everyarm.plots.forest import Forest, Row, heading
from everyarm.plots.look import Look
from everyarm.results.fit import Fit
from everyarm.results.spec import Better, InterpretationSpec


def row_of(label: str, entry: Mapping[str, Any], series: int = 0, column: str = "estimate") -> Row:
    """From one of a table's readable rows."""
    limits = (entry[beside(column, limit)] for limit in LIMITS)
    marks = tuple(mark.replace("_", " ") for mark in (*CAVEATS, "not_converged") if entry.get(mark))
    return Row(label, entry[column], next(limits), next(limits), series, marks=marks)


def of_effects(
    fit: Fit, rows: list[Row], better: Better | None, sides: tuple[str, str], legend: tuple[str, ...] = ()
) -> Forest:
    """`sides` are whom a lower effect and a higher one favour, if lower outcomes are better."""
    favours = {None: None, "lower": sides, "higher": (sides[1], sides[0])}
    return Forest(
        rows,
        f"{fit.measure.name} ({fit.relative.interval})",
        fit.measure.is_ratio,
        fit.measure.no_effect,
        legend,
        favours[InterpretationSpec(better=better).better],
        caption=" ".join(fit.estimand.notes),
        converged=fit.converged,
    )


def sides_of(fit: Fit, versus: str | None, look: Look) -> tuple[str, str]:
    """Each by its name, if it has only one."""
    if len(fit.treatments) > 2:
        return "treatment", "comparator" if versus is None else look.name(versus)
    versus = versus or fit.reference
    return next(look.name(name) for name in fit.treatments if name != versus), look.name(versus)


def against_reference(
    fits: Mapping[str, Fit], better: Better | None, reference: str | None = None, *, look: Look
) -> Forest:
    """Fits whose effects can share an axis."""
    first = next(iter(fits.values()))
    look.require_among(*(fit.treatments for fit in fits.values()))
    by_fit = [
        {entry["treatment"]: entry for entry in fit.table("effects", reference=reference).readable_rows()}
        for fit in fits.values()
    ]
    rows = [heading(f"Against {look.name(reference or first.reference)}")]
    for name in look.arranged(dict.fromkeys(name for entries in by_fit for name in entries)):
        found = [(series, entries[name]) for series, entries in enumerate(by_fit) if name in entries]
        rows += [row_of("" if at else look.name(name), entry, series) for at, (series, entry) in enumerate(found)]
    forest = of_effects(first, rows, better, sides_of(first, reference or first.reference, look), tuple(fits))
    return replace(forest, converged=all(fit.converged for fit in fits.values()))


def against_each(fit: Fit, focus: str, better: Better | None, *, look: Look) -> Forest:
    """One treatment against every other."""
    entries = [entry for entry in fit.table("league").readable_rows() if entry["treatment"] == focus]
    entries.sort(key=lambda entry: entry["versus"] != fit.reference)
    entries = look.arranged(entries, lambda entry: [entry["versus"]])
    rows = [heading(f"{look.name(focus)} against"), *(row_of(look.name(entry["versus"]), entry) for entry in entries)]
    return of_effects(fit, rows, better, (look.name(focus), "comparator"))


def _own_results(data: Data) -> Floats:
    results = np.empty((3, len(data.study)))
    for family in families_of(data):
        results[:, family.arms(data)] = family.own_results(data.keep(family.arms(data)), LEVEL)
    return results


def by_arm(data: Data, *, look: Look) -> Forest:
    """Singh et al.'s Figure 1, with exact limits for counts. An ordered outcome has a part for each threshold."""
    families = families_of(data)
    if data.has_contrasts or len({family.usual_measure for family in families}) > 1:
        raise refusal("only arms of one kind can be plotted side by side", "Plot a fit's studies instead.")
    by_threshold = {f": {name}": _own_results(at_threshold(data, name)) for name in thresholds_of(data)}
    results = by_threshold or {"": _own_results(data)}
    look.require_among(data.treatments, data.studies)
    labels = [look.name(data.studies[study]) for study in data.study]
    if not COUNT.is_in(data) and len(distinct_follow_ups(data)) > 1:
        labels = [f"{label} (follow-up {cell(length)})" for label, length in zip(labels, follow_up_of(data).tolist())]
    rows = []
    for name, (threshold, own) in product(look.arranged(data.treatments), results.items()):
        arms = np.flatnonzero((data.treatment == data.treatments.index(name)) & ~np.isnan(own[0]))
        rows += [heading(look.name(name) + threshold)] if len(arms) else []
        trials_first = sorted(arms.tolist(), key=lambda arm: not data.randomised[arm])
        for arm in look.arranged(trials_first, lambda arm: [data.studies[data.study[arm]]]):
            estimate, lower, upper = own[:, arm]
            rows.append(Row(labels[arm], estimate, lower, upper, series=0 if data.randomised[arm] else 1))
    legend = ("Randomised trial", "Single-arm or non-randomised study")
    noun = absolute_scale(data, families[0].usual_measure).noun
    return Forest(rows, f"{noun.capitalize()} (95% CI)", legend=legend)


def by_method(table: Table, first: Fit, better: Better | None, *, look: Look) -> Forest:
    series = {
        ("all", "marginal"): 0,
        ("all", "conditional"): 3,
        ("trials", "marginal"): 1,
        ("trials", "conditional"): 2,
    }
    legend = (
        "With single-arm studies, marginal",
        "Trials only, marginal",
        "Trials only, conditional",
        "With single-arm studies, conditional",
    )
    look.require_among(first.treatments, table["method"].tolist())
    rows, entries = [], look.arranged(table.readable_rows(), lambda entry: [entry["method"]])
    for name in look.arranged(dict.fromkeys(table["treatment"].tolist())):
        rows.append(heading(look.comparison(name, first.reference)))
        rows += [
            row_of(look.name(entry["method"]), entry, series[entry["evidence"], entry["estimand"]])
            for entry in entries
            if entry["treatment"] == name
        ]
    return of_effects(first, rows, better, sides_of(first, first.reference, look), legend)
