"""Whether chains have converged."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.mixing import mixing
from everyarm.engines.sampler.posterior import Mixing


@lru_cache(maxsize=2)
def _normal_scores(size: int) -> Floats:
    lower_half = ndtri((np.arange(2, size + 2) / 2 - 3 / 8) / (size + 1 / 4))
    return np.concatenate([lower_half, -lower_half[-2::-1]])


def measure_mixing(draws: Floats) -> Mixing:
    """Of one quantity, as (chains, draws)."""
    half = draws.shape[1] // 2
    even = draws if draws.shape[1] == 2 * half else np.delete(draws, half, axis=1)
    flat = np.ascontiguousarray(even).ravel()
    if not np.isfinite(flat).all():
        return Mixing(np.inf, 0.0, 0.0)
    # A sort is several times quicker than an argsort, so carry each position in its value's last few bits.
    mask = (1 << flat.size.bit_length()) - 1
    keys = (flat.view(np.int64) & ~mask | np.arange(flat.size)).view(float)
    keys.sort()
    order = (keys.view(np.int64) & mask).astype(np.uint32)
    scratch = np.empty((2 * len(draws), half)), np.empty((2, flat.size)), np.empty((2, flat.size), dtype=np.uint32)
    return Mixing(*mixing(flat, order, _normal_scores(flat.size), *scratch))
