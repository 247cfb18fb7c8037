"""A network of lines: all that its sampler is told."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.progress import checkpoint
from everyarm.engines.multilevel.likelihoods import Arms
from everyarm.engines.multilevel.responses import CELLS_AT_ONCE
from everyarm.engines.multilevel.ridges import Ridges
from everyarm.engines.sampler.model import Coefficient, Unknown


class Values(NamedTuple):
    """Of the parameters, each as its distance from its prior's mean. All begin with an axis of draws."""

    shared: Floats  # the coefficients, in their priors' SDs
    own: Floats  # (draws, studies, size): the baseline likewise; then uncorrelated random effects, in τ's unit
    log_tau: Floats  # in its unit, and 0 under common effects


def _moments(coefficients: tuple[Coefficient, ...]) -> tuple[Floats, Floats]:
    return np.array([one.mean for one in coefficients]), np.array([one.sd for one in coefficients], dtype=float)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinesModel:
    """An arm's line is its `design` times the `shared` coefficients. Its level adds its study's baseline, and perhaps
    a random effect of SD τ. Those of a study are correlated ½."""

    parts: tuple[Arms, ...]  # whose arms lie end to end
    study: Ints
    is_reference: Flags  # such an arm has no random effect
    design: Floats  # (arms, terms, shared)
    shared: tuple[Coefficient, ...]
    baselines: tuple[Coefficient, ...]
    tau: Unknown | None
    ridges: Ridges | None = None  # which only help the sampler

    @property
    def coefficients(self) -> tuple[Coefficient, ...]:
        return (*self.shared, *self.baselines)

    @property
    def unknowns(self) -> tuple[Unknown, ...]:
        return (self.tau,) if self.tau else ()

    @cached_property
    def by_study(self) -> Floats:
        """(arms, studies)"""
        return np.eye(len(self.baselines))[self.study]

    @cached_property
    def shared_design(self) -> Floats:
        return self.design * _moments(self.shared)[1]

    @cached_property
    def own_design(self) -> Floats:
        """(arms, size). A study with fewer arms than the largest has random effects that nothing uses."""
        varied = [np.flatnonzero((self.study == at) & ~self.is_reference) for at in range(len(self.baselines))]
        design = np.zeros((len(self.study), 1 + (max(map(len, varied)) if self.tau else 0)))
        design[:, 0] = _moments(self.baselines)[1][self.study]
        for arms in varied:
            if self.tau:
                design[arms, 1 : 1 + len(arms)] = self.tau.unit * np.linalg.cholesky((1 + np.eye(len(arms))) / 2)
        return design

    @cached_property
    def prior_lines(self) -> Floats:
        lines = self.design @ _moments(self.shared)[0]
        lines[:, 0] += _moments(self.baselines)[0][self.study]
        return lines

    @property
    def level_design(self) -> Floats:
        """(arms, shared + studies), in which a coefficient that touches a slope has no part."""
        is_level = ~self.design[:, 1:].any(axis=(0, 1))
        return np.hstack([self.shared_design[:, 0] * is_level, self.by_study * self.own_design[:, :1]])

    def shared_lines(self, shared: Floats) -> Floats:
        flat = shared @ self.shared_design.reshape(-1, len(self.shared)).T
        return self.prior_lines + flat.reshape(len(flat), *self.prior_lines.shape)

    def lines(self, values: Values) -> Floats:
        lines = self.shared_lines(values.shared)
        lines[..., 0] += np.vecdot(values.own[:, self.study], self.own_design)
        return lines

    def random_effect(self, values: Values, arm: int) -> Floats:
        return values.own[:, self.study[arm], 1:] @ self.own_design[arm, 1:]

    def named(self, values: Values) -> dict[str, Floats]:
        """Each parameter's draws, in its own units."""
        mean, sd = _moments(self.coefficients)
        draws = mean + sd * np.hstack([values.shared, values.own[..., 0]])
        named = {one.name: column for one, column in zip(self.coefficients, draws.T)}
        return named | {one.name: one.unit * np.exp(values.log_tau) for one in self.unknowns}

    def _with_arms(self) -> Iterator[tuple[Arms, slice]]:
        start = 0
        for part in self.parts:
            yield part, slice(start, start := start + part.count)

    def _by_arm(self, of: Callable[[Arms, Floats], Floats], lines: Floats) -> Floats:
        found = np.empty(lines.shape[:2])
        for part, arms in self._with_arms():
            step = max(CELLS_AT_ONCE // part.cells, 1)
            for start in range(0, len(lines), step):
                found[start : start + step, arms] = of(part, lines[start : start + step, arms])
                if start:
                    checkpoint()
        return found

    def log_densities(self, values: Values) -> tuple[Floats, Floats]:
        """The posterior given τ, in parts: that of the shared coefficients, and that of each study."""
        loglik = self._by_arm(lambda part, lines: part.loglik(lines), self.lines(values)) @ self.by_study
        by_study = loglik - values.own[..., 0] ** 2 / 2
        if self.tau:
            effects, log_tau = values.own[..., 1:], values.log_tau[:, None]
            by_study -= np.vecdot(effects, effects) * np.exp(-2 * log_tau) / 2 + effects.shape[2] * log_tau
        return -np.vecdot(values.shared, values.shared) / 2, by_study

    def expanded(self, line: Floats) -> tuple[Floats, Floats]:
        scores, informations = zip(*(part.expanded(line[arms]) for part, arms in self._with_arms()))
        return np.concatenate(scores), np.concatenate(informations)

    def deviances(self, lines: Floats) -> Floats:
        """(draws, arms)"""
        return self._by_arm(lambda part, own: part.deviance(own), lines)

    def statistics(self, values: Values) -> dict[str, float]:
        """pD takes the deviance at each arm's mean line."""
        lines = self.lines(values)
        residual, plug_in = (
            float(self.deviances(one).sum(axis=1).mean()) for one in (lines, lines.mean(axis=0, keepdims=True))
        )
        points, effective = sum(part.data_points for part in self.parts), residual - plug_in
        return {"residual_deviance": residual, "data_points": points, "pD": effective, "dic": residual + effective}
