"""The moves that make the sampler exact, and the loop that runs them.

Each move leaves π invariant. The symbols are those of the package's docstring.
"""

import math

import numpy as np
from numpy.random import Generator

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.collapse import collapse, set_roles, set_shapes
from everyarm.engines.sampler.kernel.compiler import entry, step
from everyarm.engines.sampler.kernel.hyperparameters import accepts, copy, set_value, sweep
from everyarm.engines.sampler.kernel.lanes import filled, lanes_at, total
from everyarm.engines.sampler.kernel.ordered import set_sites
from everyarm.engines.sampler.kernel.residuals import add_to_tally, site_and_loglik, sum_residuals
from everyarm.engines.sampler.kernel.structures import (
    GAPS_AT_ONCE,
    GLOBAL_ACCEPTED,
    ITERATIONS_DONE,
    LANES,
    LOGLIK_NOW,
    LOGLIK_PROPOSED,
    NOW,
    PROPOSED,
    ROLE,
    SHAPE,
    SLOT,
    STOP,
    Chain,
    Plan,
    Tuning,
    Workspace,
)
from everyarm.engines.sampler.kernel.whitening import condition, map_coefficients, map_predictors


@step
def _global_move(
    plan: Plan, tuning: Tuning, work: Workspace, status: Floats, current: int, residual: float, gap: int, rng: Generator
) -> tuple[int, float, bool]:
    """New hyperparameters and coefficients, with each study's z held. Returns the point, its residual, and success.

        x′ from `sweep`,   ζ′ = √(1 − ρ²)·ζ + ρ·ε,   z′ = z

    ρ is `refresh`; if that is under 1, three moves in ten draw ρ from uniform(0, 1) instead. The proposal is reversible
    with respect to every factor of π but exp(R), so it is accepted with the chance min(1, exp(R′ − R)). That ratio
    also has whatever `sweep` left to be weighed. The move of a `gap` holds ζ.
    """
    reached, unweighed = sweep(plan, tuning, work, status, current, gap, rng)
    version = PROPOSED if gap >= 0 and reached != current else NOW
    z, coefficients = work.coefficient_z[PROPOSED], work.coefficients[PROPOSED]
    refresh = tuning.refresh if tuning.refresh == 1 or rng.random() < 0.7 else rng.random()
    refresh = refresh if gap < 0 else 0.0
    kept = math.sqrt(1 - refresh * refresh)
    for at in range(len(z)):
        z[at] = kept * work.coefficient_z[NOW, at] + refresh * rng.standard_normal()
    map_coefficients(work.factor[reached], z, coefficients, False)
    condition(plan, work.sites[version], work, reached, coefficients)
    map_predictors(plan, work, work.z[NOW], work.eta[PROPOSED], False)
    proposed = sum_residuals(plan, work, version, work.eta[PROPOSED], work.residual[PROPOSED])
    if not accepts(unweighed + proposed - residual, rng):
        return current, residual, False
    if version == PROPOSED:
        set_sites(plan, tuning.sites, work, reached, NOW)
    copy(z, work.coefficient_z[NOW])
    copy(coefficients, work.coefficients[NOW])
    copy(work.eta[PROPOSED], work.eta[NOW])
    copy(work.residual[PROPOSED], work.residual[NOW])
    return reached, proposed, True


@step
def _local_moves(plan: Plan, work: Workspace, walk: bool, rng: Generator) -> float:
    """A new z for each study, accepted on its own residual. Returns the total residual.

    afresh       zₛ′ = ε          accepted with the chance min(1, exp(Rₛ′ − Rₛ))
    as a walk    zₛ′ = zₛ + ε     accepted with the chance min(1, exp(Rₛ′ − Rₛ + (|zₛ|² − |zₛ′|²)/2))
    """
    z, eta, residual = work.z, work.eta, work.residual
    for row in range(z.shape[1]):
        is_empty = plan.rows[ROLE, row] == len(plan.roles)
        z[PROPOSED, row] = z[NOW, row] if is_empty else rng.standard_normal() + (z[NOW, row] if walk else 0.0)
    map_predictors(plan, work, z[PROPOSED], eta[PROPOSED], False)
    sum_residuals(plan, work, NOW, eta[PROPOSED], residual[PROPOSED])
    overall = 0.0
    for study in range(residual.shape[1]):
        bundle, lane = divmod(study, LANES)
        rows = range(plan.slot_start[bundle] * LANES + lane, plan.slot_start[bundle + 1] * LANES, LANES)
        gain = residual[PROPOSED, study] - residual[NOW, study]
        if walk:
            for row in rows:
                gain += (z[NOW, row] ** 2 - z[PROPOSED, row] ** 2) / 2
        if accepts(gain, rng):
            residual[NOW, study] = residual[PROPOSED, study]
            for row in rows:
                z[NOW, row], eta[NOW, row] = z[PROPOSED, row], eta[PROPOSED, row]
        overall += residual[NOW, study]
    return overall


