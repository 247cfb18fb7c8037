"""How well a Bayesian model fits each arm (Technical Support Document 2)."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.checks.check import Check, Exhibit, Plot, largest
from everyarm.core.arrays import totals
from everyarm.core.notes import Note
from everyarm.core.tables import Table, Types
from everyarm.results.spec import Better

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from everyarm.plots.look import Look

MOST_NAMED = 3
DEVIANCE_TYPES: Types = {
    "study": "label",
    "treatment": "label",
    "data_points": "count",
    "residual_deviance": "number",
    "leverage": "number",
    "residual": "number",
}


def deviance(fit: BayesianFit) -> Table:
    """Each arm's residual deviance and leverage.

    Returns:
        A row for each arm; or one for a study that gives only contrasts.

    Example:
        >>> len(ea.bayes("example:antiplatelet").deviance())
        68
    """
    data, rows, found = fit.data, fit.plan.network.rows, fit.row_deviance
    contrast_studies, within = np.unique(rows.source[len(rows.arms) :], return_inverse=True)
    point = np.r_[np.arange(len(rows.arms)), len(rows.arms) + within]
    residual, points = np.bincount(point, found.residual), totals(point, rows.observations.data_points).astype(int)
    columns = {
        "study": [data.studies[study] for study in np.r_[data.study[rows.arms], contrast_studies]],
        "treatment": data.treatment_names(data.treatment[rows.arms]) + ["(all arms)"] * len(contrast_studies),
        "data_points": points,
        "residual_deviance": residual,
        "leverage": np.bincount(point, found.leverage),
        "residual": np.sqrt(residual) * np.where(np.bincount(point) > 1, 1, np.bincount(point, found.above_fit)),
    }
    note = Note("about_deviance", "A data point that fits well adds about 1 to the residual deviance.")
    return Table("Fit of each arm", columns, DEVIANCE_TYPES, (note,))


def plot_deviance(fit: BayesianFit, *, look: "Look") -> "Figure":
    """Each arm's leverage against its residual, with curves of what it adds to the DIC.

    Args:
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.bayes("example:antiplatelet").plot_deviance().savefig("deviance.svg")
    """
    from everyarm.plots.palette import BLUE, DASHES, GREY

    look.require_among(fit.treatments, fit.source.studies)
    table = fit.table("deviance")
    per_point = table["data_points"] if fit.relative.cuts else 1  # so that the curves suit an arm with several
    residual, leverage = table["residual"] / per_point**0.5, table["leverage"] / per_point
    added = residual**2 + leverage
    worst_first = look.arranged(np.argsort(-added).tolist(), lambda row: [table.columns["study"][row]])
    named = [row for row in worst_first if added[row] > 3 or table.columns["study"][row] in look.spec.order][
        :MOST_NAMED
    ]
    keys = [
        f"{at}: {look.name(table.columns['study'][row])}, {look.name(table.columns['treatment'][row])}"
        for at, row in enumerate(named, 1)
    ]
    key = look.wrapped("; ".join(keys), look.width() - 0.3)
    panels = look.panels(1, 1, 2.4, 0.6 + 0.13 * key.count("\n"))
    [axes] = panels.axes
    for total in 1, 2, 3:
        x = np.linspace(-1, 1, 101) * total**0.5
        axes.plot(
            x, total - x**2, color=GREY, linestyle=DASHES[3 - total], linewidth=0.8, label=f"Adds {total} to the DIC"
        )
    axes.plot(residual, leverage, "o", color=BLUE, markerfacecolor="none", markersize=5)
    for at, row in enumerate(named, 1):
        axes.annotate(str(at), (residual[row], leverage[row]), (3, 3), textcoords="offset points")
    each = ", for each threshold" if fit.relative.cuts else ""
    axes.set(xlabel=f"Deviance residual{each}", ylabel="Leverage", xlim=look.limits(), ylim=(0, None))
    look.round_ticks(axes, "x")
    panels.legend(*axes.get_legend_handles_labels(), key or None)
    return panels.finished(fit.converged)


def _exhibits(fit: BayesianFit, table: Table, better: Better | None) -> Iterator[Exhibit]:
    yield largest(table, "residual_deviance").titled(DEVIANCE.title)
    guide = "Each point is an arm. One outside the outer curve fits the Bayesian model badly, or pulls it hard."
    guide += " Its residual and leverage are shared among the thresholds that it reports." if fit.relative.cuts else ""
    yield Plot("deviance", "Leverage and residual of each arm", partial(plot_deviance, fit), guide)


DEVIANCE: Check = Check(
    name="deviance",
    analysis="bayes",
    title="The arms that fit worst",
    run=deviance,
    plot=plot_deviance,
    section="diagnostics",
    exhibits=_exhibits,
    guide=(
        "Residual deviance is how badly the Bayesian model fits an arm, and leverage how far the arm pulls the "
        "model towards itself."
    ),
)
