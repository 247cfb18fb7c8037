"""The tables behind the findings: the comparisons that matter, under the primary model, other models and scenarios."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.core.notes import Note, Notes, once_each, reworded
from everyarm.core.tables import LIMITS, Table, Types, beside, columns_of, marks_of
from everyarm.data.selection import NO_TRIALS, direct_trials
from everyarm.families.catalogue import absolute_scale
from everyarm.reports.outcome import NETWORKS, Outcome, part_of
from everyarm.reports.primary import model_name
from everyarm.reports.verdicts import Entry, Pair, against, by_pair, pairs_of
from everyarm.results.absolute import about_first_threshold, at_first_threshold, given_scope
from everyarm.results.effects import COMPARISON, about_marks
from everyarm.results.full_fit import FullFit, remembered
from everyarm.terms.baseline_arms import Scope

ANALYSES = {**NETWORKS, "borrow": "With single-arm studies"}
BASE_CASE = "Base case"
PARTS = "estimate", *LIMITS
PER_1000 = "per_1000", *(beside("per_1000", limit) for limit in LIMITS)
HEADERS = {
    "trials": "Direct trials",
    "comparator_risk": "Comparator's risk per 1,000",
    "per_1000": "Difference per 1,000",
}
MARGINAL_AND_CONDITIONAL = Note(
    "marginal_and_conditional",
    "Effects with single-arm studies by a method of Singh et al. are marginal, and neither the kind of effects nor "
    "covariates reach them. The others are conditional.",
)


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def scope_of_risks(outcome: Outcome, fit: FullFit) -> Scope | None:
    """If the report has risks from this fit."""
    risks = outcome.tables.get(part_of(fit, "risks"))
    if not risks or not risks.converged or (scale := absolute_scale(fit.data, fit.measure)).noun != "risk":
        return None
    return given_scope(fit.estimand, scale) if "baseline_risk" in outcome.options else fit.scope


def about_thresholds(fit: FullFit) -> Notes:
    """Of the absolute effects that stand beside relative ones."""
    return (about_first_threshold(cuts.first),) if (cuts := fit.relative.cuts) else ()


def per_1000(fit: FullFit, table: Table, pairs: Sequence[Pair], *, is_given: bool) -> Iterator[dict[str, float]]:
    """As in GRADE's tables: each effect and its limits move the comparator's risk, which is held at its estimate."""
    risks, adding = (
        {row["treatment"]: row for row in at_first_threshold(table).rows()},
        fit if is_given else fit.on_link_scale,
    )
    scale, effects = absolute_scale(adding.data, adding.measure), by_pair(adding)
    for treatment, versus in pairs:
        risk = np.array(risks[versus]["estimate"])
        if isinstance(fit, HazardsFit):  # whose risks follow from its curves, and not from an average
            own = remembered(fit, f"risks against {versus}", partial(fit.table, "risks", reference=versus))
            changes = [own[part][fit.treatments.index(treatment)] for part in PER_1000]
        elif versus == fit.reference and "per_1000" in risks[treatment]:
            changes = [risks[treatment][part] for part in PER_1000]
        else:
            start = scale.forward(np.clip(risk, 1e-12, scale.range[1] - 1e-12))
            moved = start + [effects[treatment, versus][part] for part in PARTS]
            changes = (1000 * (scale.inverse(moved) - risk)).round(9).tolist()
        yield {"comparator_risk": 1000 * float(risk), **dict(zip(PER_1000, changes))}


def comparison_table(outcome: Outcome, fit: FullFit, pairs: Sequence[Pair], title: str) -> Table:
    entries, direct = by_pair(fit), direct_trials(fit.data)
    rows = [
        {"treatment": pair[0], "versus": pair[1], "trials": direct.get(frozenset(pair), NO_TRIALS).trials}
        | {name: value for name, value in entries[pair].items() if name not in (*COMPARISON, "se", "p")}
        for pair in pairs
    ]
    notes = fit.estimand.notes
    if scope := scope_of_risks(outcome, fit):
        changes = per_1000(
            fit, outcome.tables[part_of(fit, "risks")], pairs, is_given="baseline_risk" in outcome.options
        )
        rows = [row | absolute for row, absolute in zip(rows, changes)]
        notes += (*about_thresholds(fit), scope.sentence("risk"))
    notes += tuple(note for note in fit.notes if note.code in ("unanchored", "not_estimable"))
    notes += about_marks(columns_of(rows))
    types: Types = {**COMPARISON, "trials": "count", "comparator_risk": "per_1000", "per_1000": "per_1000"}
    table = fit.relative.table(title, columns_of(rows), types, ["estimate", "prediction"], dict.fromkeys(notes))
    headers = HEADERS | ({} if outcome.is_network else {"trials": "Trials"})
    return replace(table, headers=headers).marked_unless(fit.converged)


def against_table(outcome: Outcome, reference: str | None = None) -> Table:
    fit = outcome.primary
    assert fit is not None
    reference = reference or fit.reference
    title = f"{fit.measure.plural.capitalize()} against {reference}, from the {model_name(fit)} model"
    return comparison_table(outcome, fit, against(fit, reference), title)


def focus_table(outcome: Outcome) -> Table:
    fit, focus = outcome.appraising, outcome.options["focus"]
    assert fit is not None
    title = f"{focus} against each comparator, from the {model_name(fit)} model"
    return comparison_table(outcome, fit, pairs_of(fit, focus), title)


def pairs_compared(outcome: Outcome) -> list[Pair]:
    """Between models: those of the findings, unless only the primary model has the focus."""
    primary, *others = outcome.models.values()
    focus = outcome.options.get("focus")
    shared = {name for fit in others for name in fit.treatments}
    return [pair for pair in pairs_of(primary, focus if focus in shared else None) if shared.issuperset(pair)]


def _under(column: str, entry: Entry | None) -> dict[str, float]:
    return {
        name: (entry or {}).get(part, np.nan)
        for name, part in zip((column, *(beside(column, end) for end in LIMITS)), PARTS)
    }


def sensitivity_table(outcome: Outcome) -> Table:
    models, pairs = outcome.models, pairs_compared(outcome)
    keys = {name: name.lower().replace(" ", "_").replace("-", "_") for name in models}
    rows: list[dict[str, Any]] = [{"treatment": treatment, "versus": versus} for treatment, versus in pairs]
    marks: dict[str, list[bool]] = {}
    headers, notes = {}, list(once_each({name: fit.estimand.notes for name, fit in models.items()}).values())
    for name, fit in models.items():
        entries = by_pair(fit)
        rows = [row | _under(keys[name], entries.get(pair)) for row, pair in zip(rows, pairs)]
        for mark in "by_structure", "extrapolated":
            if any(flags := [bool(entries.get(pair, {}).get(mark)) for pair in pairs]):
                marks[beside(keys[name], mark)] = flags
                notes += [note for note in about_marks({mark: True}) if note not in notes]
        remark = " (primary)" if fit is outcome.primary else ""
        remark += "" if fit.converged else " (not converged)"
        headers[keys[name]] = f"{capitalised(name)}{remark}: {fit.measure.label} ({fit.relative.interval})"
    if any(
        fit.model["effects"] == "random" and not fit.is_random
        for fit in (*outcome.network_fits.values(), *outcome.variants.values())
    ):
        text = "There is no frequentist random-effects model, since no trial has another to disagree with."
        notes.append(Note("no_replication", text))
    types: Types = {keys[name]: "ratio" if fit.measure.is_ratio else "estimate" for name, fit in models.items()}
    types = {**COMPARISON, **types, **dict.fromkeys(marks, "flag")}
    if len({fit.measure.words for fit in models.values()}) > 1 and any(fit.measure.horizon for fit in models.values()):
        by_model = {name: [Note("measure", f"the {fit.measure.words}.")] for name, fit in models.items()}
        notes += once_each(by_model).values()
    return Table("The models side by side", columns_of(rows) | marks, types, tuple(notes), interval="", headers=headers)


def cases_of(outcome: Outcome) -> Mapping[str, Outcome]:
    return {BASE_CASE: outcome, **outcome.cases}


def leading_fit(outcome: Outcome) -> FullFit:
    fit = outcome.appraising or outcome.primary
    assert fit is not None
    return fit


def counterpart(outcome: Outcome, case: Outcome) -> FullFit:
    """The base case's fit that a scenario is set against."""
    if case.chosen and case.chosen.reason in ("reached", "structure") and leading_fit(case).analysis in outcome.fits:
        return outcome.fits[leading_fit(case).analysis]
    return leading_fit(outcome)


