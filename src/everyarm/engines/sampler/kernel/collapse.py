"""The approximate marginal of the hyperparameters: under Gaussian sites, everything else integrates out.

Beside the symbols of the package's docstring:

    P, b, d      a study's terms: with φ and e integrated out, its sites are exp(−(mᵀPm − 2·bᵀm + d)/2) in its rows' m
    Q, q         the precision and shift of the coefficients: under the sites, β ~ N(Q⁻¹q, Q⁻¹) given θ
    U, y         what elimination leaves of Q and q: U is upper triangular, Q = Uᵀ·diag(U)⁻¹·U and U·Q⁻¹q = y
"""

import math

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.compiler import step
from everyarm.engines.sampler.kernel.lanes import filled, lanes_at, look_up, product, total
from everyarm.engines.sampler.kernel.structures import (
    COMMON,
    CONSTANT,
    CORRELATED,
    CORRELATION_AT,
    FORM,
    GAIN_AT,
    LANES,
    LEFT_SHAPE,
    LOADING,
    OTHER_ARM,
    OWN,
    POWER,
    POWER_AT,
    PRECISION,
    PULL,
    RIGHT_SHAPE,
    ROLE,
    SD_AT,
    SHIFT,
    SLOPE_AT,
    SLOPE_UNIT_AT,
    TAU_AT,
    TERM,
    Plan,
    Workspace,
)


@step
def set_roles(plan: Plan, work: Workspace, point: int) -> None:
    """Write each role's random effect as one factor common to the study, plus a variance of its own.

    A study's covariance is then diag(v) + c·λλᵀ. With an SD of S and a correlation of ρ:

        λ = S,  c = ρ,  v = S²·(1 − ρ)

    Around a baseline with an SD of S, with contrasts of SD τ, G = gain + slope·slope_unit and L² = G²S² + τ²/2:

        another arm      λ = L,       c = 1,  v = τ²/2
        the reference    λ = G·S²/L,  c = 1,  v = (τ²/2)·S²/L²

    So the reference has variance S², any other arm G²S² + τ², and the covariances are G·S² with the reference and L²
    between other arms.
    """
    values = work.values[point]
    for role in range(len(plan.roles)):
        at = plan.roles[role]
        sd = values[at[SD_AT]]
        if at[FORM] == CORRELATED:
            # A negative correlation is a factor of negative variance, for which all the algebra still holds.
            loading = sd
            common = values[at[CORRELATION_AT]]
            own = sd * sd * (1 - common)
        else:
            common = 1.0
            own = values[at[TAU_AT]] ** 2 / 2
            scaled = sd * (values[at[GAIN_AT]] + values[at[SLOPE_AT]] * values[at[SLOPE_UNIT_AT]])
            loading = math.sqrt(scaled * scaled + own)
            if at[FORM] != OTHER_ARM:
                # The factor is what the other arms share, and the baseline is regressed on it.
                loading, own = sd * scaled / loading, own * (sd / loading) ** 2
        work.roles[role, LOADING] = loading
        work.roles[role, OWN] = own
        work.roles[role, COMMON] = common
        work.roles[role, POWER] = values[at[POWER_AT]]


@step
def set_shapes(plan: Plan, work: Workspace, point: int) -> None:
    """Each curve multiplies its entries of the design by dose/(half + dose)."""
    work.shapes[0] = 1.0
    for curve in range(len(plan.curve_dose)):
        dose = plan.curve_dose[curve]
        work.shapes[curve + 1] = dose / (work.values[point, plan.curve_half[curve]] + dose)


@step
def _times(log_total: float, running: float, factor: float) -> tuple[float, float]:
    """Multiply into a running product, taking its log only when it nears the range of a float.

    Of the pair returned, the first plus the log of the second is log_total + log(running) + log(factor).
    """
    running *= factor
    if 1e-100 < running < 1e100:
        return log_total, running
    return log_total + math.log(running), 1.0


