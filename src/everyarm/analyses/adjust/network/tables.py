"""The tables of a multilevel network. None holds a patient's row, or a least or greatest value."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.analyses.adjust.network.populations import Populations
from everyarm.analyses.adjust.network.prediction import Prediction
from everyarm.core.arrays import Floats
from everyarm.core.notes import Note, Notes
from everyarm.core.summaries import summarise
from everyarm.core.tables import PARTS, Table, Types, beside, columns_of
from everyarm.data.populations import FEWEST_PATIENTS
from everyarm.engines.multilevel.points import FINER
from everyarm.engines.multilevel.sampling import LinesPosterior
from everyarm.families.links import LINKS
from everyarm.families.measures import MD
from everyarm.results.absolute import ABSOLUTE_TYPES
from everyarm.results.effects import BY_STRUCTURE, Effects, about_marks, risk_name
from everyarm.results.full_fit import PARAMETER_TYPES
from everyarm.terms.covariates import values_in_words

NOTHING = "nothing"
BALANCE: Types = {
    **dict.fromkeys(("covariate", "statistic", "study"), "label"),
    **dict.fromkeys(("value", "target", "difference"), "number"),
}
INTEGRATION: Types = {"study": "label", "treatment": "label", "points": "count", "error": "number"}
BY_CLASS = Note(
    BY_STRUCTURE.code,
    "A result that is marked by structure involves a treatment that has no patients and was not tried in the target. "
    "It is carried there by its class's interactions.",
)


def with_class_note(table: Table) -> Table:
    """In place of the general notes on the mark, since trials do link these treatments."""
    notes = (BY_CLASS if note.code in (BY_STRUCTURE.code, "ranked_by_structure") else note for note in table.notes)
    return replace(table, notes=tuple(notes))


def _labelled(table: Table, effects: Effects, title: str) -> Table:
    labels = {"estimand": [effects.estimand.kind] * len(table), "anchoring": ["anchored"] * len(table)}
    types: Types = {**table.types, "estimand": "label", "anchoring": "label"}
    return with_class_note(replace(table, title=title, columns={**table.columns, **labels}, types=types))


def effects_table(adjusted: Effects, unadjusted: Effects, versus: int, target: str) -> Table:
    table, crude = adjusted.against(versus), unadjusted.against(versus)
    columns = {"unadjusted": crude["estimate"]} | {beside("unadjusted", part): crude[part] for part in PARTS}
    note = Note("unadjusted", "Unadjusted: the same network and priors, without the covariates.")
    table = replace(
        table, columns={**table.columns, **columns}, types={**table.types, "unadjusted": table.types["estimate"]}
    )
    words, name = adjusted.estimand.measure.plural, adjusted.treatments[versus]
    title = f'Marginal {words} against {name} in the population of "{target}", anchored'
    return _labelled(table.noting(note), adjusted, title)


def league_table(effects: Effects, target: str) -> Table:
    title = f'League table of marginal {effects.estimand.measure.plural} in the population of "{target}"'
    return _labelled(effects.league(), effects, title)


def conditional_table(effects: Effects, target: str) -> Table:
    table, words = effects.against(effects.versus), effects.estimand.measure.plural
    averages = "equal the" if effects.estimand.measure == MD else "are not"
    text = (
        f"These are for a patient with {values_in_words(effects.estimand.at)}, and {averages} averages over patients."
    )
    table = replace(table, notes=(Note("conditional", text), *about_marks(effects.marks)))
    return _labelled(table, effects, f'Conditional {words} against {effects.reference} at the means of "{target}"')


def _summaries(draws: Mapping[str, Floats], level: float) -> dict[str, Any]:
    return summarise(np.stack([one.ravel() for one in draws.values()]), level).columns()


def _baseline_source(prediction: Prediction) -> str:
    given, link = prediction.regression.spec.baseline_risk, LINKS[prediction.regression.evidence.link]
    if given is None:
        return "that which the model finds in that study's own arm"
    if np.size(given) == 1:
        return "as given"
    return (
        f"centred on the one given. On the scale of the {link.words}, its 95% limits are as far apart as those given, "
        "but lie evenly about it"
    )


def risks_table(prediction: Prediction, posterior: LinesPosterior, effects: Effects) -> Table:
    regression, baseline = prediction.regression, prediction.baseline_treatment
    noun, target = LINKS[regression.evidence.link].scale.noun, regression.populations.target
    summaries = _summaries({name: posterior.draws[risk_name(name)] for name in effects.treatments}, effects.level)
    text = (
        f'Each is averaged over the population of "{target}". The {noun} under "{baseline}" is '
        f"{_baseline_source(prediction)}."
    )
    marks = replace(effects, reference=baseline).marks  # a risk rests on whatever its effect against that one does
    table = effects.table(
        f'Marginal {noun}s in the population of "{target}"',
        {"treatment": effects.treatments, **summaries, **marks},
        ABSOLUTE_TYPES,
        notes=(Note("baseline_source", text), *about_marks(marks)),
    )
    return with_class_note(table)


def parameters_table(prediction: Prediction, posterior: LinesPosterior, effects: Effects) -> Table:
    populations, results = prediction.regression.populations, ("effect[", "risk[", "conditional[")
    draws = {name: one for name, one in posterior.draws.items() if not name.startswith(results)}
    centre = values_in_words(dict(zip(populations.evidence.studies.covariates, populations.centre)))
    text = (
        f"The scale is the {LINKS[populations.evidence.link].words}. Each baseline is a study's outcome under "
        f'"{effects.reference}", and each treatment its effect against that, for a patient with {centre}. A slope is '
        f'per unit of its covariate under "{effects.reference}", and an interaction is what a class adds to it.'
    )
    columns = {"parameter": list(draws), **_summaries(draws, effects.level)}
    return effects.table("Parameters", columns, PARAMETER_TYPES, notes=(Note("about_parameters", text),))


def _balance_rows(populations: Populations) -> Iterator[dict[str, Any]]:
    evidence, data = populations.evidence, populations.evidence.totals
    sizes = dict(zip(data.studies, np.bincount(data.study, data["n"])))
    shown = [name for name in data.studies if name in evidence.published_studies or sizes[name] >= FEWEST_PATIENTS]
    moments, target = {name: populations.moments(name) for name in shown}, populations.moments(populations.target)
    for at, (covariate, is_binary) in enumerate(zip(evidence.studies.covariates, evidence.studies.is_binary)):
        for which, statistic in enumerate(["proportion"] if is_binary else ["mean", "SD"]):
            for study in (name for name in shown if name != populations.target):
                value, wanted = moments[study][which][at], target[which][at]
                difference = (value - wanted) / populations.shapes.sd[at]
                yield dict(zip(BALANCE, (covariate, statistic, study, value, wanted, difference)))


def balance_table(populations: Populations) -> Table:
    note = Note("about_balance", "Difference: the study's value less the target's, in SDs of the patients.")
    columns = {name: list[Any]() for name in BALANCE} | columns_of(_balance_rows(populations))
    return Table(f'Each study beside the population of "{populations.target}"', columns, BALANCE, (note,))


def integration_table(prediction: Prediction, posterior: LinesPosterior) -> Table:
    regression, (of_arms, of_target) = prediction.regression, prediction.errors(posterior)
    arms, target = regression.evidence.published, regression.populations.target
    points = [prediction.counts.arms] * len(arms) + [
        min(prediction.counts.target, len(regression.populations.of_target))
    ]
    text = (
        f"Error: how far an arm's risk, or the worst of the target's results, moves with {FINER} times as many points, "
        "in posterior SDs."
    )
    if regression.response is None:
        points, text = [1] * len(points), "A mean depends only on the covariates' means, so one point is exact."
    columns = {
        "study": [*(arm.study for arm in arms), target],
        "treatment": [*(arm.treatment for arm in arms), "all, as the target"],
        "points": points,
        "error": np.r_[of_arms, of_target],
    }
    return Table("Accuracy of the integration", columns, INTEGRATION, (Note("about_integration", text),))


def steps_table(steps: list[tuple[str, Effects]], target: str) -> Table:
    """From the effects after each covariate was added."""
    rows = [{"added": added, **row} for added, one in steps for row in one.against(one.versus).rows()]
    last = steps[-1][1]
    columns = columns_of(row | {mark: row.get(mark, False) for mark in last.marks} for row in rows)
    text = "The first and last steps are sampled. Those between are from a normal approximation to the posterior."
    notes: Notes = (Note("steps_approximate", text),) if len(steps) > 2 else ()
    types: Types = dict.fromkeys(("added", "treatment", "versus"), "label")
    title = f'Marginal {last.estimand.measure.plural} in the population of "{target}", as each covariate is added'
    return with_class_note(last.table(title, columns, types, ["estimate"], (*notes, *about_marks(last.marks))))
