"""A new trial's type I error and power, against the true control value."""

from matplotlib.figure import Figure

from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.core.tables import Table
from everyarm.plots.look import Look
from everyarm.plots.palette import GREY, series

CURVES = {"With the prior": "", "Without borrowing": "_without"}  # and how their columns' names end


def design(prior: HistoricalPrior, curves: Table, *, look: Look) -> Figure:
    look.require_among([prior.treatment], CURVES)
    panels = look.panels(2, 1 if look.is_narrow else 2, 1.7 if look.is_narrow else 2.4, 0.9, sharex=True)
    room = panels.width * (0.8 if look.is_narrow else 0.4)
    for axes, (column, label) in zip(panels.axes, {"type_1_error": "Type I error, %", "power": "Power, %"}.items()):
        for at, name in enumerate(look.arranged(CURVES)):
            axes.plot(curves["control"], 100 * curves[column + CURVES[name]], label=look.name(name), **series(at))
        shown = look.limits() or axes.get_xlim()
        axes.axvspan(
            float(prior.predictive.lower),
            float(prior.predictive.upper),
            color=GREY,
            alpha=0.15,
            linewidth=0,
            label=f"Prediction, {prior.interval}",
        )
        axes.set(xlim=shown, ylim=(0, 1.05 * axes.get_ylim()[1]), ylabel=label)
        axes.set_xlabel(look.wrapped(f"True {prior.noun} under {look.name(prior.treatment)}", room))
        look.round_ticks(axes, "x")
    panels.legend(*panels.axes[0].get_legend_handles_labels(), look.wrapped(curves.title, panels.width - 0.3))
    return panels.finished(curves.converged)
