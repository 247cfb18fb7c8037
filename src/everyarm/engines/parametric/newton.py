"""Newton's method for a few parameters, where the likelihood need not be concave."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats

MOST_STEPS, MOST_HALVINGS = 100, 40
TOLERANCE = 1e-10  # in the log-likelihood still to be gained
ROUNDING = 1e-6  # as much of it as may be left when no step gains any more
FLATTEST = 1e-13  # curvature, as a share of the parameters' own


class Expansion(NamedTuple):
    """A log-likelihood about one point."""

    value: float
    gradient: Floats
    hessian: Floats

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(part).all() for part in self)


Expand = Callable[[Floats], Expansion]


class Summit(NamedTuple):
    """Where a search ended."""

    parameters: Floats
    loglik: float
    covariance: Floats | None = None  # only at a maximum


def _inverse_curvature(hessian: Floats) -> tuple[Floats, bool]:
    """Made positive definite, and whether it was so already. Scaling frees it from the parameters' units."""
    sizes = np.sqrt(np.abs(hessian.diagonal()).clip(min=1e-200))
    scales = np.outer(sizes, sizes)
    curvatures, directions = np.linalg.eigh(-hessian / scales)
    inverse = (directions / np.abs(curvatures).clip(min=FLATTEST)) @ directions.T / scales
    return (inverse + inverse.T) / 2, bool(curvatures[0] > FLATTEST)


def _climb(expand: Expand, point: Floats, step: Floats, height: float) -> tuple[Floats, Expansion] | None:
    """The step, halved until it gains something."""
    for _ in range(MOST_HALVINGS):
        there = expand(point + step)
        if there.is_finite and there.value > height:
            return point + step, there
        step = step / 2
    return None


@np.errstate(all="ignore")  # a step too far overflows, and is halved
def maximise(expand: Expand, start: Floats, has_escaped: Callable[[Floats], bool] = lambda _: False) -> Summit:
    point, here = start, expand(start)
    for _ in range(MOST_STEPS):
        if not here.is_finite or has_escaped(point):
            break
        inverse, is_concave = _inverse_curvature(here.hessian)
        step = inverse @ here.gradient
        gain = here.gradient @ step / 2
        if gain < TOLERANCE or (higher := _climb(expand, point, step, here.value)) is None:
            return Summit(point, here.value, inverse if is_concave and gain < ROUNDING else None)
        point, here = higher
    return Summit(point, here.value)
