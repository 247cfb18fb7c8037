"""What a forest plot shows and where, as plain values. `x` is on its axis, and `y` runs down its rows in inches."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.plots.forest_layout import GAP, GUTTER, MARGIN, Layout
from everyarm.plots.palette import BLACK, COLOURS, GREY, MARKERS

SIZE_OF_A_MARK, LARGEST_SQUARE, SIZE_OF_AN_ARROW = 4.5, 9, 4  # points
OUTLINE, BACKING = 0.8, 0.5  # points
BAND = "#CFE3F0"


class Place(NamedTuple):
    """From the left (0) or right (1) `edge` of the plot, so many inches across and up."""

    edge: int
    across: float
    up: float = 0.0


class Words(NamedTuple):
    text: str
    place: Place
    y: float
    side: Literal["left", "center", "right"] = "left"
    level: Literal["top", "center", "bottom"] = "center"
    colour: str = BLACK
    is_bold: bool = False
    is_backed: bool = False  # so that it hides the line of no effect
    larger: float = 0.0  # points


class Lines(NamedTuple):
    y: Floats
    start: Floats
    end: Floats
    colour: str
    width: float  # points
    is_behind: bool = False


class Marks(NamedTuple):
    x: Floats
    y: Floats
    areas: Floats  # square points
    series: int


class Diamond(NamedTuple):
    x: Floats
    y: Floats
    series: int


class Arrows(NamedTuple):
    """Where intervals run off the axis."""

    x: float
    y: Floats
    marker: Literal["<", ">"]
    colour: str


class Null(NamedTuple):
    """The line of no effect."""

    x: float
    colour: str = GREY
    width: float = 0.7  # points


Shape = Null | Lines | Marks | Diamond | Arrows


class Ink(NamedTuple):
    marker: str
    colour: str
    fill: str


def ink_of(series: int) -> Ink:
    return Ink(MARKERS[series], COLOURS[series], "white" if series == 1 else COLOURS[series])


def left_edge(layout: Layout, up: float = 0.0) -> Place:
    """Of the figure, inside its margin."""
    return Place(0, MARGIN - layout.margins[0], up)


def layer_of(shape: Shape) -> float:
    """Higher ones are in front."""
    is_behind = isinstance(shape, Lines) and shape.is_behind
    return -1 if is_behind else {Null: 0, Diamond: 1, Lines: 2, Arrows: 2.25, Marks: 3}[type(shape)]


def title_of(layout: Layout) -> Words:
    return Words(layout.title, left_edge(layout, layout.header_height + GAP), 0, level="bottom", is_bold=True, larger=1)


def legend_corner(layout: Layout) -> Place:
    """Its top left, from the foot of the rows."""
    return left_edge(layout, -layout.depths[1])


def words_of(layout: Layout) -> Iterator[Words]:
    """All but the title, the legend and the ticks."""
    start = left_edge(layout)
    for row, text, y in zip(layout.forest.rows, layout.spanning, layout.bottoms - layout.own_heights):
        if text:
            colour, is_bold = GREY if row.kind == "remark" else BLACK, row.kind == "heading"
            yield Words(text, start, y + GAP / 2, "left", "bottom", colour, is_bold, is_backed=True)
    for edge, columns in (0, layout.left), (1, layout.right):
        ends = np.cumsum([column.width for column in columns]) + (0 if edge else start.across - GUTTER / 2)
        for at, (column, end) in enumerate(zip(columns, ends)):
            is_labels = (edge, at) == (0, 0)
            place = start if is_labels else Place(edge, end)
            side: Literal["left", "right"] = "left" if is_labels else "right"
            yield Words(column.header, place._replace(up=GAP), 0, side, "bottom", GREY)
            yield from (Words(cell, place, y, side) for cell, y in zip(column.cells, layout.middles) if cell)
    of_favours, _, of_footnotes, _ = layout.depths
    if layout.favours:
        (lower, higher), parting = layout.favours, layout.parting - layout.margins[0]
        yield Words(lower, Place(0, parting - GAP, -of_favours), layout.depth, "right", "top")
        yield Words(higher, Place(0, parting + GAP, -of_favours), layout.depth, "left", "top")
    if layout.footnotes:
        yield Words(layout.footnotes, left_edge(layout, -of_footnotes), layout.depth, "left", "top", GREY)


def shapes_of(layout: Layout) -> Iterator[Shape]:
    (low, high), rows, middles = layout.span, layout.forest.rows, layout.middles
    heaviest = max((row.weight for row in rows if row.kind == "point" and np.isfinite(row.weight)), default=1.0)
    if layout.forest.null is not None:
        yield Null(layout.forest.null)
    if banded := [(*np.clip(row.band, low, high), y) for row, y in zip(rows, middles) if row.band]:
        start, end, y = np.transpose(banded)
        yield Lines(y, start, end, BAND, 65 * layout.line, is_behind=True)
    for series, kind in dict.fromkeys((row.series, row.kind) for row in layout.forest.entries):
        placed = [
            (*row.interval, row.weight, y) for row, y in zip(rows, middles) if (row.series, row.kind) == (series, kind)
        ]
        estimate, lower, upper, weight, y = np.array(placed).T
        if kind == "diamond":
            for corners, middle in zip(np.c_[lower, estimate, upper, estimate], y):
                yield Diamond(corners, middle + 0.42 * layout.line * np.array([0, 1, 0, -1]), series)
        else:
            yield Lines(y, np.clip(lower, low, high), np.clip(upper, low, high), COLOURS[series], 1.0)
            areas = np.where(np.isnan(weight), SIZE_OF_A_MARK**2, LARGEST_SQUARE**2 * weight / heaviest)
            yield Marks(estimate, y, np.maximum(areas, 2), series)
        if (cut := lower < low).any():
            yield Arrows(low, y[cut], "<", COLOURS[series])
        if (cut := upper > high).any():
            yield Arrows(high, y[cut], ">", COLOURS[series])
