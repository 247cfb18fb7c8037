"""The trials as a regression, and the form in which each way of fitting it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from everyarm.analyses.nma.spec import IntervalKind, NmaSpec
from everyarm.core.arrays import Design, Floats, Ints
from everyarm.core.notes import Notes
from everyarm.core.summaries import Summary
from everyarm.data.dataset import Data
from everyarm.engines.averaging import Averaged
from everyarm.engines.least_squares import Regression, Solution
from everyarm.engines.spread import effect_columns, effects_design
from everyarm.families.events import bounded_across_studies, bounded_groups
from everyarm.families.family import Correction
from everyarm.families.measures import Measure
from everyarm.families.normal import ArmEstimates, Contrasts, arm_estimates, independent_contrasts
from everyarm.families.zero_cells import usual_correction
from everyarm.priors.empirical import EmpiricalPriors
from everyarm.results.cut_points import CutPoints
from everyarm.terms.covariates import Modifiers, modifiers


@dataclass(frozen=True, eq=False)
class Network:
    """The data as a regression, whose coefficients are the effects against the reference and then the slopes."""

    data: Data
    measure: Measure
    reference: int
    spec: NmaSpec
    priors: EmpiricalPriors
    group: Ints | None = None  # treatments outside the reference's are fitted against one of their own
    pooled_designs: Sequence[Ints] = ()  # under Mantel-Haenszel, the arms of each as (studies, arms)

    @property
    def correction(self) -> Correction:
        return usual_correction(self.measure) if self.spec.correction == "auto" else self.spec.correction

    @cached_property
    def bounded_group(self) -> Ints | None:
        """An effect that no event bounds is given only under netmeta's or the paper's correction, on request."""
        if self.group is not None or self.spec.likelihood != "normal" or self.spec.correction != "proportional":
            return self.group
        if self.spec.across_studies:
            return bounded_across_studies(self.data, self.measure)
        return bounded_groups(self.data, self.measure)

    @property
    def is_bounded(self) -> bool:
        """Whether every effect is estimable."""
        return self.bounded_group is None or not self.bounded_group.any()

    @cached_property
    def column(self) -> Ints:
        """Of each treatment; -1 for those that others are measured against."""
        return effect_columns(len(self.data.treatments), self.reference, self.group)

    @cached_property
    def modifiers(self) -> Modifiers:
        return modifiers(self.data, self.reference, self.spec.covariates, self.spec.slopes, self.spec.at)

    @property
    def _effects_design(self) -> Design:
        return effects_design(self.data, self.reference, self.group)

    @cached_property
    def design(self) -> Design:
        """By arm."""
        effects = self._effects_design
        return Design.side_by_side([effects, self.modifiers.design]) if self.spec.covariates else effects

    @cached_property
    def estimates(self) -> ArmEstimates:
        return arm_estimates(self.data, self.measure, self.correction)

    @cached_property
    def pairs(self) -> tuple[Floats, Floats]:
        return self.estimates.pairs()

    @cached_property
    def contrasts(self) -> Contrasts:
        return independent_contrasts(self.estimates)

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.contrasts.weights.times(self.design), self.contrasts.estimate, self.contrasts.variance)

    @cached_property
    def solution(self) -> Solution:
        """Of Model 1, or of the common effect, under the normal approximation."""
        return self.regression.solve(self.spec.estimator) if self.spec.is_random else self.regression.common

    def interval_for(self, freedom: int) -> IntervalKind:
        interval = self.spec.interval_for(freedom) if self.spec.is_random else "wald"
        return "hartung-knapp" if interval == "empirical" and not self.spec.is_model_1 else interval

    def by_treatment(self, coefficients: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Any further axis of either is kept."""
        count, further = len(coefficients) + 1, coefficients.shape[1:]  # the column -1 is then one of zeros
        effects, of_effects = np.zeros((count, *further)), np.zeros((count, count, *further))
        effects[:-1], of_effects[:-1, :-1] = coefficients, covariance
        return effects[self.column], of_effects.take(self.column, axis=0).take(self.column, axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimates:
    coefficients: Floats
    covariance: Floats
    freedom: int
    q: float  # the weighted squared residuals at the fitted heterogeneity
    tau2: Floats | float | None = None  # for every pair of treatments, or by pair
    variance_parameters: Callable[[], dict[str, Summary]] = dict
    loglik: float = np.nan
    parameter_count: int = 0
    averaged: Averaged | None = None  # over τ, for empirical intervals
    cuts: CutPoints | None = None
    converged: bool = True
    notes: Notes = ()

    @property
    def aic(self) -> float:
        return 2 * (self.parameter_count - self.loglik)
