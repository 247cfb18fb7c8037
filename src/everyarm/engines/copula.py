"""A population that has some published means and SDs, as evenly spread points of a Gaussian copula."""

import itertools
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from scipy.special import expit, gammainccinv, gammaln, logit, ndtr, ndtri

from everyarm.core.arrays import Flags, Floats, through_eigenvalues

Margin = Literal["bernoulli", "normal", "gamma", "logitnormal"]
MARGINS: tuple[Margin, ...] = get_args(Margin)
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(64)
SCORES = np.linspace(-6, 6, 2049)  # at which a gamma's quantiles are tabulated
LEAST_EIGENVALUE = 1e-3
CLEARLY_BETTER = 3.0  # a gain in log-likelihood over the normal


def can_have(margin: Margin, mean: float, sd: float) -> bool:
    if margin == "logitnormal":
        return sd**2 < 0.8 * mean * (1 - mean)  # beyond that, nearly all its mass is at the two ends
    return margin != "gamma" or mean > 0


def _logit_normal(mean: float, sd: float) -> tuple[float, float]:
    """The mean and SD of the logit."""
    from scipy.optimize import least_squares

    def misfit(parameters: Floats) -> list[float]:
        values = expit(parameters[0] + np.exp(parameters[1]) * NODES)
        own = np.average(values, weights=NODE_WEIGHTS)
        return [(own - mean) / sd, np.average((values - own) ** 2, weights=NODE_WEIGHTS) ** 0.5 / sd - 1]

    centre, log_spread = least_squares(misfit, [logit(mean), np.log(sd / mean / (1 - mean))], method="lm").x
    return centre, np.exp(log_spread)


def best_margin(values: Floats) -> Margin:
    """For a continuous covariate: the shape that suits these patients best, given their mean and SD."""
    mean, sd = float(values.mean()), float(values.std())
    fits: dict[Margin, float] = {"normal": CLEARLY_BETTER - len(values) * (np.log(2 * np.pi * sd**2) + 1) / 2}
    edge = sd / 50  # values that are recorded at a bound have been rounded to it
    if values.min() >= 0:
        inside, shape, rate = np.maximum(values, edge), (mean / sd) ** 2, mean / sd**2
        fits["gamma"] = np.sum(shape * np.log(rate * inside) - rate * inside - np.log(inside) - gammaln(shape))
    if values.min() >= 0 and values.max() <= 1 and can_have("logitnormal", mean, sd):
        inside, (centre, spread) = values.clip(edge, 1 - edge), _logit_normal(mean, sd)
        scores = (logit(inside) - centre) / spread
        fits["logitnormal"] = -np.sum(scores**2 / 2 + np.log(np.sqrt(2 * np.pi) * spread * inside * (1 - inside)))
    return max(fits, key=fits.__getitem__)


def _quantiles(margin: Margin, mean: float, sd: float, scores: Floats) -> Floats:
    """At these standard normal scores."""
    if margin == "bernoulli":
        return (scores > ndtri(1 - mean)).astype(float)
    if margin == "normal" or sd == 0:
        return mean + sd * scores
    if margin == "gamma":
        return np.interp(scores, SCORES, gammainccinv((mean / sd) ** 2, ndtr(-SCORES)) * sd**2 / mean)
    centre, spread = _logit_normal(mean, sd)
    return expit(centre + spread * scores)


def _halton(count: int, dimensions: int) -> Floats:
    """Scrambled, and the same every time. A shorter run is the start of a longer one.

    Importing scipy's would take longer than a whole analysis.
    """
    primes = (one for one in itertools.count(2) if all(one % factor for factor in range(2, one)))
    columns = []
    for base in itertools.islice(primes, dimensions):
        rng, column = np.random.default_rng(base), np.zeros(1)
        for place in float(base) ** -np.arange(1, 30 / np.log2(base)):
            digits = rng.permutation(base)[: -(-count // len(column))]
            column = np.add.outer(digits * place, column).ravel()[:count]
        columns.append(column)
    return np.transpose(columns)


def _ranks(values: Floats) -> Floats:
    """Ties share theirs."""
    _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (ties.cumsum() - ties / 2)[place]


def from_ranks(studies: Sequence[Floats], is_binary: Flags) -> Floats:
    """The copula's correlations, from Spearman's among each study's patients, averaged on Fisher's scale."""
    total, weight = np.zeros((2, len(is_binary), len(is_binary)))
    for patients in studies:
        with np.errstate(invalid="ignore", divide="ignore"):  # a covariate need not vary in every study
            own = np.arctanh(np.corrcoef(list(map(_ranks, patients.T))).clip(-0.999, 0.999))
        total += max(len(patients) - 3, 0) * np.nan_to_num(own)
        weight += max(len(patients) - 3, 0) * np.isfinite(own)
    spearman = np.tanh(total / weight.clip(min=1))
    by_binaries = (
        2 * np.sin(np.pi * spearman / 6),
        2**0.5 * np.sin(np.pi * spearman / 12**0.5),
        np.sin(np.pi * spearman / 2),
    )
    correlation = np.choose(np.add.outer(1 * is_binary, 1 * is_binary), by_binaries).clip(-1, 1)
    np.fill_diagonal(correlation, 1)
    return correlation


def normal_scores(correlation: Floats, count: int) -> Floats:
    """(count, covariates). Correlations that were worked out in pairs need not fit together, and are made to."""
    root = through_eigenvalues(correlation, lambda spread: np.sqrt(np.maximum(spread, LEAST_EIGENVALUE)))
    return ndtri(_halton(count, len(correlation)).clip(1e-9, 1 - 1e-9)) @ (root / np.linalg.norm(root, axis=0))


def points(scores: Floats, margins: Sequence[Margin], mean: Floats, sd: Floats) -> Floats:
    """(count, covariates)"""
    return np.column_stack([_quantiles(*one) for one in zip(margins, mean, sd, scores.T)])
