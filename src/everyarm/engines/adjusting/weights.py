"""The weights of Signorovitch et al. (2010), under which some moments all average zero."""

from typing import NamedTuple, Self

import numpy as np

from everyarm.core.arrays import Floats

MOST_STEPS, FLATTEST = 200, 1e-13
EXACT, NEAR_ENOUGH = 1e-9, 1e-4  # imbalances in SDs: for the estimate, and for a resample


def whitened(moments: Floats) -> Floats:
    """Columns that ask the same of the weights, but are uncorrelated and of one size. Redundant ones go."""
    sizes = np.sqrt((moments**2).mean(axis=0))
    scaled = moments[:, sizes > 0] / sizes[sizes > 0]
    spread, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    is_needed = spread > 1e-12
    return np.asfortranarray(scaled @ (axes[:, is_needed] / np.sqrt(spread[is_needed])))


def _newton_steps(moments: Floats, weights: Floats, means: Floats) -> Floats:
    """On the log of the sum of the weights, whose curvature is the moments' weighted covariance."""
    products = np.stack([weights @ (moments * column[:, None]) for column in moments.T], axis=1)
    covariance = products / weights.sum(axis=1)[:, None, None] - means[:, :, None] * means[:, None, :]
    return -np.linalg.solve(covariance + FLATTEST * np.eye(moments.shape[1]), means[:, :, None])[:, :, 0]


@np.errstate(over="ignore", invalid="ignore")  # a step too far overflows, and is halved
def _solve(moments: Floats, counts: Floats, start: Floats, settled: float) -> tuple[Floats, Floats]:
    """For each row of counts, the α that minimises Σ count × exp(x′α), and those terms. NaN where there is none."""
    alpha, step = np.tile(start, (len(counts), 1)), np.zeros((len(counts), len(start)))
    lowest, found, todo = np.full(len(counts), np.inf), np.full(counts.shape, np.nan), np.arange(len(counts))
    for _ in range(MOST_STEPS):
        weights = (alpha[todo] + step[todo]) @ moments.T
        np.exp(weights, out=weights)
        weights *= counts if len(todo) == len(counts) else counts[todo]
        total = weights.sum(axis=1)
        means = weights @ moments / total[:, None]
        is_lower = total <= lowest[todo] * (1 + 1e-12)
        alpha[todo[is_lower]] += step[todo[is_lower]]
        lowest[todo[is_lower]] = total[is_lower]
        step[todo[~is_lower]] /= 2
        is_balanced = is_lower & (np.abs(means).max(axis=1, initial=0) < settled)
        found[todo[is_balanced]] = weights[is_balanced]
        # At a solution the sum is the exponential of the weights' entropy, and so cannot be under 1.
        goes_on = ~is_balanced & ~(total < 0.999)
        if (moved := goes_on & is_lower).any():
            rows = slice(None) if moved.all() else moved
            step[todo[rows]] = _newton_steps(moments, weights[rows], means[rows])
        if not len(todo := todo[goes_on]):
            break
    return alpha, found


class Matching(NamedTuple):
    moments: Floats  # (patients, moments), whitened
    alpha: Floats
    weights: Floats  # with a mean of 1

    @classmethod
    def to(cls, moments: Floats) -> Self | None:
        """None if the target lies outside the convex hull of the patients."""
        moments = whitened(moments)
        [alpha], [weights] = _solve(moments, np.ones((1, len(moments))), np.zeros(moments.shape[1]), EXACT)
        return None if np.isnan(weights[0]) else cls(moments, alpha, weights / weights.mean())

    def refitted(self, counts: Floats) -> Floats:
        """(resamples, patients), given how often each patient was drawn."""
        return _solve(self.moments, counts, self.alpha, NEAR_ENOUGH)[1]

    def allowed_for(self, influence: Floats) -> Floats:
        """Less the part that the weights would undo, by balancing the moments again."""
        root = np.sqrt(self.weights)
        scaled = np.divide(influence, root, out=np.zeros_like(root), where=root > 0)
        slopes = np.linalg.lstsq(self.moments * root[:, None], scaled, rcond=1e-6)[0]
        return influence - self.weights * (self.moments @ slopes)


def effective_size(weights: Floats) -> Floats:
    return weights.sum(axis=-1) ** 2 / (weights**2).sum(axis=-1)
