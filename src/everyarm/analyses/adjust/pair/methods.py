"""The patients' result in the target population, by either method and for any of the covariates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.analyses.adjust.pair.unadjusted import Unadjusted, variance_of_a_certain_risk
from everyarm.analyses.adjust.simulated import Shapes
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.engines.adjusting.contrasts import Contrast, Linearised, contrast_of, slopes_of_scale
from everyarm.engines.adjusting.variances import Variance, jackknife_squares, wilson_variances
from everyarm.engines.adjusting.weights import effective_size
from everyarm.engines.copula import normal_scores
from everyarm.families.measures import RD, RR

Chosen = Sequence[int]  # the positions of some covariates


class Adjusted(NamedTuple):
    estimate: float
    variance: Variance
    levels: Floats
    sides: tuple[Variance, Variance] | None = None  # for its lower and its upper limit, if they differ


@dataclass(frozen=True, eq=False)
class Method(ABC):
    unadjusted: Unadjusted
    spec: AdjustSpec

    @property
    def pair(self) -> Pair:
        return self.unadjusted.pair

    @cached_property
    def contrast(self) -> Contrast:
        """Its first patients are those with covariates."""
        own, others = self.pair.own, self.pair.published[0].times if self.unadjusted.is_one_model else None
        outcomes = [arm.outcome for arm in own] + ([others.event] if others else [])
        times = [np.ones(len(arm)) if arm.time is None else arm.time for arm in own] + ([others.time] if others else [])
        arms = np.repeat(np.eye(len(times), dtype=bool), list(map(len, times)), axis=1)
        return contrast_of(self.unadjusted.measure, arms, np.concatenate(outcomes), np.concatenate(times))

    def extended(self, of_patients: Floats, others: float) -> Floats:
        """With a value for each of the contrast's published patients too."""
        return np.r_[of_patients, np.full(len(self.contrast.time) - len(of_patients), others)]

    def jackknifed(self, result: Linearised, leverage: Floats, weights: Floats, besides: float = 0.0) -> Adjusted:
        """`besides` is any variance that the patients' influences leave out."""
        squares = jackknife_squares(result.influence, self.extended(leverage, 0))
        variance = Variance.of_squares(squares).plus(besides)
        measure = self.contrast.measure
        if measure not in (RD, RR) or measure.absolute is None or not np.isfinite(result.estimate):
            return Adjusted(result.estimate, variance, result.levels)
        # A risk near 0 or 1 is less sure on one side, so each arm brings Wilson's limits, as in Newcombe's interval.
        sides = np.full(2, besides)
        slopes = slopes_of_scale(measure, result.levels)
        for rows, risk, slope in zip(self.pair.arms, result.levels, slopes):
            is_certain = not 0 < risk < 1 or (own := squares[rows].sum() / slope**2) == 0
            size = float(effective_size(weights[rows])) if is_certain else risk * (1 - risk) / own
            sides += wilson_variances(risk, size, self.spec.level, measure.absolute)[:: int(np.sign(slope))]
            variance = variance.plus(slope**2 * variance_of_a_certain_risk(size) if is_certain else 0)
        below, above = (Variance(side, variance.freedom) for side in sides.tolist())
        return Adjusted(result.estimate, variance, result.levels, (below, above))

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes.of(self.pair.studies, self.pair.covariates, self.spec.margins)

    @cached_property
    def target_means(self) -> Floats:
        return self.shapes.moments(self.pair.population)[0]

    def simulate(self, count: int) -> Floats:
        correlation = np.atleast_2d(np.corrcoef(self.pair.covariates.T))
        return self.shapes.simulate(self.pair.population, normal_scores(correlation, count))

    @property
    @abstractmethod
    def target(self) -> Floats:
        """Simulated, as (patients, covariates)."""

    @property
    @abstractmethod
    def used(self) -> Chosen:
        """The covariates that it adjusts for."""

    @abstractmethod
    def adjusted_for(self, chosen: Chosen) -> Adjusted: ...

    @property
    @abstractmethod
    def result(self) -> Adjusted:
        """For all that are `used`."""

    @abstractmethod
    def tables(self) -> dict[str, Table]: ...

    @abstractmethod
    def notes(self) -> Iterator[Note]: ...
