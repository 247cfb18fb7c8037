"""Where everything goes in a forest plot of any width. Lengths are in inches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from everyarm.core.arrays import Floats
from everyarm.core.formats import Digits, percent
from everyarm.plots.forest import Forest, Row
from everyarm.plots.labels import inches, literal
from everyarm.plots.look import Look, lines_of
from everyarm.plots.style import WIDTH, styled
from everyarm.plots.ticks import plain_ticks, ratio_ticks

GAP, MARGIN, GUTTER = 0.045, 0.04, 0.14
PAGE_HEIGHT = 7.0
NARROWEST_PLOT = 1.15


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

    @cached_property
    def width(self) -> float:
        return self.look.width(WIDTH)

    @cached_property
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

    @cached_property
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

    @cached_property
    def title(self) -> str:
        return self._across(self.look.spec.title or "", self.look.font + 2)

    @cached_property
    def footnotes(self) -> str:
        if not (self.is_stacked and self.forest.details):
            return self._across(self.forest.footnotes)
        sides, kinds = zip(*(header.rsplit("\n", 1) for header in self.forest.details))
        return self._across(f"{kinds[0]} follow each name, for {' vs '.join(sides)}. {self.forest.footnotes}".strip())

    @property
    def null_at(self) -> float:
        """From the figure's left edge."""
        left, right = self.margins
        return left + (self.width - left - right) * float(np.clip(self.along(self.forest.null or 0), 0, 1))

    def along(self, values: ArrayLike) -> Floats:
        """As shares of the axis. What is far beyond it is brought nearer, but still out of sight."""
        scale = (lambda ratios: np.log(np.clip(ratios, 1e-300, None))) if self.forest.is_ratio else np.asarray
        low, high = scale(self.span)
        return np.clip((scale(values) - low) / (high - low), -1000, 1000)

    @property
    def most_ticks(self) -> int:
        room = self.width - sum(self.margins)
        return int(2.6 * room) if self.forest.is_ratio else int(np.clip(2 * room, 2, 6))

    @property
    def ticks(self) -> dict[float, str]:
        return (ratio_ticks if self.forest.is_ratio else plain_ticks)(*self.span, self.most_ticks)

    @cached_property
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

    @cached_property
    def legend(self) -> dict[int, str]:
        used = {row.series for row in self.forest.entries}
        labels = {at: label for at, label in enumerate(self.forest.legend) if at in used}
        return {at: self.look.wrapped(label, self.width - 0.5) for at, label in labels.items() if len(used) > 1}

    @cached_property
    def legend_columns(self) -> int:
        return max(int(self.width / (inches(self.legend.values(), self.look.font) + 0.45)), 1)

    @cached_property
    def header_height(self) -> float:
        return self.line * max(lines_of(one.header) for one in self.left + self.right) + GAP

    @cached_property
    def depths(self) -> Floats:
        """Below the axis, at which the favours, the legend and the footnotes start, and the figure ends."""
        favours = self.line * max(map(lines_of, self.favours), default=0)
        legend = -(-len(self.legend) // self.legend_columns) * (self.line * 1.15)
        legend *= max(map(lines_of, self.legend.values()), default=0)
        footnotes = self.line * lines_of(self.footnotes) if self.footnotes else 0
        return np.cumsum([0.12 + self.line, *(part + GAP if part else 0 for part in (favours, legend, footnotes))])

    @cached_property
    def bottoms(self) -> Floats:
        return np.cumsum(self.heights)

    @property
    def middles(self) -> Floats:
        return self.bottoms - self.own_heights / 2

    @cached_property
    def depth(self) -> float:
        """Of all the rows, down to the axis."""
        return float(self.bottoms[-1]) + GAP

    @property
    def _above(self) -> float:
        return MARGIN + self.header_height + (1.2 * self.line * lines_of(self.title) + GAP if self.title else 0)

    @property
    def _below(self) -> float:
        return self.depths[-1] + MARGIN

    @property
    def least_height(self) -> float:
        """Any less, and rows overlap."""
        return self._above + self.depth + self._below - GAP * len(self.heights)

    @property
    def height(self) -> float:
        asked = self.look.height(self._above + self.depth + self._below)
        return max(asked, self.least_height) if self.look.ax is None else asked

    @property
    def frame(self) -> tuple[float, float, float, float]:
        """The left, bottom, width and height of the plot, inside its text."""
        left, right = self.margins
        return left, self._below, max(self.width - left - right, 0.2), max(self.height - self._above - self._below, 0.2)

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
