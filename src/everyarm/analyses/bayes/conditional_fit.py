"""A posterior of effects within trials, which are added to a separate model of the reference's outcome."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self, TypeVar

import numpy as np

from everyarm.analyses.bayes.baseline import PooledBaseline, baseline_of
from everyarm.analyses.bayes.derived import measure_between, on_another_measure
from everyarm.analyses.bayesian_spec import BayesianSpec
from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.engines.jags import Export
from everyarm.engines.sampler.model import Model
from everyarm.families.catalogue import absolute_scale
from everyarm.families.links import LINKS
from everyarm.families.measures import Measure
from everyarm.results.absolute import Baseline
from everyarm.results.economic import JointDraws, Outcomes, outcomes_from
from everyarm.results.effects import effect_name
from everyarm.results.posterior_fit import PosteriorFit
from everyarm.results.spec import GivenBaseline

Conditional = TypeVar("Conditional", bound="ConditionalFit")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConditionalFit(PosteriorFit):
    KEPT: ClassVar[tuple[str, ...]] = ("baseline",)

    spec: BayesianSpec
    derived_from: Self | None = None  # the fit on the link's own measure, if this one is on another

    @property
    @abstractmethod
    def _pooled(self) -> PooledBaseline: ...

    @cached_property
    def baseline(self) -> Baseline | None:
        if self.derived_from:
            return self.derived_from.baseline
        return baseline_of(self._pooled, self.estimand, self.posterior, self.spec.sampling)

    @property
    def on_link_scale(self) -> Self:
        return self.derived_from or self

    @property
    def baseline_priors(self) -> dict[str, str]:
        """Those of the model of the reference's outcome, where it has one of its own."""
        return self._pooled.model.describe_priors() if self.scope and self._pooled.is_separate else {}

    def _exports_of(self, model: Model) -> Mapping[str, Export]:
        """That of the effects, and that of the baseline where it is separate."""
        exports = {"": Export(model, self.spec.sampling)}
        if (pooled := self._pooled).is_separate:
            exports["baseline"] = Export(pooled.model, self.spec.sampling)
        return exports

    def _joint_draws(self, predictive: bool, baseline_risk: GivenBaseline) -> JointDraws:
        own, versus = self.on_link_scale, self.relative.versus
        rng = np.random.default_rng([self.seed, 4])
        effects = own.relative.samples()
        if predictive and self.is_random:
            noise = rng.standard_normal(effects.shape)
            effects = effects + self.posterior["tau"].ravel() * (noise - noise[versus]) / np.sqrt(2)
        if baseline_risk is None and self.scope is None:
            return JointDraws(effects, None)

        def outcomes(fit: ConditionalFit, draws: Floats, given: GivenBaseline) -> Outcomes:
            baseline = fit._baseline_for(given)
            scale = absolute_scale(fit.data, fit.measure)
            return outcomes_from(fit.relative, draws, scale, baseline, rng, predictive=predictive)

        if own is self:
            return JointDraws(effects, outcomes(self, effects, baseline_risk))
        pooled = outcomes(own, effects, None)
        effects = measure_between(pooled.draws, versus, self.measure)
        if baseline_risk is None:
            return JointDraws(effects, pooled._replace(scale=absolute_scale(self.data, self.measure)))
        return JointDraws(effects, outcomes(self, effects, baseline_risk))


def on_measure(fit: Conditional, measure: Measure) -> Conditional:
    """From a fit on the link's own."""
    if measure == fit.measure:
        return fit
    baseline = fit._baseline_for(None)
    effects = on_another_measure(fit.relative, LINKS[fit.link].scale, baseline, measure, fit.seed)
    by_name = dict(zip(map(effect_name, fit.treatments), effects.samples()))
    note = Note(
        "derived_measure",
        f"The {measure.plural} follow from the model's {fit.measure.plural} at the reference's risk, and would differ "
        f"at another. {baseline.scope.sentence('risk')}",
    )
    return replace(
        fit,
        derived_from=fit,
        relative=effects,
        posterior={name: by_name.get(name, chains).reshape(chains.shape) for name, chains in fit.posterior.items()},
        model={**fit.model, "measure": measure.name},
        diagnostics={**fit.diagnostics, "converged": fit.converged and baseline.converged},
        notes=(*fit.notes, note, *baseline.notes) if baseline.converged else (*baseline.notes, *fit.notes, note),
    )
