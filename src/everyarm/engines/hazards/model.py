"""A network of hazards in intervals of time:

    events ~ Poisson(exposure · exp(the study's baseline + basis · the treatment's coefficients + the arm's own effect))

The basis has a 1 first. Arms' own effects are N(0, τ²/2). A baseline is free in every interval, and is then eliminated
exactly, by conditioning on the interval's events; or else it is a combination of the basis too.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.engines.sampler.model import Coefficient, Unknown

BASELINE_SD = 1000.0  # of each coefficient of a baseline that follows the basis


@dataclass(frozen=True, eq=False)
class Curves:
    """One study's arms, in the intervals in which it had any event."""

    treatments: Ints
    events: Floats  # (intervals, arms)
    exposure: Floats  # likewise
    basis: Floats  # (intervals, terms)


@dataclass(frozen=True, eq=False)
class Published:
    """One independent contrast of a study that gives only hazard ratios, to whose variance τ² adds."""

    treatments: Ints
    weights: Floats  # of those
    basis: Floats  # averaged over its follow-up
    estimate: float
    variance: float

    def loglik(self, coefficients: Floats) -> float:
        """Under a common effect, with coefficients by treatment and term."""
        miss = self.estimate - self.weights @ coefficients[self.treatments] @ self.basis
        return float(-(miss**2 / self.variance + np.log(2 * np.pi * self.variance)) / 2)


class Nameable(NamedTuple):
    """The parameters that mean something by themselves, and so can be given a prior."""

    coefficients: tuple[Coefficient, ...]
    unknowns: tuple[Unknown, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class HazardModel:
    curves: tuple[Curves, ...]
    published: tuple[Published, ...]
    coefficients: tuple[Coefficient, ...]  # by treatment and then term, for those that are not held at zero
    places: Ints  # of those, among all the treatments' terms
    scales: Floats  # by which each one's SD is multiplied
    shape: tuple[int, int]  # treatments and terms
    tau: Unknown | None
    has_free_baselines: bool

    @cached_property
    def departure_sd(self) -> Unknown | None:
        return next((one.sd for one in self.coefficients if isinstance(one.sd, Unknown)), None)

    @property
    def unknowns(self) -> tuple[Unknown, ...]:
        return tuple(one for one in (self.tau, self.departure_sd) if one)

    def column_of_each(self, treatments: Ints) -> Ints:
        """(treatments, terms): positions among the `coefficients`, or -1."""
        columns = np.full(self.shape, -1)
        columns.ravel()[self.places] = np.arange(len(self.places))
        return columns[treatments]

    @property
    def nameable(self) -> Nameable:
        constants = (one for one, place in zip(self.coefficients, self.places) if place % self.shape[1] == 0)
        return Nameable(tuple(constants), self.unknowns)

    def describe_priors(self) -> dict[str, str]:
        return {one.name: one.describe_prior() for part in self.nameable for one in part}
