"""The likelihood of each arm's line: for patients' rows or published totals, of a response or a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import xlogy

from everyarm.core.arrays import Floats, Ints, matvec
from everyarm.engines.multilevel.responses import ALMOST_ONE, TINY, Curve, Response

PRIOR_PATIENTS = 2  # the weight that an arm's residual variance gives to that of all the arms


class Arms(Protocol):
    """Some arms of one kind."""

    @property
    def count(self) -> int: ...

    @property
    def cells(self) -> int:
        """The work in one draw."""

    @property
    def data_points(self) -> int: ...

    def loglik(self, lines: Floats) -> Floats:
        """(draws, arms)"""

    def deviance(self, lines: Floats) -> Floats:
        """(draws, arms)"""

    def expanded(self, line: Floats) -> tuple[Floats, Floats]:
        """At one line for each arm: its score, and its expected information."""


def _products(points: Floats, lines: Floats) -> Floats:
    """(stacks, draws, points), from a stack of (terms, points) for each line of a draw."""
    return lines.transpose(1, 0, 2) @ points


def _outer(vectors: Floats, weights: Floats) -> Floats:
    return weights[:, None, None] * vectors[:, :, None] * vectors[:, None, :]


@dataclass(frozen=True, eq=False, repr=False)
class _Stacks:
    """Patients who had the same outcome, in stacks of one size that each belong to one arm."""

    points: Floats  # (stacks, terms, size)
    repeats: Floats  # (stacks, size, 1): how many patients are alike, and 0 for padding
    arm: Ints
    by_arm: Floats  # (stacks, arms)
    chance: Curve

    @classmethod
    def of(cls, arms: Sequence[Floats], chance: Curve) -> Self:
        rows = [np.column_stack(np.unique(one, axis=0, return_counts=True)) for one in arms]
        size = 1 + sum(map(len, rows)) // (6 * len(rows))
        padded = [np.pad(one, ((0, -len(one) % size), (0, 0))).reshape(-1, size, one.shape[1]) for one in rows]
        stacks, arm = np.concatenate(padded), np.repeat(np.arange(len(arms)), list(map(len, padded)))
        points = np.ascontiguousarray(stacks[..., :-1].transpose(0, 2, 1))
        return cls(points, stacks[..., -1:].copy(), arm, np.eye(len(arms))[arm], chance)

    def loglik(self, lines: Floats) -> Floats:
        chances = self.chance(_products(self.points, lines[:, self.arm]))
        return (np.log(chances + TINY) @ self.repeats)[..., 0].T @ self.by_arm

    def expanded(self, line: Floats, response: Response) -> tuple[Floats, Floats]:
        eta = _products(self.points, line[None, self.arm])
        density, repeats = response.density(eta), self.repeats.transpose(0, 2, 1)
        score = (self.points * repeats * density / (self.chance(eta) + TINY)).sum(axis=2)
        weights = repeats * density**2 / (response.event(eta) * response.no_event(eta) + TINY)
        information = (self.points * weights) @ self.points.transpose(0, 2, 1)
        return self.by_arm.T @ score, np.tensordot(self.by_arm, information, (0, 0))


class PatientResponses:
    """Each patient's is Bernoulli."""

    def __init__(self, points: Sequence[Floats], outcomes: Sequence[Floats], response: Response) -> None:
        self.response, self.count, self.data_points = response, len(points), sum(map(len, points))
        self.events = _Stacks.of([x[y == 1] for x, y in zip(points, outcomes)], response.event)
        self.others = _Stacks.of([x[y == 0] for x, y in zip(points, outcomes)], response.no_event)
        self.cells = self.events.repeats.size + self.others.repeats.size

    def loglik(self, lines: Floats) -> Floats:
        return self.events.loglik(lines) + self.others.loglik(lines)

    def deviance(self, lines: Floats) -> Floats:
        return -2 * self.loglik(lines)

    def expanded(self, line: Floats) -> tuple[Floats, Floats]:
        events, others = (one.expanded(line, self.response) for one in (self.events, self.others))
        return events[0] - others[0], events[1] + others[1]


