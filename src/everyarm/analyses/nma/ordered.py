"""An ordered outcome by maximum likelihood, with a level for each trial and cut points that all share."""

from functools import partial
from itertools import pairwise

import numpy as np

from everyarm.analyses.nma.evidence import approximation
from everyarm.analyses.nma.regression import Estimates, Network
from everyarm.core.arrays import Design, Floats, Ints
from everyarm.core.defaults import SEED
from everyarm.data.dataset import Data
from everyarm.engines.likelihood import ordered
from everyarm.engines.likelihood.mixed_model import MixedModel, Point, batches_of
from everyarm.families.categories import Categories, placed_thresholds, reached, thresholds_of
from everyarm.families.cumulative import LATENT, Levels, levels_of_arms
from everyarm.families.measures import Measure
from everyarm.families.normal import contrast_basis
from everyarm.families.ordered import link_of
from everyarm.families.zero_cells import added_counts
from everyarm.results.cut_points import CutPoints
from everyarm.results.uncertainty import normal_deviations

DRAWS = 4000  # of the cut points, for an economic model


def crude_levels(data: Data, measure: Measure) -> Levels:
    return levels_of_arms(data, added_counts(data, "zero-cells"), link_of(measure))


def _finite(network: Network, sets: list[Ints]) -> ordered.Finite:
    counts = np.full_like(given := reached(network.data), np.nan)
    for arms in sets:
        counts[arms] = given[arms]
    return ordered.with_finite_cuts(counts, network.data["n"])


def ordered_model(network: Network, sets: list[Ints]) -> tuple[MixedModel, Point, float]:
    """With a point to start from, and the likelihood's constant. The cut points are its last coefficients."""
    data, finite, crude = network.data, _finite(network, sets), crude_levels(network.data, network.measure)
    seen, latent = Categories.of(finite.counts, data["n"]), LATENT[link_of(network.measure)]
    count, thresholds = finite.counts.shape
    arm, threshold = np.divmod(np.arange(count * thresholds), thresholds)
    of_cuts = Design.indicator(finite.column[threshold], finite.column.max() + 1, -1.0)

    # Each cut point starts at its crude distance from the first of its group, and each level makes up for that one's.
    origin = crude.cuts[np.maximum.accumulate(np.where(finite.column < 0, np.arange(thresholds), 0))]
    first = [int(np.argmax(finite.column == column)) for column in range(of_cuts.shape[1])]
    level, batches = np.zeros(count), []
    for arms in sets:
        own = crude.estimate[arms] - origin[np.isnan(finite.counts).argmin(axis=1)][arms]
        level[arms] = np.average(own, axis=1, weights=1 / crude.variance[arms], keepdims=True)
        batches += batches_of(
            arms,
            contrast_basis(arms.shape[1]) / 2,
            lambda part: partial(ordered.by_threshold, seen.take(part[:, None]), latent),
            thresholds,
        )
    design = Design.side_by_side([network.design.take(arm), of_cuts])
    start = Point(np.r_[np.zeros(network.design.shape[1]), (crude.cuts - origin)[first]], 0.0, level[arm])
    constant = sum(ordered.constant(seen.take(arms)) for arms in sets)
    return MixedModel(design, batches, free_levels=True), start, constant


def q_of_arms(network: Network, tau: float, freedom: int) -> float:
    """For Hartung and Knapp's intervals. The model's own would also count how each arm's categories fit."""
    plain = approximation(network)
    if plain is None or not plain.regression.freedom:
        return float(freedom)
    return plain.regression.at(tau**2).q * freedom / plain.regression.freedom


def fitted_cut_points(network: Network, sets: list[Ints], values: Floats, covariance: Floats) -> CutPoints:
    """Where the trials would put a cut point below an easier one's, as they can if few report both, it has that one."""
    finite = _finite(network, sets)
    spans = 1.0 * (finite.column[:, None] == np.arange(len(values)))
    for easier, harder in pairwise(finite.placed):
        if spans[harder] @ values < spans[easier] @ values:
            spans[harder] = spans[easier]
    return _cut_points(network, spans @ values, spans @ covariance @ spans.T, finite.placed)


def cut_points_of(network: Network, estimates: Estimates) -> CutPoints | None:
    """Under the normal approximation, they are those at which each arm's level was found."""
    if estimates.cuts or not thresholds_of(network.data):
        return estimates.cuts
    data = network.data
    crude, placed = crude_levels(data, network.measure), placed_thresholds(reached(data), data["n"])
    spans = np.tri(len(crude.cuts), len(crude.cuts) - 1, -1) * np.diff(crude.cuts) * crude.log_gap_se
    return _cut_points(network, crude.cuts, spans @ spans.T, placed)


def _cut_points(network: Network, estimate: Floats, covariance: Floats, placed: Ints) -> CutPoints:
    draws = estimate[:, None] + normal_deviations(covariance, DRAWS, np.random.default_rng([SEED, 7]))
    draws[0] = 0
    draws[placed] = np.maximum.accumulate(draws[placed], axis=0)
    return CutPoints(thresholds_of(network.data), estimate, np.sqrt(np.diag(covariance)), draws, placed)
