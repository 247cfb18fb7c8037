"""The conditional likelihood of a study with too many arms for a grid over its random effects.

Given a level α, the arms are independent, and each has one random effect to integrate. So take

    M(η, τ) = ∫ E[V·Π f(α + η + τ·u/√2)] dα,   u ~ N(0, I)

where f is an arm's own likelihood, and V is the variance of the total t. As V·dα is the change in the total's mean μ,
what is averaged over u is the conditional likelihood times ∫ Pr(t | μ) dμ. For Poisson counts that factor is constant.
For binomial counts it varies by far less than one part in an arm's patients. This ratio is exact at τ = 0:

    likelihood(η, τ) = likelihood(η, 0)·M(η, τ)/M(η, 0)

V is a sum over the arms, and an arm's term turns its f into that of one more event (and, if binomial, non-event).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.engines.likelihood import counts
from everyarm.engines.likelihood.counts import Expansion
from everyarm.engines.likelihood.mixed_model import TAU, Batch, log_total_and_shares
from everyarm.engines.likelihood.quadrature import normal_rule

MOST_ARMS_ON_A_GRID = 4
NODES_FOR_AN_ARM = 48  # one with no events is far from normal once τ is large
ARMS_AT_ONCE = 150  # bounds memory


def _each_arm(likelihood: Callable[..., Expansion], events: Floats, size: Floats, levels: int) -> Batch:
    """Each arm at each of so many levels, as if it were a study."""
    seen = (np.repeat(values, levels, axis=0).reshape(-1, 1, 1) for values in (events, size))
    arms = np.arange(events.size * levels)[:, None]
    return Batch(arms, partial(likelihood, *seen), np.array([[0.5**0.5]]), NODES_FOR_AN_ARM)


def _with_one_more(events: Floats, n: Floats) -> tuple[Floats, Floats]:
    """An event and a non-event, each less than whole by what keeps ∫ Pr(t | μ) dμ constant when either is rare."""
    total, patients = events.sum(axis=1, keepdims=True), n.sum(axis=1, keepdims=True)
    event, non_event = 1 - total / patients / (patients - total + 1), 1 - (1 - total / patients) / (total + 1)
    return events + event, n + event + non_event


def _integrated(arms: Batch, eta: Floats, tau: float) -> Expansion:
    """Shaped as `eta` is, and then by the arm's predictor and τ."""
    loglik, score, information = arms.marginal(eta.ravel(), tau)
    return Expansion(loglik.reshape(eta.shape), score.reshape(*eta.shape, 2), information.reshape(*eta.shape, 2, 2))


def _joint_score(of_arms: Floats) -> Floats:
    """From each arm's in its predictor and τ, to the study's in all its predictors and τ."""
    return np.concatenate([of_arms[..., 0], of_arms[..., 1].sum(axis=-1, keepdims=True)], axis=-1)


def _joint_information(of_arms: Floats) -> Floats:
    """Likewise, from a (studies, arms, 2, 2) array."""
    studies, arms = of_arms.shape[:2]
    information = np.zeros((studies, arms + 1, arms + 1))
    information[:, np.arange(arms), np.arange(arms)] = of_arms[..., 0, 0]
    information[:, TAU] = information[:, :, TAU] = _joint_score(of_arms[..., 1])
    return information


class ManyArms:
    """Studies with the same number of arms, as a `Batch` is. Arrays are by study, level and arm."""

    def __init__(self, arms: Ints, events: Floats, size: Floats, *, is_binomial: bool) -> None:
        self.arms = arms
        own, conditional = (
            (counts.binomial, counts.hypergeometric) if is_binomial else (counts.poisson, counts.multinomial)
        )
        self.common = partial(conditional, events, size)
        levels = len(normal_rule(1)[1])
        self.at_mode = _each_arm(own, events, size, 1)
        self.at_nodes = _each_arm(own, events, size, levels)
        self.with_one_more = _each_arm(
            own, *(_with_one_more(events, size) if is_binomial else (events + 1, size)), levels
        )
        self.log_patients = np.log(size)[:, None] if is_binomial else 0.0
        self.crude_level = counts.crude_level(events, size, binary=is_binomial)

    def _levels(self, eta: Floats, tau: float) -> tuple[Floats, Floats]:
        """The rule moved to the mode and curvature of Π E[f] in α: its nodes, and their log weights."""
        mode = self.crude_level - eta.mean(axis=1, keepdims=True)
        for _ in range(60):
            _, score, information = _integrated(self.at_mode, eta + mode, tau)
            slope, curvature = (part.sum(axis=1, keepdims=True) for part in (score[..., 0], information[..., 0, 0]))
            mode = mode + np.clip(slope / curvature, -1, 1)
            if (slope**2 / curvature).max() < 1e-3:
                break
        nodes, weights = normal_rule(1)
        return mode + nodes.T / np.sqrt(curvature), np.log(weights / np.sqrt(curvature)) + nodes.T**2 / 2

    def _over_levels(self, eta: Floats, tau: float) -> Expansion:
        """M, as a mixture over the level and over which arm has one more event, by Louis's identity."""
        levels, log_weights = self._levels(eta, tau)
        shifted = eta[:, None] + levels[..., None]
        own, more = _integrated(self.at_nodes, shifted, tau), _integrated(self.with_one_more, shifted, tau)
        log_variance, of_arm = log_total_and_shares(more.loglik - own.loglik + self.log_patients)
        loglik, of_level = log_total_and_shares(log_weights + own.loglik.sum(axis=-1) + log_variance)

        gain = more.score - own.score
        change = more.information - own.information - gain[..., None] * gain[..., None, :]
        by_arm = np.einsum("sl,slaij->saij", of_level, own.information + of_arm[..., None, None] * change)
        mean_gain = _joint_score(of_arm[..., None] * gain)
        scores = _joint_score(own.score) + mean_gain
        score = np.einsum("sl,sla->sa", of_level, scores)
        centred, weight = scores - score[:, None], of_level[..., None]
        information = _joint_information(by_arm) + (weight * mean_gain).mT @ mean_gain - (weight * centred).mT @ centred
        return Expansion(loglik, score, information)

    def marginal(self, eta: Floats, tau: float) -> Expansion:
        eta = eta[self.arms]
        loglik, score, information = self.common(eta)
        common = Expansion(loglik, np.pad(score, [(0, 0), (0, 1)]), np.pad(information, [(0, 0), (0, 1), (0, 1)]))
        if not tau:
            return common
        parts = zip(common, self._over_levels(eta, tau), self._over_levels(eta, 0.0))
        return Expansion(*(exact + varying - fixed for exact, varying, fixed in parts))


def many_arms(arms: Ints, events: Floats, size: Floats, *, is_binomial: bool) -> list[ManyArms]:
    """For a (studies, arms) array of positions in the `events` and `size`."""
    parts = np.array_split(arms, min(1 + arms.size // ARMS_AT_ONCE, len(arms)))
    return [ManyArms(part, events[part], size[part], is_binomial=is_binomial) for part in parts]
