"""Each method's performance across scenarios."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from everyarm.analyses.borrow.methods import METHODS
from everyarm.core.errors import refusal
from everyarm.core.spec import Options
from everyarm.core.tables import Table
from everyarm.plots.catalogue import drawn
from everyarm.plots.labels import literal
from everyarm.plots.look import Look, lines_of
from everyarm.plots.palette import GREY, series
from everyarm.plots.style import WIDTH

PAPER_FIGURES = {
    "fewer-trials": ["S1", "S2", "S3", "S4", "S5"],
    "more-bias": ["S6", "S1", "S7", "S8", "S9"],
    "heterogeneity": ["S10", "S11", "S12", "S6"],
    "heterogeneity-with-bias": ["S13", "S14", "S15", "S1"],
    "fewer-trials-contrast-model": ["S1*", "S2*", "S3*", "S4*", "S5*"],
}
MEASURES = {
    "coverage": ("Coverage, %", 100),
    "mse": ("Mean squared error", 1),
    "length_change": ("Change in length, %", 100),
}
MOST_ESTIMANDS = 3


def performance_figures(table: Table, settings: Mapping[str, Any], options: Options) -> dict[str, Figure]:
    names = list(settings["scenarios"])
    groups = {title: group for title, group in PAPER_FIGURES.items() if set(group) <= set(names)}
    if rest := [name for name in names if not any(name in group for group in groups.values())]:
        groups["performance"] = rest
    estimands = list(dict.fromkeys(table["estimand"].tolist()))
    pages = [estimands[at : at + MOST_ESTIMANDS] for at in range(0, len(estimands), MOST_ESTIMANDS)]
    if options.get("ax") is not None and len(groups) * len(pages) > 1:
        raise refusal(f"there are {len(groups) * len(pages)} figures, and `ax` has room for one", "Leave it out.")
    return {
        f"{title}-{number}" if len(pages) > 1 else title: drawn(_figure, table, settings, group, page, **options)
        for title, group in groups.items()
        for number, page in enumerate(pages, 1)
    }


def _figure(
    table: Table, settings: Mapping[str, Any], scenarios: list[str], estimands: list[str], *, look: Look
) -> Figure:
    rows = {(row["scenario"], row["method"], row["estimand"]): row for row in table.records()}
    look.require_among(
        settings["scenarios"], (METHODS[name].label for name in settings["methods"]), table["estimand"].tolist()
    )
    methods, scenarios = (
        look.arranged(settings["methods"], lambda name: [METHODS[name].label]),
        look.arranged(scenarios),
    )
    interpolated = {name for (name, _, _), row in rows.items() if row["interpolated"]}
    ticks = [
        literal(look.name(name).removeprefix("bias "), 24) + ("†" if name in interpolated else "") for name in scenarios
    ]
    headings = {name: look.wrapped(look.name(name), look.width(WIDTH) / len(estimands) - 0.4) for name in estimands}
    extra = 0.9 + 0.13 * max(map(lines_of, headings.values()))
    panels = look.panels(len(MEASURES) * len(estimands), len(estimands), 2.0, extra, width=WIDTH)
    grid = panels.axes
    for axes, (measure, estimand) in zip(grid, ((measure, estimand) for measure in MEASURES for estimand in estimands)):
        title, unit = MEASURES[measure]
        for place, method in enumerate(methods):
            cells = [rows[name, method, estimand] for name in scenarios]
            value = unit * np.array([cell[measure] for cell in cells], dtype=float)
            error = unit * np.array([cell[f"{measure}_mcse"] for cell in cells], dtype=float)
            x = np.arange(len(scenarios)) + 0.04 * (place - len(methods) // 2)
            axes.errorbar(
                x,
                value,
                1.96 * error,
                elinewidth=0.5,
                label=look.name(METHODS[method].label),
                **series(list(METHODS).index(method)),
            )
        if measure != "mse":
            axes.axhline(100 * settings["level"] if measure == "coverage" else 0, color=GREY, linewidth=0.6, zorder=0)
        axes.set_xticks(range(len(scenarios)), ticks, rotation=90 if sum(map(len, ticks)) > 20 else 0)
        axes.set_ylim(look.limits() if measure == "coverage" else None)
        look.round_ticks(axes, "y")
        axes.set(
            title=headings[estimand] if measure == "coverage" else "",
            ylabel=title if estimand == estimands[0] else "",
        )
    across = "Bias" if scenarios[0].startswith("bias ") else "Scenario"
    if interpolated & set(scenarios):
        across += " († interpolated)"
    key = look.wrapped(f"{across}. Bars are 95% Monte Carlo intervals.", panels.width - 0.3)
    panels.legend(*grid[0].get_legend_handles_labels(), key)
    return panels.finished()
