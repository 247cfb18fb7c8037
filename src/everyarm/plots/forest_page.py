"""A forest plot that is only to be saved, as a report has dozens of.

One artist paints the sketch in a tenth of the time that axes, and an artist for each word, would take.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform
from numpy.typing import ArrayLike

from everyarm.core.arrays import Floats
from everyarm.plots.fonts import families_for
from everyarm.plots.forest_layout import Layout
from everyarm.plots.forest_sketch import (
    BACKING,
    OUTLINE,
    SIZE_OF_A_MARK,
    SIZE_OF_AN_ARROW,
    Arrows,
    Diamond,
    Ink,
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
from everyarm.plots.labels import inches
from everyarm.plots.look import NOT_CONVERGED, lines_of
from everyarm.plots.palette import BLACK
from everyarm.plots.style import POINTS, styled

TICK = 3.5 / POINTS  # its length, and the gap below it, in inches
ASCENT, LEADING = 0.76, 0.2  # ems
IN_PIXELS = IdentityTransform()


@styled
def draw_page(layout: Layout) -> Figure:
    figure = Figure(figsize=(layout.width, layout.height))
    figure.add_artist(_Page(layout))
    if not layout.forest.converged:
        left, bottom, width, height = layout.frame
        figure.text(left + width / 2, bottom + height / 2, transform=figure.dpi_scale_trans, **NOT_CONVERGED)
    return figure


class _Page(Artist):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self._layout = layout

    def draw(self, renderer: RendererBase) -> None:
        _Painter(self._layout, renderer).paint()


@cache
def _marker_path(marker: str) -> Path:
    style = MarkerStyle(marker)
    return style.get_path().transformed(style.get_transform())


class _Painter:
    """It works in the renderer's pixels."""

    def __init__(self, layout: Layout, renderer: Any) -> None:
        self.layout, self.renderer = layout, renderer
        self.inch = renderer.points_to_pixels(POINTS)
        self.frame = Bbox.from_bounds(*np.multiply(layout.frame, self.inch))
        self.left, self.bottom, self.right, self.top = map(float, self.frame.extents)
        self.fonts = cache(FontProperties)
        self.anchor = Text(transform=IN_PIXELS)  # by which an SVG stays aligned in any reader's font

    def x(self, values: ArrayLike) -> Floats:
        return self.left + (self.right - self.left) * self.layout.along(values)

    def y(self, rows: Any) -> Any:
        return self.top - (self.top - self.bottom) * rows / self.layout.depth

    def point(self, place: Place, row: float) -> tuple[float, float]:
        return (self.right if place.edge else self.left) + place.across * self.inch, self.y(row) + place.up * self.inch

    def paint(self) -> None:
        layout = self.layout
        for shape in sorted(shapes_of(layout), key=layer_of):
            self.shape(shape)
        for words in chain(self.axis(), words_of(layout), self.legend(), [title_of(layout)]):
            self.write(words)

    def path(self, path: Path, colour: str, width: float, fill: str | None = None, *, is_clipped: bool = False) -> None:
        pen = self.renderer.new_gc()
        pen.set_foreground(colour)
        pen.set_linewidth(width)
        pen.set_joinstyle("miter")
        pen.set_clip_rectangle(self.frame if is_clipped else None)
        self.renderer.draw_path(pen, path, IN_PIXELS, to_rgba(fill) if fill else None)
        pen.restore()

    def lines(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike, colour: str, width: float) -> None:
        ends = np.column_stack(np.broadcast_arrays(x, y, to_x, to_y))
        ends = ends[np.isfinite(ends).all(axis=1)]
        if len(ends):
            self.path(Path(ends.reshape(-1, 2), [Path.MOVETO, Path.LINETO] * len(ends)), colour, width)

    def marks(self, x: ArrayLike, y: ArrayLike, sizes: ArrayLike, ink: Ink, *, is_clipped: bool = False) -> None:
        unit = _marker_path(ink.marker)
        placed = np.column_stack(np.broadcast_arrays(x, y, np.multiply(sizes, self.inch / POINTS)))
        placed = placed[np.isfinite(placed).all(axis=1)]
        if len(placed):
            each = (unit.transformed(Affine2D().scale(size).translate(*at)) for *at, size in placed)
            self.path(Path.make_compound_path(*each), ink.colour, OUTLINE, ink.fill, is_clipped=is_clipped)

    def shape(self, shape: Shape) -> None:
        match shape:
            case Null(x, colour, width) if self.layout.span[0] <= x <= self.layout.span[1]:
                self.lines(self.x(x), self.bottom, self.x(x), self.top, colour, width)
            case Lines(y, start, end, colour, width):
                self.lines(self.x(start), self.y(y), self.x(end), self.y(y), colour, width)
            case Marks(x, y, areas, series):
                self.marks(self.x(x), self.y(y), np.sqrt(areas), ink_of(series), is_clipped=True)
            case Diamond(x, y, series) if not np.isnan(x).any():
                corners, ink = np.column_stack([self.x(x), self.y(y)]), ink_of(series)
                self.path(Path(corners[[0, 1, 2, 3, 0]], closed=True), ink.colour, OUTLINE, ink.fill, is_clipped=True)
            case Arrows(edge, y, marker, colour):
                self.marks(self.x(edge), self.y(y), SIZE_OF_AN_ARROW, Ink(marker, colour, colour))

    def axis(self) -> Iterator[Words]:
        """Paints its lines, and yields its labels."""
        ticks = self.layout.ticks
        places = self.x(list(ticks))
        self.lines(self.left, self.bottom, self.right, self.bottom, BLACK, OUTLINE)
        self.lines(places, self.bottom, places, self.bottom - TICK * self.inch, BLACK, OUTLINE)
        for across, label in zip((places - self.left) / self.inch, ticks.values()):
            yield Words(label, Place(0, across, -2 * TICK), self.layout.depth, "center", "top")

    def legend(self) -> Iterator[Words]:
        """Paints its marks, and yields their labels, down each column in turn."""
        layout, em = self.layout, self.layout.look.font / POINTS
        start = legend_corner(layout)
        for column in filter(len, np.array_split(list(layout.legend), layout.legend_columns)):
            place = start
            for series in column:
                label = layout.legend[series]
                x, y = self.point(place, layout.depth)
                self.marks(x + em / 2 * self.inch, y - em / 2 * self.inch, SIZE_OF_A_MARK, ink_of(series))
                yield Words(label, place._replace(across=place.across + 1.8 * em), layout.depth, level="top")
                place = place._replace(up=place.up - em * ((1 + LEADING) * lines_of(label) + 0.1))
            width = inches([layout.legend[series] for series in column], layout.look.font)
            start = start._replace(across=start.across + width + 3.8 * em)

    def write(self, words: Words) -> None:
        if not words.text:
            return
        renderer, lines = self.renderer, words.text.replace(r"\$", "$").split("\n")
        size = self.layout.look.font + words.larger
        families = None if words.text.isascii() else tuple(families_for(words.text))
        font = self.fonts(family=families, size=size, weight="bold" if words.is_bold else "normal")
        em, (x, y) = size * self.inch / POINTS, self.point(words.place, words.y)
        pitch = em * (1 + LEADING if len(lines) > 1 else 1)
        top = y + len(lines) * pitch * {"top": 0, "center": 0.5, "bottom": 1}[words.level]
        widths = [renderer.get_text_width_height_descent(line, font, False)[0] if line else 0 for line in lines]
        if words.is_backed:
            box = Bbox.from_bounds(x, top - len(lines) * pitch, max(widths), len(lines) * pitch)
            corners = box.padded(BACKING * self.inch / POINTS).corners()
            self.path(Path(corners[[0, 1, 3, 2, 0]], closed=True), "white", 0, "white")
        pen = renderer.new_gc()
        pen.set_foreground(words.colour)
        self.anchor.set_horizontalalignment(words.side)
        for at, (line, width) in enumerate(zip(lines, widths)):
            baseline = top - at * pitch - (pitch - em) / 2 - ASCENT * em
            self.anchor.set_position((x, baseline))
            start = x - width * {"left": 0, "center": 0.5, "right": 1}[words.side]
            level = renderer.get_canvas_width_height()[1] - baseline if renderer.flipy() else baseline
            renderer.draw_text(pen, start, level, line, font, 0, mtext=self.anchor)
        pen.restore()
