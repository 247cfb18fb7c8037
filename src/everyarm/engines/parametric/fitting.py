"""One family fitted to one arm: a curve, or the reason why there is none."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.parametric.distribution import Distribution, Tally
from everyarm.engines.parametric.generalised_gamma import GeneralisedGamma
from everyarm.engines.parametric.gompertz import Exponential, Gompertz
from everyarm.engines.parametric.location_scale import LogLogistic, LogNormal, Weibull
from everyarm.engines.parametric.splines import Spline, knots_for

STANDARD: dict[str, Distribution] = {
    "exponential": Exponential(),
    "weibull": Weibull(),
    "gompertz": Gompertz(),
    "lognormal": LogNormal(),
    "loglogistic": LogLogistic(),
    "gengamma": GeneralisedGamma(),
}
INNER_KNOTS = {"rp1": 1, "rp2": 2}
FAMILIES = *STANDARD, *INNER_KNOTS
BATCH = 1000  # of draws, so that asking for more leaves the first as they were


def parameter_count(family: str) -> int:
    return INNER_KNOTS[family] + 2 if family in INNER_KNOTS else len(STANDARD[family].parameters)


def _distribution(family: str, knots: tuple[float, ...]) -> Distribution:
    return Spline(knots) if knots else STANDARD[family]


@dataclass(frozen=True, eq=False)
class CurveFit:
    family: str
    problem: str = ""  # why it must not be used
    loglik: float = np.nan  # known wherever there is a maximum, even one with a problem
    estimate: Floats = field(default_factory=lambda: np.empty(0))
    covariance: Floats = field(default_factory=lambda: np.empty((0, 0)))
    knots: tuple[float, ...] = ()  # of a spline, in log time

    @cached_property
    def distribution(self) -> Distribution:
        return _distribution(self.family, self.knots)

    @property
    def cholesky(self) -> Floats:
        return np.linalg.cholesky(self.covariance)

    def penalised(self, penalty: float) -> float:
        """AIC at a penalty of 2 for each parameter, and BIC at log n."""
        return penalty * parameter_count(self.family) - 2 * self.loglik

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, float]:
        """Normal about the estimate; and the share that were drawn again because their hazard went below zero."""
        batches: list[Floats] = []
        while (kept := sum(map(len, batches))) < count:
            batch = self.estimate + rng.standard_normal((BATCH, len(self.estimate))) @ self.cholesky.T
            batches.append(batch[self.distribution.is_proper(batch)])
        return np.concatenate(batches)[:count], 1 - kept / (BATCH * len(batches))


def fit_curve(family: str, tally: Tally) -> CurveFit:
    if not tally.events.any():
        return CurveFit(family, "there are no events")
    if np.count_nonzero(tally.events) < parameter_count(family):
        return CurveFit(family, "there are fewer distinct times of events than parameters")
    knots = knots_for(tally, INNER_KNOTS[family]) if family in INNER_KNOTS else ()
    if (np.diff(knots) < 1e-9).any():
        return CurveFit(family, "so many events are tied that two knots coincide")
    distribution = _distribution(family, knots)
    summit = distribution.summit(tally)
    problem = distribution.problem_at(summit)
    if summit.covariance is None:
        return CurveFit(family, problem)
    return CurveFit(family, problem, float(summit.loglik), summit.parameters, summit.covariance, knots)