@step
def _walk_coefficients(plan: Plan, tuning: Tuning, work: Workspace, point: int, rng: Generator) -> None:
    """A random walk on each coefficient against the exact likelihood, with the random effects held.

        δ = stepₖ·ε,   βₖ′ = βₖ + δ,   ηᵢ′ = ηᵢ + δ·Xᵢₖ

        G = −δ·(βₖ + δ/2)/σₖ² + Σᵢ αᵢ·(ℓᵢ(ηᵢ′) − ℓᵢ(ηᵢ))

    It is accepted with the chance min(1, exp(G)). Afterwards ζ, z and R are out of date.
    """
    set_roles(plan, work, point)
    set_shapes(plan, work, point)
    eta, moved, coefficients = work.eta[NOW], work.eta[PROPOSED], work.coefficients[NOW]
    loglik, moved_loglik = work.by_row[LOGLIK_NOW], work.by_row[LOGLIK_PROPOSED]
    for slot in range(len(eta) // LANES):
        rows = lanes_at(slot)
        loglik[rows] = site_and_loglik(plan, work, NOW, rows, eta[rows])[1]
    for which in range(len(coefficients)):
        change = tuning.coefficient_steps[which] * rng.standard_normal()
        entries = plan.column_entry[plan.column_start[which] : plan.column_start[which + 1]]
        gain, shift = filled(0.0), filled(0.0)
        for at, one in enumerate(entries):
            slot = plan.design[one, SLOT]
            shift += plan.design_value[lanes_at(one)] * (change * work.shapes[plan.design[one, SHAPE]])
            if at + 1 < len(entries) and plan.design[entries[at + 1], SLOT] == slot:  # each dose has its own entry
                continue
            rows = lanes_at(slot)
            moved[rows], shift = eta[rows] + shift, filled(0.0)
            moved_loglik[rows] = site_and_loglik(plan, work, NOW, rows, moved[rows])[1]
            gain += moved_loglik[rows] - loglik[rows]
        variance = work.values[point, plan.coefficient_sd[which]] ** 2
        if accepts(total(gain) - change * (coefficients[which] + change / 2) / variance, rng):
            coefficients[which] += change
            for one in entries:
                rows = lanes_at(plan.design[one, SLOT])
                eta[rows], loglik[rows] = moved[rows], moved_loglik[rows]


@step
def _resume(plan: Plan, tuning: Tuning, chain: Chain, work: Workspace, rng: Generator, from_mode: bool) -> None:
    """Make the chain's x the first point, with its θ and M(x), and take up the chain's β and η.

        ζ = 0,   z = 0 from the mode, and otherwise z = ε

    Unless it starts from the mode, `advance` then finds ζ and z from β and η. A row whose η is determined keeps this z.
    """
    for point in range(len(work.values)):
        copy(plan.values, work.values[point])
    copy(chain.coordinates, work.coordinates[0])
    for which in range(len(chain.coordinates)):
        set_value(plan, work, np.intp(0), which)
    set_sites(plan, tuning.sites, work, np.intp(0), NOW)
    collapse(plan, work.sites[NOW], work, np.intp(0))
    copy(chain.coefficients, work.coefficients[NOW])
    copy(chain.eta, work.eta[NOW])
    for at in range(len(chain.coefficients)):
        work.coefficient_z[NOW, at] = 0.0
    for row in range(len(chain.eta)):
        work.z[NOW, row] = 0.0 if from_mode else rng.standard_normal()


@entry
def advance(
    plan: Plan, tuning: Tuning, chain: Chain, work: Workspace, rng: Generator, draws: Floats, from_mode: bool
) -> None:
    """Fill `draws`, which has a column for each iteration: β, then θ, then x.

    An iteration is

        1. `_global_move`, on (x, ζ): `gap_rounds` times for any gaps, a few at a time, and then for the rest;
        2. every `local_every` iterations, `_local_moves` on z. Four in ten are walks, which free a z stuck in a tail;
        3. every second iteration if events are rare, `_walk_coefficients`, after which ζ and z are found from β and η.

    With `from_mode`, start where the sites put the coefficients and predictors, given the chain's hyperparameters:
    at ζ = 0 and z = 0.
    """
    _resume(plan, tuning, chain, work, rng, from_mode)
    size, count = len(chain.coefficients), len(chain.coordinates)
    rare = size > 0 and tuning.coefficient_steps[0] > 0
    moves_in_a_round = (plan.gaps + GAPS_AT_ONCE - 1) // GAPS_AT_ONCE
    point = np.intp(0)
    residual = 0.0
    stale = True
    for iteration in range(draws.shape[1]):
        if chain.status[STOP]:
            break
        if stale:  # z does not yet describe the coefficients and predictors
            backwards = iteration > 0 or not from_mode
            map_coefficients(work.factor[point], work.coefficient_z[NOW], work.coefficients[NOW], backwards)
            condition(plan, work.sites[NOW], work, point, work.coefficients[NOW])
            map_predictors(plan, work, work.z[NOW], work.eta[NOW], backwards)
            residual = sum_residuals(plan, work, NOW, work.eta[NOW], work.residual[NOW])
        if iteration % tuning.tally_every == 0:
            add_to_tally(plan, work, chain.tally)

        accepted = False
        gap_moves = moves_in_a_round * (int((iteration + 1) * tuning.gap_rounds) - int(iteration * tuning.gap_rounds))
        for move in range(gap_moves + 1):
            gap = move % moves_in_a_round * GAPS_AT_ONCE if move < gap_moves else -1
            point, residual, accepted = _global_move(plan, tuning, work, chain.status, point, residual, gap, rng)
        if iteration % tuning.local_every == 0:
            if not accepted:
                condition(plan, work.sites[NOW], work, point, work.coefficients[NOW])
            residual = _local_moves(plan, work, rng.random() < 0.4, rng)
        stale = rare and iteration % 2 == 1
        if stale:
            _walk_coefficients(plan, tuning, work, point, rng)

        for at in range(size):
            draws[at, iteration] = work.coefficients[NOW, at]
        for at in range(count):
            draws[size + at, iteration] = work.values[point, at]
            draws[size + count + at, iteration] = work.coordinates[point, at]
        chain.status[GLOBAL_ACCEPTED] += accepted
        chain.status[ITERATIONS_DONE] += 1
    copy(work.coordinates[point], chain.coordinates)
    copy(work.coefficients[NOW], chain.coefficients)
    copy(work.eta[NOW], chain.eta)
