"""The figures that data and results offer as methods, by name. Those of a check are in the check's own file."""

from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from everyarm.core.plot_spec import OF_PLOTS, PlotSpec
from everyarm.plots import (
    adjustment,
    bias,
    design,
    diagnostics,
    extrapolation,
    forests,
    hazards,
    kaplan_meier,
    matrices,
    reconstruction,
    responses,
    study_forest,
    treatments,
)
from everyarm.plots.forest import Forest
from everyarm.plots.forest_axes import draw_forest
from everyarm.plots.look import Look
from everyarm.plots.style import styled

FIGURES: dict[str, Callable[..., Figure | Forest]] = {
    "network": treatments.network,
    "traffic lights": bias.traffic_lights,
    "bias summary": bias.summary,
    "arms": forests.by_arm,
    "forest": forests.against_reference,
    "studies": study_forest.by_study,
    "methods": forests.by_method,
    "league": matrices.league,
    "ranks": matrices.ranks,
    "responses": responses.responses,
    "traces": diagnostics.traces,
    "tipping": diagnostics.tipping,
    "kaplan-meier": kaplan_meier.kaplan_meier,
    "cumulative hazards": kaplan_meier.cumulative_hazards,
    "hazard ratios": hazards.hazard_ratios,
    "survival": hazards.survival,
    "design": design.design,
    "reconstruction": reconstruction.reconstruction,
    "extrapolated survival": extrapolation.survival,
    "extrapolated hazard": extrapolation.hazard,
    "extrapolated hazard ratios": extrapolation.hazard_ratios,
    "adjusted": adjustment.adjusted,
    "balance": adjustment.balance,
    "steps": adjustment.steps,
    "weights": adjustment.weights,
    "unmeasured": adjustment.unmeasured,
}


@styled
def made(plot: Callable[..., Figure | Forest], look: Look, *arguments: Any, **options: Any) -> Figure | Forest:
    with rc_context({"font.size": look.font}):
        return plot(*arguments, **options, look=look)


def drawn(plot: Callable[..., Figure | Forest], *arguments: Any, **options: Any) -> Figure:
    """The `options` are those of every plot, and any of its own."""
    look = Look(PlotSpec.taking(options), options.get("ax"))
    figure = made(plot, look, *arguments, **{name: value for name, value in options.items() if name not in OF_PLOTS})
    return draw_forest(figure, look) if isinstance(figure, Forest) else figure


def draw(name: str, *arguments: Any, **options: Any) -> Figure:
    return drawn(FIGURES[name], *arguments, **options)
