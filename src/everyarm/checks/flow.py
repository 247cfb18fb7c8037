"""How evidence flows through a network, by the random-walk method of Davies et al. (2022).

An estimate is a unit flow from one treatment to the other. Each path's flow is shared equally among its comparisons.
Unlike the shortest-path method, this does not depend on the order of the treatments.
"""

from collections.abc import Iterator

import numpy as np

from everyarm.analyses.nma.regression import Network
from everyarm.core.arrays import Floats, Ints, totals
from everyarm.core.notes import Note
from everyarm.data.dataset import Data
from everyarm.engines.least_squares import Solution
from everyarm.families.normal import for_each_pair

MOST_CELLS = 2_000_000
CELLS_AT_ONCE = 200_000
REFERENCE_ONLY = Note("reference_only", "The network is large, so only the estimates against the reference are shown.")
COVARIATES_IGNORED = Note("covariates_ignored", "The shares take no account of the covariates.")


def pair_weights(network: Network, solution: Solution) -> Floats:
    """For each of `arm_pairs`, the weight that it has once its study is written as independent two-arm studies."""
    data, weights = network.data, network.contrasts.weights

    def conductances(arms: Ints) -> Floats:
        size = arms.shape[1]
        rows = np.flatnonzero(data.sizes[network.contrasts.study] == size)
        taken = weights.take(rows)
        by_row = np.zeros((len(rows), size))
        by_row[taken.row, taken.column - data.first_arm[data.study[taken.column]]] = taken.value
        rotation = by_row.reshape(-1, size - 1, size)
        return -rotation.mT @ (rotation * solution.weight[rows].reshape(-1, size - 1, 1))

    return for_each_pair(data, conductances)


def _shares(conductance: Floats, resistance: Floats, source: Ints, sink: Ints) -> Floats:
    """For each estimate, a matrix of the share of each directed edge."""
    count = len(conductance)
    potential = resistance[source] - resistance[sink]
    flow = np.maximum(conductance * (potential[:, :, None] - potential[:, None, :]), 0)
    flow[flow < 1e-12] = 0
    onward = flow / np.maximum(flow.sum(axis=2, keepdims=True), 1e-300)
    reached, ending = [np.eye(count)[source]], [np.eye(count)[sink]]  # by the number of steps
    while len(reached) < count and reached[-1].max() > 1e-13:
        reached.append((reached[-1][:, None] @ onward)[:, 0])
        ending.append((onward @ ending[-1][:, :, None])[:, :, 0])
    steps = np.arange(len(reached))
    return onward * (np.stack(reached, axis=2) @ (1 / (steps[:, None] + steps + 1)) @ np.stack(ending, axis=1))


def are_too_many(estimates: int, treatments: int, columns: int = 0) -> bool:
    return estimates * max(columns, treatments**2 // 50) > MOST_CELLS


def shares_of_comparisons(data: Data, weight: Floats, first: Ints, second: Ints) -> Iterator[Floats]:
    """A matrix of estimates by direct comparisons, some rows at a time."""
    (later, earlier, which), count = data.direct, len(data.treatments)
    conductance = np.zeros((count, count))
    conductance[later, earlier] = conductance[earlier, later] = np.bincount(which, weight)
    conductance /= conductance.max()
    resistance = np.linalg.inv(np.diag(conductance.sum(axis=1)) - conductance + 1 / count)
    for part in np.array_split(np.arange(len(first)), min(1 + len(first) * count**2 // CELLS_AT_ONCE, len(first))):
        directed = _shares(conductance, resistance, first[part], second[part])
        shares = directed[:, later, earlier] + directed[:, earlier, later]
        yield shares / shares.sum(axis=1, keepdims=True)


def within_comparisons(data: Data, weight: Floats) -> Floats:
    """For each of `arm_pairs`, its share of its direct comparison."""
    which, size = data.direct[2], np.abs(weight) + 1e-300
    return size / totals(which, size)[which]
