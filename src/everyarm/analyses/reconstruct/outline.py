"""The curve between its points."""

from dataclasses import dataclass, replace

import numpy as np

from everyarm.analyses.reconstruct.cleaning import Cleaned
from everyarm.analyses.reconstruct.spec import Falls
from everyarm.core.arrays import Flags, Floats

BLUR = 0.002  # of the time axis: two pixels, within which times cannot be told apart


@dataclass(frozen=True, eq=False)
class Outline:
    """Straight lines from (0, 1), which never rise and may be vertical. Every second vertex is a point."""

    time: Floats
    level: Floats
    error: Floats  # the SE with which each level was read
    blur: float  # in time

    @property
    def end(self) -> float:
        return float(self.time[-1])

    @property
    def slack(self) -> float:
        """The time by which it may differ from a table without contradicting it."""
        return 5 * self.blur

    @property
    def last_fall(self) -> float:
        """The time at which its flat tail begins."""
        return float(self.time_at(self.level[-1:])[0])

    def before(self, times: Floats) -> Floats:
        """At a vertical line, its top."""
        return np.interp(-times, -self.time[::-1], self.level[::-1])

    def time_at(self, levels: Floats) -> Floats:
        """When it first comes down to each, or as near as it ever does."""
        return np.interp(np.maximum(levels, self.level[-1]), self.level[::-1], self.time[::-1])

    def bounds(self, times: Floats, margin: float) -> tuple[Floats, Floats]:
        """The lowest and highest that the true curve can be: the levels of the vertices on either side."""
        later = np.searchsorted(self.time, times + margin).clip(max=len(self.time) - 1)
        earlier = (np.searchsorted(self.time, times - margin, side="right") - 1).clip(min=0)
        return self.level[later], self.level[earlier]

    def variance(self, times: Floats) -> Floats:
        """Of its level: from the reading, from the gap between points, and from a step that may be on either side."""
        low, high = self.bounds(times, self.blur)
        nearby = self.before(times - self.blur) - self.before(times + self.blur)
        return np.interp(times, self.time, self.error) ** 2 + np.maximum((high - low) / 5, nearby / 2.5) ** 2

    def levels_read(self, start: float, stop: float) -> tuple[Floats, Floats]:
        """The distinct levels of the points between these times, and their SEs."""
        first, last = np.searchsorted(self.time[::2], [start, stop])
        levels, places = np.unique(self.level[::2][first:last], return_index=True)
        return levels, self.error[::2][first:last][places]

    def corrected(self, shift: float, stretch: float) -> "Outline":
        """For the errors in its axis of survival."""
        return replace(self, level=self.level - shift - stretch * (1 - self.level))


def outline_of(points: Cleaned, one_death: Floats, blur: float, falls: Falls) -> Outline:
    """`one_death` is about the height of a step at each point.

    A lower corner is reached by a vertical line. Before it there may be steps that the reader passed over, but only
    for as far as the curve usually falls between points: more would have had a point of its own.
    """
    fall = -np.diff(points.level)
    if falls == "at-points":
        vertical = fall
    elif falls == "between-points" or not fall.any() or points.is_traced:
        vertical = np.zeros(len(fall))
    else:
        usual, step = float(np.median(fall[fall > 0])), one_death[1:]
        passed_over = np.minimum(fall - step, usual - step / 2)
        vertical = fall - np.where(passed_over > step * 0.6, passed_over, 0)
        vertical[~_are_lower_corners(points, blur, usual)] = 0
    level = np.column_stack([np.minimum(points.level[1:] + vertical, points.level[:-1]), points.level[1:]])
    return Outline(points.time.repeat(2)[1:], np.r_[1, level.ravel()], points.error.repeat(2)[1:], blur)


def _are_lower_corners(points: Cleaned, blur: float, usual_fall: float) -> Flags:
    """Of each point after the start."""
    fall, is_vertical = -np.diff(points.level), np.diff(points.time) <= 2 * blur
    if fall[is_vertical].sum() > 0.4 * fall.sum():  # both corners were read, so a sloping line ends at an upper one
        return is_vertical | ~np.r_[is_vertical[1:], False]
    return np.r_[np.ones(len(fall) - 1, dtype=bool), fall[-1] > 0.8 * usual_fall]  # the last may just mark the end
