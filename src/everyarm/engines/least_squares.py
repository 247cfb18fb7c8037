"""Model 1: independent contrasts whose variances all grow by one τ², so that every fit is weighted least squares.

y ~ N(X·β, diag(v + τ²))      the estimates y, with the design X and the variances v
w = 1/(v + τ²), W = diag(w)   the weights
e = y − X·b                   the residuals, where b estimates β
Q = Σ w·e²
P = W − W·X·(XᵀWX)⁻¹·XᵀW
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtri

from everyarm.core.arrays import Design, Floats
from everyarm.core.roots import root_between

Estimator = Literal["reml", "ml", "dl"]

SCAN_POINTS = 7


@dataclass(frozen=True, eq=False)
class Regression:
    design: Design
    estimate: Floats
    variance: Floats

    @property
    def freedom(self) -> int:
        return self.design.shape[0] - self.design.shape[1]

    def at(self, tau2: float) -> "Solution":
        """b = (XᵀWX)⁻¹·XᵀWy"""
        weight = 1 / (self.variance + tau2)
        information = self.design.gram(weight)
        coefficients = np.linalg.solve(information, self.design.transposed_dot(weight * self.estimate))
        return Solution(self, tau2, weight, information, coefficients, self.estimate - self.design.dot(coefficients))

    @cached_property
    def common(self) -> "Solution":
        return self.at(0.0)

    def solve(self, estimator: Estimator) -> "Solution":
        if self.freedom == 0:
            return self.common
        if estimator == "dl":
            return self.at(self._moment_estimate) if self._moment_estimate else self.common
        return self._maximise(restricted=estimator == "reml")

    @cached_property
    def _moment_estimate(self) -> float:
        """DerSimonian and Laird (1986): τ² = max(0, (Q − freedom)/trace P), with Q and P at τ² = 0."""
        return max(0.0, (self.common.q - self.freedom) / self.common.residual_weight)

    def _maximise(self, *, restricted: bool) -> "Solution":
        """The likelihood can have several peaks, so scan its slope and climb each one found.

        The slope is negative at the ceiling, whatever the weights; and once it is negative beyond the largest
        variance, it stays so.
        """
        largest = self.variance.max()
        ceiling = 2 * (self.common.residual @ self.common.residual / self.freedom + largest)
        floor = min(self.variance.min(), ceiling / 100)
        points = max(SCAN_POINTS, int(np.log(ceiling / floor))) if self.freedom < 200 else 3
        left, is_rising = self.common, self.common.is_rising(restricted)
        peaks = [] if is_rising else [left]
        for step in range(points):
            if not is_rising and (step == points - 1 or left.tau2 >= largest):
                break
            right = self.at(floor * (ceiling / floor) ** (step / (points - 1)))
            was_rising, is_rising = is_rising, right.is_rising(restricted)
            if was_rising and not is_rising:
                peaks.append(self._root(lambda solution: solution.slope(restricted), left, right))
            left = right
        return peaks[0] if len(peaks) == 1 else max(peaks or [left], key=lambda solution: solution.loglik(restricted))

    def tau2_limits(self, level: float) -> tuple[float, float]:
        """By the Q-profile method (Viechtbauer 2007): where Q at τ² meets the quantiles of its χ² distribution.

        Q falls as τ² grows, and Q(τ²) < Σ e(0)²/τ², which brackets each limit. 1/Q is nearly a straight line in τ².
        """

        def crossing(quantile: float) -> float:
            if self.common.q <= quantile:
                return 0.0
            beyond = self.at(float(self.common.residual @ self.common.residual / quantile))
            return self._root(lambda solution: 1 / quantile - 1 / solution.q, self.common, beyond).tau2

        return crossing(chdtri(self.freedom, (1 - level) / 2)), crossing(chdtri(self.freedom, (1 + level) / 2))

    def _root(self, function: Callable[["Solution"], float], older: "Solution", newer: "Solution") -> "Solution":
        tried = {older.tau2: older, newer.tau2: newer}

        def value_at(tau2: float) -> float:
            if tau2 not in tried:
                tried[tau2] = self.at(tau2)
            return function(tried[tau2])

        return tried[root_between(value_at, older.tau2, newer.tau2, 1e-9, self.variance.min())]


@dataclass(frozen=True, eq=False)
class Solution:
    regression: Regression
    tau2: float
    weight: Floats
    information: Floats
    coefficients: Floats
    residual: Floats

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.information)

    @cached_property
    def q(self) -> float:
        return float(self.weight @ self.residual**2)

    @cached_property
    def residual_weight(self) -> float:
        """trace P = Σ w − Σᵢ wᵢ²·[X·(XᵀWX)⁻¹·Xᵀ]ᵢᵢ"""
        return float(self.weight @ (1 - self.weight * self.regression.design.quadratic(self.covariance)))

    @cached_property
    def _squares(self) -> tuple[float, float]:
        """Σ w²·e² and Σ w²"""
        weighted = self.weight * self.residual
        return float(weighted @ weighted), float(self.weight @ self.weight)

    def slope(self, restricted: bool) -> float:
        """Has the sign of the likelihood's slope in τ², and is scaled to be nearly a straight line.

        2·(∂ℓ/∂τ²)/Σ w² = (Σ w²·e² − t)/Σ w²,   where t is trace P if restricted, and otherwise Σ w
        """
        observed, scale = self._squares
        return (observed - (self.residual_weight if restricted else float(self.weight.sum()))) / scale

    def is_rising(self, restricted: bool) -> bool:
        """As freedom·min w ≤ trace P ≤ Σ w, the slope's sign is mostly plain without the inverse that P needs."""
        if self.slope(restricted=False) > 0:
            return True
        if not restricted or self._squares[0] < self.regression.freedom * self.weight.min():
            return False
        return self.slope(restricted=True) > 0

    def loglik(self, restricted: bool) -> float:
        """ℓ = (Σ log(w/2π) − Q)/2, less log det(XᵀWX/2π)/2 if restricted."""
        value = np.log(self.weight / (2 * np.pi)).sum() - self.q
        if restricted:
            value -= np.linalg.slogdet(self.information / (2 * np.pi))[1]
        return float(value / 2)
