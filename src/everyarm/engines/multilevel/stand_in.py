"""A posterior that is Gaussian given τ, because each arm's likelihood is taken to be.

It maps standard normal *scores* to parameters: first the shared coefficients, and then each study's own given those.
The samplers move the scores and accept on the exact posterior, so it decides only how fast they mix.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from everyarm.core.arrays import Floats, matvec
from everyarm.core.progress import checkpoint
from everyarm.engines.multilevel.model import LinesModel, Values
from everyarm.engines.multilevel.ridges import Bend
from everyarm.engines.sampler.histogram import Proposal
from everyarm.engines.sampler.planning import log_prior_of

CELLS = 256  # of log τ, in each of which the shared coefficients have one distribution
MOST_STEPS, MOST_HALVINGS, TOLERANCE = 60, 30, 1e-4
FIRST_LOG_TAU = -1.0


class Scores(NamedTuple):
    """Shaped as `Values` are."""

    shared: Floats
    own: Floats
    log_tau: Floats


class Shared(NamedTuple):
    """The shared coefficients at each of some τs."""

    mean: Floats
    root: Floats  # of the covariance
    log_volume: Floats  # of that root
    log_marginal: Floats  # the likelihood of τ


class StandIn:
    """Each study's own parameters are turned to axes on which their precision is diagonal, whatever τ is."""

    def __init__(
        self, model: LinesModel, line: Floats, score: Floats, information: Floats, bend: Bend | None = None
    ) -> None:
        self.model, self.bend = model, bend
        own, shared, studies = model.own_design, model.shared_design, model.by_study
        linear = score + matvec(information, line - model.prior_lines)
        weighted = information @ shared
        self.precision = np.eye(shared.shape[2]) + np.tensordot(shared, weighted, ((0, 1), (0, 1)))
        self.linear = np.tensordot(linear, shared, 2)

        within = np.tensordot(studies, information[:, :1, :1] * own[:, :, None] * own[:, None], (0, 0))
        root = np.linalg.inv(np.linalg.cholesky(within + np.eye(own.shape[1]))).mT
        shares, turn = np.linalg.eigh(root[:, 1:].mT @ root[:, 1:])
        self.axes = root @ turn
        # The share of each axis's precision that τ gives, at τ = 1.
        self.from_tau = np.where(np.arange(own.shape[1]) > 0, shares.clip(0, 1), 0)
        self.coupling = self.axes.mT @ np.tensordot(studies, own[:, :, None] * weighted[:, :1], (0, 0))
        self.own_linear = matvec(self.axes.mT, studies.T @ (own * linear[:, :1]))

    def _own_precision(self, log_tau: Floats) -> Floats:
        return (1 - self.from_tau) + self.from_tau * np.exp(-2 * log_tau)[:, None, None]

    def _shared_at(self, log_tau: Floats) -> Shared:
        variance = 1 / self._own_precision(log_tau).reshape(len(log_tau), -1)
        coupling, own_linear = self.coupling.reshape(variance.shape[1], -1), self.own_linear.ravel()
        precision = self.precision - np.stack([(coupling.T * one) @ coupling for one in variance])
        linear = self.linear - (variance * own_linear) @ coupling
        # A symmetric root keeps each score close to one coefficient, so that a skewed one can be moved by itself.
        sizes = np.sqrt(np.diagonal(precision, axis1=1, axis2=2).clip(min=1))
        spread, axes = np.linalg.eigh(precision / (sizes[:, :, None] * sizes[:, None]))
        spread = spread.clip(min=1e-14)
        root = (axes / np.sqrt(spread)[:, None]) @ axes.mT / sizes[:, :, None]
        standard = matvec(root.mT, linear)
        log_volume = -np.log(spread).sum(axis=1) / 2 - np.log(sizes).sum(axis=1)
        of_studies = (variance @ own_linear**2 + np.log(variance).sum(axis=1)) / 2 - self.from_tau[:, 1:].size * log_tau
        log_marginal = of_studies + log_volume + np.vecdot(standard, standard) / 2
        return Shared(matvec(root, standard), root, log_volume, log_marginal)

    @cached_property
    def _edges(self) -> Floats:
        """Of the cells of log τ, in its unit."""
        if self.model.tau is None:
            return np.zeros(2)
        prior = log_prior_of(self.model.tau)
        return np.linspace(prior.low, prior.high, CELLS + 1) - np.log(self.model.tau.unit)

    @cached_property
    def _cells(self) -> Shared:
        return self._shared_at(self._edges[:-1] + np.diff(self._edges) / 2)

    @cached_property
    def tau(self) -> Proposal:
        assert self.model.tau
        edges = self._edges + np.log(self.model.tau.unit)
        density = log_prior_of(self.model.tau).at(edges[:-1] + np.diff(edges) / 2) + self._cells.log_marginal
        return Proposal(self.model.tau, edges, softmax(density))

    def draw_tau(self, count: int, rng: np.random.Generator, flattening: float = 0.0) -> tuple[Floats, Floats]:
        """Its log, and the log of its prior's density over this one's. A share comes from a density twice as wide."""
        if self.model.tau is None:
            return np.zeros(count), np.zeros(count)
        wide = (self.tau.shares + 1e-30) ** 0.25
        shares = (1 - flattening) * self.tau.shares + flattening * wide / wide.sum()
        tau, log_weight = self.tau._replace(shares=shares).draw(count, rng)
        return np.log(tau / self.model.tau.unit), log_weight

    def _with_own(self, shared: Floats, scores: Floats, log_tau: Floats, precision: Floats) -> Values:
        pull = self.own_linear - (shared @ self.coupling.reshape(-1, shared.shape[1]).T).reshape(precision.shape)
        on_axes = pull / precision + scores / np.sqrt(precision)
        return Values(shared, (on_axes.transpose(1, 0, 2) @ self.axes.mT).transpose(1, 0, 2), log_tau)

    def peak(self, log_tau: float) -> Values:
        at = np.array([log_tau])
        return self._with_own(self._shared_at(at).mean, np.zeros(1), at, self._own_precision(at))

    def mapped(self, scores: Scores) -> tuple[Values, Floats]:
        """With the log of the map's Jacobian."""
        cells, precision = self._cells, self._own_precision(scores.log_tau)
        cell = np.searchsorted(self._edges[1:-1], scores.log_tau)
        shared = cells.mean[cell] + matvec(cells.root[cell] if self.model.tau else cells.root, scores.shared)
        log_volume = cells.log_volume[cell] - np.log(precision).sum(axis=(1, 2)) / 2
        values = self._with_own(shared, scores.own, scores.log_tau, precision)
        if self.bend:
            of_shared, of_baselines = np.hsplit(self.bend.shifts(self.model.shared_lines(shared)), [shared.shape[1]])
            values.shared[:] += of_shared
            values.own[..., 0] += of_baselines
        return values, log_volume

    def weighed(self, scores: Scores) -> tuple[Values, Floats, Floats]:
        """With the scores' exact log density given τ, in the parts of `log_densities`."""
        values, log_volume = self.mapped(scores)
        shared, by_study = self.model.log_densities(values)
        return values, shared + log_volume, by_study

    def normal_scores(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return rng.standard_normal((count, len(self.linear))), rng.standard_normal((count, *self.own_linear.shape))

    def approximate(self, count: int, rng: np.random.Generator) -> Values:
        """Its own draws, in pairs that mirror each other so that their middle has little Monte Carlo error."""
        shared, own = (np.concatenate([one, -one]) for one in self.normal_scores(count // 2, rng))
        return self.mapped(Scores(shared, own, np.tile(self.draw_tau(count // 2, rng)[0], 2)))[0]


def _tangents(information: Floats) -> Floats:
    """Of each arm's ridge: the 1 and the covariates at which its line is known best."""
    return information[..., 0, :] / information[..., :1, 0].clip(min=1e-200)


def averaged_over(model: LinesModel, values: Values) -> StandIn:
    """From the mean score and information of some draws. If they are the posterior's, it has their mean."""
    lines = model.lines(values)
    scores, informations = map(np.array, zip(*map(model.expanded, lines)))
    information, bend = informations.mean(axis=0), None
    if model.ridges:
        # A ridge that turns would seem to inform the slopes, but the bend follows it.
        weights, turning = informations[..., :1, 0], _tangents(informations) - _tangents(information)
        information -= np.einsum("dai,daj->aij", weights * turning, turning) / len(lines)
        bend = Bend.about(model.ridges, lines, model.level_design, information[:, 0, 0])
    return StandIn(model, lines.mean(axis=0), scores.mean(axis=0), information, bend)


def _expanded_at(model: LinesModel, point: Values) -> StandIn:
    line = model.lines(point)[0]
    return StandIn(model, line, *model.expanded(line))


def _climbed(model: LinesModel, point: Values) -> Values:
    """To the mode given τ, by Fisher's scoring."""

    def height(values: Values) -> float:
        return float(sum(part.sum() for part in model.log_densities(values)))

    here = height(point)
    for _ in range(MOST_STEPS):
        checkpoint()
        tried = _expanded_at(model, point).peak(point.log_tau[0])
        for _ in range(MOST_HALVINGS):
            if (there := height(tried)) > here - TOLERANCE:
                break
            tried = Values(*((old + new) / 2 for old, new in zip(point, tried)))
        if not there > here + TOLERANCE:
            break
        point, here = tried, there
    return point


def at_mode(model: LinesModel) -> StandIn:
    own = np.zeros((1, len(model.baselines), model.own_design.shape[1]))
    point = _climbed(model, Values(np.zeros((1, len(model.shared))), own, np.full(1, FIRST_LOG_TAU * bool(model.tau))))
    if model.tau:
        tau = _expanded_at(model, point).tau
        median = tau.edges[np.searchsorted(tau.shares.cumsum(), 0.5)]
        point = _climbed(model, point._replace(log_tau=np.full(1, median - np.log(model.tau.unit))))
    return averaged_over(model, point)
