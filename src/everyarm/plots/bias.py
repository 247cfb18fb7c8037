"""Risk of bias: each study's traffic lights, and bars that are divided by it."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.formats import Digits
from everyarm.data.dataset import Data
from everyarm.data.rating_names import HIGH, LEVELS, LOW, SOME, UNRATED
from everyarm.data.ratings import ADD_RATINGS, ratings_of
from everyarm.plots.labels import inches
from everyarm.plots.look import Look, Panels, lines_of
from everyarm.plots.matrices import LINE
from everyarm.plots.palette import BLACK, GREEN, GREY

IN_ORDER = LOW, SOME, HIGH, UNRATED
FILLS = "#FFFFFF", GREEN, "#F0E442", "#8F1D00"  # by level. They differ in lightness too
INKS = BLACK, BLACK, BLACK, "#FFFFFF"
SIGNS = "$?$", "+", "_", "x"
NARROWEST_LABELLED = 0.3  # inches, of a bar


def _by_domain(data: Data) -> dict[str, Ints]:
    if (ratings := ratings_of(data)) is None:
        raise refusal("the data do not rate the studies' risk of bias", ADD_RATINGS)
    return {**ratings.domains, "Overall": ratings.overall}


def level_key(levels: Collection[int]) -> tuple[list[Patch], list[str]]:
    shown = [level for level in IN_ORDER if level != UNRATED or level in levels]
    patches = [Patch(facecolor=FILLS[level], edgecolor=GREY, linewidth=0.4) for level in shown]
    return patches, [LEVELS[level].capitalize() for level in shown]


def stacked_levels(names: Sequence[str], shares: Floats, below: str, look: Look) -> Panels:
    """`shares` has a row for each name, and a column for each of LEVELS."""
    labels = [look.wrapped(name, 0.4 * look.width()) for name in names]
    panels = look.panels(1, 1, (LINE * max(map(lines_of, labels)) + 0.1) * len(labels), 0.85)
    [axes], (low, high) = panels.axes, look.limits() or (0, 100)
    percentages, rows, start = 100 * np.nan_to_num(shares), np.arange(len(labels)), np.zeros(len(labels))
    inches_of_one = (panels.width - inches(labels, look.font) - 0.3) / (high - low)
    for level in IN_ORDER:
        sizes = percentages[:, level]
        axes.barh(rows, sizes, 0.8, start, color=FILLS[level], edgecolor=GREY, linewidth=0.4)
        for row in np.flatnonzero(sizes * inches_of_one > NARROWEST_LABELLED).tolist():
            text, middle = look.digits(Digits(0)).number(sizes[row]), start[row] + sizes[row] / 2
            axes.text(middle, row, text, ha="center", va="center", color=INKS[level], size=look.font - 1, clip_on=True)
        start = start + sizes
    for row in np.flatnonzero(start == 0).tolist():
        axes.text(low, row, " not estimable", va="center", color=GREY, size=look.font - 1)
    axes.set_yticks(rows, labels)
    axes.set(xlim=(low, high), ylim=(len(rows) - 0.5, -0.5), xlabel=below)
    axes.tick_params(axis="y", length=0)
    panels.legend(*level_key(np.flatnonzero((percentages > 1e-7).any(axis=0)).tolist()), title="Risk of bias")
    return panels


def summary(data: Data, *, look: Look) -> Figure:
    by_domain = _by_domain(data)
    look.require_among(by_domain)
    names = look.arranged(by_domain)
    shares = np.array([np.bincount(by_domain[name], minlength=len(LEVELS)) / len(data.studies) for name in names])
    return stacked_levels(list(map(look.name, names)), shares, "Share of the studies, %", look).finished()


def traffic_lights(data: Data, rows: slice = slice(None), *, look: Look) -> Figure:
    """Domains with long names are numbered, and a key gives them."""
    by_domain = _by_domain(data)
    look.require_among(data.studies, by_domain)
    studies = look.arranged(range(len(data.studies)), lambda at: [data.studies[at]])[rows]
    labels = [look.wrapped(look.name(data.studies[at]), 0.4 * look.width()) for at in studies]
    headers, key = list(map(look.name, by_domain)), ""
    across = look.width() - inches(labels, look.font) - 0.25
    if inches(headers, look.font) > 0.9 * across / len(headers):
        key = look.wrapped("; ".join(f"{at}:\u00a0{name}" for at, name in enumerate(headers[:-1], 1)), across)
        headers = [*map(str, range(1, len(headers))), "All" if look.is_narrow or len(headers) > 8 else headers[-1]]
    height = max(LINE * max(map(lines_of, labels)) + 0.03, 0.19)
    panels = look.panels(1, 1, height * len(labels), 0.7 + LINE * lines_of(key))
    [axes], levels = panels.axes, np.column_stack(list(by_domain.values()))[studies]
    size, handles = min(10.5, 65 * across / len(headers)), dict[str, tuple[Line2D, ...]]()
    for level in IN_ORDER:
        row, column = np.nonzero(levels == level)
        if len(row) or level != UNRATED:
            discs = axes.plot(
                column, row, "o", color=FILLS[level], markersize=size, markeredgecolor=GREY, markeredgewidth=0.4
            )
            signs = axes.plot(
                column,
                row,
                linestyle="none",
                marker=SIGNS[level],
                color=INKS[level],
                markersize=size / 2,
                markeredgewidth=0.3 if level == UNRATED else 1,
            )
            handles[LEVELS[level].capitalize()] = (*discs, *signs)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_xticks(range(len(headers)), [look.wrapped(header, across) for header in headers])
    axes.set(xlim=(-0.5, len(headers) - 0.5), ylim=(len(labels) - 0.5, -0.5), xlabel=key, frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    panels.legend(list(handles.values()), list(handles), title="Risk of bias")
    return panels.finished()
