"""From influences or resamples, to a variance."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from everyarm.core.arrays import Flags, Floats
from everyarm.core.progress import task
from everyarm.families.scales import Scale

HIGHEST_LEVERAGE = 0.9  # beyond it one step no longer says what leaving a patient out would do
CELLS_AT_ONCE = 100_000
FEWEST_AT_ONCE = 8


class Variance(NamedTuple):
    value: float
    freedom: float = np.inf

    @classmethod
    def of_squares(cls, squares: Floats) -> Self:
        """Each has one degree of freedom, so their sum has few if a few make up most of it."""
        total = float(squares.sum())
        return cls(total, 1 / float(((squares / total) ** 2).sum()) if total else np.inf)

    def plus(self, known: float) -> "Variance":
        """By Satterthwaite's approximation."""
        total = self.value + known
        return Variance(total, self.freedom * (total / self.value) ** 2 if self.value else np.inf)


def jackknife_squares(influence: Floats, leverage: Floats) -> Floats:
    """Of how far leaving each patient out would move an estimate, by one Newton step."""
    return (influence / (1 - np.minimum(leverage, HIGHEST_LEVERAGE))) ** 2


def wilson_variances(risk: float, size: float, level: float, scale: Scale) -> Floats:
    """Those that would give a Wald interval on this scale the lower and the upper limit of Wilson's."""
    multiplier = ndtri((1 + level) / 2)
    pull = multiplier**2 / size
    limits = (risk + pull / 2 + np.array([-1, 1]) * np.sqrt(pull * risk * (1 - risk) + pull**2 / 4)) / (1 + pull)
    return ((scale.forward(limits) - scale.forward(np.array(risk))) / multiplier) ** 2


def leverages(design: Floats, weights: Floats) -> Floats:
    """In a weighted regression, whose columns may be redundant."""
    scaled = design * np.sqrt(weights)[:, None]
    return np.vecdot(scaled @ np.linalg.pinv(scaled.T @ scaled, rtol=1e-12, hermitian=True), scaled)


def bootstrap(statistic: Callable[[Floats], Floats], arms: Flags, resamples: int, seed: int) -> Floats:
    """Within arms, each of whose patients are adjacent. The statistic is given how often each was drawn, in rows."""
    rng, sizes, patients = np.random.default_rng(seed), arms.sum(axis=1), arms.shape[1]
    starts, at_once, values = np.cumsum(sizes) - sizes, max(CELLS_AT_ONCE // patients, FEWEST_AT_ONCE), []
    with task("Resampling") as show:
        for done in range(0, resamples, at_once):
            show(done, resamples)
            rows = min(at_once, resamples - done)
            drawn = np.hstack([rng.integers(start, start + size, (rows, size)) for start, size in zip(starts, sizes)])
            counts = np.bincount((drawn + patients * np.arange(rows)[:, None]).ravel(), minlength=rows * patients)
            values.append(statistic(counts.reshape(rows, patients).astype(float)))
    return np.concatenate(values)