@step
def collapse_studies(plan: Plan, sites: Floats, work: Workspace) -> tuple[float, float]:
    """Integrate out each study's random effects, leaving a quadratic in its rows' means.

    With sums and vectors over its arms:

        A = Σ w·r·λ²,   B = Σ h·r·λ,   V = c/(1 + c·A),   u = w·r·λ

        P = diag(w·r) − V·uuᵀ
        b = h·r − V·B·u
        d = Σ [log(1 + w·v) − v·h²·r − 2k] + log(1 + c·A) − V·B²

    A bundle's terms are the lower triangle of P by rows, and then b. Returns the sum of every d, as `_times` does.
    """
    terms, pull, role = work.terms, work.by_row[PULL], plan.rows[ROLE]
    precision, shift, constant = sites[PRECISION], sites[SHIFT], sites[CONSTANT]
    logs, running, explained = 0.0, 1.0, filled(0.0)
    for bundle in range(len(plan.slot_start) - 1):
        first, term = np.intp(plan.slot_start[bundle]), np.intp(plan.term_start[bundle])
        arms = np.intp(plan.slot_start[bundle + 1]) - first
        shifts = term + arms * (arms + 1) // 2
        factor_precision, factor_shift = filled(0.0), filled(0.0)
        for arm in range(arms):
            rows = lanes_at(first + arm)
            loading, own, _, power = look_up(work.roles, role[rows])
            w, h = power * precision[rows], power * shift[rows]
            shrink = 1 / (1 + w * own)
            logs, running = _times(logs, running, product(1 + w * own))
            explained += own * h * h * shrink + 2 * power * constant[rows]
            factor_precision += w * shrink * loading * loading
            factor_shift += h * shrink * loading
            pull[rows] = w * shrink * loading
            terms[lanes_at(term + arm * (arm + 3) // 2)] = w * shrink  # on the diagonal
            terms[lanes_at(shifts + arm)] = h * shrink

        common = look_up(work.roles, role[lanes_at(first)])[COMMON]
        widening = 1 + common * factor_precision
        logs, running = _times(logs, running, product(widening))
        factor_variance = common / widening
        explained += factor_variance * factor_shift * factor_shift
        for arm in range(arms):
            weight = factor_variance * pull[lanes_at(first + arm)]
            for other in range(arm):
                terms[lanes_at(term + other)] = 0 - weight * pull[lanes_at(first + other)]
            terms[lanes_at(term + arm)] -= weight * pull[lanes_at(first + arm)]
            terms[lanes_at(shifts + arm)] -= weight * factor_shift
            term += arm + 1
    return logs - total(explained), running


@step
def _assemble(plan: Plan, work: Workspace, factor: Floats) -> None:
    """The upper triangle of Σ XᵀPX, with Σ Xᵀb as a last column, where X is the design of a study's rows."""
    for row in range(len(factor)):
        for cell in range(plan.cell_start[row], plan.cell_start[row + 1]):
            so_far = filled(0.0)
            for at in range(plan.part_start[cell], plan.part_start[cell + 1]):
                part = plan.part_value[lanes_at(at)] * work.terms[lanes_at(plan.parts[at, TERM])]
                if len(plan.curve_dose):
                    part *= work.shapes[plan.parts[at, LEFT_SHAPE]] * work.shapes[plan.parts[at, RIGHT_SHAPE]]
                so_far += part
            factor[row, plan.cell_column[cell]] = total(so_far)


@step
def _eliminate(plan: Plan, factor: Floats, pivot: int) -> None:
    """Uᵢⱼ −= Uₚᵢ·Uₚⱼ/Uₚₚ, for p < i ≤ j. If row p has few cells, only those are visited."""
    top, first, end = factor[pivot], plan.cell_start[pivot], plan.cell_start[pivot + 1]
    is_full = np.intp(end - first) == len(factor) - pivot
    reciprocal = 1 / top[pivot]
    for cell in range(first + np.uint32(1), end):
        row = plan.cell_column[cell]
        below, multiple = factor[row], top[row] * reciprocal
        if is_full:  # a few cells left of the diagonal change too, and are never read
            for group in range(np.intp(row) // LANES, len(top) // LANES):
                below[lanes_at(group)] -= multiple * top[lanes_at(group)]
        else:
            for later in range(cell, end):
                below[plan.cell_column[later]] -= multiple * top[plan.cell_column[later]]


@step
def collapse(plan: Plan, sites: Floats, work: Workspace, point: int) -> None:
    """Set a point's M from its hyperparameters. With sums over the studies:

        Q = Σ XᵀPX + diag(1/σ²),   q = Σ Xᵀb

        log M = −(Σ d − qᵀQ⁻¹q + log det Q + Σₖ log σₖ²)/2

    The point's `factor` is left holding U, with y as a last column and −qᵀQ⁻¹q in the corner. If a pivot is not
    positive, log M is NaN.
    """
    set_roles(plan, work, point)
    set_shapes(plan, work, point)
    logs, running = collapse_studies(plan, sites, work)
    factor, size = work.factor[point], len(plan.coefficient_sd)
    _assemble(plan, work, factor)
    for pivot in range(size):
        variance = work.values[point, plan.coefficient_sd[pivot]] ** 2
        factor[pivot, pivot] += 1 / variance
        diagonal = factor[pivot, pivot]
        logs, running = _times(logs, running, diagonal * variance if diagonal > 0 else math.nan)
        _eliminate(plan, factor, pivot)
    work.log_marginal[point] = -(factor[size, size] + logs + math.log(running)) / 2
