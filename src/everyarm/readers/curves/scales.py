"""Points in percent, or of cumulative incidence, as the proportion surviving."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.readers.curves.curve import Series

HIGHEST_PROPORTION = 1.5
OFF_THE_AXIS = 0.03  # of its length: more than a slip of the hand
EARLIEST = 0.1  # of the curve's length, before 0. It may be far shorter than its axis
LOWEST_START = 0.7


def _rises(points: Series) -> bool:
    """A curve that hardly moves is an incidence if it stays near zero."""
    low, high = points.value.min(), points.value.max()
    if high - low <= OFF_THE_AXIS * max(high, 0.5):
        return bool(high < 0.5)
    return bool(points.value[points.time == points.time.min()].max() < (low + high) / 2)


def as_survival(curves: Sequence[Series], scale: str | None) -> tuple[list[Series], list[Note]]:
    rising = {curve for curve in curves if _rises(curve)}
    in_percent = {curve for curve in curves if np.quantile(curve.value, 0.9, method="higher") > HIGHEST_PROPORTION}
    figures = {(curve.file, curve.name.study) for curve in in_percent & rising}
    in_percent |= {
        curve for curve in rising if (curve.file, curve.name.study) in figures
    }  # one arm may stay under 1.5%
    if scale:
        in_percent = set(curves) if scale == "percent" else set()
    shares = [curve.value / (100 if curve in in_percent else 1) for curve in curves]
    converted = [replace(curve, value=1 - share if curve in rising else share) for curve, share in zip(curves, shares)]
    refuse_any(*map(_problems, converted))
    notes = [
        Note(code, f"The points of {quoted((str(one.name) for one in curves if one in these), most=6)} {how}.")
        for code, these, how in (
            ("points_in_percent", in_percent, "were read as percentages"),
            ("points_of_incidence", rising, "rise, and were read as 1 − survival"),
        )
        if these
    ]
    return converted, notes


def _problems(points: Series) -> Iterator[Problem]:
    end = points.time.max()
    if len(points.time) < 2 or end <= 0:
        yield points.problem("there are too few points", "Give the curve from its start to its end.")
    elif len(early := np.flatnonzero(points.time < -EARLIEST * end)):
        yield points.problem("a time is negative", "Check how the digitiser's time axis was set.", early)
    elif len(outside := np.flatnonzero(np.abs(points.value - 0.5) > 0.5 + OFF_THE_AXIS)):
        remedy = "Give times and then survival, all from 0 to 1 or all in percent. Check the digitiser's axes."
        yield points.problem("survival is outside 0 to 100%", remedy, outside)
    elif points.value.max() < LOWEST_START:
        remedy = "Check that time comes first, and the scale. If they are right, add the point at time 0."
        yield points.problem(f"survival starts at {points.value.max():.1%}", remedy, [int(points.value.argmax())])
