"""Metropolis updates of the hyperparameters on their approximate marginal.

Beside the symbols of the package's docstring:

    y            what a proposal moves for one hyperparameter: its row of `Tuning.projections`, times x
    D            its row of `Tuning.directions`: how far x moves for each unit of y
    q            the density of its independence proposal, which gives each of n = BINS bins the chance 1/n
    κ₁ … κₙ₋₁    the knots between those bins
    κ₀, κₙ       the scales of the first bin and the last, which are the tails
"""

import math

import numpy as np
from numpy.random import Generator

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.collapse import collapse
from everyarm.engines.sampler.kernel.compiler import step
from everyarm.engines.sampler.kernel.ordered import set_sites
from everyarm.engines.sampler.kernel.structures import (
    BINS,
    CENTRE,
    EXPONENTIAL,
    FRACTION,
    GAPS_AT_ONCE,
    HIGH,
    INNER,
    LINEAR,
    LOGARITHMIC,
    LOW,
    NOW,
    POSITIVE,
    PROPOSED,
    RATE,
    SQUARE,
    STUDENT,
    SWEEP_ACCEPTED,
    SWEEP_PROPOSED,
    WIDTH,
    Plan,
    Tuning,
    Workspace,
)


@step
def copy(source: Floats, target: Floats) -> None:
    """targetᵢ = sourceᵢ"""
    for at in range(len(source)):
        target[at] = source[at]


@step
def accepts(gain: float, rng: Generator) -> bool:
    """With the chance min(1, exp(gain)), and never if that is NaN."""
    return gain >= 0 or gain + rng.standard_exponential() > 0


@step
def log_prior(terms: Floats, x: float) -> float:
    """Of one coordinate's LogDensity, which includes the Jacobian of θ, up to a constant.

        log p(x) = linear·x − square·x² − exponential·E − logarithmic·log(1 + inner·E)
                   − student·log(1 + ((x − centre)/width)²),   E = exp(min(rate·x, 300))

    It is −∞ unless low < x < high.
    """
    if not terms[LOW] < x < terms[HIGH]:
        return -math.inf
    density = x * (terms[LINEAR] - terms[SQUARE] * x)
    if terms[EXPONENTIAL] or terms[LOGARITHMIC]:
        grown = math.exp(min(terms[RATE] * x, 300.0))
        density -= terms[EXPONENTIAL] * grown
        if terms[LOGARITHMIC]:
            density -= terms[LOGARITHMIC] * math.log(1 + terms[INNER] * grown)
    if terms[STUDENT]:
        density -= terms[STUDENT] * math.log(1 + ((x - terms[CENTRE]) / terms[WIDTH]) ** 2)
    return density


@step
def set_value(plan: Plan, work: Workspace, point: int, which: int) -> None:
    """From one coordinate x, its log p(x) and its value θ.

    real         θ = x
    positive     θ = exp(x)
    a fraction   θ = lowest + (1 − lowest)/(1 + exp(−x))
    """
    x = work.coordinates[point, which]
    work.log_prior[point, which] = log_prior(plan.log_prior[which], x)
    if plan.transform[which] == POSITIVE:
        x = math.exp(x)
    elif plan.transform[which] == FRACTION:
        x = plan.lowest[which] + (1 - plan.lowest[which]) / (1 + math.exp(-x))
    work.values[point, which] = x


@step
def _quantile(knots: Floats, share: float) -> tuple[float, float]:
    """y and dy/dt, of a proposal that is uniform between neighbouring knots, with a Pareto tail of shape 2 each side.

    With t = n·share and j = ⌊t⌋:

        y = κ₁ − 2κ₀·(1/√t − 1)              if t < 1
        y = κⱼ + (t − j)·(κⱼ₊₁ − κⱼ)         if 1 ≤ t < n − 1
        y = κₙ₋₁ + 2κₙ·(1/√(n − t) − 1)      if t ≥ n − 1
    """
    position = share * BINS
    if position < 1:
        reach = 1 / math.sqrt(position)
        return knots[1] - 2 * knots[0] * (reach - 1), knots[0] * reach**3
    if position >= BINS - 1:
        reach = 1 / math.sqrt(BINS - position)
        return knots[BINS - 1] + 2 * knots[BINS] * (reach - 1), knots[BINS] * reach**3
    left = int(position)
    width = knots[left + 1] - knots[left]
    return knots[left] + (position - left) * width, width


