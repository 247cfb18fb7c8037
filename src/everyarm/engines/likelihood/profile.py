"""Profile-likelihood limits for an SD."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import ndtri

from everyarm.core.roots import NotConverged, root_between
from everyarm.core.summaries import Summary
from everyarm.engines.likelihood.mixed_model import LARGEST_TAU, ROUGHLY, MixedModel, Peak, Point

TOLERANCE = 3e-4
FIRST_STEP = 0.6  # in τ on the log scale, towards its upper limit


def profile_summary(
    loglik_at: Callable[[float], float], estimate: float, peak: float, level: float, step: float, most: float
) -> Summary:
    """The limits are where √(2·(peak − loglik_at(SD))) = Φ⁻¹((1 + level)/2).

    A lower limit that the likelihood has not reached by 0 is 0. An upper one not reached by `most` is infinite.
    There are none if `loglik_at` raises `NotConverged`: a fit that stopped short would make them too narrow.
    """

    @cache
    def beyond(sd: float) -> float:
        fall = 0.0 if sd == estimate else max(peak - loglik_at(sd), 0.0)
        return float(np.sqrt(2 * fall) - ndtri((1 + level) / 2))  # nearly straight, so the search is short

    def lower() -> float:
        return root_between(beyond, estimate, 0.0, TOLERANCE, 0.0) if beyond(0.0) > 0 else 0.0

    def upper() -> float:
        inside, outside = estimate, min(estimate + step, most)
        while beyond(outside) < 0:
            if outside >= most:
                return np.inf
            inside, outside = outside, min(2.5 * outside, most)
        return root_between(beyond, inside, outside, TOLERANCE, 0.0)

    try:
        return Summary(estimate, np.nan, lower(), upper())
    except NotConverged:
        return Summary(estimate)


def profile_tau(model: MixedModel, peak: Peak, level: float) -> Summary:
    fitted = {peak.point.tau: peak.point}

    def loglik_at(tau: float) -> float:
        found = model.maximise(_start_at(tau, fitted), free_tau=False, tolerance=ROUGHLY)
        if not found.gain < ROUGHLY:
            raise NotConverged(f"the fit at τ = {tau} did not converge")
        fitted[tau] = found.point
        return found.loglik

    return profile_summary(loglik_at, peak.point.tau, peak.loglik, level, FIRST_STEP, LARGEST_TAU)


def _start_at(tau: float, fitted: dict[float, Point]) -> Point:
    """Between the nearest fits on either side, or at the nearest if all lie on one."""
    below = fitted[max((one for one in fitted if one <= tau), default=min(fitted))]
    above = fitted[min((one for one in fitted if one >= tau), default=max(fitted))]
    share = (tau - below.tau) / (above.tau - below.tau) if above is not below else 0.0
    coefficients = below.coefficients + share * (above.coefficients - below.coefficients)
    return Point(coefficients, tau, below.level + share * (above.level - below.level))
