"""Each agent's dose-response curve, against what each dose gives by itself."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from everyarm.core.arrays import Floats
from everyarm.core.tables import Table
from everyarm.plots.look import Look, lines_of
from everyarm.plots.palette import BLACK, BLUE, GREY
from everyarm.plots.ticks import ratio_scale
from everyarm.results.fit import Fit

LINE = 0.14  # inches


def _draw(axes: Axes, curve: Table, studied: Table) -> None:
    line, points = curve.readable(), studied.readable()
    dose, estimate, is_outside = curve["dose"], np.asarray(line["estimate"]), curve["extrapolated"]
    axes.fill_between(dose, line["lower"], line["upper"], color=BLUE, alpha=0.18, linewidth=0)
    axes.plot(dose, estimate, color=BLUE, linestyle="--", linewidth=1)
    axes.plot(dose, np.where(is_outside | (dose == 0), np.nan, estimate), color=BLUE, linewidth=1.6)
    if np.isnan(estimate[1:]).all():  # too few doses for a curve, so the fit is known only at those
        axes.plot(points["dose"], points["estimate"], "_", color=BLUE, markersize=10)
    axes.vlines(points["dose"], points["separate_lower"], points["separate_upper"], color=BLACK, linewidth=0.8)
    axes.plot(points["dose"], points["separate"], "o", color=BLACK, markersize=3)


def _span(curve: Table, studied: Table, *, is_ratio: bool) -> Floats:
    limits = np.r_[0, curve["lower"], curve["upper"], studied["separate_lower"], studied["separate_upper"]]
    low, high = np.nanmin(limits), np.nanmax(limits)
    span = np.array([low, high]) + np.array([-0.05, 0.05]) * (high - low or 1)
    return np.exp(span) if is_ratio else span


def _title(name: str, studied: Table) -> str:
    if studied["not_estimable"].all():
        return f"{name}, not estimable"
    return f"{name}, by structure" if studied["by_structure"][studied["trials"] > 0].all() else name


def dose_curves(curves: Table, studied: Table, fit: Fit, *, look: Look) -> Figure:
    agents, measure = list(dict.fromkeys(studied["agent"].tolist())), fit.measure
    look.require_among(agents, fit.treatments)
    own = {name: studied.take(np.flatnonzero(studied["agent"] == name)) for name in look.arranged(agents)}
    columns = 2 if look.is_narrow or len(agents) == 4 else 3
    titles = [
        look.wrapped(_title(look.name(name), one), (look.width() - 0.7) / columns - 0.1) for name, one in own.items()
    ]
    panels = look.panels(len(agents), columns, 1.25 + LINE * max(map(lines_of, titles)), 0.7)
    for axes, title, (name, points) in zip(panels.axes, titles, own.items()):
        curve = curves.take(np.flatnonzero(curves["agent"] == name))
        axes.axhline(measure.no_effect, color=GREY, linewidth=0.6)
        _draw(axes, curve, points)
        low, high = look.limits(is_ratio=measure.is_ratio) or _span(curve, points, is_ratio=measure.is_ratio)
        axes.set(title=title, xlabel="Dose", ylim=(low, high))
        if measure.is_ratio:
            ratio_scale(axes, "y", low, high, 5)
        look.round_ticks(axes, "y")
    label = f"{measure.name} against {look.name(fit.reference)} ({fit.relative.interval})"
    (panels.holder.supylabel if panels.holder else panels.axes[0].set_ylabel)(look.wrapped(label, 2.6))
    keys = [Line2D([], [], color=BLUE), Line2D([], [], color=BLUE, linestyle="--", linewidth=1)]
    keys.append(Line2D([], [], color=BLACK, marker="o", markersize=3, linestyle=""))
    notes = look.wrapped(" ".join(fit.estimand.notes), panels.width - 0.2) or None
    panels.legend(keys, ["Curve", "Outside the doses studied", "Each dose by itself"], notes)
    return panels.finished(studied.converged)
