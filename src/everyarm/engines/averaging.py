"""Averaging a regression over its SD τ, by the trapezoid rule in log τ, under a log-t prior.

Given τ, the coefficients are taken as normal about their estimate, as they are under a flat prior. A value of τ then
weighs its prior times the restricted likelihood.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import poch, softmax, stdtr

from everyarm.core.arrays import Floats
from everyarm.core.mixtures import NormalMixtures
from everyarm.engines.least_squares import Regression
from everyarm.engines.likelihood.mixed_model import LARGEST_TAU, MixedModel, Peak
from everyarm.engines.sampler.distributions import Prior

LONGEST_STEP = 0.4  # in log τ
SMALLEST = 1 / 8  # of a standard error: below this τ is as good as zero
CLOSE_ENOUGH = 0.02  # SEs, on average over τ. Where τ is large, the error of quadrature keeps a search from settling
NEGLIGIBLE = 1e-7  # a weight


class Given(NamedTuple):
    """A fit at one value of τ."""

    coefficients: Floats
    covariance: Floats
    restricted_loglik: float
    off_peak: float = 0.0  # how far from the peak a search ended without converging, in SEs


class Nodes(NamedTuple):
    taus: Floats  # the first is zero, and stands for all that are too small to matter
    log_prior: Floats


def nodes_for(log_t: Prior, least_se: float, large_tau: float, freedom: int, most: float = np.inf) -> Nodes:
    """They reach well beyond `large_tau`, past which the likelihood falls as a power of τ."""
    prior_freedom, location, spread = log_t.arguments
    step = min(LONGEST_STEP, freedom**-0.5)  # the likelihood's SD in log τ is at least 1/√(2·freedom)
    first = min(np.log(SMALLEST * least_se), location)
    last = min(max(np.log(large_tau), location) + 4 / freedom**0.5, np.log(most))
    z = (np.arange(first, last + step / 2, step) - location) / spread
    density = poch(prior_freedom / 2, 0.5) / np.sqrt(prior_freedom * np.pi)
    density = density * (1 + z**2 / prior_freedom) ** (-(prior_freedom + 1) / 2)
    shares = np.r_[stdtr(prior_freedom, z[0] - step / spread / 2), density * step / spread]
    return Nodes(np.r_[0, np.exp(location + spread * z)], np.log(shares))


@dataclass(frozen=True, eq=False)
class Averaged:
    """Each array has the values of τ on its last axis."""

    taus: Floats
    weights: Floats
    coefficients: Floats
    covariances: Floats
    converged: bool

    @classmethod
    def over(cls, nodes: Nodes, fit_at: Callable[[float], Given]) -> Self:
        fits = [fit_at(tau) for tau in nodes.taus.tolist()]
        weights = softmax(nodes.log_prior + [fit.restricted_loglik for fit in fits])
        kept = np.flatnonzero(weights > NEGLIGIBLE)
        return cls(
            nodes.taus[kept],
            weights[kept] / weights[kept].sum(),
            np.stack([fits[at].coefficients for at in kept], axis=-1),
            np.stack([fits[at].covariance for at in kept], axis=-1),
            bool(weights @ [fit.off_peak for fit in fits] < CLOSE_ENOUGH),
        )

    def of_first(self, count: int) -> "Averaged":
        """Of so many coefficients alone."""
        return replace(self, coefficients=self.coefficients[:count], covariances=self.covariances[:count, :count])

    @property
    def of_each_coefficient(self) -> NormalMixtures:
        return NormalMixtures(self.weights, self.coefficients, np.einsum("iin->in", self.covariances))

    @property
    def median_tau(self) -> float:
        return float(np.interp(0.5, np.cumsum(self.weights) - self.weights / 2, self.taus))


def nodes_of_regression(regression: Regression, log_t: Prior) -> Nodes:
    residual, freedom = regression.common.residual, max(regression.freedom, 1)
    large_variance = max(float(residual @ residual) / freedom, float(np.median(regression.variance)))
    return nodes_for(log_t, regression.variance.min() ** 0.5, large_variance**0.5, freedom)


def average_regression(regression: Regression, log_t: Prior) -> Averaged:
    def fit_at(tau: float) -> Given:
        solution = regression.at(tau**2)
        return Given(solution.coefficients, solution.covariance, solution.loglik(restricted=True))

    return Averaged.over(nodes_of_regression(regression, log_t), fit_at)


def average_mixed_model(model: MixedModel, peak: Peak, log_t: Prior, freedom: int) -> Averaged:
    """The coefficients are integrated out by Laplace's method. Each search starts where the last one ended."""
    point = peak.point

    def fit_at(tau: float) -> Given:
        nonlocal point
        found = model.maximise(point._replace(tau=tau), free_tau=False, tolerance=1e-3)
        point = found.point
        restricted = found.loglik + np.linalg.slogdet(found.covariance)[1] / 2
        off_peak = 0.0 if found.converged else (2 * found.gain) ** 0.5
        return Given(point.coefficients, found.covariance, restricted, off_peak)

    ses = np.sqrt(np.diag(peak.covariance))
    nodes = nodes_for(log_t, ses.min(), max(point.tau, np.median(ses) * freedom**0.5), freedom, LARGEST_TAU)
    return Averaged.over(nodes, fit_at)
