"""Warm-up: fit the sites and the proposals to the posterior, pooling what all chains have seen.

A row's site k + h·η − w·η²/2 stands in for its log-likelihood ℓ(η), here before either is multiplied by the row's
power. E, var and cov are over the draws of a run.
"""

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.chains import Chains, Run
from everyarm.engines.sampler.kernel import structures as at
from everyarm.engines.sampler.kernel.structures import Plan, Tuning
from everyarm.engines.sampler.likelihoods import Observations
from everyarm.engines.sampler.model import Model
from everyarm.engines.sampler.planning import Layout
from everyarm.engines.sampler.proposals import first_knots, fit_directions, fit_knots, regroup

ROUNDS = 120, 240, 600  # iterations, over all chains
BRIEF_ROUNDS = 100, 300  # before a short run, which better proposals would not repay
NEWTON_STEPS = 40
TALLY_EVERY = 8  # iterations, once warm-up is over
LOW_ACCEPTANCE, HIGH_ACCEPTANCE = 0.6, 0.95
GAP_ROUNDS, GAP_ROUNDS_IN_WARM_UP = 0.5, 3.0  # their proposals need many draws to learn from, and then mix well
SWEEPS_IF_ORDERED = 2  # since the exact likelihood then costs several times as much as a sweep


def start(model: Model, layout: Layout, chains: Chains) -> Tuning:
    """Sites from Newton's method at typical hyperparameters, and chains scattered about those."""
    plan = layout.plan
    support = np.array([unknown.prior.support for unknown in model.unknowns], dtype=str)
    unit = np.array([unknown.unit for unknown in model.unknowns])
    centre = np.where(support == "positive", np.log(0.3 * unit), 0)
    scale = np.where(support == "real", unit / 2, 1)
    if model.gaps and (ordered := model.observations.ordered):
        gaps = slice(-len(model.gaps), None)
        centre[gaps], scale[gaps] = np.log(np.diff(ordered.crude_cuts)), np.minimum(1.2 * ordered.log_gap_se, 1)
    low, high = plan.log_prior[:, at.LOW], plan.log_prior[:, at.HIGH]
    scale = np.minimum(scale, (high - low) / 6)
    centre = centre.clip(low + 2 * scale, high - 2 * scale)
    tuning = Tuning(
        sites=_empirical_sites(layout.seen),
        knots=first_knots(centre, scale),
        directions=np.eye(len(centre)),
        projections=np.eye(len(centre)),
        group_start=np.arange(len(centre) - plan.gaps + 1),
        screens=True,
        walk_share=0.5,
        sweeps=SWEEPS_IF_ORDERED if model.observations.ordered else 1,
        gap_rounds=GAP_ROUNDS_IN_WARM_UP,
        refresh=1.0,
        local_every=1,
        coefficient_steps=np.zeros(len(model.coefficients)),
        tally_every=1,
    )

    eta = layout.seen.empirical() - layout.seen.offset
    for _ in range(NEWTON_STEPS):
        chains.states[0].coordinates[:] = centre
        tally = chains.run(tuning, 1, from_mode=True, only_first=True).tally
        step = np.abs(tally[at.ETA] - eta) * np.minimum(2 * np.sqrt(tuning.sites[at.PRECISION]), 1)
        eta, newton = tally[at.ETA], _fit_sites(layout.seen, tally)
        # Far out, the likelihood is almost a straight line, and a full step would overshoot.
        leap = np.abs(newton[at.SHIFT] - newton[at.PRECISION] * eta) > 10 * newton[at.PRECISION] + 1
        tuning = tuning._replace(sites=np.where(leap, (newton + tuning.sites) / 2, newton))
        if step[layout.row_at].max() < 1:  # on the link's scale, or in half SDs. What is left is of the third order
            break
    for state, rng in zip(chains.states, chains.generators):
        state.coordinates[:] = centre + scale * rng.uniform(-1, 1, len(centre))
    return tuning