@step
def _sparsity(knots: Floats, x: float) -> float:
    """The reciprocal of the proposal's density at y, up to a constant: 1/(n·q(y)), which is dy/dt in `_quantile`.

    κ₀·(1 + (κ₁ − y)/(2κ₀))³       if y < κ₁
    κⱼ₊₁ − κⱼ                      if κⱼ ≤ y < κⱼ₊₁
    κₙ·(1 + (y − κₙ₋₁)/(2κₙ))³     if y ≥ κₙ₋₁
    """
    left = 0
    for knot in range(1, BINS):
        left += x >= knots[knot]
    if left == 0:
        return knots[0] * (1 + (knots[1] - x) / (2 * knots[0])) ** 3
    if left == BINS - 1:
        return knots[BINS] * (1 + (x - knots[BINS - 1]) / (2 * knots[BINS])) ** 3
    return knots[left + 1] - knots[left]


@step
def _propose(tuning: Tuning, x: Floats, first: int, end: int, rng: Generator) -> float:
    """Move the y of each of these hyperparameters, and so x, and return the log of the product of their H.

    With the chance `walk_share` they take a random walk, and otherwise each is proposed independently of its y:

        y′ = y + (κₙ₋₂ − κ₂)·u²·ε,  u ~ uniform(0, 1)      H = 1
        y′ ~ q                                             H = q(y)/q(y′)

    Then x′ = x + (y′ − y)·D, which leaves every other y as it was.
    """
    share, odds = rng.random() / tuning.walk_share, 1.0
    for which in range(np.uintp(first), np.uintp(end)):
        knots, old = tuning.knots[which], 0.0
        for other in range(which + np.uintp(1)):
            old += tuning.projections[which, other] * x[other]
        if share < 1:
            new = old + (knots[BINS - 2] - knots[2]) * share**2 * rng.standard_normal()
        else:
            new, sparsity = _quantile(knots, rng.random())
            odds *= sparsity / _sparsity(knots, old)
        for other in range(which, np.uintp(len(x))):
            x[other] += (new - old) * tuning.directions[which, other]
    return math.log(odds)


@step
def sweep(
    plan: Plan, tuning: Tuning, work: Workspace, status: Floats, current: int, gap: int, rng: Generator
) -> tuple[int, float]:
    """Return a new point, and what is still to be weighed of it. The current point stays as it is.

    If `gap` is negative, the hyperparameters but the gaps are updated in turn, a group at a time. That is done
    `sweeps` times, and each proposal is accepted with the chance

        min(1, H·p(x′)·M(x′)/(p(x)·M(x)))

    That is reversible with respect to p·M, so nothing is left to weigh. But M knows nothing of how the cut points fit
    the categories. So a proposal for this gap and the next, which moves the sites, is returned as it is, with the log
    of that ratio. So is that of a lone hyperparameter unless `screens`: q is fitted to π, and may be nearer to it than
    p·M is.
    """
    count, is_gap = len(plan.transform), gap >= 0
    swept = count - plan.gaps
    groups = len(tuning.group_start) - 1
    backwards = not is_gap and groups > 1 and rng.random() < 0.5  # either order, at random, makes the sweep reversible
    reached = current
    for turn in range(1 if is_gap else groups * tuning.sweeps):
        if is_gap:
            first, end = swept + gap, min(swept + gap + GAPS_AT_ONCE, count)
        else:
            group = groups - 1 - turn % groups if backwards else turn % groups
            first, end = tuning.group_start[group], tuning.group_start[group + 1]
        # Of the points 0, 1 and 2, one that is neither the current one nor the one reached.
        trial = (current + 1) % 3 if reached == current else 3 - current - reached
        copy(work.coordinates[reached], work.coordinates[trial])
        gain = _propose(tuning, work.coordinates[trial], first, end, rng)
        for which in range(count):
            if work.coordinates[trial, which] == work.coordinates[reached, which]:
                work.values[trial, which] = work.values[reached, which]
                work.log_prior[trial, which] = work.log_prior[reached, which]
            else:
                set_value(plan, work, trial, which)
                gain += work.log_prior[trial, which] - work.log_prior[reached, which]
        status[SWEEP_PROPOSED] += not is_gap
        if not gain > -math.inf:
            continue
        if is_gap:
            set_sites(plan, tuning.sites, work, trial, PROPOSED)
        collapse(plan, work.sites[PROPOSED if is_gap else NOW], work, trial)
        gain += work.log_marginal[trial] - work.log_marginal[reached]
        if is_gap or not tuning.screens:
            return trial, gain
        if accepts(gain, rng):
            status[SWEEP_ACCEPTED] += 1
            reached = trial
    return reached, 0.0
