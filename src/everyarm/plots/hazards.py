"""A model's hazard ratios and survival over time, which are dashed beyond their evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.bayes.hazards.powers import Polynomial
from everyarm.core.arrays import Floats
from everyarm.core.tables import Table
from everyarm.plots.look import Look, Panels
from everyarm.plots.palette import BLACK, BLUE, GREY, series
from everyarm.plots.style import WIDTH
from everyarm.plots.ticks import ratio_scale

POINTS = 61
WIDEST = 20  # hazard ratio that an axis reaches, either way
DASHED: dict[str, Any] = {"linestyle": "--", "linewidth": 1}


def _times(fit: HazardsFit, look: Look) -> Floats:
    first, last = look.limits() or (0, max(fit.curves.longest, fit.horizon))
    return np.linspace(max(first, 0), last, POINTS)


def _draw(axes: Axes, table: Table, treatment: str) -> None:
    own = table.take(np.flatnonzero(table["treatment"] == treatment))
    columns, times, end = own.readable(), own["time"], own["evidence_ends"][0]
    estimate = np.asarray(columns["estimate"])
    axes.fill_between(times, columns["lower"], columns["upper"], color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(times, estimate, color=BLUE, **DASHED)
    axes.plot(times, np.where(own["extrapolated"], np.nan, estimate), color=BLUE, linewidth=1.6)
    if times[0] < end < times[-1]:
        axes.axvline(end, color=BLACK, linewidth=0.6, linestyle=":")
    axes.set_xlim(times[0], times[-1])


def _panels(fit: HazardsFit, names: Sequence[str], look: Look) -> Panels:
    look.require_among(fit.treatments)
    columns = min(2 if look.is_narrow or len(names) in (2, 4) else 3 if len(names) <= 9 else 4, len(names))
    wide = {"width": WIDTH} if columns > 2 else {}
    panels = look.panels(len(names), columns, 1.45 if len(names) > 1 else 2.2, 0.85, sharey=True, **wide)
    for axes, name in zip(panels.axes, names):
        axes.set_title(look.wrapped(look.name(name), panels.width / columns - 0.4))
    return panels


def _finished(panels: Panels, fit: HazardsFit, label: str, keys: dict[str, Line2D], about: str) -> Figure:
    look = panels.look
    (panels.holder.supylabel if panels.holder else panels.axes[0].set_ylabel)(look.wrapped(label, 2.2))
    panels.legend(list(keys.values()), list(keys), look.wrapped(about, panels.width - 0.3))
    look.round_ticks(panels.axes[0], "y")
    return panels.finished(fit.converged)


def _keys() -> dict[str, Line2D]:
    return {"With evidence": Line2D([], [], color=BLUE), "Extrapolated": Line2D([], [], color=BLUE, **DASHED)}


def _ratio_axis(axes: Axes, logs: Floats) -> None:
    low, high = np.exp(np.clip([min(logs.min(), 0) - 0.1, max(logs.max(), 0) + 0.1], -np.log(WIDEST), np.log(WIDEST)))
    ratio_scale(axes, "y", low, high, 5)


def hazard_ratios(fit: HazardsFit, *, look: Look) -> Figure:
    names, table = look.arranged(fit.relative.others), fit.table("hazard_ratios", times=_times(fit, look))
    panels = _panels(fit, names, look)
    for axes, name in zip(panels.axes, names):
        axes.axhline(1, color=GREY, linewidth=0.6)
        _draw(axes, table, name)
    _ratio_axis(panels.axes[0], np.r_[table["lower"], table["upper"]])
    label = f"HR against {look.name(fit.reference)} ({fit.relative.interval})"
    return _finished(panels, fit, label, _keys(), "Time")


def survival(fit: HazardsFit, *, look: Look) -> Figure:
    names, table = look.arranged(fit.treatments), fit.table("survival", times=_times(fit, look))
    panels, of_reference = _panels(fit, names, look), table["treatment"] == fit.reference
    for axes, name in zip(panels.axes, names):
        if name != fit.reference:
            axes.plot(table["time"][of_reference], table["estimate"][of_reference], color=GREY, linewidth=0.8)
        _draw(axes, table, name)
    panels.axes[0].set_ylim(0, 1.02)
    keys = _keys() | {look.wrapped(look.name(fit.reference), 1.5): Line2D([], [], color=GREY, linewidth=0.8)}
    about = f"Time, in patients like those in {look.name(fit.curves.population)}"
    return _finished(panels, fit, f"Survival ({fit.relative.interval})", keys, about)


def tails(fit: HazardsFit, polynomials: Sequence[Polynomial], last: float, *, look: Look) -> Figure:
    names, (first, last) = look.arranged(fit.relative.others), look.limits() or (0, last)
    panels, times = _panels(fit, names, look), np.linspace(max(first, 0), last, 2 * POINTS)
    logs = np.array([one.log_hazard_ratios(times) for one in polynomials]).clip(-50, 50)
    styles = [{**series(at), "marker": ""} for at in range(len(polynomials))]
    for axes, treatment in zip(panels.axes, map(fit.treatments.index, names)):
        axes.axhline(1, color=GREY, linewidth=0.6)
        axes.axvspan(
            min(fit.curves.evidence[treatment, fit.relative.versus], last), last, color=GREY, alpha=0.12, linewidth=0
        )
        for own, style in zip(logs[:, treatment], styles):
            axes.plot(times, np.exp(own), **style)
        axes.set_xlim(first, last)
    _ratio_axis(panels.axes[0], logs)
    keys = {one.shape.powers_in_words: Line2D([], [], **style) for one, style in zip(polynomials, styles)}
    about = "Time, shaded beyond the evidence. The powers, from the lowest AIC:"
    return _finished(panels, fit, f"HR against {look.name(fit.reference)}", keys, about)
