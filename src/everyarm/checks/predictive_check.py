"""Each single-arm study against what the trials alone predict for a new arm of its size."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.borrow.paper.fit import PaperFit
from everyarm.analyses.borrow.paper.model import variance_of
from everyarm.analyses.borrow.prediction.model import PredictionPlan
from everyarm.checks.check import Check
from everyarm.checks.single_arm import without_single_arms
from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.core.summaries import summarise
from everyarm.core.tables import Table, Types, columns_of
from everyarm.engines.sampler.likelihoods import Observations, observe_arms
from everyarm.engines.sampler.posterior import Reported, Sampling
from everyarm.engines.sampler.sampling import sample
from everyarm.families.events import bounded_by_totals
from everyarm.families.links import LINKS
from everyarm.families.survival.shared_shape import about_levels
from everyarm.results.effects import effect_name

REPLICATES = 4000
PREDICTIVE_TYPES: Types = {
    "study": "label",
    "treatment": "label",
    "observed": "number",
    "predicted": "absolute",
    "p": "p",
}


def _replicated(
    plan: BorrowingPlan, seen: Observations, arm: int, eta: Floats, rng: np.random.Generator
) -> tuple[float, Floats]:
    """An arm's own result, and results of the same size from these linear predictors, with any assumed bias."""
    data, biased = plan.data, eta + plan.assumed_bias[arm]
    if not seen.counted[arm]:
        as_read = LINKS[plan.link].scale.inverse
        return float(as_read(seen.estimate[arm])), as_read(rng.normal(biased, seen.variance[arm] ** 0.5))
    if plan.link == "log":
        size = data["exposure"][arm]
        return data["events"][arm] / size, rng.poisson(np.minimum(size * np.exp(np.minimum(biased, 40)), 1e15)) / size
    events = data["events"][arm]
    if seen.ordered:
        first = np.isnan(seen.ordered.reached[arm]).argmin()
        events, eta = seen.ordered.reached[arm, first], eta - seen.ordered.crude_cuts[first]
    # The offset has the bias already, beside any follow-up.
    risk, size = LINKS[plan.link].scale.inverse(eta + seen.offset[arm]), int(data["n"][arm])
    return events / size, rng.binomial(size, risk) / size


class Predictor(NamedTuple):
    """What the trials alone say of a new randomised arm like each single-arm study."""

    mean_and_sd: Callable[[int], tuple[Floats, Floats]]  # draws, for its linear predictor less its offset
    offset: Floats
    converged: bool


def _by_arm_means(fit: BorrowingFit) -> Predictor:
    alone = cast(PaperFit, fit.rct_only())
    trials, draws, data = alone.plan, alone.posterior, fit.plan.data

    def mean_and_sd(arm: int) -> tuple[Floats, Floats]:
        name = data.treatments[data.treatment[arm]]
        at = alone.treatments.index(name)
        if trials.method.arm_based:
            return trials.mean_of(at, draws), draws[f"sd[{name}]"]
        return trials.mean_of(at, draws), np.sqrt(variance_of(trials.trial_variations[at], draws))

    return Predictor(mean_and_sd, fit.plan.model.observations.offset, alone.converged)


def _by_levels(plan: PredictionPlan, sampling: Sampling) -> Predictor:
    """The single-arm studies stay in the model with no weight to speak of, so that it keeps their covariates."""
    unweighted = replace(plan, alpha=1e-12)
    linked = tuple(effect_name(name) for name, is_linked in zip(plan.data.treatments, plan.is_linked) if is_linked)
    posterior = sample(
        unweighted.model,
        sampling,
        lambda draws: Reported(draws, ("baseline",), tuple(name for name in linked if name in draws)),
    )
    sd = np.sqrt(posterior.draws["baseline_sd"] ** 2 + plan.usual_tau**2 / 2)
    return Predictor(lambda arm: (plan.mean_of(arm, posterior.draws), sd), plan.seen.offset, posterior.converged)


def predictive_check(fit: BorrowingFit) -> Table:
    """Each single-arm study against what the trials alone predict for it.

    Returns:
        A row for each study that the trials can predict, with a two-sided mid-p.

    Example:
        >>> len(ea.borrow("example:spondylitis").predictive_check())
        8
    """
    plan, alone = fit.plan, fit.rct_only()
    predictor = _by_levels(plan, fit.spec.sampling) if isinstance(plan, PredictionPlan) else _by_arm_means(fit)
    seen = replace(observe_arms(plan.data, plan.link), offset=predictor.offset)
    data, rng, rows = plan.data, np.random.default_rng([fit.seed, 6]), []
    bounded = bounded_by_totals(data, arms=~plan.single)
    for arm in np.flatnonzero(plan.single).tolist():
        name = data.treatments[data.treatment[arm]]
        if name in alone.treatments and bounded[data.treatment[arm]]:
            new_arms = rng.choice(rng.normal(*predictor.mean_and_sd(arm)).ravel(), REPLICATES)
            observed, replicates = _replicated(plan, seen, arm, new_arms, rng)
            below = (replicates < observed).mean() + (replicates == observed).mean() / 2
            row = {"study": data.studies[data.study[arm]], "treatment": name, "observed": observed}
            rows.append(row | summarise(replicates, fit.level).columns("predicted") | {"p": 2 * min(below, 1 - below)})
    moved = ", moved by the assumed bias, and the observed result is as it was reported" if plan.bias else ""
    note = Note(
        "about_prediction",
        f"The prediction is for a new randomised arm of the same size{moved}. There is none for a treatment that is "
        "unanchored, or whose trial arms have no events or only events.",
    )
    notes = [note, plan.known_bias.note] if plan.known_bias else [note]
    notes += about_levels(data)
    if seen.ordered:
        notes.append(Note("threshold", "Each result is at the first threshold that its study reports."))
    table = fit.relative.table(PREDICTIVE_CHECK.title, columns_of(rows) or {"study": []}, PREDICTIVE_TYPES, notes=notes)
    if about_levels(data):
        table = replace(table, headers={"observed": "Its own"})
    return table.marked_unless(predictor.converged)


PREDICTIVE_CHECK: Check = Check(
    name="predictive_check",
    analysis="borrow",
    title="Predictive check of each single-arm study",
    run=predictive_check,
    why_not=without_single_arms,
    section="borrowing details",
    guide=(
        "Each row sets a single-arm study's result beside what the trials alone predict for it. A small p marks a "
        "study that is unlike the trials."
    ),
    method=lambda fit, table: (
        "Each single-arm study was set against the trials' prediction for it." if len(table) else None
    ),
)
