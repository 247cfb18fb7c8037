"""Population-average risks, rates and means, and the effects between them."""

from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtr

from everyarm.core.arrays import Floats


@cache
def logistic_mixture() -> tuple[Floats, Floats]:
    """Variances and weights: a logistic variable is normal with an SD of twice a Kolmogorov variable."""
    k = np.exp(np.arange(-1.35, 1.8, 0.15))
    j = np.arange(1, 40)[:, None]
    weight = k**2 * ((-1) ** (j - 1) * j**2 * np.exp(-2 * j**2 * k**2)).sum(axis=0)
    return 4 * k**2, weight / weight.sum()


@cache
def normal_grid() -> tuple[Floats, Floats]:
    """Points and weights of the trapezoid rule, which unlike Gauss-Hermite copes with a risk that rises steeply."""
    points = np.linspace(-7, 7, 57)
    density = np.exp(-(points**2) / 2)
    return points, density / density.sum()


def _log_risks_of_hazards(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    sd = np.sqrt(variance)
    risk = rest = 0 * mean
    for point, weight in zip(*normal_grid()):
        hazard = np.exp(np.clip(mean + sd * point, -600, 6.3))  # within which neither part underflows
        risk = risk - weight * np.expm1(-hazard)
        rest = rest + weight * np.exp(-hazard)
    return np.log(risk), np.where(risk < 0.5, np.log1p(-np.minimum(risk, 0.5)), np.log(rest))


def log_risks(link: str, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The logs of the average risk and of its complement, accurate far into either tail."""
    if link == "cloglog":
        return _log_risks_of_hazards(mean, variance)
    low = -np.abs(mean)
    if link == "probit":
        probit = np.asarray(low / np.sqrt(1 + variance))
        risk, is_far = ndtr(probit), probit < -30
        far_out = log_ndtr(probit, where=is_far, out=np.zeros_like(probit))  # which takes three times as long
    else:
        # Quadrature over the logistic's scale stays accurate for any SD, which Gauss-Hermite does not.
        risk = sum(weight * ndtr(low / np.sqrt(extra + variance)) for extra, weight in zip(*logistic_mixture()))
        is_far, far_out = low + variance < -20, low + variance / 2
    smaller, larger = np.where(is_far, far_out, np.log(np.maximum(risk, 1e-300))), np.log(1 - risk)
    return np.where(mean < 0, smaller, larger), np.where(mean < 0, larger, smaller)


def population_average(link: str, measure: str, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The average outcome, and the same on the scale whose differences are the measure."""
    if link == "identity":
        return mean, mean
    if link == "log":
        return np.exp(np.minimum(mean + variance / 2, 300)), mean + variance / 2
    log_risk, log_rest = log_risks(link, mean, variance)
    risk = np.exp(log_risk)
    if measure == "HR":
        return risk, np.log(-log_rest)
    if measure == "RD":
        return risk, risk
    if measure == "RR":
        return risk, log_risk
    return risk, log_risk - log_rest
