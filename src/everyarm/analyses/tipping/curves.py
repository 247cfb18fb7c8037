"""From refits along a range to the place where a conclusion changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from everyarm.analyses.tipping.finding import Finding, Range
from everyarm.core.arrays import Floats
from everyarm.core.summaries import Side, side_of


class Point(NamedTuple):
    """One treatment's effect in one refit, on the scale of the analysis."""

    setting: Any  # a weight, a bias, or the study left out; None where every study is in
    lower: float
    upper: float
    unanchored: bool
    margin: float = 0.0  # by which Monte Carlo error could move a limit

    def side(self, threshold: float) -> Side:
        return side_of(self.lower, self.upper, threshold)

    def is_close_to(self, threshold: float) -> bool:
        return min(abs(self.lower - threshold), abs(self.upper - threshold)) < self.margin


@dataclass(frozen=True)
class Curve:
    range: Range
    treatment: str
    model: str
    of: str | None
    settings: Sequence[Any]  # of all the refits
    points: Sequence[Point]  # of those that gave an estimate

    def _finding(self, start: Point, threshold: float, changes_at: Iterable[Any], **more: Any) -> Finding:
        unanchored = self.points[-1].unanchored
        side = start.side(threshold)
        return Finding(self.range, self.treatment, side, tuple(changes_at), self.model, self.of, unanchored, **more)

    def by_omission(self, threshold: float) -> Finding | None:
        whole, *others = self.points
        if whole.setting is not None:  # with every study there is no estimate, and so no conclusion to change
            return None
        changes = [point.setting for point in others if point.side(threshold) != whole.side(threshold)]
        estimated = {point.setting for point in self.points}
        return self._finding(
            whole,
            threshold,
            changes,
            rests_on=tuple(one for one in self.settings if one not in estimated),
            is_close=any(point.is_close_to(threshold) for point in self.points),
        )

    def by_degree(self, threshold: float, *, logged: bool) -> Finding | None:
        """From no weight upwards, or in both directions from no bias or from the prior as it is."""
        settings = [point.setting for point in self.points]
        with np.errstate(divide="ignore"):
            positions = np.log(settings) if logged else np.array(settings)
        start = 0 if self.range == "weight" else int(np.abs(positions).argmin())
        if self.range != "weight" and positions[start] != 0:  # there is no conclusion to start from
            return None
        ways = [slice(start, None, -1), slice(start, None)]
        crossings = [_first_change(positions[way], self.points[way], threshold) for way in ways]
        found = [crossing for crossing in crossings if crossing is not None]
        reach = float(min(-positions[0], positions[-1]))  # of the refits that gave an estimate
        return self._finding(
            self.points[start],
            threshold,
            np.exp(found).tolist() if logged else found,
            changes_again=any(_stretches(self.points[way], threshold) > 2 for way in ways),
            has_gaps=len(self.points) < len(self.settings),
            is_close=any(point.is_close_to(threshold) for point in ([self.points[start]] if found else self.points)),
            reach=None if self.range == "weight" else float(np.exp(reach) if logged else reach),
        )


def every_change(points: Sequence[Point], threshold: float, *, logged: bool) -> list[float]:
    """The settings at which a conclusion changes, all along a range."""
    with np.errstate(divide="ignore"):
        positions = np.log([one.setting for one in points]) if logged else np.array([one.setting for one in points])
    pairs = (slice(at, at + 2) for at in range(len(points) - 1))
    found = [one for pair in pairs if (one := _first_change(positions[pair], points[pair], threshold)) is not None]
    return np.exp(found).tolist() if logged else found


def _stretches(points: Sequence[Point], threshold: float) -> int:
    return len(list(groupby(point.side(threshold) for point in points)))


def _first_change(positions: Floats, points: Sequence[Point], threshold: float) -> float | None:
    """Where a limit first crosses the threshold, by interpolating between the refits on either side."""
    sides = [point.side(threshold) for point in points]
    at = next((at for at, side in enumerate(sides) if side != sides[0]), None)
    if at is None:
        return None
    if not np.isfinite(positions[at - 1]):
        return float(positions[at])
    excluding = sides[at] if sides[0] == "includes" else sides[0]
    before, after = (point.lower if excluding == "above" else point.upper for point in points[at - 1 : at + 1])
    return float(positions[at - 1] + (positions[at] - positions[at - 1]) * (threshold - before) / (after - before))
