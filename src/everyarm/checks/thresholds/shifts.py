"""The mathematics of thresholds. With the variances and τ held, the estimates d are linear in the data.

H = Σ·Xᵀ·W             how d moves with each datum, where Σ is the inverse of XᵀWX plus any prior's precision
u = (gap + m)/slope    the shift at which a rival passes the best by m, where slope is how fast it gains on it
"""

from typing import NamedTuple

import numpy as np

from everyarm.analyses.nma.regression import Network
from everyarm.checks.flow import CELLS_AT_ONCE
from everyarm.core.arrays import Design, Floats, Ints
from everyarm.data.reference import facing_reference, standing
from everyarm.families.normal import ArmEstimates

FLAT = 1e-10  # a smaller slope is rounding, and would give a vast threshold with an arbitrary treatment


class Evidence(NamedTuple):
    """Pieces that can each be moved alone: each of a treatment against another."""

    treatment: Ints
    versus: Ints
    moves: Design  # pieces by `arm_pairs`: how far each pair's difference moves with the piece
    arms: tuple[Ints, Ints] | None = None  # of the two treatments, where each piece is in one study


class Shifts(NamedTuple):
    """Down and up, as (2, pieces)."""

    size: Floats  # NaN where there is none
    rival: Ints


def comparisons_of(network: Network) -> Evidence:
    later, earlier, which = network.data.direct
    treatment, versus = facing_reference(later, earlier, network.reference)
    sign = np.where(treatment == later, 1.0, -1.0)
    return Evidence(treatment, versus, Design.of(which, np.arange(len(which)), sign[which], (len(later), len(which))))


def arms_of(network: Network) -> Evidence:
    """Each arm against its study's most studied treatment. That arm has a row too, if it has several others."""
    data = network.data
    place = standing(data, network.reference)[data.treatment]
    ordered = np.lexsort((place, data.study))
    base = ordered[data.first_arm][data.study]
    is_like_base = data.treatment == data.treatment[base]
    following = ordered[data.first_arm + np.add.reduceat(is_like_base, data.first_arm)][data.study]
    arm = np.flatnonzero(~is_like_base | (data.sizes[data.study] > 2))
    against = np.where(is_like_base, following, base)[arm]
    piece = np.full(len(place), -1)
    piece[arm] = np.arange(len(arm))
    pieces, pairs = piece[np.concatenate(data.arm_pairs)], np.tile(np.arange(len(data.arm_pairs[0])), 2)
    sign = np.repeat([1.0, -1.0], len(pairs) // 2) * (pieces >= 0)
    moves = Design.of(pieces, pairs, sign, (len(arm), len(pairs) // 2))
    return Evidence(data.treatment[arm], data.treatment[against], moves, (arm, against))


def own_results(estimates: ArmEstimates, arm: Ints, against: Ints) -> tuple[Floats, Floats]:
    """The difference between each two arms, and its standard error."""
    first, second = estimates.data.arm_pairs
    variance = dict(zip(zip(first.tolist(), second.tolist()), estimates.pairs()[1].tolist()))
    pairs = zip(np.maximum(arm, against).tolist(), np.minimum(arm, against).tolist())
    return estimates.estimate[arm] - estimates.estimate[against], np.sqrt([variance[pair] for pair in pairs])


def nearest_shifts(
    network: Network, evidence: Evidence, weight: Floats, covariance: Floats, lead: Floats, best: int
) -> Shifts:
    """`lead` is how far each treatment must rise against the `best`: negative if lower is better, NaN if it cannot."""
    first, second = network.data.arm_pairs
    pairs = np.arange(len(first))
    weighted = Design.of(
        np.r_[pairs, pairs], np.r_[first, second], np.r_[weight, -weight], (len(pairs), len(network.data.study))
    )
    scores = evidence.moves.times(weighted).times(network.design).combined()
    influence = np.pad(covariance, [(0, 0), (0, 1)])[:, network.column]
    influence -= influence[:, [best]]
    count, parts = scores.shape[0], []
    for rows in np.array_split(np.arange(count), 1 + count * len(lead) // CELLS_AT_ONCE):
        slope = scores.take(rows).dense() @ influence
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = np.where(np.abs(slope) > FLAT, lead / slope, np.nan)
        sizes = np.where(
            [np.signbit(shift), ~np.signbit(shift)], np.nan_to_num(np.abs(shift), nan=np.inf, posinf=np.inf), np.inf
        )
        parts.append((sizes.min(axis=2), sizes.argmin(axis=2)))
    size, rival = (np.hstack(part) for part in zip(*parts))
    return Shifts(np.where(np.isinf(size), np.nan, size * [[-1], [1]]), rival)
