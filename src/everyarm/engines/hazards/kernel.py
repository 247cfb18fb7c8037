"""The compiled steps of the sampler. It works as the main one does, with a study's baseline among its own unknowns.

Each row's likelihood has a Gaussian stand-in. Under those, the coefficients g, each study's contrasts δ
and its baseline are standard normals z mapped through their conditionals, given the SDs. A move in the SDs or in z is
accepted on what the stand-ins miss, the *residual*, so the chain is exact.
"""

from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.engines.sampler.kernel.compiler import entry, step
from everyarm.engines.sampler.kernel.hyperparameters import copy

THINNING = 10  # of the rows' predictors, which only the deviance needs
ROWS, ARMS, SHARED, CONTRASTS, BASELINE = range(5)  # of a study: the last three count its g, δ and z
STRIDE = 2.5  # of a random walk, in SDs


class Plan(NamedTuple):
    """Arrays are padded to the largest study. A study's unknowns are its g, its δ and its baseline's z, in turn."""

    precision: Floats  # of g, with δ at zero, and with the priors that are fixed
    score: Floats
    penalty: Floats  # by coefficient: its prior precision when the departures' SD is 1, or else 0
    sizes: Ints  # (studies, 5)
    columns: Ints  # (studies, its g)
    weight: Floats  # (studies, its δ): the precision of each, which are independent given g
    shift: Floats  # their score
    cross: Floats  # (studies, its δ, its g): their precision with g
    fitted: Floats  # (studies, rows), by interval and then arm: the expected events where a stand-in is centred
    mean: Floats  # of those over the posterior, which the stand-in's slope is the events less
    curvature: Floats  # the stand-in's
    centre: Floats  # (studies, rows): the predictor less that of the centre, where all unknowns are zero
    design: Floats  # (studies, rows, its unknowns)
    has_free_baselines: bool


class Chain(NamedTuple):
    sds: Floats  # τ, the departures' SD, and the log of their prior density over that of their proposal
    z: Floats  # of g
    own_z: Floats  # (studies, its δ and baseline's z)


class Proposals(NamedTuple):
    """By iteration."""

    sds: Floats  # as in `Chain`
    rows: Ints  # along which g walks, since their stand-ins fit worst


class Record(NamedTuple):
    watched: int  # a study
    draws: Floats  # (g and the two SDs, iterations)
    contrasts: Floats  # (the watched study's δ, iterations)
    moved: Floats  # (thinned iterations, studies, rows): each predictor, less that of its centre


class Point(NamedTuple):
    g: Floats
    residuals: Floats  # by study


class Work(NamedTuple):
    z: Floats
    own_z: Floats
    own: Floats
    moved: Floats


@step
def _solve(lower: Floats, vector: Floats) -> None:
    """vector = L⁻¹·vector"""
    for i in range(len(vector)):
        total, row = 0.0, lower[i]
        for k in range(i):
            total += row[k] * vector[k]
        vector[i] = (vector[i] - total) / row[i]


@step
def _factor(plan: Plan, tau: float, departure_sd: float, lower: Floats, solved: Floats) -> float:
    """Fill in L, with LLᵀ the precision of g, and L⁻¹·score. Returns the stand-ins' log marginal likelihood."""
    size, marginal = len(solved), 0.0
    for i in range(size):
        for j in range(i + 1):
            lower[i, j] = plan.precision[i, j]
        solved[i] = plan.score[i]
        if plan.penalty[i] > 0:
            lower[i, i] += plan.penalty[i] / departure_sd**2
            marginal -= np.log(departure_sd)
    for study in range(len(plan.sizes)):
        for c in range(plan.sizes[study, CONTRASTS]):
            variance = tau**2 / (1 + plan.weight[study, c] * tau**2)
            marginal += (variance * plan.shift[study, c] ** 2 - np.log1p(plan.weight[study, c] * tau**2)) / 2
            for a in range(plan.sizes[study, SHARED]):
                i, scaled = plan.columns[study, a], variance * plan.cross[study, c, a]
                solved[i] -= scaled * plan.shift[study, c]
                for b in range(a + 1):
                    lower[i, plan.columns[study, b]] -= scaled * plan.cross[study, c, b]
    for i in range(size):
        row = lower[i]
        for j in range(i + 1):
            total, above = 0.0, lower[j]
            for k in range(j):
                total += row[k] * above[k]
            row[j] = np.sqrt(row[j] - total) if j == i else (row[j] - total) / above[j]
    _solve(lower, solved)
    for i in range(size):
        marginal += solved[i] ** 2 / 2 - np.log(lower[i, i])
    return marginal


