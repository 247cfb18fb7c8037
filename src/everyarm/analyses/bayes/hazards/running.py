"""From patients' times and a spec to draws of effects and curves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from everyarm.analyses.bayes.hazards.plan import HazardPlan, plan_hazards
from everyarm.analyses.bayes.hazards.population import Population, evidence_ends
from everyarm.analyses.bayes.hazards.powers import Polynomial, all_polynomials
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal, refuse_any
from everyarm.core.graph import strong_components
from everyarm.core.round_times import round_times
from everyarm.data.dataset import Data
from everyarm.engines.hazards.model import HazardModel
from everyarm.engines.sampler.planning import log_prior_of
from everyarm.engines.sampler.posterior import Drawn, Reported, Sampling
from everyarm.families.measures import RMST
from everyarm.families.survival.family import patients_of
from everyarm.families.survival.horizons import rounded_down
from everyarm.priors.given import UserPriors
from everyarm.results.effects import Effects, effect_name
from everyarm.results.estimand import Estimand
from everyarm.results.survival_curves import SurvivalCurves
from everyarm.results.uncertainty import Sampled
from everyarm.terms.baseline_arms import Scope

if TYPE_CHECKING:
    from everyarm.engines.hazards.sampling import HazardPosterior, Raw

MOST_TIMES_SHOWN = 4
MOST_DILUTION = 2.5  # of the draws, by their weights


@dataclass(frozen=True, eq=False)
class Run:
    plan: HazardPlan
    population: Population
    polynomials: list[Polynomial]  # if they were compared, to choose the powers
    spec: BayesSpec
    sampling: Sampling

    @cached_property
    def evidence(self) -> Floats:
        return evidence_ends(self.plan.data)

    @cached_property
    def longest(self) -> float:
        return max(one.end for one in patients_of(self.plan.data).values())

    @cached_property
    def horizon(self) -> float:
        """By default, nothing that has a curve is extrapolated."""
        return self.spec.horizon or rounded_down(min(self.evidence[self.evidence > 0].min(), self.population.end))

    @property
    def scope(self) -> Scope:
        period = f"{'up to' if self.plan.wanted == RMST else 'by'} time {self.horizon:g}"
        return Scope(f'patients like those in "{self.population.name}"', period, self.horizon)

    @cached_property
    def model(self) -> HazardModel:
        return self.plan.model_under(self.spec.user_priors)

    def _curves_of(self, raw: "Raw") -> SurvivalCurves:
        coefficients = raw.coefficients.reshape(*raw.coefficients.shape[:2], -1)
        own = raw.arms.reshape(len(raw.arms), -1)
        return self.population.curves(self.plan.shape, coefficients, own, self.evidence, self.spec.seed)

    def _report(self, raw: "Raw") -> Reported:
        if self.plan.wanted == RMST:
            levels = self._curves_of(raw).restricted_means(self.horizon).reshape(raw.coefficients[:, 0].shape)
        else:
            levels = np.tensordot(self.plan.shape.average(self.horizon), raw.coefficients, (0, 1))
        effects = {
            effect_name(name): levels[at] - levels[self.plan.reference]
            for at, name in enumerate(self.plan.data.treatments)
            if at != self.plan.reference
        }
        terms = raw.coefficients[:, 1:] - raw.coefficients[self.plan.reference, 1:]
        over_time = {
            f"term {term} of {name}": one
            for name, own in zip(self.plan.data.treatments, terms)
            for term, one in enumerate(own[:2], 1)
            if one.any()
        }
        return Reported(effects | raw.sds | over_time, tuple(effects), (*raw.sds, *over_time))

    def sampled(self, model: HazardModel, sampling: Sampling) -> "HazardPosterior":
        from everyarm.engines.hazards.sampling import sample_hazards  # it loads numba, which a saved fit seldom needs

        found = sample_hazards(model, sampling, self.population.position or 0, self._report)
        return replace(found, draws={name: found.draws[name] for name in (*found.main, *found.raw.sds)})

    def refit_under(self, priors: UserPriors) -> Drawn:
        """With another prior on τ. The draws at hand are weighted for it, where they can stand for its posterior."""
        model, draws = self.plan.model_under(priors), self.posterior.draws
        assert model.tau and self.model.tau
        log_tau, old, new = np.log(draws["tau"].ravel()), log_prior_of(self.model.tau), log_prior_of(model.tau)
        weights = softmax(new.at(log_tau) - old.at(log_tau))
        if len(weights) * (weights @ weights) > MOST_DILUTION or self.model.tau.prior.family != "log-t":
            return self.sampled(model, replace(self.sampling.for_checks(), only_main=True))
        chosen = np.searchsorted(weights.cumsum(), (np.arange(len(weights)) + 0.5) / len(weights))
        return replace(self.posterior, draws={name: one.ravel()[chosen] for name, one in draws.items()})

    @cached_property
    def posterior(self) -> "HazardPosterior":
        return self.sampled(self.model, self.sampling)

    @cached_property
    def curves(self) -> SurvivalCurves:
        return self._curves_of(self.posterior.raw)

    @cached_property
    def effects(self) -> Effects:
        plan, draws, names = self.plan, self.posterior.draws, self.plan.data.treatments
        is_area, is_constant = plan.wanted == RMST, plan.shape.kind == "proportional"
        lasts = self.evidence >= self.horizon
        if is_area:  # which needs the baseline too
            with_curve = self.curves.curve_ends >= self.horizon
            lasts = np.outer(with_curve, with_curve)
        return Effects(
            treatments=names,
            reference=names[plan.reference],
            estimand=Estimand(
                plan.wanted.up_to(self.horizon if is_area or not is_constant else None),
                scope=self.scope if is_area else None,
            ),
            level=self.spec.level,
            is_posterior=True,
            joint=Sampled.of(
                [draws[name] for name in self.posterior.main],
                plan.reference,
                self.spec.seed,
                None if is_area else draws.get("tau"),
            ),
            observed_group=strong_components(len(names), *np.nonzero(lasts)) if is_area or not is_constant else None,
        )


def usual_times(curves: SurvivalCurves) -> tuple[float, ...]:
    """A few that span the follow-up, with an early one."""
    _, first, *later = round_times(curves.longest, MOST_TIMES_SHOWN).tolist()
    return first / 4, first, *later


def run_hazards(source: Data, spec: BayesSpec, sampling: Sampling) -> Run:
    plan, polynomials = plan_hazards(source, spec), []
    population = Population.chosen(source, plan.untied, plan.reference, spec.population)
    if spec.powers is not None:
        plan = plan.with_powers(tuple(sorted(np.atleast_1d(spec.powers).tolist())))
        refuse_any(plan.faults_for(plan.shape.terms))
    elif plan.shape.kind == "fractional":
        polynomials = all_polynomials(plan)
        if np.isnan(polynomials[0].aic):
            raise refusal("no fractional polynomial has a best fit to these events", "Leave `hazards` out.")
        plan = plan.with_powers(polynomials[0].shape.powers)
    return Run(plan, population, polynomials, spec, sampling)
