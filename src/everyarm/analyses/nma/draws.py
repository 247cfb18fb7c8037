"""Draws for an economic model from a frequentist fit: of the distribution that its intervals come from."""

from typing import cast

import numpy as np

from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.core.errors import refusal
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.families.catalogue import absolute_scale
from everyarm.results.economic import JointDraws, about_source, draws_table, nothing_to_draw, outcomes_from
from everyarm.results.over_tau import OverTau
from everyarm.results.spec import GivenBaseline
from everyarm.results.uncertainty import RANK_SAMPLES, Gaussian

ABOUT_DISTRIBUTION = Note(
    "draws_distribution", "The effects are drawn jointly, from the distribution that gives their confidence intervals."
)


def frequentist_draws(fit: FrequentistFit, runs: int, baseline_risk: GivenBaseline, seed: int) -> Table:
    effects = fit.relative
    if not effects.has_estimates:
        raise nothing_to_draw(effects)
    baseline = fit.baseline if baseline_risk is None else fit._baseline_for(baseline_risk)
    if not fit.converged or (baseline and not baseline.converged):
        raise refusal("the model did not converge, so it is unfit for an economic model", "Try a simpler one.")
    joint = cast(Gaussian | OverTau, effects.joint)
    draws = joint.sample(np.arange(len(fit.treatments)), max(RANK_SAMPLES, 2 * runs), seed)
    rng = np.random.default_rng([seed, 4])
    outcomes = outcomes_from(effects, draws, absolute_scale(fit.data, fit.measure), baseline, rng) if baseline else None
    model = f"the frequentist {'random-effects' if fit.is_random else 'common-effect'} model"
    about = about_source(model, effects, seed), ABOUT_DISTRIBUTION
    return draws_table(effects, JointDraws(draws, outcomes), None, runs, seed, about)
