"""Numbers as text."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.tables import LIMITS, ColumnType, Table, beside

UNDEFINED = "–"

ROUNDING_ERROR = 1e-13  # smaller than any value that is read, so only arithmetic can have left it
MOST_DECIMALS = 8
LARGEST_RATIO = 9999


def number(value: float) -> str:
    """Three significant digits, or as many as reach the units."""
    if math.isnan(value):
        return UNDEFINED
    if abs(value) < ROUNDING_ERROR:
        return "0"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:.{max(2 - magnitude, 0)}f}" if -5 < magnitude < 7 else f"{value:.2e}"


def number_beside(value: float, threshold: float) -> str:
    """With as many more digits as show which side of the threshold it is on."""
    if not math.isfinite(value):
        return number(value)
    longer = (f"{value:.{digits}g}" for digits in range(4, 17))
    return next((text for text in (number(value), *longer) if float(text) != threshold), number(value))


def p_value(value: float) -> str:
    if math.isnan(value):
        return UNDEFINED
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def p_in_words(value: float) -> str:
    if value < 0.001:
        return "p < 0.001"
    return f"p = {number_beside(value, 0.05)}" if round(value, 3) == 0.05 else f"p = {value:.3f}"


def percent(share: float, sign: str = "") -> str:
    return UNDEFINED if math.isnan(share) else f"{share:{sign}z.1%}"


@dataclass(frozen=True)
class Digits:
    """One number of decimals, for all of an interval or a column."""

    decimals: int
    is_ratio: bool = False

    @classmethod
    def of_numbers(cls, values: Any) -> Self:
        """Three significant digits of a typical one."""
        sizes = _sizes(values)
        return cls(0 if _are_whole(sizes) else _decimals_for(float(np.median(sizes)), 100))

    @classmethod
    def of_intervals(cls, estimates: Any, lower: Any, upper: Any, *, is_ratio: bool = False) -> Self:
        """Enough to show the shortest. Ratios have two or more, and all else fifty steps to a typical length."""
        with np.errstate(invalid="ignore"):
            lengths = _sizes(np.subtract(upper, lower, dtype=float))
        shown = _sizes(np.r_[estimates, lower, upper])
        if not len(lengths):
            return cls(2, is_ratio) if is_ratio else cls.of_numbers(estimates)
        if not is_ratio and _are_whole(shown):
            return cls(0)
        usual = 2 if is_ratio else _decimals_for(float(np.median(lengths)), 50)
        return cls(max(usual, min(_decimals_for(float(lengths.min()), 5), usual + 2)), is_ratio)

    @classmethod
    def of_events(cls, values: Any) -> Self:
        """Whole ones, unless they are typically few."""
        sizes = _sizes(values)
        return cls(min(_decimals_for(float(np.median(sizes)), 10), 3) if len(sizes) else 0)

    def telling_apart(self, threshold: float, *values: float) -> Self:
        """With as many more as show which side of the threshold each value is on."""
        near = [value for value in values if abs(value - threshold) > ROUNDING_ERROR]
        enough = (
            decimals
            for decimals in range(self.decimals, MOST_DECIMALS + 1)
            if all(round(value, decimals) != threshold for value in near)
        )
        return replace(self, decimals=next(enough, self.decimals))

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return number(value)
        if self.is_ratio and round(value, self.decimals) == 0:
            return f"<{10.0**-self.decimals:.{self.decimals}f}"
        if self.is_ratio and value > LARGEST_RATIO:
            return f">{LARGEST_RATIO}"
        return number(value) if self.decimals > MOST_DECIMALS or abs(value) > 1e9 else f"{value:z.{self.decimals}f}"

    def limits(self, lower: float, upper: float) -> str:
        return UNDEFINED if math.isnan(lower) else f"{self.number(lower)} to {self.number(upper)}"

    def interval(self, estimate: float, lower: float, upper: float, kind: str = "") -> str:
        """`kind` names the interval, as in "95% CI"."""
        limits = f"{kind} {self.limits(lower, upper)}" if kind else self.limits(lower, upper)
        return self.number(estimate) + ("" if math.isnan(lower) else f" ({limits})")


def digits_of(table: Table, name: str = "estimate") -> Digits:
    """Of a column of estimates with their limits."""
    columns = table.readable()
    lower, upper = (columns[beside(name, limit)] for limit in LIMITS)
    if table.types[name] == "per_1000":
        return Digits.of_events([columns[name], lower, upper])
    return Digits.of_intervals(columns.get(name, ()), lower, upper, is_ratio=name in table.ratios)


def _sizes(values: Any) -> Floats:
    """Of those that say anything of a scale."""
    sizes = np.abs(np.asarray(values, dtype=float)).ravel()
    return sizes[np.isfinite(sizes) & (sizes > ROUNDING_ERROR)]


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _decimals_for(size: float, steps: int) -> int:
    """At which it is at least so many steps of the last digit."""
    return max(math.ceil(math.log10(steps / size) - 1e-9), 0)


def with_limits(estimate: float, lower: float, upper: float, *, is_ratio: bool = False) -> str:
    return Digits.of_intervals(estimate, lower, upper, is_ratio=is_ratio).interval(estimate, lower, upper)


def cell(value: Any, kind: ColumnType = "number") -> str:
    """A whole number has no decimals."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return UNDEFINED if value is None else str(value)
    match kind:
        case "p":
            return p_value(value)
        case "score":
            return f"{value:.3f}"
        case "change":
            return percent(value, "+")
        case "share":
            return percent(value)
    return str(int(value)) if value.is_integer() and abs(value) < 1e9 else number(value)
