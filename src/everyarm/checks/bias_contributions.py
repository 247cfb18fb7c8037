"""How much of each estimate comes from studies at each risk of bias."""

from typing import TYPE_CHECKING

import numpy as np

from everyarm.checks.check import Check
from everyarm.checks.sources import Sources
from everyarm.core.tables import EFFECT_MARKS, Table, Types
from everyarm.data.ratings import ADD_RATINGS, ratings_of
from everyarm.results.effects import COMPARISON
from everyarm.results.full_fit import FullFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from everyarm.plots.look import Look

COLUMNS = "no_rating", "low", "some_concerns", "high"  # in the order of LEVELS
MOST_PLOTTED = 30
TITLE = "Each estimate's evidence, by risk of bias"


def shares_table(sources: Sources) -> Table:
    effects = sources.effects
    unrated, *rated = zip(COLUMNS, np.where(np.isnan(effects["estimate"]), np.nan, sources.by_level["rob"].T))
    columns = {**effects.only(*COMPARISON).columns, **dict([*rated, unrated]), **effects.only(*EFFECT_MARKS).columns}
    types: Types = {**COMPARISON, **dict.fromkeys(COLUMNS, "share")}
    return Table(TITLE, columns, types, sources.notes)


def bias_contributions(fit: FullFit) -> Table:
    """The share of each estimate that comes from studies at each risk of bias.

    Returns:
        A row for each pair of treatments, whose shares sum to one.

    Example:
        >>> float(ea.nma("example:diabetes").bias_contributions()["low"].round(2).max())
        0.89
    """
    return shares_table(Sources.of(fit))


def draw_shares(table: Table, *, look: "Look") -> "Figure":
    from everyarm.plots.bias import stacked_levels

    rows = look.arranged(table.rows(), lambda row: [row["treatment"], row["versus"]])
    labels = [
        look.comparison(row["treatment"], row["versus"]) + (", unanchored" if row.get("unanchored") else "")
        for row in rows
    ]
    shares = np.array([[row[column] for column in COLUMNS] for row in rows])
    return stacked_levels(labels, shares, "Share of the estimate, %", look).finished(table.converged)


def plot_bias_contributions(fit: FullFit, *, look: "Look") -> "Figure":
    """A bar for each estimate, divided by its studies' risk of bias. In a large network they are against the reference.

    Args:
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.nma("example:diabetes").plot_bias_contributions().savefig("bias.svg")
    """
    look.require_among(fit.treatments)
    table = fit.table("bias_contributions")
    if len(table) > MOST_PLOTTED:
        table = table.take(np.flatnonzero(table["versus"] == fit.reference))
    return draw_shares(table, look=look)


def _why_not(fit: FullFit) -> str | None:
    return None if ratings_of(fit.data) else f"The data do not rate risk of bias. {ADD_RATINGS}"


BIAS_CONTRIBUTIONS = tuple(
    Check(
        name="bias_contributions",
        under_structure="none",
        over_time=("HR",),
        analysis=analysis,
        title=TITLE,
        run=bias_contributions,
        plot=plot_bias_contributions,
        why_not=_why_not,
        in_reports=False,  # which have it for the primary model alone
    )
    for analysis in ("nma", "bayes", "borrow")
)
