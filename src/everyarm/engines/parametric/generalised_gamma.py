"""Prentice's generalised gamma, which is log-normal at Q = 0 and Weibull at Q = 1.

With w = (log t − μ)/σ and k = 1/Q², the variable u = k exp(Qw) is gamma with shape k.
"""

from functools import partial

import numpy as np
from scipy.special import exprel, gammainc, gammaincc, gammaln, log_ndtr

from everyarm.core.arrays import Floats
from everyarm.engines.parametric.distribution import Distribution, Tally, columns
from everyarm.engines.parametric.location_scale import (
    LOG_ROOT_TWO_PI,
    Density,
    LogNormal,
    Weibull,
    expansion_in_location_and_log_scale,
)
from everyarm.engines.parametric.newton import Expansion, Summit, maximise

NEARLY_NORMAL = 0.005  # a size of Q below which k is too large for the incomplete gamma function
LARGEST_Q = 12  # past which the curve is all but its limit, whose density ends at a cliff
LARGEST_SE_OF_Q = 10
LARGEST_EXPONENT = 600
UNDERFLOW = 1e-290


def _deviance(w: Floats, q: Floats) -> Floats:
    """2k(exp(Qw) − 1 − Qw), which tends to w² as Q does to 0."""
    y = q * w
    series = 1 + y / 3 * (1 + y / 4 * (1 + y / 5 * (1 + y / 6)))
    return w**2 * np.where(np.abs(y) < 0.01, series, 2 * (np.expm1(y.clip(max=LARGEST_EXPONENT)) - y) / y**2)


def _log_density(w: Floats, q: Floats) -> Floats:
    k = q**-2
    exact = gammaln(k) - (k - 0.5) * np.log(k) + k - LOG_ROOT_TWO_PI
    stirling_error = np.where(k > 100, q**2 / 12 - q**6 / 360 + q**10 / 1260, exact)
    return -_deviance(w, q) / 2 - LOG_ROOT_TWO_PI - stirling_error


def _log_lower_tail(k: Floats, log_u: Floats) -> Floats:
    """Where u or the tail underflows, the start of its series stands in."""
    u = np.exp(log_u)
    tail = gammainc(k, u)
    leading = k * log_u - u - gammaln(k + 1) - np.log1p(-u / (k + 1))
    return np.where(np.minimum(tail, u) < UNDERFLOW, leading, np.log(tail))


def _log_upper_tail(k: Floats, log_u: Floats) -> Floats:
    """Likewise, with the start of its continued fraction."""
    u = np.exp(log_u)
    tail = np.where(u < UNDERFLOW, -np.expm1(k * log_u - gammaln(k + 1)), gammaincc(k, u))
    return np.where(tail < UNDERFLOW, k * log_u - u - gammaln(k) - np.log(u + 1 - k), np.log(tail))


def _log_survival(w: Floats, q: Floats) -> Floats:
    """Each row of `w` has its own Q, in the column `q`."""
    found, k = np.empty_like(w), q**-2
    log_u = (np.log(k) + q * w).clip(max=LARGEST_EXPONENT)
    for rows, log_tail in (q[:, 0] >= NEARLY_NORMAL, _log_upper_tail), (q[:, 0] <= -NEARLY_NORMAL, _log_lower_tail):
        if rows.any():
            found[rows] = log_tail(k[rows], log_u[rows])
    if (rows := np.abs(q[:, 0]) < NEARLY_NORMAL).any():  # Barndorff-Nielsen's r*, whose error is of order Q³
        w, q = w[rows], q[rows]
        found[rows] = log_ndtr(-np.sign(w) * np.sqrt(_deviance(w, q)) - q / 3 + q**2 * w / 36)
    return found


def _standardised(parameters: Floats, times: Floats) -> tuple[Floats, Floats]:
    mu, log_sigma, q = columns(parameters)
    return (np.log(times) - mu) * np.exp(-log_sigma), q


def _has_escaped(parameters: Floats) -> bool:
    return abs(parameters[2]) > LARGEST_Q


class GeneralisedGamma(Distribution):
    parameters = "mu", "log_sigma", "Q"
    formula = (
        "IF(ABS(Q)<0.001,NORMSDIST((mu-LN(t))/EXP(log_sigma)),"
        "ABS(IF(Q>0,1,0)-GAMMADIST(EXP(Q*(LN(t)-mu)/EXP(log_sigma))/Q^2,1/Q^2,1,TRUE)))"
    )

    def cumulative_hazard(self, parameters: Floats, times: Floats) -> Floats:
        return -_log_survival(*_standardised(parameters, times))

    def log_hazard(self, parameters: Floats, times: Floats) -> Floats:
        w, q = _standardised(parameters, times)
        # Far in the tail the difference cancels, and the hazard of w is the slope of its log density.
        is_far = (w > 0) & (_deviance(w, q) > 1e8)
        of_w = np.where(is_far, np.log(w * exprel(q * w)), _log_density(w, q) - _log_survival(w, q))
        return of_w - columns(parameters)[1] - np.log(times)

    def start(self, tally: Tally) -> Floats:
        return np.r_[LogNormal().summit(tally).parameters, 0]

    def expansion(self, parameters: Floats, tally: Tally) -> Expansion:
        """The incomplete gamma function has no closed derivative in its shape, so those in Q are differences."""
        step = 1e-3 if abs(parameters[2]) < 0.1 else 1e-4  # near 0 the tails are less exact, but also less curved
        w, q = _standardised(parameters + np.outer([-1, 0, 1], [0, 0, step]), tally.time)
        densities = map(Density, _log_density(w, q), -w * exprel(q * w), -np.exp(q * w))
        below, at, above = (
            expansion_in_location_and_log_scale(w[0], parameters[1], density, log_survival, tally)
            for density, log_survival in zip(densities, _log_survival(w[:, tally.censored > 0], q))
        )
        hessian = np.empty((3, 3))
        hessian[:2, :2] = at.hessian
        hessian[2, :2] = hessian[:2, 2] = (above.gradient - below.gradient) / (2 * step)
        hessian[2, 2] = (above.value - 2 * at.value + below.value) / step**2
        return Expansion(at.value, np.append(at.gradient, (above.value - below.value) / (2 * step)), hessian)

    def summit(self, tally: Tally) -> Summit:
        """The likelihood can have several maxima, so it is climbed from both of the families that this one contains."""
        weibull = np.r_[Weibull.to_standard @ Weibull().summit(tally).parameters, 1]
        expand = partial(self.expansion, tally=tally)
        summits = (maximise(expand, start, _has_escaped) for start in (self.start(tally), weibull))
        return max(summits, key=lambda summit: np.nan_to_num(summit.loglik, nan=-np.inf))

    def problem_at(self, summit: Summit) -> str:
        if _has_escaped(summit.parameters):
            return "Q runs to its boundary, at infinity"
        # At any one Q the likelihood has a single maximum, so a search that finds none is lost on a ridge along Q.
        is_flat = summit.covariance is None or summit.covariance[2, 2] > LARGEST_SE_OF_Q**2
        return "the data do not determine Q" if is_flat else ""
