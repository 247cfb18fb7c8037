"""A forest plot on matplotlib's axes, which the user may go on to change. All its text hangs from their edges."""

import warnings
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory

from everyarm.plots.forest import Forest
from everyarm.plots.forest_layout import GAP, Layout
from everyarm.plots.forest_sketch import (
    BACKING,
    NULL_LINE,
    OUTLINE,
    SIZE_OF_A_MARK,
    SIZE_OF_AN_ARROW,
    Arrows,
    Diamond,
    Lines,
    Marks,
    Place,
    Shape,
    ink_of,
    left_edge,
    shapes_of,
    words_of,
)
from everyarm.plots.look import Look, figure_of, mark_not_converged
from everyarm.plots.style import GREY, ratio_scale, styled

OVER_THE_NULL = {"facecolor": "white", "linewidth": 0, "pad": BACKING}


@styled
def draw_forest(forest: Forest, look: Look) -> Figure:
    layout = Layout.of(forest, look)
    axes = _axes_for(layout)
    if forest.is_ratio:
        ratio_scale(axes, "x", *layout.span, layout.most_ticks)
    else:
        axes.set_xlim(layout.span)
        axes.xaxis.set_major_locator(MaxNLocator(layout.most_ticks))
    axes.set(ylim=(layout.depth, 0), yticks=[])
    axes.tick_params(labelsize=look.font)
    axes.spines[["left", "top", "right"]].set_visible(False)
    if forest.null is not None:
        axes.axvline(forest.null, color=GREY, linewidth=NULL_LINE, zorder=0)
    for shape in shapes_of(layout):
        _draw(axes, shape)
    _write(axes, layout)
    if layout.title:
        axes.set_title(layout.title, x=0, y=1, ha="left", va="bottom", size=look.font + 1, weight="bold")
        axes.title.set_transform(_shifted(axes, axes.transAxes, left_edge(layout, layout.header_height + GAP)))
    if layout.legend:
        _add_legend(axes, layout)
    if not forest.converged:
        mark_not_converged(axes)
    return figure_of(axes)


def _axes_for(layout: Layout) -> Axes:
    """Inside the figure or the user's axes, with room around it for the text."""
    if (axes := layout.look.ax) is None:
        axes = Figure(figsize=(layout.width, layout.height)).add_axes((0, 0, 1, 1))
    else:
        if layout.height < (least := layout.least_height):
            text = f"The rows overlap, since `ax` is too short for them. It needs {least:.1f} inches."
            warnings.warn(text, stacklevel=2)
        if figure_of(axes).get_layout_engine() is not None:  # which makes the room itself
            return axes
    x, y, across, up = axes.get_position().bounds
    across, up = across / layout.width, up / layout.height
    left, bottom, width, height = layout.frame
    axes.set_position((x + left * across, y + bottom * up, width * across, height * up))
    return axes


def _shifted(axes: Axes, base: Transform, place: Place) -> Transform:
    return base + ScaledTranslation(place.across, place.up, figure_of(axes).dpi_scale_trans)


def _write(axes: Axes, layout: Layout) -> None:
    in_rows = cache(partial(_shifted, axes, blended_transform_factory(axes.transAxes, axes.transData)))
    for words in words_of(layout):
        axes.text(
            words.place.edge,
            words.y,
            words.text,
            transform=in_rows(words.place),
            ha=words.side,
            va=words.level,
            size=layout.look.font,
            color=words.colour,
            weight="bold" if words.is_bold else "normal",
            bbox=OVER_THE_NULL if words.is_backed else None,
        )


def _add_legend(axes: Axes, layout: Layout) -> None:
    style: dict[str, Any] = {"markersize": SIZE_OF_A_MARK, "linestyle": "none"}
    inks = map(ink_of, layout.legend)
    axes.legend(
        [Line2D([], [], marker=ink.marker, color=ink.colour, markerfacecolor=ink.fill, **style) for ink in inks],
        list(layout.legend.values()),
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=_shifted(axes, axes.transAxes, left_edge(layout, -layout.depths[1])),
        ncols=layout.legend_columns,
        fontsize=layout.look.font,
        borderaxespad=0,
        borderpad=0,
        handlelength=1,
        labelspacing=0.3,
    )


def _draw(axes: Axes, shape: Shape) -> None:
    match shape:
        case Lines(y, start, end, colour, width, is_behind):
            axes.hlines(y, start, end, color=colour, linewidth=width, zorder=-1 if is_behind else 2)
        case Marks(x, y, areas, series):
            marker, colour, fill = ink_of(series)
            axes.scatter(x, y, areas, marker=marker, linewidth=OUTLINE, facecolor=fill, edgecolor=colour, zorder=3)
        case Diamond(x, y, series):
            _, colour, fill = ink_of(series)
            axes.fill(x, y, facecolor=fill, edgecolor=colour, linewidth=OUTLINE)
        case Arrows(edge, y, marker, colour):
            axes.plot(np.full(len(y), edge), y, marker, color=colour, markersize=SIZE_OF_AN_ARROW, clip_on=False)
