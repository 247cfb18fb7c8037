"""Two Metropolis samplers of a stand-in's scores. Both are exact."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from everyarm.core.arrays import Flags, Floats
from everyarm.core.progress import checkpoint
from everyarm.engines.multilevel.model import Values
from everyarm.engines.multilevel.stand_in import Scores, StandIn

FLATTENING = 0.1  # of τ's proposal
SHARED_FREEDOM, OWN_FREEDOM = 8, 6  # of the t distributions from which blocks are proposed
ACCEPTANCE = 0.4  # which the size of a block aims at


class Sampler(Protocol):
    def advance(self, iterations: int) -> Values:
        """Every chain. The draws are in the order (iterations, chains)."""


def _log_t(squares: Floats, size: int, freedom: float) -> Floats:
    return -(freedom + size) / 2 * np.log1p(squares / freedom)


def _t_stretch(shape: tuple[int, ...], freedom: float, rng: np.random.Generator) -> Floats:
    return np.sqrt(freedom / rng.chisquare(freedom, shape))


class Independent:
    """Proposes every parameter afresh, so that many iterations are worked out at once. It needs a close stand-in."""

    def __init__(self, stand_in: StandIn, chains: int, rng: np.random.Generator) -> None:
        self.stand_in, self.chains, self.rng = stand_in, chains, rng
        self.values, self.log_weight = self._proposed(chains)

    def _proposed(self, count: int) -> tuple[Values, Floats]:
        """From a multivariate t, whose tails cost about as much in any number of dimensions."""
        shared, own = self.stand_in.normal_scores(count, self.rng)
        size = shared[0].size + own[0].size
        freedom = size + SHARED_FREEDOM
        stretch = _t_stretch((count, 1), freedom, self.rng)
        log_tau, of_tau = self.stand_in.draw_tau(count, self.rng, FLATTENING)
        scores = Scores(shared * stretch, own * stretch[..., None], log_tau)
        values, of_shared, by_study = self.stand_in.weighed(scores)
        squares = (scores.shared**2).sum(axis=1) + (scores.own**2).sum(axis=(1, 2))
        log_weight = of_tau + of_shared + by_study.sum(axis=1) - _log_t(squares, size, freedom)
        return values, np.nan_to_num(log_weight, nan=-np.inf)

    def efficiency(self, count: int) -> float:
        """The share of so many proposals that importance sampling would keep."""
        weights = softmax(self._proposed(count)[1])
        return float(1 / (count * weights @ weights))

    def advance(self, iterations: int) -> Values:
        proposed, log_weight = self._proposed(iterations * self.chains)
        values = Values(*map(np.concatenate, zip(self.values, proposed)))
        log_weight = np.r_[self.log_weight, log_weight]
        weights, thresholds = log_weight.tolist(), (log_weight + self.rng.exponential(size=len(log_weight))).tolist()
        held = list(range(len(weights)))  # the proposal at which each draw's chain is
        for at in range(self.chains, len(held)):
            if thresholds[at] < weights[before := held[at - self.chains]]:
                held[at] = before
        kept = np.array(held[self.chains :])
        last = kept[-self.chains :]
        self.values, self.log_weight = Values(*(part[last] for part in values)), log_weight[last]
        return Values(*(part[kept] for part in values))


class State(NamedTuple):
    """Of each chain."""

    shared: Floats
    own: Floats
    log_tau: Floats
    of_tau: Floats  # the log of the posterior's density over the proposal's, in parts
    of_shared: Floats
    by_study: Floats


class Blocked:
    """Proposes in turn each study's own scores, some of the shared ones, and τ. The others' scores stay as they are,
    so their parameters move with it as the stand-in expects."""

    def __init__(self, stand_in: StandIn, chains: int, rng: np.random.Generator, share: float = 0.5) -> None:
        self.stand_in, self.chains, self.rng = stand_in, chains, rng
        self.share = share  # of the shared scores, in one block
        self.state = self._at(*stand_in.normal_scores(chains, rng), *stand_in.draw_tau(chains, rng, FLATTENING))

    def _at(self, shared: Floats, own: Floats, log_tau: Floats, of_tau: Floats) -> State:
        _, of_shared, by_study = self.stand_in.weighed(Scores(shared, own, log_tau))
        of_shared -= _log_t(shared**2, 1, SHARED_FREEDOM).sum(axis=1)
        by_study -= _log_t(np.vecdot(own, own), own.shape[2], OWN_FREEDOM)
        return State(shared, own, log_tau, of_tau, of_shared, by_study)

    def _accept(self, tried: State, luck: Floats) -> Flags:
        now = self.state
        gain = tried.of_tau - now.of_tau + tried.of_shared - now.of_shared + (tried.by_study - now.by_study).sum(axis=1)
        is_taken = gain + luck > 0
        for chain in np.flatnonzero(is_taken).tolist():
            for old, new in zip(now, tried):
                old[chain] = new[chain]
        return is_taken

    def _move_studies(self, own: Floats, luck: Floats) -> None:
        now = self.state
        by_study = self._at(now.shared, own, now.log_tau, now.of_tau).by_study
        is_taken = by_study - now.by_study + luck > 0
        now.own[is_taken], now.by_study[is_taken] = own[is_taken], by_study[is_taken]

    def advance(self, iterations: int, *, is_tuning: bool = False) -> Values:
        now, rng, count = self.state, self.rng, iterations * self.chains
        shared, own = (
            one.reshape(iterations, self.chains, *one.shape[1:]) for one in self.stand_in.normal_scores(count, rng)
        )
        shared *= _t_stretch(shared.shape, SHARED_FREEDOM, rng)
        own *= _t_stretch((*own.shape[:3], 1), OWN_FREEDOM, rng)
        log_tau, of_tau = (one.reshape(iterations, -1) for one in self.stand_in.draw_tau(count, rng, FLATTENING))
        places = rng.random(shared.shape).argsort(axis=2) / shared.shape[2]
        luck, own_luck = rng.exponential(size=(iterations, 2, self.chains)), rng.exponential(size=own.shape[:3])
        kept = Scores(np.empty_like(shared), np.empty_like(own), np.empty_like(log_tau))
        for at in range(iterations):
            checkpoint()
            self._move_studies(own[at], own_luck[at])
            block = np.where(places[at] < self.share, shared[at], now.shared)
            is_taken = self._accept(self._at(block, now.own, now.log_tau, now.of_tau), luck[at, 0])
            if is_tuning:
                self.share = min(self.share * np.exp(0.05 * (is_taken.mean() - ACCEPTANCE)), 1.0)
            if self.stand_in.model.tau:
                self._accept(self._at(now.shared, now.own, log_tau[at], of_tau[at]), luck[at, 1])
            kept.shared[at], kept.own[at], kept.log_tau[at] = now[:3]
        return self.stand_in.mapped(Scores(*(one.reshape(count, *one.shape[2:]) for one in kept)))[0]