def _empirical_sites(seen: Observations) -> Floats:
    """Each row's own estimate of η, with a precision as for a log rate or a log odds.

        w = events + ½ for a rate, and otherwise 1/w = 1/(events + ½) + 1/(non-events + ½)
        h = w·(estimate − offset),   k = 0

    An ordered row brings its own w.
    """
    events, others = seen.weights
    precision = events + 0.5 if seen.link == "log" else 1 / (1 / (events + 0.5) + 1 / (others + 0.5))
    if seen.ordered:
        precision = 1 / seen.variance
    sites = np.array([precision, precision * (seen.empirical() - seen.offset), np.zeros(len(precision))])
    return _keeping_normal_rows(seen, sites)


def _keeping_normal_rows(seen: Observations, sites: Floats) -> Floats:
    if seen.counted.all():
        return sites
    exact = np.array([np.ones(len(seen.counted)), seen.estimate - seen.offset, np.zeros(len(seen.counted))])
    return np.where(seen.counted, sites, exact / seen.variance)


def _fit_sites(seen: Observations, tally: Floats) -> Floats:
    """Regress the likelihood's slope on η. Where η has not moved, this is the Taylor expansion.

        w = max(0, −(cov(η, ℓ′) + tiny·E[ℓ″])/(var(η) + tiny))
        h = E[ℓ′] + w·E[η]
        k = E[ℓ] − h·E[η] + w·E[η²]/2

    So the residual and its slope both average 0.
    """
    mean = tally / tally[at.COUNT]
    eta, slope = mean[at.ETA], mean[at.SLOPE]
    tiny = 1e-9
    variance = np.maximum(mean[at.ETA_SQUARED] - eta**2, 0)
    precision = np.maximum((eta * slope - mean[at.ETA_SLOPE] - tiny * mean[at.CURVATURE]) / (variance + tiny), 0)
    shift = slope + precision * eta
    constant = mean[at.LOGLIK] - shift * eta + precision * mean[at.ETA_SQUARED] / 2
    return _keeping_normal_rows(seen, np.array([precision, shift, constant]))


def _local_every(acceptance: float) -> int:
    """The better the sites fit, the less often each study needs a proposal of its own."""
    return int(min(max(0.45 / (1.001 - acceptance), 1), TALLY_EVERY))


def retune(plan: Plan, seen: Observations, tuning: Tuning, run: Run) -> Tuning:
    size, count = len(plan.coefficient_sd), len(plan.transform)
    late = run.draws[:, :, run.draws.shape[2] // 4 :]
    pooled = late.transpose(1, 0, 2).reshape(late.shape[1], -1)
    coefficients, coordinates = pooled[:size], pooled[size + count :]
    directions = fit_directions(coordinates, plan.gaps)
    projections = np.linalg.inv(directions.T)
    struggling = run.acceptance < LOW_ACCEPTANCE
    return tuning._replace(
        sites=_fit_sites(seen, run.tally),
        knots=fit_knots(projections @ coordinates, tuning.knots),
        directions=directions,
        projections=projections,
        group_start=regroup(tuning.group_start, run.sweep_acceptance),
        walk_share=0.12,
        refresh=min(max(tuning.refresh * (0.4 + 2 * run.acceptance), 0.3), 1.0),
        local_every=_local_every(run.acceptance),
        coefficient_steps=1.5 * coefficients.std(axis=1) + 1e-9 if struggling else np.zeros(size),
    )


def warm_up(
    tuning: Tuning,
    chains: Chains,
    seen: Observations,
    *,
    rounds: tuple[int, ...] = ROUNDS,
    longer: int = 1,
    from_mode: bool = True,
) -> Tuning:
    for turn, iterations in enumerate(rounds):
        each = max(iterations // len(chains.states), 30) * longer
        every = min(tuning.local_every, 2)
        learning = tuning._replace(gap_rounds=GAP_ROUNDS_IN_WARM_UP, screens=True, local_every=every, tally_every=every)
        run = chains.run(learning, each, from_mode=from_mode and turn == 0)
        tuning = retune(chains.plan, seen, tuning, run)
    screens = len(tuning.knots) != 1 or run.acceptance > HIGH_ACCEPTANCE
    return tuning._replace(gap_rounds=GAP_ROUNDS, tally_every=TALLY_EVERY, screens=screens)
