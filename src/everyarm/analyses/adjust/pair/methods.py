"""The patients' result in the target population, by either method and for any of the covariates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.analyses.adjust.pair.unadjusted import Unadjusted
from everyarm.analyses.adjust.simulated import Shapes
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.arrays import Floats
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.engines.adjusting.contrasts import Contrast, contrast_of
from everyarm.engines.adjusting.variances import Variance
from everyarm.engines.copula import normal_scores

Chosen = Sequence[int]  # the positions of some covariates


class Adjusted(NamedTuple):
    estimate: float
    variance: Variance
    levels: Floats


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

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes.of(self.pair.studies, self.pair.covariates, self.spec.margins)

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
