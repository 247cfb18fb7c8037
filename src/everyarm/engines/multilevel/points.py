"""A few points that stand for a whole population, and how many are enough."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from everyarm.core.arrays import Floats, through_eigenvalues

FEWEST, MOST = 32, 2048
FINER = 4  # points are checked against so many times as many
NEGLIGIBLE = 0.03  # an error, in posterior SDs


def with_ones(covariates: Floats) -> Floats:
    """Whose product with a line is each patient's linear predictor."""
    return np.column_stack([np.ones(len(covariates)), covariates])


def _power(covariance: Floats, power: float) -> Floats:
    """Directions in which nothing varies are left out."""
    return through_eigenvalues(covariance, lambda spread: np.power(spread, power, out=0 * spread, where=spread > 1e-10))


def _covariance(points: Floats) -> Floats:
    deviations = points - points.mean(axis=0)
    return deviations.T @ deviations / len(points)


@dataclass(frozen=True, eq=False, repr=False)
class Cloud:
    """A population's standardised covariates, in an order whose every start is a fair sample. It may hold patients."""

    points: Floats
    mean: Floats

    def of_first(self, covariates: int) -> Self:
        return type(self)(self.points[:, :covariates], self.mean[:covariates])

    def thinned(self, count: int) -> Floats:
        """Moved to have the mean and covariance of the whole, so that only a link's third derivative adds error."""
        if not len(self.mean):
            return np.ones((1, 1))
        few = self.points[:count]
        stretch = _power(_covariance(few), -0.5) @ _power(_covariance(self.points), 0.5)
        return with_ones(self.mean + (few - few.mean(axis=0)) @ stretch)


def error_of(integrals: Callable[[int], Floats], count: int) -> Floats:
    """Of each of the (draws, quantities) that so many points give, in its SD over the draws."""
    coarse, fine = integrals(count), integrals(FINER * count)
    return np.sqrt(np.mean((coarse - fine) ** 2, axis=0) / fine.var(axis=0).clip(min=1e-16))


def enough_points(integrals: Callable[[int], Floats], count: int = FEWEST) -> int:
    while count < MOST and error_of(integrals, count).max(initial=0) > NEGLIGIBLE:
        count *= 2
    return count
