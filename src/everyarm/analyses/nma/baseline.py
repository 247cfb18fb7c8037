"""The reference's own risk, rate or mean, pooled over its arms."""

from collections.abc import Callable
from functools import partial

import numpy as np

from everyarm.analyses.nma.intervals import tested_coefficients
from everyarm.analyses.nma.ordered import crude_levels
from everyarm.analyses.nma.pooling import pool_arms, pool_means, pool_ordered_arms
from everyarm.analyses.nma.regression import Estimates
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.core.arrays import Design
from everyarm.core.notes import Failure, Note
from everyarm.core.words import counted
from everyarm.engines.sampler.distributions import Prior
from everyarm.families.binary import BINARY
from everyarm.families.catalogue import absolute_scale, counts_events
from everyarm.families.measures import OR, Measure
from everyarm.families.ordered import link_of
from everyarm.families.scales import LOG_HAZARD, LOG_ODDS
from everyarm.priors.empirical import empirical_priors
from everyarm.results.absolute import Baseline
from everyarm.results.cut_points import Anchor, CutPoints, anchor_of
from everyarm.results.effects import Effects
from everyarm.results.estimand import Estimand
from everyarm.results.uncertainty import Widening
from everyarm.terms.baseline_arms import BaselineArms

STEP = 1e-5


def pooled_baseline(chosen: BaselineArms, effects: Effects, spec: NmaSpec) -> Baseline:
    data, arms, measure = chosen.data, chosen.arms, effects.estimand.measure
    scale = absolute_scale(data, measure)
    design = Design.of_columns([np.ones(len(arms)), *(term / term.std() for term in chosen.terms.values())])
    interval = spec.interval_for(len(arms) - design.shape[1])
    pool: Callable[[BaselineArms, Design, Prior | None], Estimates]
    if cuts := effects.cuts:
        pool, own_measure = partial(pool_ordered_arms, cuts, link_of(measure)), measure
    else:
        pool, own_measure = (pool_arms, OR) if counts_events(data) else (pool_means, measure)
    sd_prior = empirical_priors(data, own_measure).baseline_sd if interval == "empirical" else None
    found = pool(chosen, design, sd_prior)
    mean, _, lower, upper = np.array(tested_coefficients(found, interval, effects.level).summary)[:, 0]
    se = (upper - lower) / (2 * Widening().multiplier(effects.level))  # with which a normal has as long an interval
    if BINARY.is_in(data):  # to the scale of the effects, by the delta method
        risks = (LOG_HAZARD if chosen.as_hazard else LOG_ODDS).inverse(mean + np.array([-STEP, 0, STEP]))
        below, mean, above = scale.forward(np.clip(risks, 1e-12, 1 - 1e-12))
        se *= (above - below) / (2 * STEP)

    source = f'The {scale.noun} under "{effects.reference}" comes from {counted(len(arms), "arm")}'
    text = f"{source}, with random effects." if found.freedom else f"{source}."
    notes = (Note("baseline_source", text, data.study_names(arms)), *chosen.method_notes)
    if not found.converged:
        notes = (
            Failure("not_converged", "The model of the baseline did not converge.").advising("Give a `baseline_risk`."),
            *notes,
        )
    anchor = _anchor(chosen, cuts, measure, float(np.sqrt(found.tau2 or 0))) if cuts else None
    estimand = Estimand(measure, at=chosen.at)
    return Baseline(estimand=estimand, scope=chosen.scope, mean=mean, se=se, notes=notes, anchor=anchor)


def _anchor(chosen: BaselineArms, cuts: CutPoints, measure: Measure, sd: float) -> Anchor:
    own = crude_levels(chosen.data, measure)
    follows = (own.follows[chosen.arms] + 1e-12) * cuts.is_placed
    return anchor_of(follows / follows.sum(axis=1, keepdims=True), own.variance[chosen.arms], sd, cuts.estimate)