@step
def _coefficients(lower: Floats, solved: Floats, z: Floats, g: Floats) -> None:
    """g = L⁻ᵀ(solved + z)"""
    for i in range(len(g)):
        g[i] = solved[i] + z[i]
    for i in range(len(g) - 1, -1, -1):
        value = g[i] = g[i] / lower[i, i]
        row = lower[i]
        for k in range(i):
            g[k] -= row[k] * value


@step
def _residual(plan: Plan, study: int, tau: float, g: Floats, z: Floats, own: Floats, moved: Floats) -> float:
    """Fill in the study's `own` unknowns, and how far each row's predictor has `moved` from its centre."""
    rows, arms, shared, contrasts = (
        plan.sizes[study, ROWS],
        plan.sizes[study, ARMS],
        plan.sizes[study, SHARED],
        plan.sizes[study, CONTRASTS],
    )
    width = shared + contrasts + plan.sizes[study, BASELINE]
    for a in range(shared):
        own[a] = g[plan.columns[study, a]]
    for c in range(contrasts):
        variance, score = tau**2 / (1 + plan.weight[study, c] * tau**2), plan.shift[study, c]
        for a in range(shared):
            score -= plan.cross[study, c, a] * own[a]
        own[shared + c] = variance * score + np.sqrt(variance) * z[c]
    for a in range(shared + contrasts, width):
        own[a] = z[a - shared]
    residual = 0.0
    for first in range(0, rows, arms):
        events = expected = 0.0
        for r in range(first, first + arms):
            e, entries, fitted = plan.centre[study, r], plan.design[study, r], plan.fitted[study, r]
            for a in range(width):
                e += entries[a] * own[a]
            moved[r] = e
            if fitted > 0:
                events += fitted
                expected += fitted * np.exp(e)
                residual += e * (plan.mean[study, r] + plan.curvature[study, r] * e / 2)
        residual -= events * np.log(expected / events) if plan.has_free_baselines else expected - events
    return residual


@step
def _walk(z: Floats, direction: Floats, rng: np.random.Generator) -> float:
    """Turn a direction into a random step along it from z. Returns the change in a standard normal's log density."""
    squares, change = 1e-300, 0.0
    for i in range(len(z)):
        squares += direction[i] ** 2
    length = STRIDE * rng.standard_normal() / np.sqrt(squares)
    for i in range(len(z)):
        direction[i] = z[i] + length * direction[i]
        change += (z[i] ** 2 - direction[i] ** 2) / 2
    return change


@step
def _fresh(z: Floats, rng: np.random.Generator) -> None:
    for i in range(len(z)):
        z[i] = rng.standard_normal()


@step
def _along_row(plan: Plan, study: int, row: int, lower: Floats, direction: Floats) -> None:
    """The direction of z in which this row's predictor changes fastest."""
    for i in range(len(direction)):
        direction[i] = 0.0
    for a in range(plan.sizes[study, SHARED]):
        direction[plan.columns[study, a]] = plan.design[study, row, a]
    _solve(lower, direction)


@step
def _move_study(
    plan: Plan, study: int, chain: Chain, now: Point, work: Work, is_walk: bool, rng: np.random.Generator
) -> None:
    """Propose its own z, given all else."""
    z = chain.own_z[study, : plan.sizes[study, CONTRASTS] + plan.sizes[study, BASELINE]]
    proposed = work.own_z[: len(z)]
    _fresh(proposed, rng)
    gain = _walk(z, proposed, rng) if is_walk else 0.0
    residual = _residual(plan, study, chain.sds[0], now.g, proposed, work.own, work.moved)
    if np.log(rng.random()) < gain + residual - now.residuals[study]:
        now.residuals[study] = residual
        copy(proposed, z)


