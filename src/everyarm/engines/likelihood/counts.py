"""Exact likelihoods of a study's counts, with their slopes and curvatures in its arms' linear predictors.

An arm has r events, among n patients or in an exposure E, and the predictor η. Sums are over a study's arms, and
t = Σ r. The log-likelihood ℓ has the score ∂ℓ/∂η, and the information −∂²ℓ/∂η∂ηᵀ.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, log_expit, log_softmax

from everyarm.core.arrays import Floats

FREQUENCIES = 16
TURNS = 2 * np.pi * np.arange(1, FREQUENCIES + 1)[:, None]


class Expansion(NamedTuple):
    loglik: Floats  # (...), less `constant`
    score: Floats  # (..., arms)
    information: Floats  # (..., arms, arms)


def constant(events: Floats, size: Floats, *, binary: bool, conditional: bool) -> float:
    """What ℓ leaves out, over all studies: Σ log C(n, r) if binary; or else −Σ log r!, plus log t! if conditional."""
    if binary:
        return float((gammaln(size + 1) - gammaln(events + 1) - gammaln(size - events + 1)).sum())
    of_totals = gammaln(events.sum(axis=-1) + 1).sum() if conditional else 0.0
    return float(of_totals - gammaln(events + 1).sum())


def crude_level(events: Floats, size: Floats, *, binary: bool) -> Floats:
    """The log odds or log rate of each study's arms together."""
    events, size = events.sum(axis=-1, keepdims=True), size.sum(axis=-1, keepdims=True)
    return np.log(events / (size - events if binary else size))


def _diagonal(values: Floats) -> Floats:
    return values[..., None] * np.eye(values.shape[-1])


def binomial(events: Floats, n: Floats, eta: Floats) -> Expansion:
    """ℓ = Σ [r·log p + (n − r)·log(1 − p)], where p = 1/(1 + exp(−η))."""
    risk = expit(eta)
    loglik = (n * log_expit(eta) - (n - events) * eta).sum(axis=-1)
    return Expansion(loglik, events - n * risk, _diagonal(n * risk * expit(-eta)))


def binomial_hazard(events: Floats, n: Floats, eta: Floats) -> Expansion:
    """With the complementary log-log link, so that η is the log of the cumulative hazard H.

        ℓ = Σ [r·log(1 − exp(−H)) − (n − r)·H]

    With u = H/(exp(H) − 1), an arm's score is r·u − (n − r)·H, and its information (n − r)·H − r·u·(1 − H − u).
    """
    hazard = np.exp(np.clip(eta, -300, 30))
    risk = -np.expm1(-hazard)
    slope = hazard * np.exp(-hazard) / risk
    survived = (n - events) * hazard
    information = survived - events * slope * (1 - hazard - slope)
    return Expansion((events * np.log(risk) - survived).sum(axis=-1), events * slope - survived, _diagonal(information))


def poisson(events: Floats, exposure: Floats, eta: Floats) -> Expansion:
    """ℓ = Σ (r·log μ − μ), where μ = E·exp(η)."""
    log_mean = np.minimum(eta + np.log(exposure), 100)
    mean = np.exp(log_mean)
    return Expansion((events * log_mean - mean).sum(axis=-1), events - mean, _diagonal(mean))


def multinomial(events: Floats, exposure: Floats, eta: Floats) -> Expansion:
    """Poisson counts, given their total.

        ℓ = Σ r·log p,   p = E·exp(η)/Σ E·exp(η)

    The score is r − t·p, and the information t·(diag(p) − ppᵀ).
    """
    log_share = log_softmax(eta + np.log(exposure), axis=-1)
    share = np.exp(log_share)
    total = events.sum(axis=-1, keepdims=True)
    information = total[..., None] * (_diagonal(share) - share[..., None] * share[..., None, :])
    return Expansion((events * log_share).sum(axis=-1), events - total * share, information)


