"""Likelihoods in the one form that the kernel evaluates.

A counted row has log-likelihood a·f(η) + b·g(η), where f and g belong to the link and are tabulated. A normal row
is its own Gaussian site, and needs no table. Where the outcome is ordered, counted rows are multinomial instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, xlogy

from everyarm.core.arrays import Array, Flags, Floats, Ints
from everyarm.data.dataset import Data
from everyarm.engines.sampler.ordered_rows import OrderedRows
from everyarm.families.catalogue import families_of
from everyarm.families.categories import reached
from everyarm.families.cumulative import LATENT, levels_of_arms, score_and_expected_information
from everyarm.families.events import has_events, has_non_events
from everyarm.families.follow_up import log_follow_up
from everyarm.families.links import LINKS, LinkName
from everyarm.families.normal import normal_arms
from everyarm.families.ordered import ORDERED

TABLE_REACH = 40
TABLE_STEPS = 64  # in each unit of η
TABLE_POINTS = np.linspace(-TABLE_REACH, TABLE_REACH, 2 * TABLE_REACH * TABLE_STEPS + 1)
BY_ROW = "counted", "events", "size", "estimate", "variance", "offset"


def _probit(eta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    log_density, f, g = -(eta**2 + np.log(2 * np.pi)) / 2, log_ndtr(eta), log_ndtr(-eta)
    return f, np.exp(log_density - f), g, -np.exp(log_density - g)


def _cloglog(eta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    hazard = np.exp(eta)
    f = np.log(-np.expm1(-hazard))
    return f, np.exp(eta - hazard - f), -hazard, -hazard


TABULATED: dict[str, Callable[[Floats], tuple[Floats, Floats, Floats, Floats]]] = {  # by link: f, f', g, g'
    "logit": lambda eta: (log_expit(eta), expit(-eta), log_expit(-eta), -expit(eta)),
    "probit": _probit,
    "cloglog": _cloglog,
    "log": lambda eta: (eta, np.ones_like(eta), -np.exp(eta), -np.exp(eta)),
}


def _hermite_pieces(value: Floats, slope: Floats) -> Floats:
    """Between the table's points, with each cubic's coefficients along a last axis."""
    rise, left, right = np.diff(value, axis=0), slope[:-1] / TABLE_STEPS, slope[1:] / TABLE_STEPS
    return np.stack([value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise], axis=-1)


@cache
def link_table(link: str) -> Floats:
    """Cubic pieces of f and g, as (2, pieces, 4). The end pieces are concave quadratics, and extend forever."""
    f, f_slope, g, g_slope = TABULATED[link](TABLE_POINTS)
    slope = np.stack([f_slope, g_slope], axis=1)
    table, bend = _hermite_pieces(np.stack([f, g], axis=1), slope), np.diff(slope, axis=0) / TABLE_STEPS
    for end in 0, -1:
        table[end, :, 2], table[end, :, 3] = np.minimum(bend[end], 0) / 2, 0
    return np.ascontiguousarray(table.swapaxes(0, 1))


@cache
def chance_table(link: str) -> Floats:
    """Cubic pieces of the inverse link, as (pieces, 4). The end pieces are 0 and 1, and extend forever."""
    table = _hermite_pieces(LATENT[link].chance(TABLE_POINTS), LATENT[link].density(TABLE_POINTS))
    table[0], table[-1] = 0, [1, 0, 0, 0]
    return table


@dataclass(frozen=True, eq=False)
class Observations:
    """`counted` rows have `events`, binomial out of `size` or Poisson under the log link. The others are normal."""

    link: LinkName
    counted: Flags
    events: Floats
    size: Floats
    estimate: Floats
    variance: Floats
    offset: Floats  # the log of exposure or follow-up, or a centre
    ordered: OrderedRows | None = None  # if so, a counted row has its own `estimate` and `variance`, and no `events`

    def take(self, rows: Array) -> "Observations":
        ordered = self.ordered and self.ordered.take(rows)
        return replace(self, ordered=ordered, **{name: getattr(self, name)[rows] for name in BY_ROW})

    def followed_by(self, other: "Observations") -> "Observations":
        ordered = None
        if self.ordered and other.ordered:
            ordered = self.ordered.followed_by(other.ordered)
            moved = other.ordered.follows @ (self.ordered.crude_cuts - other.ordered.crude_cuts)
            other = replace(other, estimate=other.estimate + moved)
        return replace(
            self, ordered=ordered, **{name: np.r_[getattr(self, name), getattr(other, name)] for name in BY_ROW}
        )

    def followed_by_normal(self, estimate: Floats, variance: Floats, follows: Floats | None) -> "Observations":
        """Among ordered rows, the new estimates follow the cut points."""
        normal = normal_rows(self.link, estimate, variance)
        if self.ordered and follows is not None:
            normal = replace(normal, ordered=self.ordered.of_normal_rows(follows))
        return self.followed_by(normal)

    @property
    def data_points(self) -> Ints:
        """Of each row."""
        if self.ordered is None:
            return np.ones(len(self.counted), dtype=int)
        return np.where(self.counted, np.isfinite(self.ordered.reached).sum(axis=1), 1)

    @property
    def table(self) -> Floats:
        return link_table(self.link if self.link in TABULATED else "log")

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """a and b"""
        other = np.ones_like(self.events) if self.link == "log" else self.size - self.events
        return np.where(self.counted, self.events, 0), np.where(self.counted, other, 0)

    def empirical(self) -> Floats:
        """A finite guess at each η from its own row."""
        if self.ordered or self.link not in TABULATED:
            return self.estimate
        share = (self.events + 0.5) / (1 if self.link == "log" else self.size + 1)
        return np.where(self.counted, LINKS[self.link].scale.forward(share), self.estimate)

    def expanded_at(self, eta: Floats) -> tuple[Floats, Floats]:
        """The estimate of each η less its offset, and its variance, by Fisher scoring from this value of it."""
        if self.link not in TABULATED:
            return self.estimate - self.offset, self.variance
        if self.ordered:
            x = (eta + self.offset)[:, None] - self.ordered.crude_cuts
            score, expected = score_and_expected_information(self.ordered.categories, x, LATENT[self.link])
            information = np.maximum(expected.sum(axis=(1, 2)), 1e-8)
            return eta + score.sum(axis=1) / information, 1 / information
        _, f_slope, _, g_slope = TABULATED[self.link](np.clip(eta + self.offset, -30, 30))
        information = np.maximum(-f_slope * g_slope * (1 if self.link == "log" else self.size), 1e-8)
        scored = eta + (self.events * f_slope + self.weights[1] * g_slope) / information
        return np.where(self.counted, scored, self.estimate - self.offset), np.where(
            self.counted, 1 / information, self.variance
        )

    @property
    def observed(self) -> Floats:
        """What a counted row's fitted values estimate, as (rows, values): a risk or count, or one by threshold."""
        if self.ordered:
            return self.ordered.observed
        return (self.events if self.link == "log" else self.events / self.size)[:, None]

    def counted_deviance(self, loglik: Floats) -> Floats:
        return 2 * (self._loglik_at(self.observed) - loglik)

    def plug_in_deviance(self, fitted: Floats, eta: Floats) -> Floats:
        """At the posterior mean of each fitted value, which for a normal row is η."""
        fitted = np.clip(fitted, 1e-300, np.inf if self.link == "log" else 1 - 1e-16)
        normal = (eta - self.estimate) ** 2 / self.variance
        return np.where(self.counted, self.counted_deviance(self._loglik_at(fitted)), normal)

    def _loglik_at(self, fitted: Floats) -> Floats:
        if self.ordered:
            return self.ordered.loglik_at(fitted)
        rest = -fitted[:, 0] if self.link == "log" else xlogy(self.size - self.events, 1 - fitted[:, 0])
        return xlogy(self.events, fitted[:, 0]) + rest


