"""The table of thresholds for a fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.nma.regression import Network
from everyarm.checks.approximation import plain_network
from everyarm.checks.flow import pair_weights
from everyarm.checks.margin import Margin, between_measures, idle_baseline_notes
from everyarm.checks.stand_in import posterior_tau, stand_in, stand_in_notes, unit_of
from everyarm.checks.thresholds.shifts import Evidence, Shifts, arms_of, comparisons_of, nearest_shifts, own_results
from everyarm.checks.thresholds.wording import about_decision, about_shifts, most_sensitive
from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.notes import Note
from everyarm.core.summaries import wald
from everyarm.core.tables import LIMITS, Table, Types
from everyarm.core.words import quoted
from everyarm.results.effects import COMPARISON, effect_name
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better, GivenBaseline, ImportantSpec, InterpretationSpec, Source, ThresholdSpec

FURTHEST_BY_PRIOR = 5  # lengths of a piece's own interval
TITLES: dict[Source, str] = {"comparison": "Thresholds for each comparison", "study": "Thresholds for each study"}
TYPES: Types = {
    **COMPARISON,
    **dict.fromkeys(("study", "best", "best_down", "best_up"), "label"),
    **dict.fromkeys(("shift_down", "shift_up"), "number"),
    "within_interval": "flag",
}
UNBOUNDED = Note(
    "unbounded_evidence",
    "Where the events do not bound a direct estimate, its shifts are judged against its interval with zero cells "
    "corrected.",
)


def _prior_precision(fit: BayesianFit, network: Network) -> Floats:
    priors = {one.name: one.sd * unit_of(fit) for one in fit.plan.model.coefficients if isinstance(one.sd, float | int)}
    names = [effect_name(name) for name, column in zip(network.data.treatments, network.column) if column >= 0]
    sds = np.array([priors.get(name, np.inf) for name in names])
    if network.spec.covariates:
        slopes = network.modifiers
        sds = np.r_[sds, slopes.spread * [priors.get(name, np.inf) for name in slopes.names]]
    return np.diag(sds**-2.0)


def _shifts(fit: FullFit, network: Network, evidence: Evidence, lead: Floats, best: int, length: Floats) -> Shifts:
    """`length` is that of each piece's own interval."""
    if isinstance(fit, FrequentistFit):
        tau2 = fit.workings.estimates.tau2
        solution = network.regression.at(tau2) if isinstance(tau2, float) else network.solution
        return nearest_shifts(network, evidence, pair_weights(network, solution), solution.covariance, lead, best)
    assert isinstance(fit, BayesianFit)
    solution = network.regression.at(posterior_tau(fit) ** 2)
    with_prior = np.linalg.inv(solution.information + _prior_precision(fit, network))
    weight = pair_weights(network, solution)
    found, bare = (
        nearest_shifts(network, evidence, weight, one, lead, best) for one in (with_prior, solution.covariance)
    )
    # Through a vague prior alone, any piece reaches every effect, if it is moved absurdly far.
    is_absurd = np.isnan(bare.size) & ~(np.abs(found.size) < FURTHEST_BY_PRIOR * length)
    return found._replace(size=np.where(is_absurd, np.nan, found.size))


def _pieces(fit: FullFit, checked: FrequentistFit, evidence: Evidence) -> dict[str, Any]:
    """Each one's labels, and its own estimate and confidence limits."""
    network = plain_network(checked)
    data, names = network.data, np.array(network.data.treatments, dtype=object)
    labels = {"treatment": names[evidence.treatment], "versus": names[evidence.versus]}
    if evidence.arms is None:
        split = checked.table("node_split")
        own = [split["direct"], split["direct_lower"], split["direct_upper"]]
    else:
        labels = {"study": np.array(data.studies, dtype=object)[data.study[evidence.arms[0]]], **labels}
        found = wald(*own_results(network.estimates, *evidence.arms), fit.level)
        own = [np.asarray(part) for part in (found.estimate, found.lower, found.upper)]
    return labels | dict(zip(("estimate", *LIMITS), np.divide(own, unit_of(fit))))


def _corrected_margins(network: Network, level: float) -> Floats | float:
    """Half the length of each direct comparison's interval, with its zero cells corrected."""
    return wald(0.0, np.bincount(network.data.direct[2], pair_weights(network, network.solution)) ** -0.5, level).upper


def _needed(margin: Margin | None, best: int, better: Better) -> float:
    """How far a rival must pass the best, on the scale of the link."""
    if margin is None:
        return 0.0
    fit, versus = margin.fit, np.array([best])
    below, above = between_measures(fit, margin.bounds(versus), versus, fit.measure, fit.on_link_scale.measure)[:, 0]
    return float(-below if better == "lower" else above)


def _notes(fit: FullFit, candidates: Ints, margin: Margin | None) -> Iterator[Note]:
    unanchored = fit.relative.marks.get("unanchored", np.zeros(len(fit.treatments), dtype=bool))
    reasons = {True: "no trial links to the rest", False: "the trials' events do not place"}
    for is_unanchored, reason in reasons.items():
        if absent := [
            name for at, name in enumerate(fit.treatments) if at not in candidates and unanchored[at] == is_unanchored
        ]:
            yield Note("treatment_not_checked", f"The decision leaves out {quoted(absent)}, which {reason}.")
    if not fit.data.randomised.all():
        yield Note("study_not_checked", "Only the randomised trials are moved, and not the other studies in this fit.")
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
    names, columns = np.array(network.data.treatments, dtype=object), _pieces(fit, checked, evidence)
    size, rival = _shifts(fit, network, evidence, lead, best, columns["upper"] - columns["lower"])
    lower, upper = columns["estimate"] + np.where(np.isnan(size), [[-np.inf], [np.inf]], size)
    down, up = np.where(np.isnan(size), np.array(None), names[rival])
    columns |= {"shift_down": size[0], "shift_up": size[1], "invariant_lower": lower, "invariant_upper": upper}
    columns |= {"best": np.full(len(down), names[best], dtype=object), "best_down": down, "best_up": up}
    columns["within_interval"] = (lower > columns["lower"]) | (upper < columns["upper"])
    nearest = np.fmin(-size[0], size[1])
    if (is_unbounded := np.isnan(columns["estimate"])).any():
        columns["within_interval"] |= is_unbounded & (nearest < _corrected_margins(network, fit.level))
        columns["not_estimable"] = is_unbounded
    order = np.argsort(nearest.round(12), kind="stable")
    table = effects.table(
        TITLES[by], {name: one[order] for name, one in columns.items()}, TYPES, ["estimate", "invariant"]
    )
    table = replace(table, interval=checked.relative.interval)
    gap = fit.relative.between(place[[best]], place[[runner_up]])
    return table.noting(
        about_decision(gap, fit, margin),
        most_sensitive(table, effects.estimand.measure),
        about_shifts(table, effects.estimand.measure, is_random=fit.is_random),
        *([UNBOUNDED] if is_unbounded.any() else []),
        *_notes(fit, place[np.isfinite(gain)], margin),
        *idle_baseline_notes(baseline_risk, margin),
    ).marked_unless(margin is None or margin.converged)
