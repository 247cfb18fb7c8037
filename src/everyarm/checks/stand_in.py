"""The frequentist fit of the same trials, on which a check of any fit can be worked out without sampling."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from everyarm.analyses.bayes.conditional_fit import ConditionalFit
from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.bayes.fitting import refit_bayes
from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.nma.fit import FrequentistFit, fit_nma
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.analyses.spec import AnalysisSpec
from everyarm.core.errors import InputError
from everyarm.core.notes import Note
from everyarm.core.spec import options_of
from everyarm.data.selection import linked_trials
from everyarm.families.links import PROBIT_IN_LOGITS
from everyarm.families.measures import OR, PROBIT
from everyarm.families.ordered import link_of
from everyarm.families.zero_cells import usual_correction
from everyarm.results.full_fit import FullFit, remembered

WithinTrials = ConditionalFit | HazardsFit  # posteriors whose trials are weighed as the stand-in's are


def _spec_like(fit: FullFit) -> NmaSpec:
    if isinstance(fit, FrequentistFit):
        return replace(fit.spec, measure=fit.measure.name, reference=fit.reference)
    measure = fit.on_link_scale.measure if unit_of(fit) == 1 else OR
    options = {name: getattr(fit.spec, name) for name in options_of(AnalysisSpec)}
    options |= {
        "measure": measure.name,
        "reference": fit.reference,
        "horizon": None if measure.is_ratio else measure.horizon,
        "link": link_of(measure) if fit.relative.cuts else None,
    }
    options |= {"likelihood": "normal", "correction": usual_correction(measure)}  # all that a check can use
    options["effects"] = "common" if isinstance(fit, WithinTrials) and not fit.is_random else "random"
    if isinstance(fit, BayesianFit):
        covariates = tuple(name for name in fit.spec.covariates if name in fit.data.covariates)
        options |= {"covariates": covariates, "slopes": fit.spec.slopes}
        options["at"] = {name: fit.estimand.at[name] for name in covariates}
    return NmaSpec(**options)


def _of_trials(fit: FullFit, spec: NmaSpec) -> FrequentistFit | None:
    trials = fit.source
    if fit.analysis == "borrow" or not fit.data.randomised.all():
        trials = linked_trials(trials, trials.treatments.index(fit.reference))
    try:
        return fit_nma(trials, spec)
    except InputError:
        return None


def stand_in(fit: FullFit) -> FrequentistFit | None:
    """None where the events bound too few effects for any check."""
    found = fit if isinstance(fit, FrequentistFit) else None
    found = found or remembered(fit, "stand-in", lambda: _of_trials(fit, _spec_like(fit)))
    return found if found and found.workings.approximation else None


def with_prediction(fit: FullFit) -> FullFit | None:
    """A fit that says how far the effects vary between trials: this one if it does, and otherwise a frequentist one."""
    if fit.is_random:
        return fit.on_link_scale
    spec = _spec_like(fit)
    likelihood = "auto" if spec.likelihood == "mantel-haenszel" else spec.likelihood
    varying = _of_trials(fit, replace(spec, effects="random", likelihood=likelihood))
    return varying if varying and varying.is_random and varying.converged else None


def has_own_priors(fit: FullFit) -> bool:
    """On the effects, which the user gave."""
    return isinstance(fit, WithinTrials) and bool(fit.spec.user_priors.on_effects())


def of_trials_alone(fit: FullFit) -> FullFit | None:
    """The counterpart of a fit that has other studies too, or priors of the user's on its effects."""
    if isinstance(fit, FrequentistFit):
        return _of_trials(fit, _spec_like(fit))
    alone = fit.companions.get("rct_only", fit)
    if isinstance(alone, BayesianFit | HazardsFit) and has_own_priors(alone):
        prior = alone.spec.user_priors.without("effect").as_text()
        return refit_bayes(alone, replace(alone.spec, prior=prior, reference=alone.reference))
    return alone


def unit_of(fit: FullFit) -> float:
    """One unit of the fit's link, on the scale of its stand-in."""
    return PROBIT_IN_LOGITS if fit.on_link_scale.measure == PROBIT and not fit.relative.cuts else 1.0


def posterior_tau(fit: WithinTrials) -> float:
    """Its median, on the scale of the stand-in."""
    return float(np.median(fit.posterior["tau"])) * unit_of(fit) if fit.is_random else 0.0


def stand_in_notes(fit: FullFit) -> Iterator[Note]:
    if isinstance(fit, WithinTrials):
        held = ", with τ at its posterior median" if fit.is_random else ""
        yield Note("approximate_check", f"Each trial's weight is that of the normal approximation{held}.")
    elif not isinstance(fit, FrequentistFit) or fit.workings.approximation is not fit.workings.network:
        text = "Each trial's weight is that of the usual model, under the normal approximation, and so is not exact."
        yield Note("approximate_check", text)
    if isinstance(fit, BayesianFit) and fit.on_baseline:
        yield Note("covariates_ignored", "The weights take no account of the regression on baseline risk.")
