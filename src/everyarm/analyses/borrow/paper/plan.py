"""Whether one of the paper's methods suits the data, and with what priors."""

from collections.abc import Iterator

import numpy as np

from everyarm.analyses.borrow.evidence import Evidence
from everyarm.analyses.borrow.paper.model import PaperPlan
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.selection import linked_trials
from everyarm.engines.sampler.likelihoods import observe_arms
from everyarm.families.binary import BINARY
from everyarm.families.continuous import CONTINUOUS, pooled_sd
from everyarm.families.links import LINKS, LinkName
from everyarm.priors.borrowing import BorrowingPriors


def plan_paper_method(evidence: Evidence, spec: OneMethodSpec) -> PaperPlan:
    plan = PaperPlan(**evidence.as_fields(), priors=_prior_set(evidence, spec))
    refuse_any(_problems(plan, spec))
    return plan


def _prior_set(evidence: Evidence, spec: OneMethodSpec) -> BorrowingPriors:
    data, link = evidence.data, evidence.link
    trials = linked_trials(data, evidence.reference)
    empirical = spec.empirical_priors(trials, LINKS[link].own_measure or evidence.measure)
    if BINARY.is_in(data) and (scale := LINKS[link].large_effect):
        return BorrowingPriors(spec.priors, empirical, scale, 0.0, scale)
    centre, trial_scale = _centre_and_scale(trials, link)
    _, scale = _centre_and_scale(evidence.with_corrected_means, link)
    return BorrowingPriors(spec.priors, empirical, max(scale, trial_scale), centre, trial_scale)


def _centre_and_scale(data: Data, link: LinkName) -> tuple[float, float]:
    seen = observe_arms(data, link)
    crude = seen.empirical() - seen.offset
    within = pooled_sd(data) if CONTINUOUS.is_in(data) else float(np.sqrt(np.median(seen.variance)))
    return float(crude.mean()), LINKS[link].large_effect or max(within, float(crude.std()))


def _problems(plan: PaperPlan, spec: OneMethodSpec) -> Iterator[Problem]:
    method, alpha, data = plan.method, plan.alpha, plan.data
    is_binary = BINARY.is_in(data)
    for name in sorted(spec.changed().keys() & {"effects", "covariates"}):
        yield Problem(f"`{name}` has no meaning in {method.label}", f'Set `method` to "rbp", or leave `{name}` out.')
    if alpha is not None and not method.powered:
        yield Problem(f"`alpha` has no meaning in {method.label}", 'Set `method` to "rbp" or "hpp", or leave it out.')
    elif alpha is None and method.powered and not is_binary:
        yield Problem(
            "for this outcome an estimated `alpha` would depend on the units",
            "Fix `alpha` from 0 to 1 in `borrow`, or use another method.",
        )
    if plan.priors.published and (len(data.treatments) != 2 or not is_binary):
        yield Problem(
            "the published priors exist for a binary outcome and two treatments only", 'Set `priors` to "weak".'
        )
    lost = [
        name
        for at, name in plan.borrowed.items()
        if not plan.in_trials[at] and not plan.user_priors.find(f"bias[{name}]")
    ]
    if method.shift == "free" and lost:
        yield Problem(
            f"{method.label} cannot tell the effect of {quoted(lost)} from its bias, since no trial has it",
            'Use the method "hcp" or "bglmm1", or give the bias a `prior` from outside evidence.',
        )
