"""The table of thresholds for a fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.nma.regression import Network
from everyarm.checks.approximation import plain_network
from everyarm.checks.flow import pair_weights
from everyarm.checks.margin import Margin, between_measures
from everyarm.checks.stand_in import posterior_tau, stand_in, stand_in_notes, unit_of
from everyarm.checks.thresholds.shifts import Evidence, arms_of, comparisons_of, nearest_shifts, own_results
from everyarm.checks.thresholds.wording import about_decision, about_shifts, most_sensitive
from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.notes import Note
from everyarm.core.summaries import wald
from everyarm.core.tables import Table, Types
from everyarm.core.words import quoted
from everyarm.results.effects import COMPARISON, effect_name
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better, GivenBaseline, ImportantSpec, InterpretationSpec, Source, ThresholdSpec

TITLES: dict[Source, str] = {"comparison": "Thresholds for each comparison", "study": "Thresholds for each study"}
TYPES: Types = {
    **COMPARISON,
    **dict.fromkeys(("study", "best", "best_down", "best_up"), "label"),
    **dict.fromkeys(("shift_down", "shift_up"), "number"),
    "within_interval": "flag",
}


def _weights_and_covariance(fit: FullFit, network: Network) -> tuple[Floats, Floats]:
    if isinstance(fit, FrequentistFit):
        tau2 = fit.workings.estimates.tau2
        solution = network.regression.at(tau2) if isinstance(tau2, float) else network.solution
        return pair_weights(network, solution), solution.covariance
    assert isinstance(fit, BayesianFit)
    solution = network.regression.at(posterior_tau(fit) ** 2)
    priors = {one.name: one.sd * unit_of(fit) for one in fit.plan.model.coefficients if isinstance(one.sd, float | int)}
    names = [effect_name(name) for name, column in zip(network.data.treatments, network.column) if column >= 0]
    sds = np.array([priors.get(name, np.inf) for name in names])
    if network.spec.covariates:
        slopes = network.modifiers
        sds = np.r_[sds, slopes.spread * [priors.get(name, np.inf) for name in slopes.names]]
    return pair_weights(network, solution), np.linalg.inv(solution.information + np.diag(sds**-2.0))


def _labels(fit: FullFit, network: Network, evidence: Evidence, place: Ints) -> dict[str, Any]:
    """With each piece's estimate and limits: a study's own, or for a comparison the network's."""
    table = fit.on_link_scale.relative.between(place[evidence.treatment], place[evidence.versus])
    if evidence.arms is None:
        return dict(table.only(*COMPARISON, "estimate", "lower", "upper").columns)
    estimate, se = np.divide(own_results(network.estimates, *evidence.arms), unit_of(fit))
    own = wald(estimate, se, fit.level)
    studies = np.array(network.data.studies, dtype=object)[network.data.study[evidence.arms[0]]]
    return {
        "study": studies,
        **table.only(*COMPARISON).columns,
        "estimate": estimate,
        "lower": own.lower,
        "upper": own.upper,
    }


def _needed(margin: Margin | None, best: int, better: Better) -> float:
    """How far a rival must pass the best, on the scale of the link."""
    if margin is None:
        return 0.0
    fit, versus = margin.fit, np.array([best])
    below, above = between_measures(fit, margin.bounds(versus), versus, fit.measure, fit.on_link_scale.measure)[:, 0]
    return float(-below if better == "lower" else above)


def _notes(fit: FullFit, candidates: Ints, margin: Margin | None) -> Iterator[Note]:
    if absent := [name for at, name in enumerate(fit.treatments) if at not in candidates]:
        text = f"The decision leaves out {quoted(absent)}, which the trials' events do not place."
        yield Note("treatment_not_checked", text)
    if fit.on_link_scale is not fit:
        yield Note("own_measure", f"These are {fit.on_link_scale.measure.plural}, the model's own measure.")
    yield from stand_in_notes(fit)
    yield from (note for note in (margin.notes() if margin else ()) if note.code != "important")
    yield from fit.on_link_scale.estimand.notes


def thresholds(
    fit: FullFit,
    better: Better | None = None,
    by: Source = "comparison",
    important: float | str | None = None,
    baseline_risk: GivenBaseline = None,
) -> Table:
    """How far each comparison or study would have to move before another treatment is recommended, and which.

    Args:
        better: Whether "higher" or "lower" outcomes are good. It must be given.
        by: "comparison", for all the direct evidence on a pair of treatments; or "study".
        important: The smallest effect that matters. With it, another treatment must become better by so much.
        baseline_risk: The reference's, where `important` is per 1,000. By default it comes from the data.

    Returns:
        A row for each, most sensitive first. Its shifts are on the scale of the link, and NaN where there is none.

    Example:
        >>> found = ea.nma("example:diabetes").thresholds(better="lower")
        >>> found.loc[0, ["best", "treatment", "versus"]].tolist()
        ['ARB', 'ARB', 'Placebo']
    """
    better, by = InterpretationSpec(better=better).better, ThresholdSpec(by=by).by
    if better is None:
        raise refusal("thresholds need to know which direction is good", 'Set `better` to "higher" or "lower".')
    important = ImportantSpec(important=important).important
    margin = None if important is None else Margin(fit, important, baseline_risk)
    checked, effects = stand_in(fit), fit.on_link_scale.relative
    assert checked is not None  # or the check would not apply
    network = plain_network(checked)
    place = np.array([fit.treatments.index(name) for name in network.data.treatments])
    sign = 1 if better == "higher" else -1
    gain = sign * effects.between(place, np.full(len(place), place[network.reference]))["estimate"]
    gain[network.reference] = 0
    best, runner_up = np.argsort(-gain, kind="stable")[:2]
    lead = sign * (gain[best] - gain + _needed(margin, place[best], better))

    evidence = arms_of(network) if by == "study" else comparisons_of(network)
    size, rival = nearest_shifts(network, evidence, *_weights_and_covariance(fit, network), lead, best)
    names, columns = np.array(network.data.treatments, dtype=object), _labels(fit, network, evidence, place)
    lower, upper = columns["estimate"] + np.where(np.isnan(size), [[-np.inf], [np.inf]], size)
    down, up = np.where(np.isnan(size), np.array(None), names[rival])
    columns |= {"shift_down": size[0], "shift_up": size[1], "invariant_lower": lower, "invariant_upper": upper}
    columns |= {"best": np.full(len(down), names[best], dtype=object), "best_down": down, "best_up": up}
    columns["within_interval"] = (lower > columns["lower"]) | (upper < columns["upper"])
    order = np.argsort(np.fmin(-size[0], size[1]).round(12), kind="stable")
    table = effects.table(
        TITLES[by], {name: one[order] for name, one in columns.items()}, TYPES, ["estimate", "invariant"]
    )
    gap = fit.relative.between(place[[best]], place[[runner_up]])
    return table.noting(
        about_decision(gap, fit, margin),
        most_sensitive(table, effects.estimand.measure),
        about_shifts(table, effects.estimand.measure, is_random=fit.is_random),
        *_notes(fit, place[np.isfinite(gain)], margin),
    ).marked_unless(margin is None or margin.converged)
