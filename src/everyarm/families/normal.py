"""The normal approximation: each arm's estimate on a measure's scale, and each study's independent contrasts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from everyarm.core.arrays import Design, Floats, Ints, ranges
from everyarm.data.dataset import Data
from everyarm.families.catalogue import families_of
from everyarm.families.family import Correction
from everyarm.families.measures import Measure
from everyarm.families.zero_cells import usual_correction


@dataclass(frozen=True, eq=False)
class ArmEstimates:
    data: Data
    estimate: Floats
    variance: Floats
    shared_error: Floats  # loading on one error common to a study's arms: that of an SMD's pooled SD

    def covariance(self, arms: Ints) -> Floats:
        """A matrix for each row of the (studies, arms) array."""
        shared = self.shared_error[arms]
        matrices = self.variance[arms, None] * np.eye(arms.shape[1]) + shared[:, :, None] * shared[:, None, :]
        for row, study in enumerate(self.data.study[arms[:, 0]].tolist() if self.data.covariances else ()):
            if (own := self.data.covariances.get(self.data.studies[study])) is not None:
                matrices[row] = own
        return matrices

    def pairs(self) -> tuple[Floats, Floats]:
        """The difference and its variance, for each of `data.arm_pairs`."""

        def of_differences(arms: Ints) -> Floats:
            matrix = self.covariance(arms)
            own = np.einsum("sii->si", matrix)
            return own[:, :, None] + own[:, None] - 2 * matrix

        first, second = self.data.arm_pairs
        return self.estimate[first] - self.estimate[second], for_each_pair(self.data, of_differences)

    def independent_share(self, tau2: float) -> Floats | float:
        """Of each pair's precision. It is 1, unless arms that were kept apart share their comparator."""
        if not self.data.is_repeat.any():
            return 1.0
        first, second = self.data.arm_pairs
        precision, run = 1 / (self.variance + tau2 / 2), np.cumsum(~self.data.is_repeat)
        of_treatment = np.bincount(run, precision)[run]
        return (precision[first] + precision[second]) / (of_treatment[first] + of_treatment[second])


def for_each_pair(data: Data, matrices: Callable[[Ints], Floats]) -> Floats:
    """A value for each of `arm_pairs`, from a matrix for each row of a (studies, arms) array."""
    size_of_pair = data.sizes[data.study[data.arm_pairs[0]]]
    values = np.empty(len(size_of_pair))
    for arms in data.by_size():
        later, earlier = np.tril_indices(arms.shape[1], -1)
        is_comparison = data.treatment[arms[:, later]] != data.treatment[arms[:, earlier]]
        values[size_of_pair == arms.shape[1]] = matrices(arms)[:, later, earlier][is_comparison]
    return values


def arm_estimates(data: Data, measure: Measure, correction: Correction | None = None) -> ArmEstimates:
    estimate, variance, shared_error = np.empty((3, len(data.study)))
    for family in families_of(data):
        arms = family.arms(data)
        found = family.approximate(data, arms, measure, correction or usual_correction(measure))
        estimate[arms], variance[arms], shared_error[arms] = found
    return ArmEstimates(data, estimate, variance, shared_error)


def normal_arms(data: Data) -> tuple[Floats, Floats]:
    """Each arm's own result and its variance, on its family's usual scale. NaN for an arm that counts events."""
    estimate, variance = np.full((2, len(data.study)), np.nan)
    for family in families_of(data):
        if not family.counts_events:
            arms = family.arms(data)
            estimate[arms], variance[arms], _ = family.approximate(data, arms, family.usual_measure, "zero-cells")
    return estimate, variance


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Each study's arms as independent contrasts, scaled so that heterogeneity adds τ² to the variance of each."""

    study: Ints
    estimate: Floats
    variance: Floats
    weights: Design  # contrasts by arms


@cache
def contrast_basis(arms: int) -> Floats:
    """Orthogonal contrasts as columns, each as long as a difference between two arms."""
    position, step = np.arange(arms)[:, None], np.arange(1, arms)
    return (step * (position == step) - (position < step)) * np.sqrt(2 / (step * (step + 1)))


def independent_contrasts(estimates: ArmEstimates) -> Contrasts:
    data = estimates.data
    first_row = data.first_arm - np.arange(len(data.studies))
    study = np.repeat(np.arange(len(data.studies)), data.sizes - 1)
    lengths = data.sizes[study]  # each contrast has a weight for every arm of its study
    first_weight = lengths.cumsum() - lengths
    variance, weight = np.empty(len(study)), np.empty(lengths.sum())
    for arms in data.by_size():
        size = arms.shape[1]
        basis = contrast_basis(size)
        covariance = basis.T @ estimates.covariance(arms) @ basis
        if size > 2:
            spread, rotation = np.linalg.eigh(covariance)
            basis = basis @ rotation
        else:  # most of any network, with nothing to rotate
            spread = covariance[:, 0]
        rows = first_row[data.study[arms[:, 0]], None] + np.arange(size - 1)
        variance[rows] = spread
        weight[first_weight[rows, None] + np.arange(size)] = basis.mT
    row, arm = np.arange(len(study)).repeat(lengths), ranges(data.first_arm[study], lengths)
    weights = Design(row, arm, weight, (len(study), len(data.study)))
    return Contrasts(study, weights.dot(estimates.estimate), variance, weights)
