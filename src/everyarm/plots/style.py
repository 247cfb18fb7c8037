"""What every plot shares: colours that survive colour-blindness and grey, literal labels, and axes for ratios."""

import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar
from zlib import crc32

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from rich.cells import cell_len, chop_cells

from everyarm.plots.fonts import add_fallback_fonts, families_for
from everyarm.plots.lettering import Lettering
from everyarm.plots.sharing import MATPLOTLIB_LOCK, without_glyph_warnings

# Okabe and Ito's palette. Each colour always comes with a marker and a line of its own.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PINK = "#CC79A7"
ORANGE = "#E69F00"
SKY = "#56B4E9"
BLACK = "#000000"
GREY = "#6B6B6B"
COLOURS = BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, BLACK, GREY
MARKERS = "s", "o", "^", "v", "D", "P", "X", "<"
DASHES = "-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (6, 3))
FONT_SIZE = 8
POINTS = 72  # in an inch
JOINERS = "\u200c\u200d"  # invisible, but part of spelling in Persian and Indic scripts
NO_BREAK = "\u00a0"
WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60"  # Chinese and Japanese, in which a line may end anywhere
WORDS = re.compile(rf"[{WIDE}] *|[^ {WIDE}]+?(?:(?<=[^\W\d]{{2}})[-/+_](?=[^\W\d]{{2}})| +|$|(?=[{WIDE}]))")
LONGEST_WORD, LONGEST_NAME = 32, 120
ROUND_STEPS = np.r_[1:2:0.1, 2:5:0.5, 5:10], [1, 1.2, 1.5, 2, 3, 4, 6, 8], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]
WIDTH = 6.7  # inches, to fit a page
SETTINGS: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # or else each drawing measures the axes again, to place it
    "figure.labelsize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # so that its text stays text
    "svg.hashsalt": "everyarm",
    "text.usetex": False,
}

FigureFormat = Literal["svg", "png", "pdf"]
Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")


def styled(plot: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    """Run it with our settings, in one thread at a time. Whatever makes or saves a figure must be decorated so."""

    @wraps(plot)
    def with_settings(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Made:
        # Matplotlib warns of each missing letter; `add_fallback_fonts` warns once, with the remedy.
        with MATPLOTLIB_LOCK, rc_context(SETTINGS), without_glyph_warnings():
            made = plot(*args, **kwargs)
            if isinstance(made, Figure):
                add_fallback_fonts(made)
            return made

    return with_settings


def literal(text: str, width: int = 60) -> str:
    """A user's label, wrapped between words, with no part taken for mathematics. A wide character counts as two."""
    printable = "".join(letter if letter.isprintable() or letter in JOINERS + NO_BREAK else " " for letter in text)
    lines = [""]
    for word in WORDS.findall(printable):
        for piece in [word] if cell_len(word) <= LONGEST_WORD else chop_cells(word, width):
            if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines).replace("$", r"\$")


def shortened(name: str) -> str:
    """Only one too long for any figure. It ends in a checksum, so that no two come to be alike."""
    if len(name) <= LONGEST_NAME:
        return name
    start, end = name[: LONGEST_NAME // 2].rsplit(" ", 1)[0], name[-LONGEST_NAME // 4 :].split(" ", 1)[-1]
    return f"{start} … {end} [{crc32(name.encode(errors='replace')):08x}]"


def inches(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """The width of the widest line."""
    lines = sorted({line for text in texts for line in text.split("\n")}, key=cell_len)[-12:]
    font = FontProperties(family=families_for("".join(lines)), size=size)
    lettering = Lettering()
    return max((lettering.extent(line, font)[0] for line in lines if line), default=0) / POINTS


def series(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": MARKERS[number % len(MARKERS)],
        "linestyle": DASHES[number % len(DASHES)],
        "markersize": 4,
        "linewidth": 1.1,
    }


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
