"""Each study's own curves of survival, and of the cumulative hazard."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal, refuse_any, unknown
from everyarm.core.formats import p_in_words
from everyarm.core.kinds import Labels
from everyarm.core.round_times import round_times
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.families.survival.family import has_times, patients_by_study
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.families.survival.proportionality import proportionality_tests
from everyarm.plots.look import Look, Panels
from everyarm.plots.palette import COLOURS, GREY, series
from everyarm.plots.style import WIDTH
from everyarm.plots.ticks import ratio_scale

MOST_PANELS, MOST_STEPS_DRAWN = 24, 1000
AT_RISK_ROW = 0.11  # of the axis of survival
Arms = dict[str, Patients]  # by treatment


def _studies(data: Data, asked: Sequence[str], look: Look) -> dict[str, Arms]:
    if not has_times(data):
        raise refusal("these data have no patients' times", "Give a table of study, treatment, time and event.")
    look.require_among(data.treatments, data.studies)
    studies = {
        data.studies[study]: {data.treatments[data.treatment[arm]]: one for arm, one in arms.items()}
        for study, arms in patients_by_study(data).items()
    }
    named = Labels().read("studies", asked) if len(asked) else ()
    refuse_any(
        unknown("study with patients' times called", name, list(studies)) for name in named if name not in studies
    )
    largest = sorted(studies, key=lambda name: -sum(map(len, studies[name].values())))[:MOST_PANELS]
    return {name: studies[name] for name in look.arranged(studies) if name in (named or largest)}


def _panels(studies: dict[str, Arms], height: float, look: Look) -> Panels:
    columns = 1 if look.is_narrow else 2 if len(studies) <= 6 else 3
    return look.panels(
        len(studies), columns, height + 0.5 * (len(studies) == 1), 0.35, width=WIDTH if len(studies) > 1 else 4.6
    )


def _steps(arms: Arms, every: Sequence[str], look: Look) -> Iterator[tuple[str, Floats, Floats, dict[str, Any]]]:
    """Each arm's name, times and survival to its end, and the style of its line."""
    coloured = look.arranged(every if len(every) <= len(COLOURS) else arms)  # alike in all panels, if they can be
    for name in look.arranged(arms):
        curve, end = KaplanMeier.of(arms[name]), arms[name].end
        times = np.r_[0, curve.time[:: len(curve.time) // MOST_STEPS_DRAWN + 1], end]
        yield name, times, curve.at(times), {**series(coloured.index(name)), "marker": "", "drawstyle": "steps-post"}


def _finish(
    axes: Axes, title: str, lines: list[Line2D], names: list[str], corner: Any, room: float, look: Look
) -> None:
    axes.set_title(look.wrapped(title, room))
    labels = [look.wrapped(look.name(name), 0.6 * room, look.font - 1) for name in names]
    axes.legend(lines, labels, loc=corner, fontsize=look.font - 1, handlelength=1.6, borderaxespad=0, labelspacing=0.2)


def _labelled(panels: Panels, across: str, up: str) -> Figure:
    if panels.holder is None:
        panels.axes[0].set(xlabel=across, ylabel=up)
    else:
        panels.holder.supxlabel(panels.look.wrapped(across, panels.width - 0.3))
        panels.holder.supylabel(up)
    return panels.finished()


def _room(panels: Panels) -> float:
    """The width of one, in inches."""
    grid = panels.axes[0].get_gridspec() if panels.holder else None
    return panels.width / (grid.ncols if grid else 1) - 0.5


def kaplan_meier(data: Data, asked: Sequence[str] = (), *, look: Look) -> Figure:
    studies = _studies(data, asked, look)
    panels = _panels(studies, 1.5 + 0.12 * max(map(len, studies.values())), look)
    for axes, (study, arms) in zip(panels.axes, studies.items()):
        first, last = look.limits() or (0, max(one.end for one in arms.values()))
        ticks, lines = round_times(max(last, 1e-12), 5), []
        for row, (name, times, survival, style) in enumerate(_steps(arms, data.treatments, look), 1):
            lines += axes.plot(times, survival, **style)
            if (points := arms[name].points) is not None:
                axes.plot(*points, ".", color=style["color"], markersize=2, alpha=0.5)
            for time, count in zip(ticks[ticks >= first], arms[name].at_risk(ticks[ticks >= first])):
                place: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
                axes.text(time, -AT_RISK_ROW * row, str(count), color=style["color"], size=look.font - 1.5, **place)
        axes.axhline(0, color=GREY, linewidth=0.5)
        axes.set(xticks=ticks, yticks=[0, 0.5, 1], ylim=(-AT_RISK_ROW * (len(arms) + 0.7), 1.03))
        axes.set_xlim(first - 0.09 * (last - first), last + 0.03 * (last - first))
        look.round_ticks(axes, "y")
        _finish(axes, look.name(study), lines, look.arranged(arms), "upper right", _room(panels), look)
    return _labelled(panels, "Time. The rows above the axis are the numbers at risk.", "Survival")


def cumulative_hazards(data: Data, asked: Sequence[str] = (), *, look: Look) -> Figure:
    studies, tests = _studies(data, asked, look), proportionality_tests(data)
    panels = _panels(studies, 1.6, look)
    for axes, (study, arms) in zip(panels.axes, studies.items()):
        lines = []
        for _, times, survival, style in _steps(arms, data.treatments, look):
            is_drawn = (times > 0) & (survival > 0) & (survival < 1)
            lines += axes.plot(times[is_drawn], -np.log(survival[is_drawn]), **style)
        points = np.concatenate([np.asarray(line.get_xydata()) for line in lines])
        low, high = (
            (points.min(axis=0) / 1.2, points.max(axis=0) * 1.2) if len(points) else (np.full(2, 0.1), np.ones(2))
        )
        first, last = look.limits(is_ratio=True) or (low[0], high[0])
        ratio_scale(axes, "x", first, last, 4)
        ratio_scale(axes, "y", low[1], high[1], 4)
        look.round_ticks(axes, "y")
        test = f": {p_in_words(tests[study].p)}" if study in tests and np.isfinite(tests[study].p) else ""
        _finish(axes, look.name(study) + test, lines, look.arranged(arms), "upper left", _room(panels), look)
    return _labelled(panels, "Time. Each p is that of the test of proportional hazards.", "Cumulative hazard")
