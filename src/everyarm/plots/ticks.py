"""Round ticks, on an axis of ratios or a plain one."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

ROUND_STEPS = np.r_[1:2:0.1, 2:5:0.5, 5:10], [1, 1.2, 1.5, 2, 3, 4, 6, 8], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]


def _round_ratios(low: float, high: float, most: int) -> list[float]:
    """The finest round series that fits; or where that leaves too few, the roundest of them all that stay apart."""
    decades = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    choices = [np.outer(10**decades, steps).ravel() for steps in ROUND_STEPS]
    choices += [10 ** decades[decades % step == 0] for step in (2, 4, 10, 100)]
    choices.insert(0, np.asarray(MaxNLocator(10).tick_values(low, high) if high < 1.5 * low else []))
    inside, gap = [ticks[(low <= ticks) & (ticks <= high)] for ticks in choices], np.log(high / low) / (most + 1)
    ticks: list[float] = next(
        (one.tolist() for one in inside if len(one) and np.diff(np.log(one)).min(initial=np.inf) > gap), []
    )
    for tick in np.concatenate(inside[::-1]).tolist() if len(ticks) < 2 else ():
        if all(abs(np.log(tick / other)) > gap for other in ticks):
            ticks.append(tick)
    return sorted(ticks)


def ratio_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """With their labels."""
    return {tick: f"{tick:g}" for tick in _round_ratios(max(low, 1e-30), min(high, 1e30), max(most, 2))}


def plain_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """With their labels, which all have as many decimals."""
    every = np.asarray(MaxNLocator(most).tick_values(low, high))
    step = float(f"{every[1] - every[0]:.3g}")
    decimals = len(np.format_float_positional(step).partition(".")[2])
    inside = every[(low - 1e-9 * step <= every) & (every <= high + 1e-9 * step)]
    return {tick: f"{tick:z.{decimals}f}".replace("-", "−") for tick in inside.tolist()}


def ratio_scale(axes: Axes, which: Literal["x", "y"], low: float, high: float, most: int = 6) -> None:
    """A log axis, with as many round ticks as fit."""
    low, high = max(low, 1e-30), min(high, 1e30)
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(FixedLocator(list(ratio_ticks(low, high, most))))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
