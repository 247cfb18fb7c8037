"""A Kalman filter for a curve's true level, which is read on an axis that is slightly wrong."""

from typing import Any, NamedTuple

import numpy as np

from everyarm.core.arrays import Floats

SHIFT, STRETCH = 0.001, 0.0015  # SDs: the ends of an axis are marked to within about a pixel


class Belief(NamedTuple):
    """Normal distributions of (level, shift, stretch). What is read is level + shift + stretch × (1 − level)."""

    mean: Floats  # (..., 3)
    covariance: Floats  # (..., 3, 3)

    @classmethod
    def at_start(cls, copies: int) -> "Belief":
        return cls(np.tile([1.0, 0, 0], (copies, 1)), np.tile(np.diag([0, SHIFT**2, STRETCH**2]), (copies, 1, 1)))

    def at(self, places: Any) -> "Belief":
        return Belief(self.mean[places], self.covariance[places])

    def carried(self, ratio: Floats, spread: Floats) -> "Belief":
        """Once the level is multiplied by a ratio that has this SD."""
        factors = np.where([True, False, False], ratio[:, None], 1)
        covariance = self.covariance * factors[:, None, :] * factors[:, :, None]
        covariance[..., 0, 0] += (self.mean[..., 0] * spread) ** 2 + 1e-14
        return Belief(self.mean * factors, covariance)

    def given(self, read: float, variance: float) -> tuple["Belief", Floats]:
        """And the deviance of that reading."""
        weights = np.array([1, 1, 1 - read])
        shared = self.covariance @ weights
        surprise, of_surprise = read - self.mean @ weights, shared @ weights + variance
        gain = shared / of_surprise[..., None]
        updated = Belief(
            self.mean + gain * surprise[..., None], self.covariance - gain[..., None] * shared[..., None, :]
        )
        return updated, surprise**2 / of_surprise + np.log(of_surprise)

    def smoothed(self, ratio: float, carried: "Belief", later: Floats) -> Floats:
        """Its mean, given the best estimate of the next state: Rauch, Tung and Striebel's backward step."""
        correction = np.linalg.solve(carried.covariance, later - carried.mean)
        return self.mean + self.covariance @ (correction * [ratio, 1, 1])
