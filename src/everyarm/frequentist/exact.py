"""The conditional and unconditional likelihoods of Chootrakool and Shi (2008), for any network."""

from functools import partial

import numpy as np

from everyarm.arrays import Design, Floats, Ints, by_size
from everyarm.data.dataset import Data
from everyarm.data.errors import Caution
from everyarm.data.network import has_events, has_non_events
from everyarm.data.normal import contrast_basis
from everyarm.frequentist import counts
from everyarm.frequentist.mixed_model import LARGEST_TAU, Batch, MixedModel, Peak, Point
from everyarm.frequentist.profile import profile_summary
from everyarm.frequentist.quadrature import normal_rule
from everyarm.frequentist.specification import Estimates, Network
from everyarm.results.uncertainty import Summary

ARM_NODES_IN_A_BATCH = 30_000  # bounds memory
RARE_BELOW = 10  # see docs/frequentist.md for the simulation behind this
LIKELIHOODS = {
    (True, True): counts.hypergeometric,
    (True, False): counts.binomial,
    (False, True): counts.multinomial,
    (False, False): counts.poisson,
}


def typical_events(data: Data) -> float:
    """The median, over studies, of the smallest count of events or of non-events in any arm."""
    fewest = np.fmin(data["events"], np.where(data.kind == "binary", data["n"] - data["events"], np.nan))
    return float(np.median(np.minimum.reduceat(fewest, data.first_arm)))


def _informative_sets(network: Network) -> list[Ints]:
    """The arms that are compared with each other, by size.

    An unbounded effect has its maximum at infinity, where a study falls apart into the groups that are bounded.
    """
    data = network.data
    key = data.study * len(data.treatments) + (0 if network.group is None else network.group[data.treatment])
    order = np.argsort(key, kind="stable")
    sets = [order[positions] for positions in by_size(np.unique(key, return_counts=True)[1]) if positions.shape[1] > 1]
    sets = [arms[has_events(data)[arms].any(axis=1) & has_non_events(data)[arms].any(axis=1)] for arms in sets]
    return [arms for arms in sets if len(arms)]


def _sizes(data: Data) -> Floats:
    return np.where(data.kind == "binary", data["n"], data["exposure"])


def _batches(data: Data, arms: Ints, basis: Floats, *, conditional: bool) -> list[Batch]:
    likelihood = LIKELIHOODS["binary" in data.kinds, conditional]
    parts = min(1 + arms.size * len(normal_rule(basis.shape[1])[1]) // ARM_NODES_IN_A_BATCH, len(arms))
    return [
        Batch(part, partial(likelihood, data["events"][part][:, None], _sizes(data)[part][:, None]), basis)
        for part in np.array_split(arms, parts)
    ]


def _crude_level(data: Data, arms: Ints) -> Floats:
    events, size = data["events"][arms].sum(axis=1, keepdims=True), _sizes(data)[arms].sum(axis=1, keepdims=True)
    return np.log(events / (size - events if "binary" in data.kinds else size))


def _best(model: MixedModel, start: Point, *, is_random: bool) -> Peak:
    common = model.maximise(start, free_tau=False)
    if not is_random:
        return common
    random = model.maximise(common.point._replace(tau=0.5), free_tau=True)
    return random if random.loglik > common.loglik + 1e-8 else common


def fit_exact(network: Network) -> Estimates:
    data, settings = network.data, network.settings
    conditional, sets, width = settings.likelihood == "conditional", _informative_sets(network), network.design.shape[1]
    if not sets:
        return Estimates(coefficients=np.zeros(width), covariance=np.eye(width), freedom=0, q=0.0)
    level = np.zeros(len(data.study))
    for arms in sets:
        level[arms] = _crude_level(data, arms)
    batches = [
        one for arms in sets for one in _batches(data, arms, contrast_basis(arms.shape[1]) / 2, conditional=conditional)
    ]
    model = MixedModel(network.design, batches, free_levels=not conditional)
    freedom = sum(arms.size - len(arms) for arms in sets) - width
    is_random = settings.is_random and freedom > 0
    peak = _best(model, Point(np.zeros(width), 0.0, level), is_random=is_random)

    def tau() -> dict[str, Summary]:
        def profile(sd: float) -> float:
            return model.maximise(peak.point._replace(tau=sd), free_tau=False, tolerance=0.02).loglik

        return {"tau": profile_summary(profile, peak.point.tau, peak.loglik, settings.level, 0.6, LARGEST_TAU)}

    binary = "binary" in data.kinds
    constant = sum(
        counts.constant(data["events"][arms], _sizes(data)[arms], binary=binary, conditional=conditional)
        for arms in sets
    )
    unbounded = Caution(
        f"The events do not bound τ, which was held at {LARGEST_TAU:g}. Use `bayes`, or a common effect."
    )
    return Estimates(
        coefficients=peak.point.coefficients,
        covariance=peak.covariance,
        freedom=freedom,
        q=peak.q,
        tau2=peak.point.tau**2 if is_random else None,
        variance_parameters=tau if is_random else dict,
        loglik=peak.loglik + constant,
        parameter_count=width + is_random + (not conditional) * sum(map(len, sets)),
        converged=peak.converged,
        notes=(unbounded,) if peak.point.tau >= LARGEST_TAU else (),
    )


def pool_arms(data: Data, arms: Ints) -> Peak:
    """The mean log odds or log rate of these arms, with a normal random effect and the exact likelihood."""
    model = MixedModel(
        Design.indicator(0 * data.study, 1), _batches(data, arms[:, None], np.ones((1, 1)), conditional=False), False
    )
    return _best(
        model, Point(_crude_level(data, arms[None])[0], 0.0, np.zeros(len(data.study))), is_random=len(arms) > 1
    )
