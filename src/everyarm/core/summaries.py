"""An estimate with its uncertainty, from a standard error or from draws."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from everyarm.core.arrays import Floats
from everyarm.core.tables import beside


class Summary(NamedTuple):
    """One estimate, or arrays of them."""

    estimate: Floats | float
    se: Floats | float = np.nan
    lower: Floats | float = np.nan
    upper: Floats | float = np.nan

    def columns(self, name: str = "estimate") -> dict[str, Floats | float]:
        return {name: self.estimate} | {beside(name, part): getattr(self, part) for part in ("se", "lower", "upper")}


def wald(estimate: Floats | float, se: Floats | float, level: float) -> Summary:
    margin = ndtri((1 + level) / 2) * se
    return Summary(estimate, se, estimate - margin, estimate + margin)


def two_sided_p(estimate: Floats, se: Floats) -> Floats:
    return 2 * ndtr(-np.abs(estimate / se))


def quantiles_of_sorted(draws: Floats, *shares: float) -> list[Floats]:
    """Along the last axis, interpolated as numpy's are."""
    places = (divmod((draws.shape[-1] - 1) * share, 1) for share in shares)
    return [draws[..., int(at)] + part * (draws[..., int(at) + 1] - draws[..., int(at)]) for at, part in places]


def summarise(draws: Floats, level: float) -> Summary:
    """The median, SD and equal-tailed limits along the last axis."""
    ordered = np.sort(draws, axis=-1)  # numpy's vectorised sort outruns its selection
    median, lower, upper = quantiles_of_sorted(ordered, 0.5, (1 - level) / 2, (1 + level) / 2)
    return Summary(median, ordered.std(axis=-1, ddof=1), lower, upper)


def tail_share(draws: Floats) -> float:
    """Twice the share of draws on the less likely side of zero: the Bayesian counterpart of a two-sided p."""
    above = (draws > 0).mean()
    return 2 * min(above, 1 - above)


Side = Literal["above", "below", "includes", "not estimable"]


def side_of(lower: float, upper: float, threshold: float = 0.0) -> Side:
    """Where an interval lies."""
    if np.isnan(lower):
        return "not estimable"
    if lower > threshold:
        return "above"
    return "below" if upper < threshold else "includes"
