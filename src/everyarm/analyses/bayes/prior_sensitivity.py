"""Whether the prior on τ conflicts with the trials, and how much it matters where they are few."""

from collections.abc import Callable

import numpy as np

from everyarm.analyses.bayes.model import NetworkModel
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.summaries import summarise
from everyarm.core.words import counted
from everyarm.engines.sampler.distributions import Prior, prior
from everyarm.engines.sampler.posterior import Drawn
from everyarm.priors.empirical import median_of
from everyarm.priors.given import UserPriors

FEW_DEGREES_OF_FREEDOM = 10
NOTABLE_CHANGE = 0.15  # in the width of the intervals


def prior_conflict(network: NetworkModel, posterior: Drawn) -> Notes:
    """Whether the trials differ by more than the prior on τ allows, however many there are."""
    if not network.is_random:
        return ()
    priors, tau = network.priors, network.user_priors.on_unknown(network.priors.tau)
    if priors.name == "weak" and network.has_default_tau:
        if priors.scale == priors.usual_scale:
            return ()
        text = (
            f"The trials differ by more than the usual prior on τ allows (alone, they put it near "
            f"{priors.spread.tau:.3g}), so its scale was raised from {priors.usual_scale:.3g} to "
            f"{priors.scale:.3g}."
        )
        return (Note("prior_widened", text),)
    if network.empirical_tau and not network.on_baseline:
        return priors.empirical.against_trials(priors.spread.tau, priors.spread.regression.freedom, "the weak `priors`")
    # Regression on the baseline may explain the differences, which this test cannot see.
    if network.on_baseline or priors.spread.p_at_most(float(np.quantile(posterior.draws["tau"], 0.975))) > 0.05:
        return ()
    return (
        Caution(
            "prior_conflict",
            f"The prior on τ, {tau.describe_prior()}, conflicts with the trials, which alone put it near "
            f"{priors.spread.tau:.3g}. The intervals may be too narrow.",
        ),
    )


def _other_prior(network: NetworkModel, factor: float) -> tuple[Prior, str]:
    """For τ, so many times as large as the default. Also returns its name."""
    if network.priors.name != "empirical":
        other = prior("half-normal", float(f"{factor * network.priors.scale:.3g}"))
        return other, str(other)
    other = network.priors.empirical.tau.times(factor)
    return other, f"an empirical prior with a median of {median_of(other):.2g}"


def prior_sensitivity(
    network: NetworkModel, posterior: Drawn, refit_under: Callable[[UserPriors], Drawn], level: float
) -> Notes:
    """Where few studies inform τ, refit under a narrower and a wider prior, and say what changes."""
    freedom = max(network.freedom, 0)
    if not network.is_random or freedom >= FEW_DEGREES_OF_FREEDOM:
        return ()

    def widths(one: Drawn) -> np.ndarray:
        summary = summarise(np.stack([one.draws[name].ravel() for name in one.main]), level)
        return np.asarray(summary.upper - summary.lower)

    findings, changes = [], []
    for factor in 0.5, 2:
        other, in_words = _other_prior(network, factor)
        kept = dict(network.user_priors.without("tau").by_name)
        refit = refit_under(UserPriors(kept | {"tau": other}))
        changes.append(float(np.median(widths(refit) / widths(posterior))) - 1)
        mark = "" if refit.converged else " (in a refit that did not converge)"
        findings.append(
            f"under {in_words} it is {np.median(refit.draws['tau']):.2g} and the effects' intervals change by "
            f"{changes[-1]:+z.0%}{mark}"
        )
    evidence = f"Only {counted(freedom, 'degree of freedom informs', 'degrees of freedom inform')} τ"
    if not freedom:
        evidence = "Heterogeneity cannot be estimated from these studies"
    text = (
        f"{evidence}, so the prior matters. The median of τ is {np.median(posterior.draws['tau']):.2g}; "
        f"{'; '.join(findings)}."
    )
    kind = Caution if max(map(abs, changes)) > NOTABLE_CHANGE else Note
    return (kind("prior_sensitivity", text),)
