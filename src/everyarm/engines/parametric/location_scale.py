"""Curves under which w = (log t − μ)/σ has a standard distribution: Weibull, log-normal and log-logistic."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_ndtr

from everyarm.core.arrays import Floats
from everyarm.engines.parametric.distribution import Distribution, Tally, columns
from everyarm.engines.parametric.newton import Expansion

LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


class Density(NamedTuple):
    """The log density of w, and its two derivatives."""

    log: Floats
    slope: Floats
    curvature: Floats


def expansion_in_location_and_log_scale(
    w: Floats, log_sigma: float, density: Density, log_survival: Floats, tally: Tally
) -> Expansion:
    """`log_survival` is needed only at the times when someone was censored."""
    events, is_censored = tally.events, tally.censored > 0
    censored, hazard = tally.censored[is_censored], np.exp(density.log[is_censored] - log_survival)
    value = events @ (density.log - log_sigma - np.log(tally.time)) + censored @ log_survival

    slope, curvature = events * density.slope, events * density.curvature  # in w
    slope[is_censored] -= censored * hazard
    curvature[is_censored] -= censored * hazard * (hazard + density.slope[is_censored])

    sigma, mixed = np.exp(log_sigma), curvature * w + slope
    gradient = -np.array([slope.sum() / sigma, slope @ w + events.sum()])
    hessian = np.array([[curvature.sum() / sigma**2, mixed.sum() / sigma], [mixed.sum() / sigma, mixed @ w]])
    return Expansion(value, gradient, hessian)


class LocationScale(Distribution):
    to_standard: Floats = np.array([[0.0, 1.0], [-1.0, 0.0]])  # from its parameters to μ and log σ
    parameters: tuple[str, ...] = "log_shape", "log_scale"

    @abstractmethod
    def density(self, w: Floats) -> Density: ...

    @abstractmethod
    def log_survival(self, w: Floats) -> Floats: ...

    def log_standard_hazard(self, w: Floats) -> Floats:
        return self.density(w).log - self.log_survival(w)

    def _standardised(self, parameters: Floats, times: Floats) -> tuple[Floats, Floats]:
        mu, log_sigma = columns(parameters @ self.to_standard.T)
        return (np.log(times) - mu) * np.exp(-log_sigma), log_sigma

    def cumulative_hazard(self, parameters: Floats, times: Floats) -> Floats:
        return -self.log_survival(self._standardised(parameters, times)[0])

    def log_hazard(self, parameters: Floats, times: Floats) -> Floats:
        w, log_sigma = self._standardised(parameters, times)
        return self.log_standard_hazard(w) - log_sigma - np.log(times)

    def start(self, tally: Tally) -> Floats:
        return np.linalg.solve(self.to_standard, [-tally.log_rate, 0])

    def expansion(self, parameters: Floats, tally: Tally) -> Expansion:
        [w], [[log_sigma]] = self._standardised(parameters[None], tally.time)
        value, gradient, hessian = expansion_in_location_and_log_scale(
            w, log_sigma, self.density(w), self.log_survival(w[tally.censored > 0]), tally
        )
        return Expansion(value, gradient @ self.to_standard, self.to_standard.T @ hessian @ self.to_standard)


class Weibull(LocationScale):
    formula = "EXP(-EXP(EXP(log_shape)*(LN(t)-log_scale)))"

    def density(self, w: Floats) -> Density:
        return Density(w - np.exp(w), -np.expm1(w), -np.exp(w))

    def log_survival(self, w: Floats) -> Floats:
        return -np.exp(w)

    def log_standard_hazard(self, w: Floats) -> Floats:
        """The general form cancels, far in the tail."""
        return w


class LogLogistic(LocationScale):
    formula = "1/(1+EXP(EXP(log_shape)*(LN(t)-log_scale)))"

    def density(self, w: Floats) -> Density:
        return Density(w + 2 * log_expit(-w), -np.tanh(w / 2), -2 * expit(w) * expit(-w))

    def log_survival(self, w: Floats) -> Floats:
        return log_expit(-w)


class LogNormal(LocationScale):
    to_standard = np.eye(2)
    parameters = "meanlog", "log_sdlog"
    formula = "NORMSDIST((meanlog-LN(t))/EXP(log_sdlog))"

    def density(self, w: Floats) -> Density:
        return Density(-(w**2) / 2 - LOG_ROOT_TWO_PI, -w, -np.ones_like(w))

    def log_survival(self, w: Floats) -> Floats:
        return log_ndtr(-w)
