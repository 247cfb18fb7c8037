"""Maximum likelihood for exact likelihoods with normal random effects: adaptive quadrature and Newton's method.

A study's arms have the predictors η + τ·B·u, where η = level + X·β, B is the batch's basis and u ~ N(0, I).
Given u, its log-likelihood is ℓ. A score is written g, and an information J.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from everyarm.core.arrays import Design, Floats, Ints, matvec
from everyarm.core.progress import checkpoint
from everyarm.engines.likelihood.counts import Expansion
from everyarm.engines.likelihood.quadrature import normal_rule

LARGEST_TAU = 5.0  # on the log scale; a likelihood that still rises here has no maximum worth the name
LARGE_TAU = 1.8  # beyond which an arm with no events is so far from normal that it needs the FINER rules
FINER = {1: 48, 2: 32, 3: 11}  # nodes on each axis, by the number of axes
LONGEST_STEP = 2.0
ROUGHLY = 0.02  # a tolerance at which only the peak's log-likelihood is accurate
CLEAR_LEAD = 0.1  # in log-likelihood: far more than the error of a rough peak
ARM_NODES_IN_A_BATCH = 10_000  # so that its arrays stay in the cache
LINEAR, TAU = slice(-1), -1  # in a score or an information: the predictors or coefficients, and then τ


class Studies(Protocol):
    """With the same number of arms."""

    arms: Ints

    def marginal(self, eta: Floats, tau: float) -> Expansion:
        """Each one's likelihood with its random effects integrated out, in its arms' predictors and then τ."""


def log_total_and_shares(log_weights: Floats) -> tuple[Floats, Floats]:
    """Along the last axis."""
    peak = log_weights.max(axis=-1, keepdims=True)
    weights = np.exp(log_weights - peak)
    total = weights.sum(axis=-1, keepdims=True)
    return (peak + np.log(total))[..., 0], weights / total


@dataclass(eq=False)
class Batch:
    """Studies with the same number of arms, on one rule over all their random effects."""

    arms: Ints
    expand: Callable[[Floats], Expansion]  # of predictors shaped (studies, nodes, arms)
    basis: Floats  # arms by independent random effects, for τ = 1
    per_axis: int | None = None  # nodes, if not the usual number
    mode: Floats = field(init=False)  # of the random effects, kept as the start of the next search
    latest: tuple[Floats, Expansion] | None = field(default=None, init=False)  # some predictors, and ℓ about them

    def __post_init__(self) -> None:
        self.mode = np.zeros((len(self.arms), 1, self.basis.shape[1]))

    def _step_to_mode(self, here: Expansion, loading: Floats) -> tuple[Floats, float]:
        """By Newton's method. It gives the curvature, and twice the most that any study stood to gain."""
        curvature = loading.T @ here.information @ loading + np.eye(loading.shape[1])
        slope = here.score @ loading - self.mode
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        self.mode = self.mode + step / np.maximum(np.abs(step @ loading.T).max(axis=2, keepdims=True), 1)
        return curvature, (step * slope).sum(axis=2).max()

    def _nodes(self, eta: Floats, tau: float) -> tuple[Floats, Floats]:
        """The rule moved to each study's own mode and curvature: the random effects, and their log weights.

        With the loading Λ = τ·B, the mode maximises ℓ(η + Λ·u) − |u|²/2, whose curvature is ΛᵀJΛ + I = CCᵀ.
        A node x of the standard rule, with the weight ω, becomes

            u = mode + (Cᵀ)⁻¹x,   log weight = log ω + (|x|² − |u|²)/2 − log det C
        """
        loading = tau * self.basis
        if self.latest:  # ℓ is nearly quadratic, so the first step needs no new expansion
            predictors, there = self.latest
            score = there.score - matvec(there.information, eta + self.mode @ loading.T - predictors)
            self._step_to_mode(there._replace(score=score), loading)
        for _ in range(60):
            predictors = eta + self.mode @ loading.T
            self.latest = predictors, (here := self.expand(predictors))
            curvature, gain = self._step_to_mode(here, loading)
            if gain < 1e-3:
                break
        root = np.linalg.inv(np.linalg.cholesky(curvature[:, 0]))
        dimensions = loading.shape[1]
        nodes, weights = normal_rule(dimensions, self.per_axis or (FINER.get(dimensions) if tau > LARGE_TAU else None))
        effects = self.mode + nodes @ root
        log_weights = np.log(weights) + ((nodes**2).sum(axis=1) - (effects**2).sum(axis=2)) / 2
        return effects, log_weights + np.log(np.einsum("sii->si", root)).sum(axis=1, keepdims=True)

    def marginal(self, eta: Floats, tau: float) -> Expansion:
        """Each study's likelihood with its random effects integrated out, in its arms' predictors and then τ.

            log-likelihood = log Σ weight·exp(ℓ),   score = E[Aᵀg],   information = E[AᵀJA] − cov(Aᵀg)

        A = [I, B·u] is the slope of the predictors in η and τ. E and cov weigh each node by weight·exp(ℓ).
        """
        eta = eta[self.arms][:, None]
        if tau:
            effects, log_weights = self._nodes(eta, tau)
        else:
            effects, log_weights = 0 * self.mode, np.zeros((len(eta), 1))
        spread = effects @ self.basis.T
        at_nodes = self.expand(eta + tau * spread)
        loglik, weights = log_total_and_shares(log_weights + at_nodes.loglik)

        # Louis's identity: the mean information, less the variance of the score.
        scores = np.concatenate([at_nodes.score, (at_nodes.score * spread).sum(axis=2, keepdims=True)], axis=2)
        score = np.einsum("sn,sna->sa", weights, scores)
        centred = scores - score[:, None]
        information = -(centred * weights[..., None]).mT @ centred
        with_tau = np.einsum("sn,snab,snb->sna", weights, at_nodes.information, spread)
        information[:, LINEAR, LINEAR] += np.einsum("sn,snab->sab", weights, at_nodes.information)
        information[:, TAU, LINEAR] += with_tau.sum(axis=1)
        information[:, LINEAR, TAU] = information[:, TAU, LINEAR]
        information[:, TAU, TAU] += (with_tau * spread).sum(axis=(1, 2))
        return Expansion(loglik, score, information)


