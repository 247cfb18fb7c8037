"""From data and a spec to the fit of whichever Bayesian model they call for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

from everyarm.analyses.bayes.fit import BayesianFit, fit_bayes
from everyarm.analyses.bayes.hazards.fit import HazardsFit, fit_hazards
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.data.dataset import Data
from everyarm.results.full_fit import remembered

AnyBayesianFit = BayesianFit | HazardsFit
Fitted = TypeVar("Fitted", bound=AnyBayesianFit)


def fit_any_bayes(source: Data, spec: BayesSpec) -> AnyBayesianFit:
    return fit_hazards(source, spec) if spec.models_hazards(source) else fit_bayes(source, spec)


def with_effects(fit: Fitted, effects: Literal["random", "common"], prior: Mapping[str, str] | None = None) -> Fitted:
    """The same model under a common effect or random effects. The first call may give the priors that it then has."""
    if fit.spec.effects == effects:
        return fit
    prior = prior or fit.spec.user_priors.without("tau").as_text()
    spec = replace(fit.spec, effects=effects, prior=prior, reference=fit.reference)
    refit: Callable[..., Any] = fit_hazards if isinstance(fit, HazardsFit) else fit_bayes
    return remembered(fit, f"{effects} effects", partial(refit, fit.source, spec))
