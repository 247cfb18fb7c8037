"""The conditional and unconditional likelihoods of Chootrakool and Shi (2008), for any network."""

import numpy as np

from everyarm.analyses.nma.arm_counts import LIKELIHOODS, as_given, as_poisson
from everyarm.analyses.nma.ordered import fitted_cut_points, ordered_model, q_of_arms
from everyarm.analyses.nma.regression import Estimates, Network
from everyarm.core.arrays import Ints, by_size
from everyarm.core.notes import Caution
from everyarm.core.summaries import Summary
from everyarm.engines.averaging import average_mixed_model
from everyarm.engines.likelihood import counts
from everyarm.engines.likelihood.many_arms import MOST_ARMS_ON_A_GRID, many_arms
from everyarm.engines.likelihood.mixed_model import LARGEST_TAU, MixedModel, Point, Studies
from everyarm.engines.likelihood.profile import profile_tau
from everyarm.families.categories import thresholds_of
from everyarm.families.events import can_be_exceeded, has_events
from everyarm.families.normal import contrast_basis
from everyarm.families.ordered import ORDERED


def _informative_sets(network: Network) -> list[Ints]:
    """The arms that are compared with each other, by size.

    An unbounded effect has its maximum at infinity, where a study falls apart into the groups that are bounded.
    """
    data = network.data
    key = data.study * len(data.treatments) + (0 if network.group is None else network.group[data.treatment])
    order = np.argsort(key, kind="stable")
    sets = [order[positions] for positions in by_size(np.unique(key, return_counts=True)[1]) if positions.shape[1] > 1]
    above, below = has_events(data), can_be_exceeded(data, network.measure)
    sets = [arms[above[arms].any(axis=1) & below[arms].any(axis=1)] for arms in sets]
    return [arms for arms in sets if len(arms)]


def _model_of_counts(network: Network, sets: list[Ints]) -> tuple[MixedModel, Point, float]:
    """With a point to start from, and the likelihood's constant."""
    data, conditional = network.data, network.spec.likelihood != "unconditional"
    seen = as_poisson(data, network.measure) if network.spec.likelihood == "poisson" else as_given(data)
    level, batches, constant = np.zeros(len(data.study)), list[Studies](), 0.0
    for arms in sets:
        level[arms] = seen.crude_level(arms)
        if conditional and arms.shape[1] > MOST_ARMS_ON_A_GRID:
            batches += many_arms(arms, seen.events, seen.size, is_binomial=seen.is_binomial)
        else:
            batches += seen.batches(arms, contrast_basis(arms.shape[1]) / 2, LIKELIHOODS[seen.is_binomial, conditional])
        constant += counts.constant(
            seen.events[arms], seen.size[arms], binary=seen.is_binomial, conditional=conditional
        )
    start = Point(np.zeros(network.design.shape[1]), 0.0, level)
    return MixedModel(network.design, batches, free_levels=not conditional), start, constant


def fit_exact(network: Network) -> Estimates:
    spec, is_ordered = network.spec, ORDERED.is_in(network.data)
    sets, width = _informative_sets(network), network.design.shape[1]
    if not sets:
        return Estimates(coefficients=np.zeros(width), covariance=np.eye(width), freedom=0, q=0.0)
    model, start, constant = (ordered_model if is_ordered else _model_of_counts)(network, sets)
    freedom = sum(arms.size - len(arms) for arms in sets) - width
    is_random = spec.is_random and freedom > 0
    is_averaged = width > 0 and network.interval_for(freedom) == "empirical"
    peak = model.best(start, is_random=is_random)

    def tau() -> dict[str, Summary]:
        return {"tau": profile_tau(model, peak, spec.level)}

    coefficients, covariance = peak.point.coefficients, peak.covariance
    own_levels = sum(map(len, sets)) if model.free_levels else 0
    averaged = average_mixed_model(model, peak, network.priors.tau, freedom).of_first(width) if is_averaged else None
    unbounded = Caution(
        "tau_unbounded",
        f"The events do not bound τ, which was held at {LARGEST_TAU:g}.",
    ).advising("Use `bayes`, or a common effect.")
    return Estimates(
        coefficients=coefficients[:width],
        covariance=covariance[:width, :width],
        freedom=freedom,
        q=q_of_arms(network, peak.point.tau, freedom) if thresholds_of(network.data)[1:] else peak.q,
        tau2=peak.point.tau**2 if is_random else None,
        variance_parameters=tau if is_random else dict,
        loglik=peak.loglik + constant,
        parameter_count=len(coefficients) + is_random + own_levels,
        averaged=averaged,
        cuts=fitted_cut_points(network, sets, coefficients[width:], covariance[width:, width:]) if is_ordered else None,
        converged=peak.converged and (averaged is None or averaged.converged),
        notes=(unbounded,) if peak.point.tau >= LARGEST_TAU else (),
    )