def scenario_table(outcome: Outcome) -> Table:
    """Every fit of each. Ratios are as they are read, since the rows may differ in their measure."""
    cases = [(name, fit) for name, case in cases_of(outcome).items() for fit in case.fits.values()]
    levels_differ = len({fit.level for _, fit in cases}) > 1
    rows = []
    for name, fit in cases:
        about: dict[str, Any] = {
            "scenario": name,
            "analysis": ANALYSES[fit.analysis] + ("" if fit.converged else ", not converged"),
            "measure": fit.measure.label,
            "studies": len(fit.data.studies),
        }
        about |= {"level": fit.level} if levels_differ else {}
        rows += [
            about | {column: row[column] for column in (*COMPARISON, *PARTS)} | marks_of(row)
            for row in fit.table("effects").readable_rows()
        ]
    notes = [
        reworded(note, f"{name} ({ANALYSES[fit.analysis]}): {note}")
        for name, fit in cases
        for note in fit.estimand.notes
    ]
    if len({fit.estimand.kind for _, fit in cases}) > 1:
        notes.append(MARGINAL_AND_CONDITIONAL)
    types: Types = dict.fromkeys(("scenario", "analysis", "measure", *COMPARISON), "label")
    types = {**types, "level": "share", "studies": "count", "estimate": "estimate"}
    return Table("Scenarios beside the base case", columns_of(rows), types, tuple(notes), interval="interval")
