"""Fitting the hyperparameters' proposals to their draws so far. `kernel/hyperparameters.py` says what they mean."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from everyarm.core.arrays import Floats, Ints
from everyarm.core.graph import strong_components
from everyarm.engines.sampler.kernel.structures import BINS

CLOSE_KNIT = 0.3  # a posterior correlation
WANTED_ACCEPTANCE = 0.45  # in warm-up, whose proposals are cruder than those that it leads to
TOO_MANY_AT_ONCE = 4  # on average

# The quantiles at the knots crowd towards the ends, since a chain sticks where it is seldom proposed. The first and
# last levels are the medians of the tails.
_EVEN = np.arange(1, BINS) / BINS
_AT_KNOTS = 0.6 * _EVEN + 0.4 * np.sin(np.pi / 2 * _EVEN) ** 2
LEVELS = np.r_[_AT_KNOTS[0] / 2, _AT_KNOTS, 1 - _AT_KNOTS[0] / 2]
SCORES = ndtri(LEVELS)
NORMAL_GAPS = np.diff(SCORES)


def first_knots(centre: Floats, scale: Floats) -> Floats:
    """Those of a normal distribution."""
    return _knots(centre[:, None] + scale[:, None] * SCORES)


def _knots(quantiles: Floats) -> Floats:
    """From those at LEVELS. A tail's scale is twice the distance to its median, which makes it generously wide."""
    knots = quantiles.copy()
    knots[:, 0], knots[:, -1] = 2 * (quantiles[:, 1] - quantiles[:, 0]), 2 * (quantiles[:, -1] - quantiles[:, -2])
    return knots


@cache
def _smoother(degree: int) -> Floats:
    """From a value for each gap to its fit by a polynomial in the normal score, weighted by the gaps' chances."""
    basis, chance = np.vander(SCORES[:-1] + NORMAL_GAPS / 2, degree + 1), np.diff(LEVELS)[:, None]
    return (chance * basis) @ np.linalg.solve(basis.T @ (chance * basis), basis.T)


def fit_knots(draws: Floats, old: Floats) -> Floats:
    """Smooth quantiles of each row of draws, kept apart so that a stuck chain can still leave.

    The gaps between quantiles, over those of a standard normal, are fitted by a gamma regression on the normal score.
    The fewer the draws, the lower its degree, and the more it is widened: too narrow a proposal costs the most.
    """
    count = draws.shape[1]
    quantiles = np.sort(draws, axis=1)[:, (LEVELS * count).astype(int)]
    stretch = (quantiles[:, 1:] - quantiles[:, :-1]) / NORMAL_GAPS
    reach = np.maximum(quantiles[:, -1] - quantiles[:, 0], (old[:, -2] - old[:, 1]) / 20)
    fitted = typical = reach[:, None] / (2 * SCORES[-1])
    for _ in range(3):  # steps of Fisher scoring
        fitted = fitted * np.exp(np.tanh((stretch / fitted - 1) @ _smoother(min(1 + count // 200, 3))))
    smooth = np.zeros_like(quantiles)
    (np.maximum(fitted, typical / 8) * (1 + 20 / count) * NORMAL_GAPS).cumsum(axis=1, out=smooth[:, 1:])
    return _knots(smooth + (quantiles - smooth)[:, 1:-1].sum(axis=1, keepdims=True) / (BINS - 1))


def fit_directions(draws: Floats, gaps: int) -> Floats:
    """Decorrelate the hyperparameters that are close knit, beyond what chance would make them in so many draws.

    Their covariance, with 0 between groups and a diagonal 0.1% larger, is written L·D·Lᵀ, where L is unit lower
    triangular. The directions are the columns of L, so the projections L⁻¹x are all but uncorrelated within a group.
    The gaps between cut points, which have a move of their own, join only each other. Returns the directions as rows.
    """
    count, length = draws.shape
    centred = draws - draws.sum(axis=1, keepdims=True) / length
    covariance = centred @ centred.T
    variance, is_gap = covariance.diagonal(), np.arange(count) >= count - gaps
    close_knit = covariance**2 > max(CLOSE_KNIT**2, 64 / length) * variance[:, None] * variance
    first, second = np.nonzero(close_knit & (is_gap[:, None] == is_gap))
    if (first == second).all():
        return np.eye(count)
    group = strong_components(count, first, second)
    root = np.linalg.cholesky(covariance * (group[:, None] == group) + np.diag(0.001 * variance + 1e-12))
    return np.ascontiguousarray((root / root.diagonal()).T)


def regroup(group_start: Ints, acceptance: float) -> Ints:
    """As few groups as keep the wanted acceptance, from that which these groups had.

    The log of a proposal's ratio is near normal, with a variance s² that adds up over its hyperparameters, and so it
    is accepted with the chance 2·Φ(−s/√2).
    """
    count, so_far = int(group_start[-1]), len(group_start) - 1
    needed = so_far * (ndtri(max(acceptance, 0.01) / 2) / ndtri(WANTED_ACCEPTANCE / 2)) ** 2
    groups = min(max(round(needed), count // TOO_MANY_AT_ONCE + 1), count)
    return np.arange(groups + 1) * count // max(groups, 1)
