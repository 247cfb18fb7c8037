"""The conditional and unconditional likelihoods of Chootrakool and Shi (2008), for any network."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from everyarm.analyses.nma.ordered import fitted_cut_points, ordered_model, q_of_arms
from everyarm.analyses.nma.regression import Estimates, Network
from everyarm.core.arrays import Design, Floats, Ints, by_size
from everyarm.core.notes import Caution
from everyarm.core.summaries import Summary
from everyarm.data.dataset import Data
from everyarm.engines.averaging import average_mixed_model
from everyarm.engines.likelihood import counts
from everyarm.engines.likelihood.many_arms import MOST_ARMS_ON_A_GRID, many_arms
from everyarm.engines.likelihood.mixed_model import LARGEST_TAU, Batch, MixedModel, Peak, Point, Studies, batches_of
from everyarm.engines.likelihood.ordered import at_known_cuts
from everyarm.engines.likelihood.profile import profile_summary
from everyarm.engines.sampler.distributions import Prior
from everyarm.families.binary import BINARY
from everyarm.families.categories import Categories, reached, thresholds_of
from everyarm.families.cumulative import LATENT
from everyarm.families.events import can_be_exceeded, has_events, has_non_events
from everyarm.families.follow_up import log_follow_up
from everyarm.families.links import LinkName
from everyarm.families.measures import RR, Measure
from everyarm.families.normal import contrast_basis
from everyarm.families.ordered import ORDERED
from everyarm.families.smoothing import share_of_poisson_variance
from everyarm.families.zero_cells import added_counts
from everyarm.results.cut_points import CutPoints
from everyarm.terms.baseline_arms import BaselineArms

LIKELIHOODS: dict[tuple[bool, bool], Callable[..., counts.Expansion]] = {  # by being binomial, and conditional
    (True, True): counts.hypergeometric,
    (True, False): counts.binomial,
    (False, True): counts.multinomial,
    (False, False): counts.poisson,
}


class Counts(NamedTuple):
    """By arm: events among `size` patients or, if they are not binomial, over that much exposure."""

    events: Floats
    size: Floats
    is_binomial: bool

    def crude_level(self, arms: Ints) -> Floats:
        """The log odds or log rate of each row of the (studies, arms) array."""
        return counts.crude_level(self.events[arms], self.size[arms], binary=self.is_binomial)

    def batches(self, arms: Ints, basis: Floats, likelihood: Callable[..., counts.Expansion]) -> list[Batch]:
        return batches_of(
            arms, basis, lambda part: partial(likelihood, self.events[part][:, None], self.size[part][:, None])
        )


def _as_given(data: Data) -> Counts:
    is_binomial = BINARY.is_in(data)
    return Counts(data["events"], data["n" if is_binomial else "exposure"], is_binomial)


def _as_poisson(data: Data, measure: Measure) -> Counts:
    """For each binary arm, the Poisson count whose log rate has the estimate and variance of its log risk or hazard.

    So a large arm counts as it does under the normal approximation, and an arm with no events needs no correction.
    """
    events = data["events"]
    if measure == RR:
        share = share_of_poisson_variance(data)
        return Counts(events / share, data["n"] / share, False)
    non_events = np.where(has_non_events(data), data["n"] - events, added_counts(data, "proportional"))
    hazard, survived = np.log1p(events / non_events), non_events / (events + non_events)
    exposure = data["n"] * survived / exprel(-hazard)
    return Counts(exposure * hazard, exposure * np.exp(log_follow_up(data)), False)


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


def _best(model: MixedModel, start: Point, *, is_random: bool) -> Peak:
    common = model.maximise(start, free_tau=False)
    if not is_random:
        return common
    random = model.maximise(common.point._replace(tau=0.5), free_tau=True)
    return random if random.loglik > common.loglik + 1e-8 else common


def _model_of_counts(network: Network, sets: list[Ints]) -> tuple[MixedModel, Point, float]:
    """With a point to start from, and the likelihood's constant."""
    data, conditional = network.data, network.spec.likelihood != "unconditional"
    seen = _as_poisson(data, network.measure) if network.spec.likelihood == "poisson" else _as_given(data)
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
    peak = _best(model, start, is_random=is_random)

    def tau() -> dict[str, Summary]:
        def profile(sd: float) -> float:
            return model.maximise(peak.point._replace(tau=sd), free_tau=False, tolerance=0.02).loglik

        return {"tau": profile_summary(profile, peak.point.tau, peak.loglik, spec.level, 0.6, LARGEST_TAU)}

    coefficients, covariance = peak.point.coefficients, peak.covariance
    own_levels = sum(map(len, sets)) if model.free_levels else 0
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
        averaged=average_mixed_model(model, peak, network.priors.tau, freedom).of_first(width) if is_averaged else None,
        cuts=fitted_cut_points(network, sets, coefficients[width:], covariance[width:, width:]) if is_ordered else None,
        converged=peak.converged,
        notes=(unbounded,) if peak.point.tau >= LARGEST_TAU else (),
    )


def pool_arms(baseline: BaselineArms, design: Design, sd_prior: Prior | None) -> Estimates:
    """A regression of these arms' log odds, log hazards or log rates, with a normal random effect.

    It is averaged over the SD of that effect, if there is a prior for it.
    """
    events, size, is_binomial = _as_given(baseline.data)
    seen, arms = Counts(events[baseline.arms], size[baseline.arms], is_binomial), np.arange(len(baseline))
    likelihood = counts.binomial_hazard if baseline.as_hazard else LIKELIHOODS[is_binomial, False]
    offset = np.log(baseline.follow_up / (baseline.period or 1)) if baseline.as_hazard else np.zeros(len(arms))
    start = np.zeros(design.shape[1])
    start[0] = seen.crude_level(arms[None]).item() - offset.mean()
    batches = seen.batches(arms[:, None], np.ones((1, 1)), likelihood)
    return _pooled(design, batches, Point(start, 0.0, offset), sd_prior)


def pool_ordered_arms(
    cuts: CutPoints, link: LinkName, baseline: BaselineArms, design: Design, sd_prior: Prior | None
) -> Estimates:
    """Likewise for their levels at the first threshold, given the cut points."""
    counts = np.where(cuts.is_placed, reached(baseline.data), np.nan)
    seen = Categories.of(counts, baseline.data["n"]).take(baseline.arms)
    batches = batches_of(
        np.arange(len(baseline))[:, None],
        np.ones((1, 1)),
        lambda part: partial(at_known_cuts, seen.take(part[:, None]), LATENT[link], cuts.estimate),
    )
    return _pooled(design, batches, Point(np.zeros(design.shape[1]), 0.0, np.zeros(len(baseline))), sd_prior)


def _pooled(design: Design, batches: list[Batch], start: Point, sd_prior: Prior | None) -> Estimates:
    model, freedom = MixedModel(design, batches, free_levels=False), design.shape[0] - design.shape[1]
    peak = _best(model, start, is_random=freedom > 0)
    return Estimates(
        coefficients=peak.point.coefficients,
        covariance=peak.covariance,
        freedom=freedom,
        q=peak.q,
        tau2=peak.point.tau**2,
        averaged=average_mixed_model(model, peak, sd_prior, freedom) if sd_prior else None,
        converged=peak.converged,
    )
