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
EASY, SMALL_BLOCKS = 0.9, 2  # unless a block holds such a share of the scores, so many small ones follow it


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

    def _accept(self, tried: State) -> Flags:
        now = self.state
        gain = tried.of_tau - now.of_tau + tried.of_shared - now.of_shared + (tried.by_study - now.by_study).sum(axis=1)
        is_taken = gain + self.rng.exponential(size=self.chains) > 0
        for chain in np.flatnonzero(is_taken).tolist():
            for old, new in zip(now, tried):
                old[chain] = new[chain]
        return is_taken

    def _move_studies(self, own: Floats) -> None:
        now = self.state
        by_study = self._at(now.shared, own, now.log_tau, now.of_tau).by_study
        is_taken = by_study - now.by_study + self.rng.exponential(size=by_study.shape) > 0
        now.own[is_taken], now.by_study[is_taken] = own[is_taken], by_study[is_taken]

    def _move_shared(self, fresh: Floats, share: float) -> Flags:
        """Of a block that is chosen at random, and is never empty."""
        now, places = self.state, self.rng.random(fresh.shape).argsort(axis=1)
        block = np.where(places < share * fresh.shape[1], fresh, now.shared)
        return self._accept(self._at(block, now.own, now.log_tau, now.of_tau))

    def advance(self, iterations: int, *, is_tuning: bool = False) -> Values:
        now, rng, kept = self.state, self.rng, []
        shared = rng.standard_t(SHARED_FREEDOM, (iterations, 1 + SMALL_BLOCKS, *now.shared.shape))
        own = rng.standard_normal((iterations, *now.own.shape))
        own *= _t_stretch((*own.shape[:3], 1), OWN_FREEDOM, rng)
        taus = np.reshape(self.stand_in.draw_tau(iterations * self.chains, rng, FLATTENING), (2, iterations, -1))
        for (for_large, *for_small), for_studies, log_tau, of_tau in zip(shared, own, *taus):
            checkpoint()
            self._move_studies(for_studies)
            is_taken = self._move_shared(for_large, self.share)
            if is_tuning:
                self.share = min(self.share * np.exp(0.05 * (is_taken.mean() - ACCEPTANCE)), 1.0)
            for fresh in for_small if self.share < EASY else ():  # they free a score that is far out in a tail
                self._move_shared(fresh, self.share / 4)
            if self.stand_in.model.tau:
                self._accept(self._at(now.shared, now.own, log_tau, of_tau))
            kept.append([part.copy() for part in now[:3]])
        return self.stand_in.mapped(Scores(*map(np.concatenate, zip(*kept))))[0]
