"""Ordered categories, as the mixed model takes them: with a predictor for each arm and threshold, side by side."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from everyarm.core.arrays import Floats, Ints
from everyarm.engines.likelihood.counts import Expansion
from everyarm.families.categories import Categories, linked_thresholds, placed_thresholds, without_extremes
from everyarm.families.cumulative import Latent, expand


class Finite(NamedTuple):
    """Counts whose cut points have a maximum, which is not at infinity or where two meet."""

    counts: Floats  # (arms, thresholds), cumulative
    column: Ints  # of each threshold's cut point; -1 for the first of each group that the arms link, which is 0
    placed: Ints


def at_distinct_thresholds(counts: Floats, n: Floats) -> tuple[Floats, Ints]:
    """The counts that place a cut point of their own; and for each threshold, the one whose cut point it has.

    A threshold that nobody reaches, or everybody, says nothing. Two with nobody between them share a cut point.
    """
    counts, own = without_extremes(counts, n), np.arange(counts.shape[1])
    for upper in range(1, len(own)):
        for lower in range(upper):
            both = ~np.isnan(counts[:, lower] + counts[:, upper])
            if both.any() and (counts[both, lower] == counts[both, upper]).all():
                own[own == own[upper]], counts[both, upper] = own[lower], np.nan
    return counts, own


def with_finite_cuts(counts: Floats, n: Floats) -> Finite:
    distinct, own = at_distinct_thresholds(counts, n)
    is_free = (own == np.arange(len(own))) & (own != own[linked_thresholds(without_extremes(counts, n))])
    return Finite(distinct, np.where(is_free, np.cumsum(is_free) - 1, -1)[own], placed_thresholds(counts, n))


def by_threshold(seen: Categories, latent: Latent, x: Floats) -> Expansion:
    """`seen` is of (studies, 1, arms), and the last axis of x runs over each arm's thresholds in turn."""
    loglik, score, information = expand(seen, x.reshape(*x.shape[:-1], -1, seen.thresholds), latent)
    by_arm = np.einsum("...aij,ab->...aibj", information, np.eye(score.shape[-2]))
    return Expansion(loglik.sum(axis=-1), score.reshape(x.shape), by_arm.reshape(*x.shape, x.shape[-1]))


def at_known_cuts(seen: Categories, latent: Latent, cuts: Floats, eta: Floats) -> Expansion:
    """With one predictor for each arm."""
    loglik, score, information = expand(seen, eta[..., None] - cuts, latent)
    own = information.sum(axis=(-2, -1))
    return Expansion(loglik.sum(axis=-1), score.sum(axis=-1), own[..., None] * np.eye(own.shape[-1]))


def constant(seen: Categories) -> float:
    """What ℓ leaves out: the logs of the multinomial coefficients."""
    return float(gammaln(seen.patients.sum(axis=-1) + 1).sum() - gammaln(seen.patients + 1).sum())
