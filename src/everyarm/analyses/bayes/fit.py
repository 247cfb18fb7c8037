"""The result of `bayes`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

from everyarm.analyses.bayes.baseline import PooledBaseline, scope_of_baseline
from everyarm.analyses.bayes.conditional_fit import ConditionalFit, on_measure
from everyarm.analyses.bayes.cut_points import about_gaps, cut_points_of
from everyarm.analyses.bayes.plan import BayesPlan, plan_bayes, plan_notes
from everyarm.analyses.bayes.poor_fit import poor_fit
from everyarm.analyses.bayes.prior_sensitivity import prior_conflict, prior_sensitivity
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.bayes.structure import unidentified
from everyarm.core.errors import refusal
from everyarm.data.dataset import Data
from everyarm.engines.jags import Export
from everyarm.engines.sampler.posterior import Deviance, Drawn, Sampling
from everyarm.engines.sampler.sampling import sample
from everyarm.families.events import bounded_groups
from everyarm.families.survival.family import has_times
from everyarm.priors.given import UserPriors
from everyarm.results.absolute import Baseline
from everyarm.results.economic import JointDraws
from everyarm.results.effects import Effects
from everyarm.results.estimand import Estimand
from everyarm.results.full_fit import kind_of_analysis, record_of, remembered, structure_in_title
from everyarm.results.posterior_fit import no_predictive_draws
from everyarm.results.result import primed
from everyarm.results.spec import GivenBaseline
from everyarm.results.uncertainty import Sampled


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BayesianFit(ConditionalFit):
    """The result of `bayes`. Its checks, such as `node_split`, are methods too: `dir(fit)` lists them."""

    spec: BayesSpec
    on_baseline: bool  # the effects were regressed on each study's baseline
    row_deviance: Deviance

    @cached_property
    def plan(self) -> BayesPlan:
        """The model that was sampled, from which the checks start."""
        return self.derived_from.plan if self.derived_from else plan_bayes(self.source, self.spec, self.spec.sampling)

    @property
    def _pooled(self) -> PooledBaseline:
        return self.plan.pooled

    @property
    def title(self) -> str:
        return f"Bayesian {kind_of_analysis(self)}, {self.spec.effects} effects{structure_in_title(self)}"

    def _baseline_for(self, given: GivenBaseline) -> Baseline:
        if given is not None and self.on_baseline:
            raise refusal("these effects depend on the baseline risk", "Give it to the model, as `at` baseline_risk.")
        return super()._baseline_for(given)

    def _joint_draws(self, predictive: bool, baseline_risk: GivenBaseline) -> JointDraws:
        if predictive and self.on_baseline:
            raise no_predictive_draws()
        return super()._joint_draws(predictive, baseline_risk)

    def _source_of_draws(self) -> str:
        return f"the Bayesian {'random-effects' if self.is_random else 'common-effect'} model"

    def _run_until(self, ess: int) -> "BayesianFit":
        return fit_bayes(self.source, self.spec, self.spec.sampling.until(ess))

    def _exports(self) -> Mapping[str, Export]:
        return self._exports_of(self.plan.model)


def fit_bayes(source: Data, spec: BayesSpec, sampling: Sampling | None = None) -> BayesianFit:
    """Times to an event are pooled in two stages. Give `sampling` for a longer run than the spec's."""
    source, sampling = spec.summarising(source), sampling or spec.sampling
    plan = plan_bayes(source, spec, sampling)
    network, data = plan.network, plan.network.data
    posterior = sample(plan.model, sampling, network.report)
    identified, cuts = network.identified, cut_points_of(data, posterior.draws)
    group = identified.group if identified else bounded_groups(data)
    others = [posterior.draws[name] for name in network.effect_names]
    effects = Effects(
        treatments=data.treatments,
        reference=network.reference_name,
        estimand=Estimand(network.measure, at=plan.at),
        level=spec.level,
        is_posterior=True,
        joint=Sampled.of(others, network.reference, spec.seed, posterior.draws.get("tau")),
        bounded_group=group,
        linked_group=identified.linked if identified else None,
        tied_group=identified.structure.tied_group if identified else None,
        cuts=cuts,
    )
    scope = scope_of_baseline(plan.pooled, plan.at)

    def refit_under(priors: UserPriors) -> Drawn:
        return sample(priors.apply(network.described(*network.effects)), sampling.for_checks(), network.report)

    fit = BayesianFit(
        source=source,
        data=data,
        spec=spec,
        relative=effects,
        scope=scope,
        posterior=posterior.draws,
        link=network.link,
        unidentified=(*(unidentified(identified) if identified else ()), *(cuts.unknown if cuts else ())),
        on_baseline=network.on_baseline,
        row_deviance=posterior.deviance,
        model=record_of(
            "bayes",
            spec,
            effects,
            link=network.link,
            at=plan.at or None,
            on_baseline=network.on_baseline,
            hazards="cox" if has_times(source) else None,
            structure=identified.structure.label if identified else None,
            prior=spec.user_priors.as_text(),
            prior_distributions=plan.model.describe_priors(),
        ),
        statistics=posterior.statistics(),
        diagnostics=posterior.diagnostics(),
        notes=(
            *posterior.notes(),
            *plan_notes(plan, spec, group),
            *spec.about_hazards(source),
            *about_gaps(plan.model, cuts),
            *poor_fit(network, posterior),
            *prior_conflict(network, posterior),
            *prior_sensitivity(network, posterior, refit_under, spec.level),
            *(() if scope else plan.pooled.chosen.notes),
        ),
    )
    return on_measure(primed(fit, plan=plan), plan.wanted)
