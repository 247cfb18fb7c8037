"""From a plan to its fit or its effects, by whichever method it has."""

import numpy as np

from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.borrow.paper.fit import fit_paper_method
from everyarm.analyses.borrow.paper.model import PaperPlan
from everyarm.analyses.borrow.paper.notes import paper_notes
from everyarm.analyses.borrow.paper.steps import marginal_effects, sample_borrowing
from everyarm.analyses.borrow.plan import plan_borrowing
from everyarm.analyses.borrow.prediction.effects import reported_effects
from everyarm.analyses.borrow.prediction.fit import fit_prediction
from everyarm.analyses.borrow.prediction.model import PredictionPlan
from everyarm.analyses.borrow.prediction.notes import prediction_notes
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.notes import Notes
from everyarm.data.dataset import Data
from everyarm.engines.sampler.posterior import Sampling
from everyarm.results.effects import Effects


def fit_borrowing(source: Data, spec: OneMethodSpec) -> BorrowingFit:
    source = spec.summarising(source, with_single_arms=True)
    plan = plan_borrowing(source, spec)
    plan.user_priors.require_used(plan.described)
    return fit_plan(source, spec, plan)


def fit_plan(source: Data, spec: OneMethodSpec, plan: BorrowingPlan) -> BorrowingFit:
    if isinstance(plan, PredictionPlan):
        return fit_prediction(source, spec, plan, spec.sampling)
    assert isinstance(plan, PaperPlan)
    return fit_paper_method(source, spec, plan, spec.sampling)


def effects_of_plan(plan: BorrowingPlan, sampling: Sampling, level: float) -> tuple[Effects, bool]:
    """With none of the rest of a fit. Also returns whether they converged."""
    if isinstance(plan, PredictionPlan):
        return reported_effects(plan.as_weighted(), sampling, level)
    assert isinstance(plan, PaperPlan)
    steps = sample_borrowing(plan, sampling)
    return marginal_effects(plan.as_weighted(), steps.posteriors[-1], level), steps.converged


def notes_of_plan(plan: BorrowingPlan, spec: OneMethodSpec, effects: Effects) -> Notes:
    bounded_group = np.asarray(effects.bounded_group)
    if isinstance(plan, PredictionPlan):
        return tuple(prediction_notes(plan.as_weighted(), spec, bounded_group))
    assert isinstance(plan, PaperPlan)
    return tuple(paper_notes(plan.as_weighted(), spec, bounded_group))
