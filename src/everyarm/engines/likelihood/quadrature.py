"""Rules for averaging over a standard normal vector."""

from functools import cache
from itertools import combinations, product

import numpy as np

from everyarm.core.arrays import Floats

NODES_PER_AXIS = {1: 17, 2: 9, 3: 5, 4: 4, 5: 3, 6: 3}


@cache
def normal_rule(dimensions: int, per_axis: int | None = None) -> tuple[Floats, Floats]:
    """Nodes and positive weights, exact to the fifth degree at least."""
    if dimensions == 0:
        return np.zeros((1, 0)), np.ones(1)
    if dimensions not in NODES_PER_AXIS:
        return _axes_and_corners(dimensions)
    nodes, weights = np.polynomial.hermite_e.hermegauss(per_axis or NODES_PER_AXIS[dimensions])
    grid = np.array(list(product(range(len(nodes)), repeat=dimensions)))
    return nodes[grid], (weights / weights.sum())[grid].prod(axis=1)


def _axes_and_corners(d: int) -> tuple[Floats, Floats]:
    """Stroud's fifth-degree rule, on a fraction of the cube's corners in which any four signs are balanced.

    The 2d points at ±√((d + 2)/2) on an axis weigh 4/(d + 2)² each. The corners, whose coordinates are all
    ±√((d + 2)/(d − 2)), share the remaining (d − 2)²/(d + 2)² equally.
    """
    columns: list[int] = []
    taken = {0}
    while len(columns) < d:
        new = next(candidate for candidate in range(1, 1 << 30) if candidate not in taken)
        taken |= {new, *(new ^ a for a in columns), *(new ^ a ^ b for a, b in combinations(columns, 2))}
        columns.append(new)
    runs = np.arange(1 << columns[-1].bit_length())[:, None]
    corners = (1 - 2.0 * (np.bitwise_count(runs & np.array(columns)) % 2)) * np.sqrt((d + 2) / (d - 2))
    half = np.vstack([np.eye(d) * np.sqrt((d + 2) / 2), corners])
    weights = np.r_[np.full(d, 4.0), np.full(len(corners), (d - 2) ** 2 / (2 * len(corners)))] / (d + 2) ** 2
    return np.vstack([half, -half]), np.tile(weights, 2)