def _level_matching_total(events: Floats, n: Floats, eta: Floats) -> Floats:
    """What to add to every arm's log odds for the expected total of events to be about the observed one.

    Arrays are (arms, cases). It solves Σ n/(1 + exp(−η − level)) = t to within ¼, by Newton's method inside a bracket.
    """
    total = events.sum(axis=0)
    overall = np.log(total / (n.sum(axis=0) - total))
    low, high = overall - eta.max(axis=0), overall - eta.min(axis=0)
    level = (low + high) / 2
    for _ in range(100):
        risk = expit(eta + level)
        excess = (n * risk).sum(axis=0) - total
        if not (unsettled := np.abs(excess) > 0.25).any():
            break
        low, high = np.where(excess < 0, level, low), np.where(excess > 0, level, high)
        newton = level - excess / ((n * risk * (1 - risk)).sum(axis=0) + 1e-100)
        level = np.where(unsettled, np.where((low < newton) & (newton < high), newton, (low + high) / 2), level)
    return level


def _given_total(total: Floats, n: Floats, risk: Floats) -> tuple[Floats, Floats, Floats]:
    """Pr(t); and given t, how far each arm's mean count moves, and the covariances of the counts of different arms.

    Cases are on the last axis, after any frequencies and arms, so that numpy's loops are long. With q = 1 − p and
    c = 1 − cos ω, one patient's characteristic function has the squared modulus m = 1 − 2pq·c, and a frequency moves
    the arm's mean by n·pq·((p − q)·c + i·sin ω)/m. Complex arrays would take three times as long.
    """
    spread = risk * (1 - risk)
    period = 2 * np.maximum(np.ceil(4 * np.sqrt((n * spread).sum(axis=0)) + 4), FREQUENCIES) + 1
    periods, which = np.unique(period, return_inverse=True)
    angle = TURNS / periods
    fall, sine = (1 - np.cos(angle))[:, None].take(which, axis=-1), np.sin(angle)[:, None].take(which, axis=-1)

    modulus = 1 - 2 * spread * fall
    size = np.exp(np.einsum("am,fam->fm", n / 2, np.log(modulus)))
    phase = np.einsum("am,fam->fm", n, np.arctan2(risk * sine, 1 - risk * fall)) - angle.take(which, axis=-1) * total
    cosines, sines = size * np.cos(phase), size * np.sin(phase)
    half_sum = 0.5 + cosines.sum(axis=0)  # the frequency 0 is its own mirror image
    term_real, term_imaginary = (cosines / half_sum)[:, None], (sines / half_sum)[:, None]

    scale = n * spread / modulus
    real, imaginary = scale * fall * (2 * risk - 1), scale * sine
    weighted_real = term_real * real - term_imaginary * imaginary
    weighted_imaginary = term_real * imaginary + term_imaginary * real
    mean = weighted_real.sum(axis=0)
    products = np.einsum("fam,fbm->abm", weighted_real, real) - np.einsum("fam,fbm->abm", weighted_imaginary, imaginary)
    return 2 * half_sum / period, mean, products - mean[:, None] * mean


def hypergeometric(events: Floats, n: Floats, eta: Floats) -> Expansion:
    """Binomial counts, given their total.

    The chance of the total is a convolution, so it is a sum over the product of the arms' characteristic functions.
    With the total at its mean, those die away like a Gaussian, and 16 frequencies serve a study of any size.

        ℓ = the binomial's ℓ − log Pr(t)
        Pr(t) ≈ Σⱼ exp(−iωⱼt)·Π (1 − p + p·exp(iωⱼ))ⁿ/period,   ωⱼ = 2πj/period,   j = −16, …, 16

    The score is r less its mean given t. The information is its covariance given t, whose rows add up to zero.
    """
    shape, arms = eta.shape, eta.shape[-1]
    cases = np.empty((3, *shape))
    cases[0], cases[1], cases[2] = events, n, eta
    events, n, eta = cases.reshape(3, -1, arms).mT.copy()
    eta += _level_matching_total(events, n, eta)
    risk = expit(eta)
    chance, shift, covariance = _given_total(events.sum(axis=0), n, risk)
    own = np.arange(arms)
    covariance[own, own] = 0
    covariance[own, own] = -covariance.sum(axis=0)
    loglik = (n * log_expit(eta) - (n - events) * eta).sum(axis=0) - np.log(chance)
    score = events - n * risk - shift
    return Expansion(loglik.reshape(shape[:-1]), score.T.reshape(shape), covariance.T.reshape(*shape, arms))
