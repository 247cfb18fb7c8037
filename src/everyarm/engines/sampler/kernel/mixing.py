"""Rank-normalised split R-hat, and bulk and tail effective sample sizes (Vehtari et al. 2021).

The symbols here are the module's own:

    xⱼₜ          draw t of half-chain j. There are m half-chains of n draws, and N = m·n
    meanⱼ        the mean of half-chain j
    W, B         the mean variance within half-chains, and the variance of their means
    V            W·(n − 1)/n + B, which estimates the posterior variance
    γ(l), ρ(l)   the autocovariance and the autocorrelation at lag l
"""

import math

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.engines.sampler.kernel.compiler import entry, step

SCORES, FOLDED_SCORES, LOWER_TAIL, UPPER_TAIL = range(4)  # the series that are made of the draws


@step
def _centre(halves: Floats) -> tuple[float, float]:
    """Take each half-chain's mean from it, and return W and B.

    W = Σⱼ Σₜ (xⱼₜ − meanⱼ)²/(m·(n − 1)),   B = Σⱼ (meanⱼ − the mean of all)²/(m − 1)
    """
    chains, length = halves.shape
    within = total = total_squares = 0.0
    for chain in range(chains):
        half = halves[chain]
        mean = 0.0
        for at in range(length):
            mean += half[at]
        mean /= length
        for at in range(length):
            half[at] -= mean
            within += half[at] * half[at]
        total += mean
        total_squares += mean * mean
    return within / (chains * (length - 1)), (total_squares - total * total / chains) / (chains - 1)


@step
def _autocovariance(halves: Floats, lag: int) -> float:
    """γ(l) = Σⱼ Σₜ xⱼₜ·xⱼ,ₜ₊ₗ/N, of centred half-chains."""
    total = 0.0
    for chain in range(len(halves)):
        half, later = halves[chain], halves[chain, lag:]
        for at in range(len(later)):
            total += half[at] * later[at]
    return total / halves.size


@step
def _effective_size(halves: Floats, within: float, between: float) -> float:
    """By Geyer's initial monotone sequence. Good chains need few lags, so direct sums beat an FFT.

        ρ(0) = 1,   ρ(l) = 1 − (W − γ(l))/V,   Pₖ = ρ(2k) + ρ(2k + 1)

        T = −1 + 2·Σₖ min(P₀, …, Pₖ) + max(ρ(2K), 0),   ESS = N/max(T, 1/log₁₀ N)

    K is the first k with Pₖ ≤ 0, and the sum is over k < K. If the lags run out first, there is no last term.
    If they reach 2,000 first, the last minimum stands for all later pairs. Draws that never vary have an ESS of 0.
    """
    length = halves.shape[1]
    variance = within * (length - 1) / length + between
    if not variance > 0:
        return 0.0
    time = -1.0
    last_pair = math.inf
    for lag in range(0, length - 2, 2):
        even = 1 - (within - _autocovariance(halves, lag)) / variance if lag else 1.0
        pair = even + 1 - (within - _autocovariance(halves, lag + 1)) / variance
        if pair <= 0:
            time += max(even, 0.0)
            break
        last_pair = min(pair, last_pair)
        time += 2 * last_pair
        if lag >= 2000:  # all but stuck: assume the worst of the remaining lags
            time += last_pair * (length - lag)
            break
    return halves.size / max(time, 1 / math.log10(halves.size))


@step
def _spread_scores(keys: Floats, order: Ints, scores: Floats, firsts: Ints, target: Floats) -> None:
    """Give each draw the normal score of its rank, with equal keys sharing their mean rank. `firsts` is scratch space.

    score = Φ⁻¹((rank − 3/8)/(N + 1/4)),   which is scores[2·rank − 2] for ranks from 1

    Rejected proposals make ties common, and two passes without a branch are quicker than one with.
    """
    first, last = np.uint32(0), np.uint32(len(order) - 1)
    firsts[0] = first
    for at in range(np.uintp(1), np.uintp(len(order))):
        first = max(first, np.uint32(at * np.uintp(keys[at] != keys[at - np.uintp(1)])))
        firsts[at] = first
    for back in range(np.uintp(len(order))):
        rank = np.uintp(len(order) - 1) - back
        target[order[rank]] = scores[firsts[rank] + last]
        last = np.uint32(rank - np.uintp(1)) if firsts[rank] == rank else last


@entry
def mixing(
    draws: Floats, order: Ints, scores: Floats, halves: Floats, scratch: Floats, positions: Ints
) -> tuple[float, float, float]:
    """R-hat, bulk ESS and tail ESS of split chains laid end to end, given the order that sorts them.

        R-hat        the larger √(V/W), of the scores of x and of the scores of |x − median|
        bulk ESS     the ESS of the scores of x
        tail ESS     the smaller ESS, of the indicators of x ≤ its 5% quantile and of x ≤ its 95% quantile

    The quantile at p is the sorted draw at ⌊(N − 1)·p⌋, from 0. Draws that equal the largest count as above it.
    `scores` has the normal score of every whole and half rank. The last three arguments are scratch space.
    """
    size, length = len(draws), halves.shape[1]
    flat = halves.reshape(size)
    ordered, distance = scratch[SCORES], scratch[FOLDED_SCORES]  # the sorted keys of those two series
    folded, firsts = positions[0], positions[1]
    for at in range(size):
        ordered[at] = draws[order[at]]
    # Merging outward from the median sorts the distances from it.
    median = (ordered[size // 2 - 1] + ordered[size // 2]) / 2
    below, above = size // 2 - 1, size // 2
    for at in range(size):
        down = median - ordered[below] if below >= 0 else math.inf
        up = ordered[above] - median if above < size else math.inf
        downward = down < up
        distance[at] = min(down, up)
        folded[at] = order[min(below if downward else above, size - 1)]
        below -= downward
        above += 1 - downward

    rhat, bulk, tail = 0.0, 0.0, math.inf
    for series in range(UPPER_TAIL + 1):
        is_ranked = series < LOWER_TAIL
        if is_ranked:
            _spread_scores(scratch[series], order if series == SCORES else folded, scores, firsts, flat)
        else:
            limit = ordered[int((size - 1) * (0.05 if series == LOWER_TAIL else 0.95))]
            for at in range(size):
                flat[at] = draws[at] <= limit and draws[at] < ordered[size - 1]  # a risk can round to 1 in many draws
        within, between = _centre(halves)
        if is_ranked:
            rhat = max(rhat, math.sqrt((length - 1) / length + between / within) if within > 0 else math.inf)
        if series != FOLDED_SCORES:
            effective = _effective_size(halves, within, between)
            if series == SCORES:
                bulk = effective
            else:
                tail = min(tail, effective)
    return rhat, bulk, tail
