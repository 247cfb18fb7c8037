"""Heat maps, and the league table and rank probabilities as such."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.formats import Digits
from everyarm.core.summaries import side_of
from everyarm.core.tables import CAVEATS, caveat_of
from everyarm.plots.forest import MARKS
from everyarm.plots.labels import inches
from everyarm.plots.look import SMALL_WIDTH, Look, Panels, lines_of
from everyarm.plots.palette import BLUE
from everyarm.plots.style import POINTS, WIDTH
from everyarm.results.fit import Fit
from everyarm.results.ranking import rank_column
from everyarm.results.spec import Better

MOST_RANKOGRAMS = 9
MOST_SMALL_COLUMNS = 12
PARTS = "estimate", "lower", "upper"
MARKED = {mark: (MARKS[words := mark.replace("_", " ")], words.capitalize()) for mark in CAVEATS}
SIGNS = {"above": "+", "below": "_"}  # matplotlib's markers
DARK = 0.6  # a cell that is darker has white ink
LINE = 0.125  # inches


class HeatMap(NamedTuple):
    panels: Panels
    bar: Colorbar
    room: float  # the width of a cell, in inches

    def write(self, texts: Mapping[tuple[int, int], str], darkness: Floats) -> bool:
        """In the cells, by row and column. If the texts do not fit, none is written."""
        size = self.panels.look.font - 1
        if inches(texts.values(), size) > 0.92 * self.room:
            return False
        for (row, column), text in texts.items():
            colour = "white" if darkness[row, column] > DARK else "black"
            place: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
            self.panels.axes[0].text(column + 0.5, row + 0.5, text, size=size, color=colour, **place)
        return True

    def mark(self, cells: Sequence[tuple[int, int]], marker: str, darkness: Floats) -> None:
        """Far quicker than writing, where there are thousands."""
        rows, columns = np.reshape(cells, (-1, 2)).astype(int).T
        is_dark = darkness[rows, columns] > DARK
        style: dict[str, Any] = {"markersize": min(0.6 * POINTS * self.room, 4.5), "markeredgewidth": 0.6}
        for colour, own in ("white", is_dark), ("black", ~is_dark):
            self.panels.axes[0].plot(columns[own] + 0.5, rows[own] + 0.5, marker, color=colour, scalex=False, **style)


def heat_map(
    values: Floats, rows: Sequence[str], columns: Sequence[str], below: str, key: str, look: Look, **colours: Any
) -> HeatMap:
    width, size = look.width(SMALL_WIDTH if len(columns) <= MOST_SMALL_COLUMNS else WIDTH), look.font - 1
    labels = [look.wrapped(name, 0.36 * width, size) for name in rows]
    across = width - inches(labels, size) - 0.25
    room, is_numbered = across / len(columns), columns[0].isdigit()
    is_turned = not is_numbered and inches(columns, size) > 0.9 * room
    every = int(np.ceil((inches(columns, size) + 0.05) / room)) if is_numbered else 1
    below = look.wrapped(below, across)
    height = max(LINE * max(map(lines_of, labels)) + 0.03, 0.3 if len(rows) <= 8 else 0.17) * len(rows)
    height += 0.85 + LINE * lines_of(below) + (inches(columns, size) if is_turned else LINE * lines_of(columns[0]))
    panels = look.panels(1, 1, height, 0, width=width)
    [axes] = panels.axes
    image = axes.pcolormesh(np.ma.masked_invalid(values), edgecolors="white", linewidth=0.4, **colours)
    axes.set_yticks(np.arange(len(rows)) + 0.5, labels, size=size)
    axes.set_xticks(np.arange(len(columns))[::every] + 0.5, columns[::every], size=size, rotation=90 * is_turned)
    axes.set(ylim=(len(rows), 0), xlabel=below, frame_on=False)
    axes.tick_params(length=0)
    bar = axes.figure.colorbar(
        image, ax=axes, location="top", shrink=0.8, aspect=30, pad=0.01, label=look.wrapped(key, across)
    )
    bar.locator = MaxNLocator(3 if look.is_narrow else 4, symmetric=colours["vmin"] == -colours["vmax"])
    return HeatMap(panels, bar, room)


def of_percentages(
    values: Floats, rows: Sequence[str], columns: Sequence[str], below: str, key: str, look: Look
) -> Panels:
    low, high = look.limits() or (0, 100)
    drawn = heat_map(values, rows, columns, below, key, look, cmap="Blues", vmin=low, vmax=high)
    digits = look.digits(Digits(0))
    texts = {(row, column): digits.number(values[row, column]) for row, column in np.argwhere(values >= 0.5).tolist()}
    drawn.write(texts, (values - low) / (high - low))
    return drawn.panels


def league(fit: Fit, *, look: Look) -> Figure:
    look.require_among(fit.treatments)
    table, names, measure = fit.table("league"), look.arranged(fit.treatments), fit.measure
    place = {name: at for at, name in enumerate(names)}
    entries = {(place[row["treatment"]], place[row["versus"]]): row for row in table.readable_rows()}
    values = np.full((len(names),) * 2, np.nan)
    values[tuple(np.transpose(list(entries)))] = table["estimate"]
    sizes = np.r_[np.abs(values[np.isfinite(values)]), 1e-9]
    reach = float(min(sizes.max(), 4 * np.median(sizes)))  # so that one wild effect leaves the others some colour
    low, high = -reach, reach
    if given := look.limits(is_ratio=measure.is_ratio):
        low, high = np.log(given) if measure.is_ratio else given
    below = [
        "Against treatment number.",
        *(f"{sign} {words}." for mark, (sign, words) in MARKED.items() if mark in table.columns),
    ]
    drawn = heat_map(
        values,
        [f"{at}. {look.name(name)}" for at, name in enumerate(names, 1)],
        [str(at + 1) for at in range(len(names))],
        " ".join([*below, *fit.estimand.notes]),
        f"{measure.name} of the row against the column",
        look,
        cmap="PuOr",
        vmin=low,
        vmax=high,
    )
    if measure.is_ratio:
        ticks = [float(f"{one:.2g}") for one in np.exp(np.linspace(low, high, 11)[[1, 5, 9]])]
        drawn.bar.set_ticks(np.log(ticks).tolist(), labels=[f"{tick:g}" for tick in ticks])
    columns = table.readable()
    digits = look.digits(Digits.of_intervals(*(columns[part] for part in PARTS), is_ratio=measure.is_ratio))
    darkness = np.abs(values - (low + high) / 2) / ((high - low) / 2)
    for texts in _league_texts(entries, digits, with_limits=len(names) <= 8):
        if drawn.write(texts, darkness):
            break
    else:
        sides = {cell: side_of(row["lower"], row["upper"], measure.no_effect) for cell, row in entries.items()}
        for side, marker in SIGNS.items():
            drawn.mark([cell for cell, own in sides.items() if own == side], marker, darkness)
        [axes] = drawn.panels.axes
        key = look.wrapped("+, −: interval above or below no effect", drawn.room * len(names))
        axes.set_xlabel(f"{axes.get_xlabel()}\n{key}")
    return drawn.panels.finished(fit.converged)


def _league_texts(
    entries: Mapping[tuple[int, int], Mapping[str, Any]], digits: Digits, *, with_limits: bool
) -> Iterator[dict[tuple[int, int], str]]:
    """The fullest first."""
    estimates = {
        cell: digits.number(row["estimate"]) + "".join(sign for mark, (sign, _) in MARKED.items() if row.get(mark))
        for cell, row in entries.items()
    }
    if with_limits:
        yield {
            cell: f"{estimates[cell]}\n({digits.limits(row['lower'], row['upper'])})" for cell, row in entries.items()
        }
    yield estimates


def ranks(fit: Fit, better: Better | None, *, look: Look) -> Figure:
    look.require_among(fit.treatments)
    rows = look.arranged(fit.table("ranks", better=better).rows(), lambda row: [row["treatment"]])
    if not rows:
        raise refusal("fewer than two treatments can be ranked", "See the fit's notes.")
    places = range(1, len(rows) + 1)
    names = [look.name(row["treatment"]) + caveat_of(row) for row in rows]
    chances = 100 * np.array([[row[rank_column(place)] for place in places] for row in rows])
    below = " ".join(["Rank (1 is best).", *fit.estimand.notes])
    if len(rows) > MOST_RANKOGRAMS or look.ax is not None:
        return of_percentages(chances, names, list(map(str, places)), below, "Probability, %", look).finished(
            fit.converged
        )
    columns = 2 if look.is_narrow or len(rows) == 4 else 3
    titles = [look.wrapped(name, (look.width() - 0.6) / columns - 0.1) for name in names]
    panels = look.panels(len(rows), columns, 0.85 + LINE * max(map(lines_of, titles)), 0.35, sharey=True)
    for axes, title, chance in zip(panels.axes, titles, chances):
        axes.bar(places, chance, color=BLUE)
        axes.set(title=title, xticks=places, ylim=look.limits() or (0, 100))
        look.round_ticks(axes, "y")
    assert panels.holder is not None
    panels.holder.supxlabel(look.wrapped(below, panels.width - 0.2))
    panels.holder.supylabel("Probability, %")
    return panels.finished(fit.converged)