def batches_of(
    arms: Ints, basis: Floats, likelihood: Callable[[Ints], Callable[[Floats], Expansion]], rows_per_arm: int = 1
) -> list[Batch]:
    """For a (studies, arms) array, each part of which has its `likelihood`. An arm's rows share its random effect."""
    size = arms.size * rows_per_arm * len(normal_rule(basis.shape[1])[1])
    return [
        Batch(
            (part[..., None] * rows_per_arm + np.arange(rows_per_arm)).reshape(len(part), -1),
            likelihood(part),
            np.repeat(basis, rows_per_arm, axis=0),
        )
        for part in np.array_split(arms, min(1 + size // ARM_NODES_IN_A_BATCH, len(arms)))
    ]


class Point(NamedTuple):
    coefficients: Floats
    tau: float
    level: Floats  # by arm: its study's own


class Peak(NamedTuple):
    point: Point
    loglik: float
    covariance: Floats
    converged: bool
    gain: float  # in log-likelihood, that one more step would bring
    studies: Sequence[Expansion]  # with any levels eliminated

    @property
    def q(self) -> float:
        """Σ gᵀJ⁻¹g over the studies. Under the normal approximation, each study's term is its part of Q."""
        total = 0.0
        for batch in self.studies:
            kept = slice(max(batch.score.shape[1] - 2, 1))  # one arm is redundant, unless it is the only one
            score, information = batch.score[:, kept], batch.information[:, kept, kept]
            total += float(np.einsum("sa,sab,sb->", score, np.linalg.pinv(information, hermitian=True), score))
        return max(total, 0.0)


@dataclass(eq=False)
class MixedModel:
    design: Design
    batches: Sequence[Studies]
    free_levels: bool  # one for each study, which Newton's method eliminates study by study

    def __post_init__(self) -> None:
        self.blocks = [self.design.blocks(batch.arms) for batch in self.batches]

    def _expand(self, point: Point) -> list[Expansion]:
        eta = point.level + self.design.dot(point.coefficients)
        return [batch.marginal(eta, point.tau) for batch in self.batches]

    def _without_levels(self, studies: Expansion) -> tuple[Expansion, Floats, Floats]:
        """The Schur complement; and a study's step in level, as a constant less a multiple of its other steps.

        The level moves along a = (1, …, 1, 0): every arm, and not τ. With own_step = aᵀg/aᵀJa and follows = Ja/aᵀJa,

            g becomes g − Ja·own_step,   J becomes J − Ja·followsᵀ

        Where levels are not free, both are 0.
        """
        pull = studies.information[:, :, LINEAR].sum(axis=2)
        curvature = pull[:, LINEAR].sum(axis=1, keepdims=True) if self.free_levels else np.full((len(pull), 1), np.inf)
        own_step = studies.score[:, LINEAR].sum(axis=1, keepdims=True) / curvature
        follows = pull / curvature
        information = studies.information - pull[:, :, None] * follows[:, None, :]
        return Expansion(studies.loglik, studies.score - pull * own_step, information), own_step, follows

    def _total(self, reduced: list[Expansion]) -> tuple[Floats, Floats]:
        """The score and information in the coefficients and then τ."""
        rows, width = self.design.shape
        arm_score, arm_with_tau = np.zeros((2, rows))
        score = np.zeros(width + 1)
        information = np.zeros((width + 1, width + 1))
        for batch, blocks, studies in zip(self.batches, self.blocks, reduced):
            arm_score[batch.arms] = studies.score[:, LINEAR]
            arm_with_tau[batch.arms] = studies.information[:, TAU, LINEAR]
            score[TAU] += studies.score[:, TAU].sum()
            information[TAU, TAU] += studies.information[:, TAU, TAU].sum()
            if width:
                information[LINEAR, LINEAR] += blocks.gram(studies.information[:, LINEAR, LINEAR])
        score[LINEAR] = self.design.transposed_dot(arm_score)
        information[TAU, LINEAR] = information[LINEAR, TAU] = self.design.transposed_dot(arm_with_tau)
        return score, information

    def maximise(self, point: Point, *, free_tau: bool, tolerance: float = 1e-6) -> Peak:
        """Newton's method: each step is J⁻¹g, with J's eigenvalues made positive, halved while the likelihood falls.

        The peak's log-likelihood includes the gain that the last step predicts, gᵀJ⁻¹g/2. The search ends when that and
        the step are both within the `tolerance`.
        """
        expansions = self._expand(point)
        for _ in range(100):
            checkpoint()
            loglik = sum(studies.loglik.sum() for studies in expansions)
            reduced, own_steps, follows = zip(*map(self._without_levels, expansions))
            score, information = self._total(list(reduced))
            moves_tau = free_tau and not (point.tau >= LARGEST_TAU and score[TAU] > 0)
            size = len(score) if moves_tau else len(score) - 1
            spread, axes = np.linalg.eigh(information[:size, :size])
            # Uphill, even where the surface is not concave.
            inverse = (axes / np.maximum(np.abs(spread), 1e-9)) @ axes.T
            step = np.zeros(len(score))
            step[:size] = inverse @ score[:size]
            eta_step = self.design.dot(step[LINEAR])
            level_step = np.zeros(len(point.level))
            for batch, own_step, follow in zip(self.batches, own_steps, follows):
                others = (follow[:, LINEAR] * eta_step[batch.arms]).sum(axis=1) + follow[:, TAU] * step[TAU]
                level_step[batch.arms] = own_step - others[:, None]
            longest = max(np.abs(eta_step + level_step).max(), 2 * abs(step[TAU]), 1e-300)
            of_levels = sum((own * studies.score[:, LINEAR]).sum() for own, studies in zip(own_steps, expansions))
            gain = float(step @ score + of_levels) / 2
            if converged := max(longest, gain) < tolerance:
                break
            share = min(1, LONGEST_STEP / longest)
            for _ in range(12):
                # The likelihood is even in τ, so a step across zero could land on its own mirror image.
                tau = min(max(point.tau + share * step[TAU], point.tau / 20), LARGEST_TAU) if moves_tau else point.tau
                trial = Point(point.coefficients + share * step[LINEAR], tau, point.level + share * level_step)
                expansions = self._expand(trial)
                # The allowance is for the error of quadrature, which moves with the nodes.
                if sum(studies.loglik.sum() for studies in expansions) > loglik - 1e-3:
                    break
                share /= 2
            point = trial
        width = self.design.shape[1]
        return Peak(
            point=point,
            loglik=float(loglik + gain),
            covariance=inverse[:width, :width],
            converged=converged or gain < 5e-5,
            gain=max(gain, 0.0),
            studies=reduced,
        )

    def best(self, start: Point, *, is_random: bool) -> Peak:
        """The slope in τ is always zero at zero, so that peak is found apart from any other."""
        if not is_random:
            return self.maximise(start, free_tau=False)
        rough = self.maximise(start, free_tau=False, tolerance=ROUGHLY)
        random = self.maximise(rough.point._replace(tau=0.5), free_tau=True)
        if random.loglik > rough.loglik + CLEAR_LEAD:
            return random
        common = self.maximise(rough.point, free_tau=False)
        return random if random.loglik > common.loglik + 1e-8 else common