@step
def _gain(
    plan: Plan, tau: float, lower: Floats, solved: Floats, chain: Chain, now: Point, new: Point, work: Work
) -> float:
    """Fill in the `new` point from the proposed z. Returns the change in the residuals."""
    _coefficients(lower, solved, work.z, new.g)
    gain = 0.0
    for study in range(len(plan.sizes)):
        new.residuals[study] = _residual(plan, study, tau, new.g, chain.own_z[study], work.own, work.moved)
        gain += new.residuals[study] - now.residuals[study]
    return gain


@step
def _keep(plan: Plan, chain: Chain, g: Floats, iteration: int, record: Record, work: Work) -> None:
    for i in range(len(g) + 2):
        record.draws[i, iteration] = g[i] if i < len(g) else chain.sds[i - len(g)]
    is_kept = iteration % THINNING == 0
    for study in range(len(plan.sizes)):
        if is_kept or study == record.watched:
            moved = record.moved[iteration // THINNING, study] if is_kept else work.moved
            _residual(plan, study, chain.sds[0], g, chain.own_z[study], work.own, moved)
            for c in range(len(record.contrasts) if study == record.watched else 0):
                record.contrasts[c, iteration] = work.own[plan.sizes[study, SHARED] + c]


@entry
def conditional_mode(plan: Plan, tau: float, departure_sd: float) -> tuple[float, Floats, Floats]:
    """Under the stand-ins: the log marginal likelihood of these SDs, g, and how far each predictor moves."""
    size = len(plan.score)
    lower, solved, g, moved = np.empty((size, size)), np.empty(size), np.empty(size), np.zeros(plan.centre.shape)
    marginal = _factor(plan, tau, departure_sd, lower, solved)
    _coefficients(lower, solved, np.zeros(size), g)
    own, nothing = np.empty(plan.design.shape[2]), np.zeros(plan.design.shape[2])
    for study in range(len(plan.sizes)):
        _residual(plan, study, tau, g, nothing, own, moved[study])
    return marginal, g, moved


@entry
def advance(plan: Plan, chain: Chain, proposals: Proposals, record: Record, rng: np.random.Generator) -> None:
    """Each iteration proposes new SDs with a fresh g; then any walks of g; and then each study's own unknowns."""
    size, studies = len(plan.score), len(plan.sizes)
    lower, solved, new_lower, new_solved = (
        np.empty((size, size)),
        np.empty(size),
        np.empty((size, size)),
        np.empty(size),
    )
    now, new = Point(np.empty(size), np.zeros(studies)), Point(np.empty(size), np.empty(studies))
    work = Work(
        chain.z.copy(), np.empty(chain.own_z.shape[1]), np.empty(plan.design.shape[2]), np.empty(plan.centre.shape[1])
    )
    marginal, walks = 0.0, proposals.rows.shape[1]
    for iteration in range(-1, len(proposals.sds)):
        is_start = iteration < 0  # which only works out where the chain is
        for move in range(1 if is_start else 1 + walks):
            sds = chain.sds if is_start or move else proposals.sds[iteration]
            new_marginal, gain = marginal, 0.0
            if move:
                study, row = divmod(proposals.rows[iteration, move - 1], plan.centre.shape[1])
                _along_row(plan, study, row, lower, work.z)
                gain = _walk(chain.z, work.z, rng)
            elif not is_start:
                _fresh(work.z, rng)
            if is_refactored := is_start or sds[0] != chain.sds[0] or sds[1] != chain.sds[1]:
                new_marginal = _factor(plan, sds[0], sds[1], new_lower, new_solved)
            own_lower, own_solved = (new_lower, new_solved) if is_refactored else (lower, solved)
            gain += _gain(plan, sds[0], own_lower, own_solved, chain, now, new, work)
            if is_start or np.log(rng.random()) < gain + new_marginal - marginal + sds[2] - chain.sds[2]:
                if is_refactored:
                    lower, new_lower, solved, new_solved = new_lower, lower, new_solved, solved
                now, new, marginal = new, now, new_marginal
                copy(work.z, chain.z)
                copy(sds, chain.sds)
        if not is_start:
            for study in range(studies):
                if plan.sizes[study, CONTRASTS] + plan.sizes[study, BASELINE]:
                    _move_study(plan, study, chain, now, work, walks > 0 and iteration % 3 == 0, rng)
            _keep(plan, chain, now.g, iteration, record, work)
