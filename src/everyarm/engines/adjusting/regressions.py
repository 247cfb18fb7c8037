"""Models of the patients' outcomes: logistic, linear, Poisson and Cox's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from everyarm.core.arrays import Floats
from everyarm.engines.adjusting.risk_sets import Tally, Timeline
from everyarm.engines.adjusting.variances import leverages
from everyarm.engines.parametric.newton import Expansion, maximise

LARGEST_SE = 25  # of a coefficient, for one SD of its column. Beyond it the likelihood has no summit
PRIOR_SD = 2.5  # of each coefficient then


class Fitted(NamedTuple):
    coefficients: Floats
    covariance: Floats  # the inverse of the information
    precision: float  # of the prior on each coefficient, which is zero unless one would be infinite


@dataclass(frozen=True, eq=False)
class Regression(ABC):
    design: Floats  # whose columns have SDs near 1
    outcome: Floats
    time: Floats

    @abstractmethod
    def _expand(self, coefficients: Floats) -> Expansion: ...

    @property
    @abstractmethod
    def scores(self) -> Floats:
        """(patients, coefficients)"""

    @property
    @abstractmethod
    def leverage(self) -> Floats: ...

    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def _start(self) -> Floats:
        return np.zeros(self.design.shape[1])

    def _fitted_under(self, precision: float) -> Fitted | None:
        def expand(coefficients: Floats) -> Expansion:
            value, gradient, hessian = self._expand(coefficients)
            away = coefficients - self._start
            return Expansion(
                value - precision * float(away @ away) / 2,
                gradient - precision * away,
                hessian - precision * np.eye(len(away)),
            )

        coefficients, _, covariance = maximise(expand, self._start)
        if covariance is None or covariance.diagonal().max() > LARGEST_SE**2:
            return None
        return Fitted(coefficients, covariance, precision)

    @cached_property
    def fitted(self) -> Fitted:
        fitted = self._fitted_under(0.0) or self._fitted_under(PRIOR_SD**-2)
        assert fitted is not None  # the prior makes it strictly concave
        return fitted

    def influence(self, slopes: Floats) -> Floats:
        """On something that has these slopes against the coefficients."""
        return self.scores @ (self.fitted.covariance @ slopes)

    def variance_from_prior(self, slopes: Floats) -> float:
        """What the patients' influences leave out."""
        return self.fitted.precision * float(((self.fitted.covariance @ slopes) ** 2).sum())


class Canonical(NamedTuple):
    """An exponential family: its cumulant function, that function's two derivatives, and the inverse of the first."""

    cumulant: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]
    link: Callable[[Floats], Floats]


LOGISTIC = Canonical(
    lambda eta: np.logaddexp(0, eta), expit, lambda eta: expit(eta) * expit(-eta), lambda p: np.log(p / (1 - p))
)
LINEAR = Canonical(lambda eta: eta**2 / 2, np.asarray, np.ones_like, np.asarray)
POISSON = Canonical(np.exp, np.exp, np.exp, np.log)


@dataclass(frozen=True, eq=False)
class Generalised(Regression):
    """Its first column is the intercept."""

    family: Canonical

    @cached_property
    def _start(self) -> Floats:
        return np.r_[self.family.link(self.outcome.sum() / self.time.sum()), np.zeros(self.design.shape[1] - 1)]

    def _parts(self, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        eta = self.design @ coefficients
        return eta, self.outcome - self.time * self.family.mean(eta), self.time * self.family.variance(eta)

    def _expand(self, coefficients: Floats) -> Expansion:
        eta, residual, variance = self._parts(coefficients)
        value = float(self.outcome @ eta - self.time @ self.family.cumulant(eta))
        return Expansion(value, residual @ self.design, -(self.design.T * variance) @ self.design)

    @cached_property
    def fitted(self) -> Fitted:
        if self.family is not LINEAR:
            return super().fitted
        covariance = np.linalg.inv(self.design.T @ self.design)
        return Fitted(covariance @ (self.outcome @ self.design), covariance, 0.0)

    @property
    def scores(self) -> Floats:
        return self.design * self._parts(self.fitted.coefficients)[1][:, None]

    @property
    def leverage(self) -> Floats:
        return np.vecdot(self.design @ self.fitted.covariance, self.design) * self._parts(self.fitted.coefficients)[2]

    @property
    def dispersion(self) -> float:
        """Pearson's."""
        _, residual, variance = self._parts(self.fitted.coefficients)
        return 1.0 if self.family is LOGISTIC else (residual**2 / variance).sum() / np.subtract(*self.design.shape)


class AtEvents(NamedTuple):
    risk: Floats  # of each patient, relative to the baseline
    hazard: Floats  # of the baseline, at each event
    mean: Floats  # (coefficients, events): of the design, over those at risk


class CoxRegression(Regression):
    """With Efron's ties."""

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.time, self.outcome > 0)

    def _at_events(self, coefficients: Floats) -> AtEvents:
        risk, line = np.exp(self.design @ coefficients), self.timeline
        sums = line.remaining(line.tally(np.vstack([risk, self.design.T * risk]), np.ones(len(risk), dtype=bool)))
        return AtEvents(risk, 1 / sums[0], sums[1:] / sums[0])

    def while_at_risk(self, of_events: Floats) -> Floats:
        """Each patient's total over the events at which they were at risk."""
        return self.timeline.by_patient(self.timeline.through_remaining(of_events))

    def at_own_event(self, of_events: Floats) -> Floats:
        """Each patient's average over the events that tie with their own, or zero."""
        average = self.timeline.by_time(of_events) / self.timeline.ties
        return self.timeline.by_patient(Tally(average, np.zeros_like(average)))

    def _expand(self, coefficients: Floats) -> Expansion:
        risk, hazard, mean = self._at_events(coefficients)
        observed, expected = self.outcome @ self.design, risk * self.while_at_risk(hazard)
        hessian = mean @ mean.T - (self.design.T * expected) @ self.design
        return Expansion(observed @ coefficients + np.log(hazard).sum(), observed - mean.sum(axis=1), hessian)

    @cached_property
    def at_events(self) -> AtEvents:
        return self._at_events(self.fitted.coefficients)

    @cached_property
    def _expected(self) -> Floats:
        return self.at_events.risk * self.while_at_risk(self.at_events.hazard)

    @property
    def scores(self) -> Floats:
        risk, hazard, mean = self.at_events
        centres = self.at_own_event(mean) - risk * self.while_at_risk(mean * hazard)
        return self.design * (self.outcome - self._expected)[:, None] - centres.T

    @property
    def leverage(self) -> Floats:
        """That of the Poisson model which has the same likelihood, but with one level for its baseline."""
        return leverages(np.c_[np.ones(len(self.design)), self.design], self._expected)
