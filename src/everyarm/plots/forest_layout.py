"""Drawing a forest plot at any width. Lengths are in inches, and all text hangs from the edges of its one axes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from everyarm.core.arrays import Floats
from everyarm.core.formats import Digits, percent
from everyarm.plots.forest import Forest, Row
from everyarm.plots.look import Look, figure_of, lines_of, mark_not_converged
from everyarm.plots.style import COLOURS, GREY, MARKERS, WIDTH, inches, literal, ratio_scale, styled

GAP, MARGIN, GUTTER = 0.045, 0.04, 0.14
PAGE_HEIGHT = 7.0
NARROWEST_PLOT = 1.15
LARGEST_SQUARE = 9  # points
BAND = "#CFE3F0"
OVER_THE_NULL = {"facecolor": "white", "linewidth": 0, "pad": 0.5}


class Column(NamedTuple):
    header: str
    cells: list[str]  # one for each row
    width: float


@dataclass(frozen=True)
class Layout:
    """Labels stand beside their intervals where there is room, and otherwise on a line above them."""

    forest: Forest
    look: Look
    digits: Digits
    span: tuple[float, float]

    @classmethod
    def of(cls, forest: Forest, look: Look) -> "Layout":
        return cls(forest, look, look.digits(forest.digits()), look.limits(is_ratio=forest.is_ratio) or forest.span())

    @property
    def width(self) -> float:
        return self.look.width(WIDTH)

    @property
    def line(self) -> float:
        return 1.28 * self.look.font / 72

    def _column(self, header: str, cells: list[str]) -> Column:
        cells = ["" if row.is_text else cell for row, cell in zip(self.forest.rows, cells)]
        return Column(header, cells, inches([header, *cells], self.look.font) + GUTTER)

    def _across(self, text: str, size: float | None = None) -> str:
        return self.look.wrapped(text, self.width - 2 * MARGIN, size) if text else ""

    @cached_property
    def _beside(self) -> list[Column]:
        rows, room = self.forest.rows, self.width * (0.22 if self.forest.details else 0.34)
        columns = [self._column("", [self.look.wrapped(row.label, room) for row in rows])]
        for at, header in enumerate(self.forest.details):
            header = "\n".join(literal(part, 18) for part in header.split("\n"))
            columns.append(self._column(header, [row.details[at] if row.details else "" for row in rows]))
        return columns

    @cached_property
    def _numbers(self) -> list[Column]:
        rows = self.forest.rows
        columns = [self._column(literal(self.forest.axis, 20), [row.numbers(self.digits) for row in rows])]
        if any(np.isfinite(row.weight) for row in rows):
            columns.insert(0, self._column("Weight", [percent(row.weight).strip("–") for row in rows]))
        return columns

    @cached_property
    def _asides(self) -> list[Column]:
        return [
            self._column(header, [self.look.wrapped(row.aside[at], 0.17 * self.width) for row in self.forest.rows])
            for at, header in enumerate(self.forest.asides)
        ]

    @property
    def right(self) -> list[Column]:
        return self._numbers + ([] if self.is_stacked else self._asides)

    @cached_property
    def is_stacked(self) -> bool:
        text = sum(one.width for one in self._beside + self._numbers + self._asides)
        return self.width - text < min(NARROWEST_PLOT, self.width / 4)

    @property
    def left(self) -> list[Column]:
        return [] if self.is_stacked else self._beside

    @property
    def margins(self) -> tuple[float, float]:
        return MARGIN + GUTTER / 2 + sum(one.width for one in self.left), MARGIN + sum(one.width for one in self.right)

    @cached_property
    def spanning(self) -> list[str]:
        """For each row, the text that runs across the figure."""
        texts = []
        for row in self.forest.rows:
            details = " vs ".join(filter(None, row.details))
            text = f"{row.label}: {details}" if details else row.label
            text = ". ".join(
                [text, *(f"{header} {aside}" for header, aside in zip(self.forest.asides, row.aside) if aside)]
            )
            size = self.look.font * (1.12 if row.kind == "heading" else 1)
            texts.append(self._across(text, size) if row.is_text or self.is_stacked else "")
        return texts

    @cached_property
    def own_heights(self) -> Floats:
        """Of each row, below any text that spans it."""
        tallest = (max(map(lines_of, cells)) for cells in zip(*(one.cells for one in self._beside[:1] + self._asides)))
        lines = [1] * len(self.forest.rows) if self.is_stacked else tallest
        return np.array([0 if row.is_text else self.line * count for row, count in zip(self.forest.rows, lines)]) + GAP

    @cached_property
    def heights(self) -> Floats:
        spans = [self.line * lines_of(text) if text else 0 for text in self.spanning]
        return self.own_heights + spans + [GAP * (row.kind == "heading" or self.is_stacked) for row in self.forest.rows]

    @property
    def title(self) -> str:
        return self._across(self.look.spec.title or "", self.look.font + 2)

    @property
    def footnotes(self) -> str:
        if not (self.is_stacked and self.forest.details):
            return self._across(self.forest.footnotes)
        sides, kinds = zip(*(header.rsplit("\n", 1) for header in self.forest.details))
        return self._across(f"{kinds[0]} follow each name, for {' vs '.join(sides)}. {self.forest.footnotes}".strip())

    @property
    def null_at(self) -> float:
        """From the figure's left edge."""
        (left, right), ends = self.margins, np.array([self.forest.null or 0, *self.span])
        null, low, high = np.log(ends) if self.forest.is_ratio else ends
        return left + (self.width - left - right) * float(np.clip((null - low) / (high - low), 0, 1))

    @property
    def favours(self) -> tuple[str, ...]:
        """There are none where the limits leave out the null."""
        if not self.forest.favours or not self.span[0] < (self.forest.null or 0) < self.span[1]:
            return ()
        lower, higher = self.forest.favours
        return (
            self.look.wrapped(f"←\u00a0Favours {lower}", min(self.parting - GUTTER, 2.5)),
            self.look.wrapped(f"Favours {higher}\u00a0→", min(self.width - self.parting - GUTTER, 2.5)),
        )

    @cached_property
    def parting(self) -> float:
        """Between the two `favours`: under the null, unless that leaves one of them no room."""
        words = (self.look.wrapped(f"←\u00a0Favours {side}", 0) for side in self.forest.favours or ())
        room = min(inches(words, self.look.font) + GUTTER, self.width / 2)
        return float(np.clip(self.null_at, room, self.width - room))

    @property
    def legend(self) -> dict[int, str]:
        used = {row.series for row in self.forest.entries}
        labels = {at: label for at, label in enumerate(self.forest.legend) if at in used}
        return {at: self.look.wrapped(label, self.width - 0.5) for at, label in labels.items() if len(used) > 1}

    @property
    def legend_columns(self) -> int:
        return max(int(self.width / (inches(self.legend.values(), self.look.font) + 0.45)), 1)

    @property
    def header_height(self) -> float:
        return self.line * max(lines_of(one.header) for one in self.left + self.right) + GAP

    @property
    def depths(self) -> Floats:
        """Below the axis, at which the favours, the legend and the footnotes start, and the figure ends."""
        favours = self.line * max(map(lines_of, self.favours), default=0)
        legend = -(-len(self.legend) // self.legend_columns) * (self.line * 1.15)
        legend *= max(map(lines_of, self.legend.values()), default=0)
        footnotes = self.line * lines_of(self.footnotes) if self.footnotes else 0
        return np.cumsum([0.12 + self.line, *(part + GAP if part else 0 for part in (favours, legend, footnotes))])

    def pages(self) -> Iterator["Layout"]:
        """Each fits a printed page, on the same axis, and repeats the heading that it continues."""
        page: list[Row] = []
        heading, filled = None, 0.0
        for row, height in zip(self.forest.rows, self.heights):
            may_start = row.label and row.kind in ("heading", "point") and page and page[-1].kind != "heading"
            if may_start and filled + height * (3 if row.kind == "heading" else 1) > PAGE_HEIGHT:
                yield replace(self, forest=replace(self.forest, rows=page))
                page, filled = [heading] if heading and row.kind != "heading" else [], 0.0
            heading = row if row.kind == "heading" else heading
            page.append(row)
            filled += height
        yield self if len(page) == len(self.forest.rows) else replace(self, forest=replace(self.forest, rows=page))


@styled
def pages_of(forest: Forest, look: Look) -> list[Layout]:
    return list(Layout.of(forest, look).pages())


def draw_forest(forest: Forest, look: Look) -> Figure:
    return draw_layout(Layout.of(forest, look))


@styled
def draw_layout(layout: Layout) -> Figure:
    axes, forest = _axes_for(layout), layout.forest
    if forest.is_ratio:
        ratio_scale(axes, "x", *layout.span, int(2.6 * (layout.width - sum(layout.margins))))
    else:
        axes.set_xlim(layout.span)
        axes.xaxis.set_major_locator(MaxNLocator(int(np.clip(2 * (layout.width - sum(layout.margins)), 2, 6))))
    bottoms = np.cumsum(layout.heights)
    axes.set(ylim=(bottoms[-1] + GAP, 0), yticks=[])
    axes.tick_params(labelsize=layout.look.font)
    axes.spines[["left", "top", "right"]].set_visible(False)
    if forest.null is not None:
        axes.axvline(forest.null, color=GREY, linewidth=0.7, zorder=0)
    middles = bottoms - layout.own_heights / 2
    _draw_intervals(axes, layout, middles)
    _write_rows(axes, layout, middles, bottoms - layout.own_heights)
    _write_around(axes, layout)
    if not forest.converged:
        mark_not_converged(axes)
    return figure_of(axes)


def _axes_for(layout: Layout) -> Axes:
    """Inside the figure or the user's axes, with room around it for the text."""
    (left, right), below = layout.margins, layout.depths[-1] + MARGIN
    above = MARGIN + layout.header_height + (1.2 * layout.line * lines_of(layout.title) + GAP if layout.title else 0)
    needed = above + layout.heights.sum() + GAP + below
    height, least = layout.look.height(needed), needed - GAP * len(layout.heights)  # any less, and rows overlap
    if layout.look.ax is not None and height < least:
        warnings.warn(f"The rows overlap, since `ax` is too short for them. It needs {least:.1f} inches.", stacklevel=2)
    if (axes := layout.look.ax) is None:
        height = max(height, least)
        axes = Figure(figsize=(layout.width, height)).add_axes((0, 0, 1, 1))
    elif figure_of(axes).get_layout_engine() is not None:  # which makes the room itself
        return axes
    x, y, across, up = axes.get_position().bounds
    across, up = across / layout.width, up / height
    inside = max(layout.width - left - right, 0.2), max(height - above - below, 0.2)
    axes.set_position((x + left * across, y + below * up, inside[0] * across, inside[1] * up))
    return axes


def _shifted(axes: Axes, across: float, up: float = 0.0, *, in_rows: bool = False) -> Any:
    base = blended_transform_factory(axes.transAxes, axes.transData) if in_rows else axes.transAxes
    return base + ScaledTranslation(across, up, figure_of(axes).dpi_scale_trans)


def _write_rows(axes: Axes, layout: Layout, middles: Floats, under_spans: Floats) -> None:
    rows, size, start = layout.forest.rows, layout.look.font, MARGIN - layout.margins[0]
    across = _shifted(axes, start, in_rows=True)
    for row, text, y in zip(rows, layout.spanning, under_spans):
        if text:
            style: dict[str, Any] = {"weight": "bold"} if row.kind == "heading" else {}
            style |= {"color": GREY} if row.kind == "remark" else {}
            axes.text(0, y + GAP / 2, text, transform=across, va="bottom", size=size, bbox=OVER_THE_NULL, **style)
    for edge, columns in (0, layout.left), (1, layout.right):
        ends = (0 if edge else start) + np.cumsum([column.width for column in columns])
        for at, (column, end) in enumerate(zip(columns, ends)):
            x, side = (start, "left") if (edge, at) == (0, 0) else (end - (0 if edge else GUTTER / 2), "right")
            place: dict[str, Any] = {"ha": side, "size": size}
            axes.text(edge, 1, column.header, transform=_shifted(axes, x, GAP), va="bottom", color=GREY, **place)
            in_column = _shifted(axes, x, in_rows=True)
            for cell, y in zip(column.cells, middles):
                if cell:
                    axes.text(edge, y, cell, transform=in_column, va="center", **place)


def _write_around(axes: Axes, layout: Layout) -> None:
    size, start = layout.look.font, MARGIN - layout.margins[0]
    of_favours, of_legend, of_footnotes, _ = layout.depths
    if layout.title:
        axes.set_title(layout.title, x=0, y=1, ha="left", va="bottom", size=size + 1, weight="bold")
        axes.title.set_transform(_shifted(axes, start, layout.header_height + GAP))
    for text, side, offset in zip(layout.favours, ("right", "left"), (-GAP, GAP)):
        place = _shifted(axes, layout.parting - layout.margins[0] + offset, -of_favours)
        axes.text(0, 0, text, transform=place, ha=side, va="top", size=size)
    if legend := layout.legend:
        axes.legend(
            [Line2D([], [], **_marker(series)) for series in legend],
            list(legend.values()),
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=_shifted(axes, start, -of_legend),
            ncols=layout.legend_columns,
            fontsize=size,
            borderaxespad=0,
            borderpad=0,
            handlelength=1,
            labelspacing=0.3,
        )
    if layout.footnotes:
        axes.text(
            0, 0, layout.footnotes, transform=_shifted(axes, start, -of_footnotes), va="top", size=size, color=GREY
        )


def _draw_intervals(axes: Axes, layout: Layout, middles: Floats) -> None:
    (low, high), rows = layout.span, layout.forest.rows
    heaviest = max((row.weight for row in rows if row.kind == "point" and np.isfinite(row.weight)), default=1.0)
    if banded := [(*np.clip(row.band, low, high), y) for row, y in zip(rows, middles) if row.band]:
        start, end, y = np.transpose(banded)
        axes.hlines(y, start, end, color=BAND, linewidth=65 * layout.line, zorder=-1)
    for series, kind in dict.fromkeys((row.series, row.kind) for row in layout.forest.entries):
        placed = [
            (*row.interval, row.weight, y) for row, y in zip(rows, middles) if (row.series, row.kind) == (series, kind)
        ]
        estimate, lower, upper, weight, y = np.array(placed).T
        colour, marker = COLOURS[series], _marker(series)
        if kind == "diamond":
            for corners, middle in zip(np.c_[lower, estimate, upper, estimate], y):
                heights = middle + 0.42 * layout.line * np.array([0, 1, 0, -1])
                axes.fill(corners, heights, facecolor=marker["markerfacecolor"], edgecolor=colour, linewidth=0.8)
        else:
            axes.hlines(y, np.clip(lower, low, high), np.clip(upper, low, high), color=colour, linewidth=1.0)
            areas = np.where(np.isnan(weight), marker["markersize"] ** 2, LARGEST_SQUARE**2 * weight / heaviest)
            fill: dict[str, Any] = {"facecolor": marker["markerfacecolor"], "edgecolor": colour, "zorder": 3}
            axes.scatter(estimate, y, np.maximum(areas, 2), marker=marker["marker"], linewidth=0.8, **fill)
        for cut, edge, arrow in (lower < low, low, "<"), (upper > high, high, ">"):
            if cut.any():
                axes.plot(np.full(cut.sum(), edge), y[cut], arrow, color=colour, markersize=4, clip_on=False)


def _marker(series: int) -> dict[str, Any]:
    fill = "white" if series == 1 else COLOURS[series]
    return {
        "marker": MARKERS[series],
        "color": COLOURS[series],
        "markerfacecolor": fill,
        "markersize": 4.5,
        "linestyle": "none",
    }
