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
from everyarm.plots.forest_layout import Layout
from everyarm.plots.forest_sketch import (
    BACKING,
    OUTLINE,
    SIZE_OF_A_MARK,
    SIZE_OF_AN_ARROW,
    Arrows,
    Diamond,
    Lines,
    Marks,
    Null,
    Place,
    Shape,
    Words,
    ink_of,
    layer_of,
    legend_corner,
    shapes_of,
    title_of,
    words_of,
)
from everyarm.plots.look import Look, figure_of, mark_not_converged
from everyarm.plots.style import styled
from everyarm.plots.ticks import ratio_scale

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
    for shape in shapes_of(layout):
        _draw(axes, shape)
    _write(axes, layout)
    if layout.title:
        title = title_of(layout)
        axes.set_title(title.text, x=title.place.edge, y=1, **_lettering(title, look))
        axes.title.set_transform(_shifted(axes, axes.transAxes, title.place))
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


def _lettering(words: Words, look: Look) -> dict[str, Any]:
    return {
        "ha": words.side,
        "va": words.level,
        "size": look.font + words.larger,
        "color": words.colour,
        "weight": "bold" if words.is_bold else "normal",
        "bbox": OVER_THE_NULL if words.is_backed else None,
    }


def _write(axes: Axes, layout: Layout) -> None:
    in_rows = cache(partial(_shifted, axes, blended_transform_factory(axes.transAxes, axes.transData)))
    for words in words_of(layout):
        axes.text(
            words.place.edge, words.y, words.text, transform=in_rows(words.place), **_lettering(words, layout.look)
        )


def _add_legend(axes: Axes, layout: Layout) -> None:
    style: dict[str, Any] = {"markersize": SIZE_OF_A_MARK, "linestyle": "none"}
    inks = map(ink_of, layout.legend)
    axes.legend(
        [Line2D([], [], marker=ink.marker, color=ink.colour, markerfacecolor=ink.fill, **style) for ink in inks],
        list(layout.legend.values()),
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=_shifted(axes, axes.transAxes, legend_corner(layout)),
        ncols=layout.legend_columns,
        fontsize=layout.look.font,
        borderaxespad=0,
        borderpad=0,
        handlelength=1,
        labelspacing=0.3,
    )


def _draw(axes: Axes, shape: Shape) -> None:
    layer = layer_of(shape)
    match shape:
        case Null(x, colour, width):
            axes.axvline(x, color=colour, linewidth=width, zorder=layer)
        case Lines(y, start, end, colour, width):
            axes.hlines(y, start, end, color=colour, linewidth=width, zorder=layer)
        case Marks(x, y, areas, series):
            marker, colour, fill = ink_of(series)
            axes.scatter(x, y, areas, marker=marker, linewidth=OUTLINE, facecolor=fill, edgecolor=colour, zorder=layer)
        case Diamond(x, y, series):
            _, colour, fill = ink_of(series)
            axes.fill(x, y, facecolor=fill, edgecolor=colour, linewidth=OUTLINE, zorder=layer)
        case Arrows(edge, y, marker, colour):
            x = np.full(len(y), edge)
            axes.plot(x, y, marker, color=colour, markersize=SIZE_OF_AN_ARROW, clip_on=False, zorder=layer)
