"""An arm's events fix its average risk, so as its slopes move, its level follows a ridge, and that ridge is curved.

Where few events leave the slopes uncertain, a Gaussian would soon leave it. So levels are shifted by a function of the
slopes. The slopes stay as they are, and so the shift has a Jacobian of 1.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from everyarm.core.arrays import Floats
from everyarm.engines.multilevel.responses import Response


class Ridges(NamedTuple):
    """At its mean covariates, an arm's line is at z √(width² + b′ Σ b) plus a constant, for slopes b.

    That is exact for a probit link and normal covariates, and close enough for others.
    """

    covariance: Floats  # Σ
    z: Floats  # the probit of the arm's risk
    width: Floats

    @classmethod
    def of(cls, points: Sequence[Floats], risks: Floats, response: Response) -> Self:
        """No risk is 0 or 1."""
        risks = np.where(np.abs(risks - 0.5) < 0.01, 0.51, risks)
        z, covariance = ndtri(risks), np.stack([np.cov(one.T, bias=True)[1:, 1:] for one in points])
        return cls(covariance, z, (response.link(risks) - response.link(np.array(0.5))) / z)

    def heights(self, slopes: Floats) -> tuple[Floats, Floats]:
        """With their gradients. The slopes are (arms, draws, covariates)."""
        spread = slopes @ self.covariance
        root = np.sqrt(self.width[:, None] ** 2 + np.vecdot(spread, slopes))
        return self.z[:, None] * root, spread * (self.z[:, None] / root)[..., None]


class Bend(NamedTuple):
    """What the ridges add to the straight lines that a stand-in has for them."""

    ridges: Ridges
    gradient: Floats  # of those lines, as (arms, 1, covariates)
    height: Floats  # (arms, 1)
    response: Floats  # (arms, parameters): how the parameters of level best follow an arm that rises

    @classmethod
    def about(cls, ridges: Ridges, lines: Floats, design: Floats, weight: Floats) -> Self:
        """The `design` of the arms' levels is for parameters with standard normal priors."""
        slopes = lines[..., 1:].transpose(1, 0, 2)
        heights, gradients = ridges.heights(slopes)
        gradient = gradients.mean(axis=1, keepdims=True)
        height = (heights - np.vecdot(gradient, slopes)).mean(axis=1, keepdims=True)
        response = np.linalg.solve((design.T * weight) @ design + np.eye(design.shape[1]), design.T * weight).T
        return cls(ridges, gradient, height, response * design.any(axis=0))

    def shifts(self, lines: Floats) -> Floats:
        """(draws, parameters)"""
        slopes = lines[..., 1:].transpose(1, 0, 2)
        return (self.ridges.heights(slopes)[0] - np.vecdot(self.gradient, slopes) - self.height).T @ self.response
