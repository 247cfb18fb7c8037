"""The sizes and the settings of matplotlib with which every plot is made."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

from matplotlib import rc_context
from matplotlib.figure import Figure

from everyarm.plots.fonts import add_fallback_fonts
from everyarm.plots.sharing import MATPLOTLIB_LOCK, without_glyph_warnings

FONT_SIZE = 8
POINTS = 72  # in an inch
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
