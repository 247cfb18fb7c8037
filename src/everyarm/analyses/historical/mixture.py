"""A prior as a mixture that can be written into a protocol, and what it is worth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, softmax

from everyarm.analyses.historical.conjugates import CONJUGATES, Conjugate, ConjugateName
from everyarm.core.arrays import Floats
from everyarm.core.summaries import Summary

MOST_COMPONENTS = 4
WORTHWHILE = 0.001  # the fall in Kullback-Leibler divergence for which a component is added
CLOSE_ENOUGH = 0.03  # between its distribution function and that of the draws
SCORES = np.linspace(-3.4, 3.4, 171)  # normal scores of the quantiles to which it is fitted
GRID_POINTS = 3001


def grid_around(centre: float, width: float, reach: float) -> tuple[Floats, Floats]:
    """Points that are even within `width` of the centre and ever sparser out to `reach`, and their cells' lengths."""
    x = centre + width * np.sinh(np.linspace(-1, 1, GRID_POINTS) * np.arcsinh(reach / width))
    return x, np.gradient(x)


@dataclass(frozen=True, eq=False)
class Mixture:
    family: ConjugateName
    weights: Floats
    first: Floats  # each component's two parameters
    second: Floats
    sd: float = np.nan  # of the patients, for means

    @property
    def conjugate(self) -> Conjugate:
        return CONJUGATES[self.family]

    @property
    def mean(self) -> float:
        return float(self.weights @ self.conjugate.mean(self.first, self.second))

    @property
    def reach(self) -> float:
        """On the link's scale, a distance beyond which no component has any mass to speak of."""
        return 40.0 if self.conjugate.counts_events else float(12 * self.second.max() + np.ptp(self.first))

    def _log_parts(self, x: Floats) -> Floats:
        return np.log(self.weights) + self.conjugate.log_density(x[:, None], self.first, self.second)

    def log_density(self, x: Floats) -> Floats:
        """On the link's scale."""
        return np.logaddexp.reduce(self._log_parts(x), axis=1)

    def _grid(self) -> tuple[Floats, Floats]:
        """Points on the link's scale, and the mass of each."""
        centre = self.conjugate.scale.forward(self.conjugate.mean(self.first, self.second))[self.weights.argmax()]
        x, cells = grid_around(centre, self.reach / 1e4, self.reach)
        return x, np.exp(self.log_density(x)) * cells

    def summary(self, level: float) -> Summary:
        x, mass = self._grid()
        shares, inverse = [0.5, (1 - level) / 2, (1 + level) / 2], self.conjugate.scale.inverse
        median, lower, upper = inverse(np.interp(shares, np.cumsum(mass) - mass / 2, x))
        return Summary(median, np.sqrt(mass @ (inverse(x) - self.mean) ** 2), lower, upper)

    def distance_from(self, draws: Floats) -> float:
        """Kolmogorov's: the most by which their chances of lying below any value differ."""
        (x, mass), shares = self._grid(), ndtr(SCORES)
        return float(np.abs(np.interp(np.quantile(draws, shares), x, np.cumsum(mass) - mass / 2) - shares).max())

    @property
    def effective_size(self) -> float:
        """The expected local information ratio (Neuenschwander et al. 2020).

        A mixture's curvature is the mean of its components' less the variance of their slopes.
        """
        (x, mass), family = self._grid(), self.conjugate
        shares, scores = softmax(self._log_parts(x), axis=1), family.score(x[:, None], self.first, self.second, self.sd)
        variance = (shares * (scores - (shares * scores).sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
        return max(float(self.weights @ family.worth(self.first, self.second, self.sd) - mass @ variance), 0.0)

    def vague(self) -> Self:
        """The prior of an arm that borrows nothing."""
        first, second = self.conjugate.vague(self.mean, self.sd)
        return replace(self, weights=np.ones(1), first=np.array([first]), second=np.array([second]))

    def robust(self, weight: float) -> Self:
        """With the vague component last."""
        if not weight:
            return self
        vague = self.vague()
        first, second = np.r_[self.first, vague.first], np.r_[self.second, vague.second]
        return replace(self, weights=np.r_[(1 - weight) * self.weights, weight], first=first, second=second)

    def columns(self) -> dict[str, Floats]:
        return dict(zip(("weight", *self.conjugate.parameters), (self.weights, self.first, self.second)))

    def to_dict(self) -> dict[str, Any]:
        components = [dict(zip(self.columns(), row)) for row in zip(*self.columns().values())]
        return {"family": self.family, "components": components, "patients_sd": self.sd}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        names = "weight", *CONJUGATES[stored["family"]].parameters
        weights, first, second = (np.array([one[name] for one in stored["components"]]) for name in names)
        return cls(stored["family"], weights, first, second, stored["patients_sd"] or np.nan)


def fit_mixture(family: ConjugateName, draws: Floats, sd: float) -> Mixture:
    """To draws on the link's scale, by maximum likelihood, with as many components as are worthwhile."""
    from scipy.optimize import minimize

    x, weight = np.quantile(draws, ndtr(SCORES)), softmax(-(SCORES**2) / 2)
    below, centre, above = np.quantile(draws, ndtr([-1, 0, 1]))
    spread = (above - below) / 2
    if CONJUGATES[family].counts_events:  # far out, a risk rounds to 0 or 1
        x = np.clip(x, centre - 12, centre + 12)

    def mixture(coordinates: Floats) -> Mixture:
        log_weights, shifts, log_spreads = coordinates.reshape(3, -1)
        return Mixture(
            family,
            softmax(log_weights),
            *CONJUGATES[family].near(centre + spread * shifts, spread * np.exp(log_spreads)),
            sd,
        )

    def best_of(components: int, stagger: float) -> tuple[float, Mixture]:
        steps = np.arange(components) - (components - 1) / 2
        start = np.r_[np.zeros(components), stagger * steps, 0.7 * steps]
        bounds = np.repeat([(-4, 4), (-8, 8), (-3, 5)], components, axis=0)
        found = minimize(lambda at: -weight @ mixture(at).log_density(x), start, bounds=bounds, options={"ftol": 1e-8})
        return found.fun, mixture(found.x)

    def grown(stagger: float) -> Mixture:
        loss, best = best_of(1, stagger)
        for components in range(2, MOST_COMPONENTS + 1):
            lower_loss, larger = best_of(components, stagger)
            if lower_loss > loss - WORTHWHILE:
                break
            loss, best = lower_loss, larger
        return best

    # No beta or gamma with a bounded density is as wide as some predictions, whose components must lie side by side.
    if (best := grown(stagger=0)).distance_from(draws) > CLOSE_ENOUGH:
        best = min(best, grown(stagger=1), key=lambda one: one.distance_from(draws))
    order = np.argsort(-best.weights)
    return Mixture(family, best.weights[order], best.first[order], best.second[order], sd)
