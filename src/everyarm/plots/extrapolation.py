"""Each family's survival, hazard and hazard ratio, over what was observed and on beyond it."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from everyarm.analyses.extrapolate.arms import FittedArm
from everyarm.analyses.extrapolate.model import Model
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.extrapolate.tables import with_limits
from everyarm.analyses.extrapolate.wording import assumptions
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.engines.parametric.fitting import FAMILIES
from everyarm.plots.look import Look, Panels, lines_of
from everyarm.plots.palette import BLACK, BLUE, COLOURS, DASHES, GREEN, GREY
from everyarm.plots.style import WIDTH
from everyarm.plots.ticks import ratio_scale

LINE = 0.14  # inches
POINTS = 100
WIDEST_RATIO = 30
FAMILY_COLOURS = [{BLACK: "#7A4A00"}.get(colour, colour) for colour in COLOURS]  # black is for what was observed


def _times(model: Model, look: Look, end: float) -> Floats:
    """With the follow-up drawn as finely as the rest, however short it is."""
    first, last = look.limits() or (0, model.until)
    if first < 0:
        raise refusal("`limits` starts below zero, on an axis of time", "Give two times.")
    stops = last, end if first < end < last else last
    return np.union1d(*(np.linspace(first, stop, POINTS + 1)[1:] for stop in stops))


def _panels(model: Model, look: Look, arms: list[FittedArm], name: Callable[[FittedArm], str]) -> Panels:
    look.require_among(model.studies, (arm.treatment for arm in model.arms))
    columns = min(1 if look.is_narrow else 2 if len(arms) in (2, 4) else 3, len(arms))
    width = look.width(WIDTH)
    titles = [
        f"{look.wrapped(look.name(arm.study), width / columns - 0.5)}\n"
        + look.wrapped(f"{name(arm)}: {model.family(arm)}", width / columns - 0.5)
        for arm in arms
    ]
    height = (2.2 if len(arms) <= 3 else 1.45) + LINE * max(map(lines_of, titles))
    panels = look.panels(len(arms), columns, height, 1.9 if look.is_narrow else 1.1, width=WIDTH)
    for axes, title in zip(panels.axes, titles):
        axes.set(title=title, xlim=look.limits() or (0, model.until))
    for axes in panels.axes[-columns:]:
        axes.set_xlabel(f"Time, {model.spec.time_unit}" if model.spec.time_unit else "Time")
    return panels


def _draw(axes: Axes, model: Model, times: Floats, best: Floats, drawn: Floats, others: dict[str, Floats]) -> None:
    """Each curve is (draws, times)."""
    band = with_limits(model, best, drawn)
    axes.fill_between(times, band["lower"], band["upper"], color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(times, best[0], color=BLUE, alpha=0.35, linewidth=3.5, label=f"Chosen, {100 * model.spec.level:g}% CI")
    for family, [values] in others.items():
        at = FAMILIES.index(family)
        axes.plot(times, values, color=FAMILY_COLOURS[at], linestyle=DASHES[at], linewidth=0.8, label=family)


def _mark_end(axes: Axes, end: float) -> None:
    axes.axvspan(0, end, color=GREY, alpha=0.1, linewidth=0, label="Follow-up")


def _finished(panels: Panels, model: Model, quantity: str) -> Figure:
    keys = {label: key for axes in panels.axes for key, label in zip(*axes.get_legend_handles_labels())}
    for axes in panels.axes:
        panels.look.round_ticks(axes, "y")
        if panels.holder is None or (place := axes.get_subplotspec()) is None or place.is_first_col():
            axes.set_ylabel(quantity)
    panels.legend(
        list(keys.values()), list(keys), panels.look.wrapped(" ".join(assumptions(model)), panels.width - 0.3)
    )
    return panels.finished()


def _in_order(arms: list[FittedArm], look: Look) -> list[FittedArm]:
    return look.arranged(arms, lambda arm: arm.labels.values())


def _panel_for_each_arm(model: Model, study: str | None, look: Look) -> tuple[Panels, list[FittedArm]]:
    arms = _in_order(model.arms_of(study), look)
    panels = _panels(model, look, arms, lambda arm: look.name(arm.treatment))
    for axes, arm in zip(panels.axes, arms):
        _mark_end(axes, arm.end)
    return panels, arms


def survival(result: Extrapolation, study: str | None = None, *, look: Look) -> Figure:
    model = result.model
    panels, arms = _panel_for_each_arm(model, study, look)
    for axes, arm in zip(panels.axes, arms):
        times = np.r_[0, _times(model, look, arm.end)]
        others = {family: model.estimate(arm, family).survival(times) for family in arm.usable}
        _draw(axes, model, times, model.estimate(arm).survival(times), model.drawn(arm).survival(times), others)
        steps = np.linspace(0, arm.end, len(arm.observed.survival))
        axes.step(steps, arm.observed.survival, where="post", color=BLACK, linewidth=1, label="Kaplan-Meier")
        axes.set_ylim(0, 1.02)
    return _finished(panels, model, "Survival")


def hazard(result: Extrapolation, study: str | None = None, *, look: Look) -> Figure:
    model = result.model
    panels, arms = _panel_for_each_arm(model, study, look)
    for axes, arm in zip(panels.axes, arms):
        times, observed = _times(model, look, arm.end), arm.observed.hazard
        others = {family: model.estimate(arm, family).hazard(times) for family in arm.usable}
        best = model.estimate(arm).hazard(times)
        _draw(axes, model, times, best, model.drawn(arm).hazard(times), others)
        periods = np.linspace(0, arm.end, len(observed) + 1)
        axes.stairs(observed, periods, baseline=None, color=BLACK, linewidth=1, label="Observed")
        if model.floor is not None:
            axes.fill_between(times, model.floor.hazard(times), color=GREEN, alpha=0.2, linewidth=0, label="Life table")
        axes.set_ylim(0, 1.4 * max(np.nanmax(observed), np.quantile(best, 0.9)))  # some hazards soar at either end
    return _finished(panels, model, "Hazard")


def hazard_ratios(result: Extrapolation, study: str | None = None, *, look: Look) -> Figure:
    model = result.model
    references = dict(model.comparisons(study))
    arms = _in_order(list(references), look)
    panels = _panels(model, look, arms, lambda arm: look.comparison(arm.treatment, references[arm].treatment))
    for axes, arm in zip(panels.axes, arms):
        reference = references[arm]
        end = min(arm.end, reference.end)
        times = _times(model, look, end)
        shared = (family for family in arm.usable if family in reference.usable)
        others = {
            family: model.estimate(arm, family).ratio_to(model.estimate(reference, family), times) for family in shared
        }
        best, drawn = (of(arm).ratio_to(of(reference), times) for of in (model.estimate, model.drawn))
        _mark_end(axes, end)
        axes.axhline(1, color=BLACK, linewidth=0.6)
        _draw(axes, model, times, best, drawn, others)
        shown = np.vstack([*others.values(), *with_limits(model, best, drawn).values()])
        low, high = np.quantile(shown, [0.01, 0.99]).clip(1 / WIDEST_RATIO, WIDEST_RATIO)
        ratio_scale(axes, "y", min(low, 1) / 1.5, max(high, 1) * 1.5, 5)
    return _finished(panels, model, "Hazard ratio")
