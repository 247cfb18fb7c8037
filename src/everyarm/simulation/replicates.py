"""One simulated data set, fitted by every method."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal

import numpy as np

from everyarm.analyses.bayes.baseline import baseline_of
from everyarm.analyses.bayes.derived import measure_between
from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.methods import METHODS, RBP
from everyarm.analyses.borrow.paper.model import PaperPlan
from everyarm.analyses.borrow.paper.steps import sample_borrowing
from everyarm.analyses.borrow.plan import plan_borrowing
from everyarm.analyses.borrow.prediction.baseline import pooled_baseline_of
from everyarm.analyses.borrow.prediction.effects import conditional_effects
from everyarm.analyses.borrow.prediction.model import PredictionPlan
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.defaults import LEVEL
from everyarm.core.errors import InputError
from everyarm.core.summaries import Summary, summarise
from everyarm.core.tables import plain
from everyarm.data.dataset import Data
from everyarm.engines.sampler.posterior import Draws, Sampling
from everyarm.engines.sampler.sampling import sample
from everyarm.families.links import LINKS
from everyarm.results.effects import effect_name, risk_name
from everyarm.simulation.scenario import Scenario

CHAINS = 2
ITERATIONS_PER_EFFECTIVE_DRAW = 60  # the cap, so that no replicate holds up a run


@dataclass(frozen=True)
class Settings:
    seed: int
    priors: str
    level: float
    ess: int
    methods: tuple[str, ...]


def rct_only_name(method: str) -> str:
    names = {"RBP*": "bayes", "BGLMM*": "bglmm", "BP*": "bp", "BPrandom*": "bp-random"}
    return f"rct-{names[METHODS[method].trials_label]}"


def estimand_of(fit: str) -> Literal["conditional", "marginal"]:
    """Of a method or its RCT-only fit, by name."""
    return "conditional" if fit in (RBP.name, rct_only_name(RBP.name)) else "marginal"


def plan_for(scenario: Scenario, data: Data, method: str, priors: str) -> BorrowingPlan:
    return plan_borrowing(
        data,
        OneMethodSpec.taking({"method": method, "reference": data.treatments[scenario.reference], "priors": priors}),
    )


def _stream(seed: int, scenario: str, replicate: int, purpose: str) -> int:
    return int.from_bytes(sha256(repr((seed, scenario, replicate, purpose)).encode()).digest()[:7], "big")


def _plans(scenario: Scenario, data: Data, settings: Settings) -> dict[str, BorrowingPlan | None]:
    """None for a method that refuses these data, as RBP does where no trial has an event."""
    plans: dict[str, BorrowingPlan | None] = dict.fromkeys(settings.methods)
    for method in settings.methods:
        with suppress(InputError):
            plans[method] = plan_for(scenario, data, method, settings.priors)
    one_of_each = {rct_only_name(method): plan for method, plan in plans.items()}
    return plans | {name: plan and plan.trials_alone() for name, plan in one_of_each.items()}


def _predicted(plan: PredictionPlan, sampling: Sampling) -> tuple[Draws, bool]:
    posterior, pooled = sample(plan.model, sampling, plan.report), pooled_baseline_of(plan)
    effects = conditional_effects(plan, posterior, LEVEL)
    if (baseline := baseline_of(pooled, effects.estimand, posterior.draws, sampling)) is None:
        return posterior.draws if plan.measure == plan.network.measure else {}, posterior.converged
    outcomes = LINKS[plan.link].scale.inverse(baseline.level_for(effects) + effects.samples())
    on_measure = effects.samples()
    if plan.measure != plan.network.measure:
        on_measure = measure_between(outcomes, plan.reference, plan.measure)
    names = plan.data.treatments
    draws = dict(zip(map(risk_name, names), outcomes)) | dict(zip(map(effect_name, names), on_measure))
    return draws, posterior.converged and baseline.converged


def _draws(plan: BorrowingPlan | None, sampling: Sampling) -> tuple[Draws, bool]:
    """Of each treatment's outcome and effect, and whether they converged."""
    if isinstance(plan, PredictionPlan):
        return _predicted(plan, sampling)
    if isinstance(plan, PaperPlan):
        steps = sample_borrowing(plan, sampling)
        return steps.posteriors[-1].draws, steps.converged
    return {}, True


def _summaries(draws: Draws, quantities: list[str], level: float) -> Summary:
    """NaN for what is absent, as an unanchored treatment is to the trials alone."""
    absent = np.full_like(next(iter(draws.values()), np.zeros(2)), np.nan)
    return summarise(np.array([draws.get(one, absent).ravel() for one in quantities]), level)


def run_replicate(scenario: Scenario, settings: Settings, number: int) -> dict[str, Any]:
    """For each fit, whether it converged, and each estimand's estimate and limits."""
    data = scenario.simulate(np.random.default_rng(_stream(settings.seed, scenario.name, number, "data")))
    results = {}
    for name, plan in _plans(scenario, data, settings).items():
        seed = _stream(settings.seed, scenario.name, number, name)
        sampling = Sampling(
            CHAINS,
            None,
            seed,
            settings.ess,
            threads=1,
            only_main=True,
            most_iterations=ITERATIONS_PER_EFFECTIVE_DRAW * settings.ess,
        )
        draws, converged = _draws(plan, sampling)
        estimate, _, lower, upper = _summaries(draws, scenario.quantities, settings.level)
        results[name] = {"converged": converged, "estimate": estimate, "lower": lower, "upper": upper}
    return plain(results)


def run_batch(scenario: Scenario, settings: Settings, numbers: range) -> list[dict[str, Any]]:
    return [run_replicate(scenario, settings, number) for number in numbers]
