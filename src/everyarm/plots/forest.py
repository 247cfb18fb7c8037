"""A forest plot as a value: its rows, and the axis that they need."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.formats import Digits

WILD_LENGTH = 4  # times that of a typical interval
WILD_DISTANCE = 8  # times the span of all the other rows
MARKS = {"unanchored": "†", "not converged": "‡", "by structure": "§", "extrapolated": "¶"}
ABOUT_MARKS = {
    "unanchored": "Unanchored: no randomised trial links the two.",
    "not converged": "Not converged.",
    "by structure": "By structure: it rests on classes, components or doses alone.",
    "extrapolated": "Extrapolated: the curves end before the horizon.",
}


class Row(NamedTuple):
    label: str
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    series: int = 0
    kind: Literal["point", "diamond", "heading", "remark"] = "point"
    marks: tuple[str, ...] = ()
    details: tuple[str, ...] = ()  # such as each arm's events
    weight: float = np.nan  # as a share
    band: tuple[float, float] | None = None  # to shade behind it
    aside: tuple[str, ...] = ()  # texts to follow its numbers

    @property
    def is_text(self) -> bool:
        return self.kind in ("heading", "remark")

    @property
    def interval(self) -> tuple[float, float, float]:
        return float(self.estimate), float(self.lower), float(self.upper)

    def numbers(self, digits: Digits) -> str:
        if np.isnan(self.estimate):
            return "not estimable"
        return digits.interval(*self.interval) + "".join(MARKS[mark] for mark in self.marks)


def heading(label: str) -> Row:
    return Row(label, kind="heading")


def remark(text: str) -> Row:
    return Row(text, kind="remark")


@dataclass(frozen=True)
class Forest:
    rows: list[Row]
    axis: str
    is_ratio: bool = False
    null: float | None = None
    legend: tuple[str, ...] = ()  # for each series
    favours: tuple[str, str] | None = None  # to the left of the null, and to the right
    details: tuple[str, ...] = ()  # the headers of the rows' details
    asides: tuple[str, ...] = ()  # likewise
    caption: str = ""
    converged: bool = True

    @property
    def entries(self) -> list[Row]:
        return [row for row in self.rows if not row.is_text]

    @property
    def footnotes(self) -> str:
        marks = dict.fromkeys(mark for row in self.rows for mark in row.marks)
        return " ".join([*(f"{MARKS[mark]} {ABOUT_MARKS[mark]}" for mark in marks), self.caption]).strip()

    def digits(self) -> Digits:
        estimate, lower, upper = np.array([row.interval for row in self.entries]).reshape(-1, 3).T
        return Digits.of_intervals(estimate, lower, upper, is_ratio=self.is_ratio)

    def span(self) -> tuple[float, float]:
        """That of the usual rows, and some way towards the wild ones, which end in arrows."""
        rows = [row for row in self.entries if np.isfinite(row.interval).all()] or [Row("", 1, 0.5, 2)]
        values = np.array([row.interval for row in rows])
        _, lower, upper = (np.log(np.clip(values, 1e-9, 1e9)) if self.is_ratio else values).T
        nulls = [] if self.null is None else [0.0]  # on this scale
        is_usual = _usual(lower, upper, np.array([row.kind == "diamond" for row in rows]), nulls)
        low, high = min([lower[is_usual].min(), *nulls]), max([upper[is_usual].max(), *nulls])
        reach = (high - low) or 1.0
        low, high = max(min(lower.min(), low), low - reach / 2), min(max(upper.max(), high), high + reach / 2)
        if nulls:  # with room on both sides of it
            low, high = min(low, -0.2 * reach), max(high, 0.2 * reach)
        low, high = low - 0.04 * reach, high + 0.04 * reach
        return (np.exp(low), np.exp(high)) if self.is_ratio else (low, high)


def _usual(lower: Floats, upper: Floats, is_pooled: Flags, nulls: list[float]) -> Flags:
    length = upper - lower
    typical = np.quantile(length if is_pooled.all() else length[~is_pooled], 0.5, method="lower")
    is_usual = length <= WILD_LENGTH * typical
    middle = (lower + upper) / 2
    furthest = np.where(is_usual, np.abs(middle - np.median(middle)), -1).argmax()
    others = is_usual & (np.arange(len(length)) != furthest)
    if others.sum() >= 2:
        low, high = min([lower[others].min(), *nulls]), max([upper[others].max(), *nulls])
        if max(lower[furthest] - high, low - upper[furthest]) > WILD_DISTANCE * (high - low):
            return others
    return is_usual