def observe_arms(data: Data, link: LinkName) -> Observations:
    if ORDERED.is_in(data):
        return _observe_ordered(data, link)
    counted = np.zeros(len(data.study), dtype=bool)
    for family in families_of(data):
        counted[family.arms(data)] = family.counts_events
    estimate, variance = normal_arms(data)
    offset = log_follow_up(data) if link == "cloglog" else np.nan_to_num(np.log(data["exposure"]))
    return Observations(link, counted, data["events"], data["n"], estimate, variance, np.where(counted, offset, 0))


def _observe_ordered(data: Data, link: LinkName) -> Observations:
    counts, n, nothing = reached(data), data["n"], np.zeros(len(data.study))
    is_extreme = ~(has_events(data) & has_non_events(data))
    own = levels_of_arms(data, is_extreme / 2, link)
    ordered = OrderedRows(counts, own.follows, n, own.cuts, own.log_gap_se)
    return Observations(link, nothing == 0, nothing, n, own.estimate, own.variance, nothing, ordered)


def normal_rows(link: LinkName, estimate: Floats, variance: Floats) -> Observations:
    nothing = np.full(len(estimate), np.nan)
    return Observations(
        link, np.zeros(len(estimate), dtype=bool), nothing, nothing, estimate, variance, np.zeros(len(estimate))
    )
