"""Sample a network of hazards until what is to be reported has converged."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from loky import cpu_count
from scipy.special import softmax

from everyarm.core.arrays import Floats
from everyarm.core.progress import task
from everyarm.engines.hazards.expansion import Expansion, Rows, arm_shares
from everyarm.engines.hazards.kernel import (
    CONTRASTS,
    THINNING,
    Chain,
    Plan,
    Proposals,
    Record,
    advance,
    conditional_mode,
)
from everyarm.engines.hazards.model import HazardModel
from everyarm.engines.sampler import running
from everyarm.engines.sampler.histogram import Proposal
from everyarm.engines.sampler.model import Unknown
from everyarm.engines.sampler.planning import log_prior_of
from everyarm.engines.sampler.posterior import Drawn, Reported, Sampling

CELLS, NEGLIGIBLE = 40, 12  # of a proposal; and in its log density
FLAT_SHARE = 0.03  # of a proposal, which is spread over all that the prior allows
PILOT, WARM_UP, AT_ONCE = 600, 50, 500
FAR_SHORT, WALKS = 5, 3  # a run that needs to be so many times longer gets so many in each iteration
MOST_ITERATIONS = 200_000
WIDENING = 1.5
FIRST_SD = 0.3


class Raw(NamedTuple):
    """Each ends in (chains, draws)."""

    coefficients: Floats  # by treatment and term
    sds: dict[str, Floats]
    arms: Floats  # the own effects of the watched study's arms


class Stretch(NamedTuple):
    """Of one chain."""

    draws: Floats
    contrasts: Floats
    mean_loglik: float
    mean_fitted: Floats


@dataclass(frozen=True, eq=False)
class HazardPosterior(Drawn):
    raw: Raw
    statistics: dict[str, float]


def _proposal(sd: Unknown, marginal: Callable[[float], float]) -> Proposal:
    """It closes in on where the stand-ins put the SD."""
    prior = log_prior_of(sd)
    low, high = prior.low, prior.high
    for _ in range(2):
        edges = np.linspace(low, high, CELLS + 1)
        middles = edges[:-1] + np.diff(edges) / 2
        density = np.nan_to_num(prior.at(middles) + [marginal(one) for one in np.exp(middles)], nan=-np.inf)
        cells = np.flatnonzero(density > density.max() - NEGLIGIBLE)
        low, high = edges[max(cells[0] - 1, 0)], edges[min(cells[-1] + 2, CELLS)]
    edges = np.r_[prior.low, edges, prior.high]
    shares = (1 - FLAT_SHARE) * np.r_[0, softmax(density), 0] + FLAT_SHARE * np.diff(edges) / np.ptp(edges)
    return Proposal(sd, edges, shares)


def _prepared(rows: Rows) -> tuple[Expansion, dict[int, Proposal]]:
    """The stand-ins, and a proposal for each SD that the model has, by its place in `Chain.sds`."""
    unknowns = {at: one for at, one in enumerate((rows.model.tau, rows.model.departure_sd)) if one}
    sds, proposals = [FIRST_SD, FIRST_SD], {}
    expansion = rows.mode(FIRST_SD, FIRST_SD).expansion
    for _ in range(2 if unknowns else 0):
        for at, unknown in unknowns.items():
            proposals[at] = _proposal(unknown, _marginal_along(expansion.plan, sds, at))
            sds[at] = proposals[at].mean
        expansion = rows.mode(sds[0], sds[1], expansion.predictor).expansion
    return expansion, proposals


def _marginal_along(plan: Plan, sds: list[float], at: int) -> Callable[[float], float]:
    return lambda sd: conditional_mode(plan, *sds[:at], sd, *sds[at + 1 :])[0]


class Tuning(NamedTuple):
    expansion: Expansion
    proposals: dict[int, Proposal]
    misfits: Floats  # by row: roughly, the SD of its residual
    walks: int = 0


class Runner:
    """One chain, with its own random stream."""

    def __init__(self, rows: Rows, tuning: Tuning, watched: int, seed: np.random.SeedSequence) -> None:
        self.rows, self.tuning, self.watched = rows, tuning, watched
        self.rng, plan = np.random.Generator(np.random.SFC64(seed)), tuning.expansion.plan
        own_z = self.rng.standard_normal((len(plan.sizes), plan.sizes[:, CONTRASTS:].sum(axis=1).max()))
        self.chain = Chain(self._proposed(1).sds[0], self.rng.standard_normal(len(plan.score)), own_z)
        self.kept: list[Stretch] = []

    def _proposed(self, count: int) -> Proposals:
        sds, misfits = np.zeros((count, 3)), self.tuning.misfits.ravel() + 1e-300
        for at, proposal in self.tuning.proposals.items():
            sds[:, at], log_weight = proposal.draw(count, self.rng)
            sds[:, 2] += log_weight
        return Proposals(sds, self.rng.choice(len(misfits), (count, self.tuning.walks), p=misfits / misfits.sum()))

    def _advanced(self, iterations: int) -> Record:
        plan = self.tuning.expansion.plan
        record = Record(
            self.watched,
            np.empty((len(plan.score) + 2, iterations)),
            np.empty((plan.sizes[self.watched, CONTRASTS], iterations)),
            np.zeros((-(-iterations // THINNING), *plan.centre.shape)),
        )
        advance(plan, self.chain, self._proposed(iterations), record, self.rng)
        return record

    def warm_up(self, iterations: int) -> Floats:
        """Returns some draws of the predictors, less the first few."""
        return self.tuning.expansion.predictor + self._advanced(iterations).moved[WARM_UP // THINNING :]

    def run(self, iterations: int) -> None:
        if not self.kept:
            self.warm_up(WARM_UP)
        record = self._advanced(iterations)
        fitted = self.rows.fitted(self.tuning.expansion.predictor + record.moved)
        self.kept.append(Stretch(record.draws, record.contrasts, self.rows.loglik(fitted).mean(), fitted.mean(axis=0)))


def _tuned(rows: Rows, seed: np.random.SeedSequence) -> Tuning:
    """A short run moves the stand-ins from the mode to suit the whole posterior, and shows which fit worst."""
    first = Tuning(*_prepared(rows), np.zeros(rows.blocks.events.shape))
    predictors = Runner(rows, first, 0, seed).warm_up(WARM_UP + PILOT)
    fitted, variance = rows.fitted(predictors).mean(axis=0), predictors.var(axis=0)
    widening = 1 + WIDENING * variance.clip(max=1)  # since a row with few events has a long tail
    misfits = np.sqrt(fitted**2 * variance**3 / 6)
    return Tuning(rows.expanded_at(predictors.mean(axis=0), fitted, widening), first.proposals, misfits)


def _gathered(runners: list[Runner]) -> Raw:
    model, watched, (expansion, proposals, *_) = runners[0].rows.model, runners[0].watched, runners[0].tuning
    draws = np.stack([np.hstack([one.draws for one in runner.kept]) for runner in runners], axis=1)
    contrasts = np.stack([np.hstack([one.contrasts for one in runner.kept]) for runner in runners], axis=1)
    coefficients, count = np.zeros((np.prod(model.shape), *draws.shape[1:])), len(contrasts)
    coefficients[model.places] = draws[:-2]
    sds = {proposal.sd.name: draws[at - 2].copy() for at, proposal in proposals.items()}
    shares = arm_shares(len(model.curves[watched].treatments))[:, :count] @ expansion.rotation[watched, :count, :count]
    return Raw(coefficients.reshape(*model.shape, *draws.shape[1:]), sds, np.tensordot(shares, contrasts, 1))


def _statistics(rows: Rows, runners: list[Runner]) -> dict[str, float]:
    """Of the studies with curves."""
    draws, _, *means = zip(*(stretch for runner in runners for stretch in runner.kept))
    loglik, fitted = (np.average(part, axis=0, weights=[one.shape[1] for one in draws]) for part in means)
    residual, effective = (float(2 * (rows.loglik(one) - loglik)) for one in (rows.blocks.events, fitted))
    points = sum(
        (one.exposure > 0).sum() - rows.model.has_free_baselines * len(one.events) for one in rows.model.curves
    )
    return {"residual_deviance": residual, "data_points": int(points), "pD": effective, "dic": residual + effective}


def sample_hazards(
    model: HazardModel, sampling: Sampling, watched: int, report: Callable[[Raw], Reported]
) -> HazardPosterior:
    """The own effects of the arms of one of the model's curves are `watched`."""
    rows = Rows(model)
    first_length, cap = running.lengths(sampling, int(np.prod(model.shape)), MOST_ITERATIONS)
    with task("Sampling") as show, ThreadPoolExecutor(min(sampling.chains, cpu_count())) as pool:
        pilot, *seeds = np.random.SeedSequence(sampling.seed).spawn(1 + sampling.chains)
        tuning = _tuned(rows, pilot)
        runners = [Runner(rows, tuning, watched, seed) for seed in seeds]
        kept, wanted = 0, first_length
        while True:
            for done in range(kept, wanted, AT_ONCE):
                show(done, wanted)
                list(pool.map(Runner.run, runners, [min(AT_ONCE, wanted - done)] * len(runners)))
            kept, raw = wanted, _gathered(runners)
            reported = report(raw)
            mixing = running.mixing_of(reported, sampling)
            shortfall = running.shortfall_of(mixing, reported.main, sampling)
            if shortfall <= 1 or kept >= cap:
                statistics = _statistics(rows, runners)
                return HazardPosterior(reported.draws, mixing, reported.main, shortfall <= 1, raw, statistics)
            wanted = running.longer(kept, shortfall, cap)
            if kept * shortfall > FAR_SHORT * first_length and not tuning.walks:
                # It may have stuck, so all its draws are dropped.
                tuning, kept, wanted = tuning._replace(walks=WALKS), 0, min(FAR_SHORT * first_length, cap)
                for runner in runners:
                    runner.tuning, runner.kept = tuning, []
