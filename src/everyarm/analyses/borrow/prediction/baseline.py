"""The reference's own outcome: the separate model of `bayes`, joined by any single-arm studies of the reference."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from everyarm.analyses.bayes.baseline import PooledBaseline
from everyarm.analyses.borrow.prediction.model import PredictionPlan
from everyarm.core.arrays import Design, Floats
from everyarm.core.notes import Note
from everyarm.core.words import counted, quoted
from everyarm.engines.sampler.distributions import prior
from everyarm.engines.sampler.likelihoods import Observations, observe_arms
from everyarm.engines.sampler.model import Coefficient, Correlated, Model, Role, Unknown
from everyarm.families.scales import LOG_HAZARD, LOG_ODDS
from everyarm.terms.baseline_arms import baseline_arms


def _with_heavy_tails(bias: Coefficient) -> Coefficient:
    """A bias too small to show as conflict moves a risk in full, where an effect has its trials to hold it."""
    if not isinstance(bias.sd, Unknown) or bias.sd.prior.family != "log-t":
        return bias
    _, location, _ = bias.sd.prior.arguments
    return replace(bias, sd=replace(bias.sd, prior=prior("log-t", 3, location, 1)))


def _assumed_bias(plan: PredictionPlan, seen: Observations) -> Floats:
    """Where log odds are pooled as hazards, a factor on the odds is converted at each arm's own risk."""
    if seen.link == plan.link or not plan.bias:
        return plan.assumed_bias
    own = seen.empirical()
    corrected = LOG_ODDS.inverse(LOG_ODDS.forward(LOG_HAZARD.inverse(own)) - plan.assumed_bias)
    return np.where(plan.assumed_bias == 0, 0.0, own - LOG_HAZARD.forward(corrected))


@dataclass(frozen=True, eq=False)
class WithControlGroups(PooledBaseline):
    plan: PredictionPlan

    @cached_property
    def described(self) -> Model:
        plan, arms = self.plan, self.chosen.arms
        seen = observe_arms(plan.data, self.link)
        seen = replace(seen, offset=seen.offset + _assumed_bias(plan, seen)).take(arms)
        typical = ~plan.single & (plan.data.treatment == plan.reference)
        baseline = plan.baseline_terms(typical, seen.empirical() - seen.offset)
        bias = plan.bias_terms([plan.reference])
        return Model(
            seen,
            np.arange(len(arms)),
            Design.side_by_side([baseline.design, bias.design]).take(arms),
            (*baseline.coefficients, *map(_with_heavy_tails, bias.coefficients)),
            (Role(Correlated(plan.baseline_sd)), Role(Correlated(plan.single_arm_sd), plan.weight)),
            plan.single[arms].astype(int),
        )


def pooled_baseline_of(plan: PredictionPlan) -> PooledBaseline:
    if plan.reference not in plan.borrowed:
        return replace(plan.bayes.pooled, network=replace(plan.bayes.network, user_priors=plan.user_priors))
    chosen = baseline_arms(plan.with_corrected_means, plan.network.measure, plan.reference_name, and_single_arms=True)
    if groups := plan.data.study_names(chosen.arms[plan.single[chosen.arms]]):
        bias = "an unknown bias beyond the assumed one" if plan.reference_name in plan.bias else "an unknown bias"
        text = f"They include {counted(len(groups), 'single-arm study', 'single-arm studies')}, with {bias}."
        if plan.covariates:
            text += (
                f" It is at those trials' mean {quoted(plan.covariates)}. The RCT-only fit has no such adjustment, "
                "which accounts for part of any change in length."
            )
        chosen = replace(chosen, notes=(Note("baseline_borrowed", text, groups), *chosen.notes))
    return WithControlGroups(plan.network, chosen, plan)
