"""Noisy points, put in order along a curve that never rises."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import InputError
from everyarm.readers.curves.curve import Series

USUAL_NOISE = 0.0015  # of survival: about a pixel of a journal's figure
STRAY = 0.03  # of either axis
MOST_STRAYS, SHARE_OF_STRAYS = 20, 0.05
MOST_AVERAGED = 16  # points on a plateau. More gain nothing, since they share a row of pixels
DISTINCT = 3  # standard errors between two levels


class Cleaned(NamedTuple):
    """From (0, 1)."""

    time: Floats
    level: Floats
    error: Floats  # the SE of each level
    time_noise: float  # the furthest that a point was moved in time
    strays: Ints  # the points that were left out
    is_traced: bool  # at even times, and not at its corners


def cleaned(points: Series) -> Cleaned:
    span = np.quantile(points.time[points.time > 0], 0.95, method="higher")
    is_traced = _are_evenly_spaced(points.time)
    # In order of time alone, noise would swap the two corners of a step, and the fit would then average them.
    kept = np.argsort(points.time / span - (0.1 if is_traced else 1) * points.value, kind="stable")
    strays: list[int] = []
    while True:
        time = isotonic_regression(points.time[kept]).x
        level = isotonic_regression(points.value[kept], increasing=False).x
        distance = np.hypot((points.time[kept] - time) / span, points.value[kept] - level)
        if distance.max() <= STRAY:
            break
        strays.append(int(kept[distance.argmax()]))
        if len(strays) > min(1 + SHARE_OF_STRAYS * len(points.time), MOST_STRAYS):
            remedy = "Check that they are of one arm, and of survival or cumulative incidence."
            raise InputError(points.problem("the points do not lie along one curve", remedy, strays))
        kept = np.delete(kept, distance.argmax())
    noise = _noise_of(points.value[kept], level)
    level = _with_flat_ends(level, noise)
    _, plateau, sizes = np.unique(level, return_inverse=True, return_counts=True)
    error = max(noise, USUAL_NOISE) / np.sqrt(np.minimum(sizes, MOST_AVERAGED))[plateau]
    return Cleaned(
        time=np.r_[0, np.maximum(time, 0)],
        level=np.r_[1, np.clip(level, 0, 1)],
        error=np.r_[error[0], error],
        time_noise=float(min(np.abs(points.time[kept] - time).max(), STRAY * span / 3)),
        strays=np.array(strays, int),
        is_traced=is_traced,
    )


def _are_evenly_spaced(time: Floats) -> bool:
    """As a digitiser traces a line, or as survival is tabulated."""
    gaps = np.diff(np.unique(time))
    if len(gaps) < 3:
        return False
    is_usual = np.abs(gaps / np.median(gaps) - 1) < 0.05
    return bool(is_usual.all() or (len(gaps) >= 10 and np.average(is_usual, weights=gaps) > 0.7))


def _noise_of(read: Floats, fitted: Floats) -> float:
    """The SD of a point's level."""
    if not np.allclose(read, fitted, rtol=0, atol=1e-9):
        pooled = len(fitted) - len(np.unique(fitted))
        return float(np.sqrt(((read - fitted) ** 2).sum() / pooled)) if pooled >= 5 else USUAL_NOISE
    falls = -np.diff(np.unique(fitted)[::-1])  # they may be exact, so only one far smaller than the rest is in doubt
    return min(USUAL_NOISE, float(np.median(falls)) / 10) if len(falls) else 0


def _with_flat_ends(fitted: Floats, noise: float) -> Floats:
    """An isotonic fit makes falls of the noise at both ends of a plateau. At a curve's ends, they would be deaths."""
    level = fitted.copy()
    tail = _plateau(level[::-1], noise)
    level[-tail:] = level[-tail:].mean()
    head = _plateau(level, noise)
    level[:head] = top = level[:head].mean()
    shows_axis = head >= 5 and abs(top - 1) < DISTINCT * USUAL_NOISE
    return level / top if shows_axis else level


def _plateau(level: Floats, noise: float) -> int:
    """How many of the first points cannot be told apart."""
    starts = np.flatnonzero(np.diff(level)) + 1
    sizes = np.diff(starts, append=len(level))
    gaps = np.abs(np.cumsum(level)[starts - 1] / starts - level[starts])
    is_distinct = gaps > DISTINCT * noise * np.sqrt(1 / starts + 1 / sizes)
    return int(starts[is_distinct.argmax()]) if is_distinct.any() else len(level)
