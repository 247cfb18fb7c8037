"""Maps between standard normals and the coefficients and linear predictors, given the hyperparameters.

Beside the symbols of the package's docstring, and U and y from `collapse`, all under the sites and given θ and β:

    μᵢ, aᵢ       `mean` and `weight`: given φ too, ηᵢ ~ N(μᵢ + aᵢ·φ, vᵢ·rᵢ)
    Fᵢ, Vᵢ       the mean and variance of φ, given the η of the study's arms before i
    Sᵢ           `spread`: the SD of ηᵢ, given the same
    Kᵢ           `gain`: the slope of φ on ηᵢ, given the same
"""

import math

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.collapse import set_roles, set_shapes
from everyarm.engines.sampler.kernel.compiler import step
from everyarm.engines.sampler.kernel.lanes import filled, lanes_at, look_up, root, where
from everyarm.engines.sampler.kernel.structures import (
    COEFFICIENT,
    COMMON,
    GAIN,
    MEAN,
    PRECISION,
    ROLE,
    SHAPE,
    SHIFT,
    SPREAD,
    WEIGHT,
    Plan,
    Workspace,
)


@step
def map_coefficients(factor: Floats, z: Floats, coefficients: Floats, backwards: bool) -> None:
    """Set the coefficients from `z`, which is ζ; or backwards, `z` from the coefficients.

        U·β = y + √diag(U)·ζ

    So ζ ~ N(0, I) gives β ~ N(Q⁻¹q, Q⁻¹).
    """
    size = len(z)
    for row in range(size - 1, -1, -1):
        top = factor[row]
        diagonal, pull = top[row], top[size]
        for column in range(np.uintp(row + 1), np.uintp(size)):
            pull -= top[column] * coefficients[column]
        if backwards:
            z[row] = (diagonal * coefficients[row] - pull) / math.sqrt(diagonal)
        else:
            coefficients[row] = (pull + math.sqrt(diagonal) * z[row]) / diagonal


@step
def condition(plan: Plan, sites: Floats, work: Workspace, point: int, coefficients: Floats) -> None:
    """The Gaussian of each study's linear predictors, as a Cholesky factor that takes one pass over its arms.

        μᵢ = mᵢ + vᵢ·rᵢ·(hᵢ − wᵢ·mᵢ),   aᵢ = λᵢ·rᵢ

        V₁ = c/(1 + c·Σ w·λ·a),   F₁ = V₁·Σ a·(h − w·m)

    Then arm by arm, as in a Kalman filter:

        Sᵢ² = vᵢ·rᵢ + Vᵢ·aᵢ²,   Kᵢ = Vᵢ·aᵢ/Sᵢ²,   Vᵢ₊₁ = Vᵢ·vᵢ·rᵢ/Sᵢ²
    """
    set_roles(plan, work, point)
    set_shapes(plan, work, point)
    mean, spread, weight, gain = work.by_row[MEAN], work.by_row[SPREAD], work.by_row[WEIGHT], work.by_row[GAIN]
    role, precision, shift = plan.rows[ROLE], sites[PRECISION], sites[SHIFT]
    for bundle in range(len(plan.slot_start) - 1):
        first, end = plan.slot_start[bundle], plan.slot_start[bundle + 1]
        factor_precision, factor_shift = filled(0.0), filled(0.0)
        for slot in range(first, end):
            rows, fixed = lanes_at(slot), filled(0.0)
            for at in range(plan.design_start[slot], plan.design_start[slot + 1]):
                multiple = work.shapes[plan.design[at, SHAPE]] * coefficients[plan.design[at, COEFFICIENT]]
                fixed += plan.design_value[lanes_at(at)] * multiple
            loading, own, _, power = look_up(work.roles, role[rows])
            w = power * precision[rows]
            shrink = 1 / (1 + w * own)
            pull = power * shift[rows] - w * fixed
            mean[rows] = fixed + own * shrink * pull
            spread[rows] = own * shrink  # a variance, until the second pass
            weight[rows] = loading * shrink
            factor_precision += w * loading * loading * shrink
            factor_shift += pull * loading * shrink

        common = look_up(work.roles, role[lanes_at(first)])[COMMON]
        factor_variance = common / (1 + common * factor_precision)
        work.factor_mean[lanes_at(bundle)] = factor_variance * factor_shift
        for slot in range(first, end):
            rows = lanes_at(slot)
            covariance = factor_variance * weight[rows]
            variance = spread[rows] + covariance * weight[rows]
            variance = where(variance < 1e-200, 1e-200, variance)
            gain[rows] = covariance / variance
            factor_variance = factor_variance * (spread[rows] / variance)
            spread[rows] = root(variance)


@step
def map_predictors(plan: Plan, work: Workspace, z: Floats, eta: Floats, backwards: bool) -> None:
    """Set the linear predictors from z, under the last `condition`; or backwards, z from the predictors.

    ηᵢ = μᵢ + aᵢ·Fᵢ + Sᵢ·zᵢ,   Fᵢ₊₁ = Fᵢ + Kᵢ·Sᵢ·zᵢ
    """
    mean, spread, weight, gain = work.by_row[MEAN], work.by_row[SPREAD], work.by_row[WEIGHT], work.by_row[GAIN]
    for bundle in range(len(plan.slot_start) - 1):
        factor = work.factor_mean[lanes_at(bundle)]
        for slot in range(plan.slot_start[bundle], plan.slot_start[bundle + 1]):
            rows = lanes_at(slot)
            expected = mean[rows] + weight[rows] * factor
            if backwards:  # without a spread the row is determined, and any z will do
                z[rows] = where(spread[rows] > 1e-90, (eta[rows] - expected) / spread[rows], z[rows])
            else:
                eta[rows] = expected + spread[rows] * z[rows]
            factor = factor + gain[rows] * spread[rows] * z[rows]