class PublishedResponses:
    """Each arm's events are binomial, at the average risk of its points."""

    def __init__(self, points: Sequence[Floats], events: Floats, n: Floats, response: Response) -> None:
        self.points, self.response = np.stack([one.T for one in points]), response
        self.events, self.n, self.others = events, n, n - events
        self.count = self.data_points = len(n)
        self.cells, self.shares = self.points[:, 0].size, np.full(len(points[0]), 1 / len(points[0]))

    def risks(self, lines: Floats) -> Floats:
        return (self.response.event(_products(self.points, lines)) @ self.shares).T * ALMOST_ONE + TINY

    def loglik(self, lines: Floats) -> Floats:
        risk = self.risks(lines)
        return self.events * np.log(risk) + self.others * np.log1p(-risk)

    def deviance(self, lines: Floats) -> Floats:
        saturated = xlogy(self.events, self.events / self.n) + xlogy(self.others, self.others / self.n)
        return 2 * (saturated - self.loglik(lines))

    def expanded(self, line: Floats) -> tuple[Floats, Floats]:
        risk = self.risks(line[None])[0]
        slopes = (self.points * self.response.density(_products(self.points, line[None]))).mean(axis=2)
        precision = 1 / (risk * (1 - risk))
        return slopes * ((self.events - self.n * risk) * precision)[:, None], _outer(slopes, self.n * precision)


class PatientValues:
    """Normal about the line. Each arm's variance has a scaled inverse χ² prior, over which this is averaged."""

    def __init__(self, points: Sequence[Floats], outcomes: Sequence[Floats]) -> None:
        self.n = np.array(list(map(len, points)))
        self.count, self.data_points = len(points), int(self.n.sum())
        self.gram = np.stack([x.T @ x for x in points])
        self.best = np.stack([np.linalg.lstsq(x, y, rcond=1e-9)[0] for x, y in zip(points, outcomes)])
        self.least = np.array([np.sum((y - x @ line) ** 2) for x, y, line in zip(points, outcomes, self.best)])
        freedom = self.n - np.linalg.matrix_rank(self.gram, hermitian=True)
        # One patient's worth of the outcome's own variance keeps this above zero, however well the lines fit.
        crude = np.concatenate([y - y.mean() for y in outcomes]).var() or 1.0
        self.prior_squares = PRIOR_PATIENTS * (self.least.sum() + crude) / (freedom.sum() + 1)
        self.own_variance = (self.least + self.prior_squares) / (freedom + PRIOR_PATIENTS)
        self.cells = self.best.size

    def _squares(self, lines: Floats) -> Floats:
        apart = (lines - self.best).transpose(1, 0, 2)
        return self.least + ((apart @ self.gram) * apart).sum(axis=2).T

    def loglik(self, lines: Floats) -> Floats:
        return -(self.n + PRIOR_PATIENTS) / 2 * np.log(self._squares(lines) + self.prior_squares)

    def deviance(self, lines: Floats) -> Floats:
        """At the variance about each arm's own best line, which does not depend on the rest of the model."""
        return self._squares(lines) / self.own_variance

    def expanded(self, line: Floats) -> tuple[Floats, Floats]:
        precision = (self.n + PRIOR_PATIENTS) / (self._squares(line[None])[0] + self.prior_squares)
        information = precision[:, None, None] * self.gram
        return matvec(information, self.best - line), information

    def sds(self, lines: Floats, rng: np.random.Generator) -> Floats:
        """A draw of each arm's, given its line."""
        squares = self._squares(lines) + self.prior_squares
        return np.sqrt(squares / rng.chisquare(self.n + PRIOR_PATIENTS, squares.shape))


class PublishedValues:
    """Each arm's mean is normal about its line at its mean covariates, so nothing needs integrating."""

    def __init__(self, centres: Floats, mean: Floats, se: Floats) -> None:
        self.centres, self.mean, self.precision = centres, mean, se**-2
        self.count = self.data_points = len(mean)
        self.cells = centres.size

    def loglik(self, lines: Floats) -> Floats:
        return -self.deviance(lines) / 2

    def deviance(self, lines: Floats) -> Floats:
        return self.precision * (self.mean - np.vecdot(lines, self.centres)) ** 2

    def expanded(self, line: Floats) -> tuple[Floats, Floats]:
        pull = self.precision * (self.mean - np.vecdot(line, self.centres))
        return pull[:, None] * self.centres, _outer(self.centres, self.precision)
