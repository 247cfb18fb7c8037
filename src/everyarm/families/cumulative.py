"""The likelihood of ordered categories (NICE's TSD 2), under the logit or the probit link.

An arm with the predictor η reaches threshold j with the chance F(xⱼ), where xⱼ = η − cⱼ and 0 = c₁ < c₂ < … are the cut
points. F has the density f. A category has r patients, and the chance p = F(x at its lower threshold) − F(x at its
upper one). The log-likelihood is ℓ = Σ r·log p, and G is the slope of log p in x.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from everyarm.core.arrays import Floats, matvec
from everyarm.core.errors import refusal
from everyarm.data.dataset import Data
from everyarm.families.categories import Categories, reached
from everyarm.families.links import PROBIT_IN_LOGITS

MOST_STEPS = 500
REACH = 30  # of x, beyond which a normal tail would underflow
LOG_GAP_SD = 2.0  # of a loose prior, which settles a gap that the data leave open


class Latent(NamedTuple):
    """The distribution that is cut into categories."""

    chance: Callable[[Floats], Floats]  # F
    density: Callable[[Floats], Floats]  # f
    bend: Callable[[Floats], Floats]  # f′/f
    unit: float  # one normal SD on its scale


LATENT = {
    "logit": Latent(expit, lambda x: expit(x) * expit(-x), lambda x: -np.tanh(x / 2), PROBIT_IN_LOGITS),
    "probit": Latent(ndtr, lambda x: np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), np.negative, 1.0),
}


def chances_and_slopes(seen: Categories, x: Floats, latent: Latent) -> tuple[Floats, Floats]:
    """p and G. A difference is taken in the smaller tail, and where p is not positive G is 0."""
    x = np.clip(x, -REACH, REACH)
    edge = np.full((*x.shape[:-1], 1), np.inf)
    lower = np.concatenate([edge, x], axis=-1)
    upper = np.take_along_axis(np.concatenate([x, -edge], axis=-1), np.broadcast_to(seen.upper, lower.shape), axis=-1)
    side = np.where(lower + np.maximum(upper, -2 * REACH) > 0, -1.0, 1.0)
    chance = side * (latent.chance(side * lower) - latent.chance(side * upper))
    return chance, seen.signs * latent.density(x)[..., None, :] / np.where(chance > 0, chance, np.inf)[..., None]


def expand(seen: Categories, x: Floats, latent: Latent) -> tuple[Floats, Floats, Floats]:
    """Each arm's ℓ, its score in x and its observed information. The last two are 0 if its cut points cross.

    score = Σ r·G,   information = Σ r·GGᵀ − diag(score·f′/f)
    """
    chance, slopes = chances_and_slopes(seen, x, latent)
    weighted = seen.patients[..., None] * slopes
    score = weighted.sum(axis=-2)
    information = weighted.mT @ slopes - (score * latent.bend(x))[..., None] * np.eye(seen.thresholds)
    is_ordered = ((chance > 0) | (seen.patients == 0)).all(axis=-1)[..., None]
    loglik = (seen.patients * np.log(np.maximum(chance, 1e-300))).sum(axis=-1)
    return loglik, score * is_ordered, information * is_ordered[..., None]


def score_and_expected_information(seen: Categories, x: Floats, latent: Latent) -> tuple[Floats, Floats]:
    """Of each arm, in x: Σ r·G, and n·Σ p·GGᵀ."""
    chance, slopes = chances_and_slopes(seen, x, latent)
    expected = seen.patients.sum(axis=-1, keepdims=True) * chance
    return (seen.patients[..., None] * slopes).sum(axis=-2), (expected[..., None] * slopes).mT @ slopes


class Levels(NamedTuple):
    """Each arm's own η, under cut points that all share."""

    estimate: Floats
    variance: Floats  # given the cut points
    cuts: Floats
    follows: Floats  # (arms, thresholds): how far each estimate moves with each cut point
    log_gap_se: Floats


def own_levels(seen: Categories, latent: Latent, tolerance: float = 1e-7) -> Levels:
    """By Fisher scoring in η and the logs of the gaps, with each η eliminated. Every arm's η must be finite.

    Any axes before that of the arms are of sets of arms, each with cut points of its own.
    """
    usual, sets, gaps = np.log(0.6 * latent.unit), seen.patients.shape[:-2], seen.thresholds - 1
    eta, log_gaps = np.zeros(seen.patients.shape[:-1]), np.full((*sets, gaps), usual)
    previous, share = np.zeros((*sets, seen.patients.shape[-2] + gaps)), np.ones((*sets, 1))
    for _ in range(MOST_STEPS):
        spans = np.tri(seen.thresholds, gaps, -1) * np.exp(log_gaps)[..., None, :]  # the slope of c in the log gaps
        cuts = spans.sum(axis=-1)
        score, information = score_and_expected_information(seen, eta[..., None] - cuts[..., None, :], latent)
        with_eta, own_score = information.sum(axis=-1), score.sum(axis=-1)
        precision = with_eta.sum(axis=-1) + 1e-12
        follows = with_eta / precision[..., None]
        of_cuts = information.sum(axis=-3) - with_eta.mT @ follows
        pull = matvec(spans.mT, matvec(follows.mT, own_score) - score.sum(axis=-2)) - (log_gaps - usual) / LOG_GAP_SD**2
        of_gaps = np.linalg.inv(spans.mT @ of_cuts @ spans + np.eye(gaps) / LOG_GAP_SD**2)
        gap_step = matvec(of_gaps, pull).clip(-0.5, 0.5)
        eta_step = (own_score / precision + matvec(follows @ spans, gap_step)).clip(-latent.unit, latent.unit)
        step = np.concatenate([eta_step, gap_step], axis=-1)
        # Beside an empty category the expected information is too small, and whole steps go to and fro for ever.
        turns_back = ((step + previous / 2) * previous).sum(axis=-1, keepdims=True) < 0
        share = np.where(turns_back, share / 2, np.minimum(1.5 * share, 1))
        eta, log_gaps, previous = eta + share * eta_step, log_gaps + share * gap_step, step
        if np.abs(step).max() < tolerance:
            return Levels(eta, 1 / precision, cuts, follows, np.sqrt(np.einsum("...ii->...i", of_gaps)))
    raise refusal("the counts do not settle how far apart the thresholds lie", "Analyse one with `threshold`.")


def levels_of_arms(data: Data, added: Floats, link: str) -> Levels:
    """With so many patients `added` to each arm's lowest and highest categories."""
    return own_levels(Categories.of(reached(data), data["n"]).with_more_at_ends(added), LATENT[link])
