"""Sampling a borrowing model, in one step or two, and reading its effects."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.analyses.borrow.paper.model import PaperPlan
from everyarm.core.arrays import Flags, Ints
from everyarm.core.defaults import LEVEL
from everyarm.core.summaries import summarise
from everyarm.engines.sampler.model import Coefficient, Model
from everyarm.engines.sampler.posterior import Posterior, Reported, Sampling
from everyarm.engines.sampler.sampling import sample
from everyarm.families.events import bounded_by_totals
from everyarm.results.effects import Effects, effect_name
from everyarm.results.estimand import Estimand
from everyarm.results.uncertainty import Sampled
from everyarm.terms.baseline_arms import scope_of_arms

InformedMeans = Mapping[str, tuple[float, float]]  # each one's mean and SD, from the single-arm studies alone


class Steps(NamedTuple):
    posteriors: list[Posterior]  # the last has the results
    informed_means: InformedMeans

    @property
    def converged(self) -> bool:
        return all(posterior.converged for posterior in self.posteriors)


def first_step(plan: PaperPlan) -> Model:
    return replace(plan, data=plan.data.keep(plan.single)).model


def last_step(plan: PaperPlan, informed_means: InformedMeans) -> PaperPlan:
    if not informed_means:
        return plan.as_weighted()
    data, in_trials = plan.data, ~plan.single
    trials = replace(data.keep(in_trials), treatments=data.treatments, treatment=data.treatment[in_trials])
    informed = {name: Coefficient(name, sd, mean) for name, (mean, sd) in informed_means.items()}
    return replace(plan, data=trials, informed_means=informed)


def sample_borrowing(plan: PaperPlan, sampling: Sampling) -> Steps:
    posteriors, informed_means = [], {}
    if plan.method.two_step and plan.borrowed:
        means = tuple(plan.model.coefficients[at].name for at in plan.borrowed)
        first = sample(first_step(plan), sampling.of_a_step_before(), lambda draws: Reported(draws, means, ()))
        summaries = {name: summarise(first.draws[name].ravel(), LEVEL) for name in means}
        informed_means = {name: (float(one.estimate), float(one.se)) for name, one in summaries.items()}
        posteriors.append(first)
    last = last_step(plan, informed_means)
    return Steps([*posteriors, sample(last.model, sampling, last.report)], informed_means)


def _without_bounds(plan: PaperPlan, arms: Flags) -> Flags:
    """For each treatment, whether these arms would let a ratio with it be zero or infinite."""
    return ~bounded_by_totals(plan.data, plan.measure, arms) & plan.measure.is_ratio


def _bounded_group(plan: PaperPlan, posterior: Posterior) -> Ints:
    """A treatment stands alone if the data leave its mean to the prior."""
    data, count = plan.data, len(plan.data.treatments)
    counts = ~plan.single if plan.method.shift == "free" else np.ones(len(data.study), dtype=bool)
    counts = counts | ~plan.in_trials[data.treatment]
    unbounded = _without_bounds(plan, counts)
    # Where the trials do not place a treatment, discounted or biased single-arm studies may not either.
    for at in np.flatnonzero(~plan.in_trials | _without_bounds(plan, ~plan.single)):
        unbounded[at] |= plan.mean_of(int(at), posterior.draws).std() > 2.5 * plan.priors.scale
    return np.where(unbounded, 1 + np.arange(count), 0)


def marginal_effects(plan: PaperPlan, posterior: Posterior, level: float) -> Effects:
    """Of a plan `as_weighted`."""
    data = plan.data
    scope = scope_of_arms(data, np.flatnonzero(data.randomised), follow_up=plan.period)
    others = [posterior.draws[effect_name(name)] for name in data.treatments if name != plan.reference_name]
    return Effects(
        treatments=data.treatments,
        reference=plan.reference_name,
        estimand=Estimand(
            plan.measure,
            "marginal",
            scope=replace(scope, population="the average patient in trials like these"),
            bias=plan.known_bias,
        ),
        level=level,
        is_posterior=True,
        joint=Sampled.of(others, plan.reference, posterior.sampling.seed),
        bounded_group=_bounded_group(plan, posterior),
        anchored_group=data.group,
    )
