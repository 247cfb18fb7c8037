"""Reconstructed survival curves over the points that were read, with the numbers at risk below."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.analyses.reconstruct.result import Reconstruction
from everyarm.core.errors import refusal, refuse_any, unknown
from everyarm.plots.look import Look, lines_of
from everyarm.plots.palette import GREY, series

MOST_PANELS = 30
MANY_POINTS = 120  # which overlap, and would hide the line
MOST_TIMES_IN_AN_INCH = 2.6
LINE = 1.35  # of text, in font sizes
BELOW_THE_AXIS = 3.9  # lines, to clear its ticks and label


def reconstruction(result: Reconstruction, studies: Sequence[str], *, look: Look) -> Figure:
    refuse_any(unknown("study called", study, result.studies) for study in studies if study not in result.studies)
    look.require_among(result.studies, (arm.treatment for arm in result.arms))
    shown = look.arranged(studies or result.studies or [""])
    if len(shown) > MOST_PANELS:
        raise refusal(f"{len(shown)} studies are too many for one plot", f"Plot up to {MOST_PANELS} at a time.")
    by_study = [
        look.arranged((arm for arm in result.arms if arm.study == study), lambda arm: [arm.treatment])
        for study in shown
    ]
    lines = max(sum(lines_of(_key(arm, look)) + 1 for arm in arms) for arms in by_study)
    panels = look.panels(len(shown), 1, 3.0 + lines * LINE * look.font / 72, 0.1)
    for axes, study, arms in zip(panels.axes, shown, by_study):
        end = max(max(arm.patients.end, arm.point_times.max(), arm.table_times[-1]) for arm in arms)
        axes.set(xlim=look.limits() or (-0.02 * end, 1.02 * end), ylim=(-0.02, 1.02), xlabel="Time", ylabel="Survival")
        keys = [_draw_arm(axes, arm, series(at)) for at, arm in enumerate(arms)]
        axes.legend(
            keys,
            [_key(arm, look) for arm in arms],
            loc="lower left",
            bbox_to_anchor=(0, 1),
            borderaxespad=0.2,
            title=look.wrapped(look.name(study), panels.width - 1) or None,
            alignment="left",
            title_fontproperties={"weight": "bold"},
        )
        _write_at_risk(axes, arms, look)
        look.round_ticks(axes, "y")
    return panels.finished()


def _key(arm: ReconstructedArm, look: Look) -> str:
    given = "" if arm.total_events in (None, arm.events) else f" ({arm.total_events} given)"
    text = f"{look.name(arm.treatment)}: {arm.events} events{given}; worst miss {arm.curve_misses.max():.1%}"
    return look.wrapped(text, look.width() - 0.7)


def _draw_arm(axes: Axes, arm: ReconstructedArm, style: dict[str, Any]) -> Line2D:
    curve, colour = arm.curve, style["color"]
    times = np.r_[0, curve.time, arm.patients.end]
    points = {"marker": style["marker"], "markersize": 3, "markeredgewidth": 0, "linestyle": ""}
    axes.plot(
        arm.point_times,
        arm.point_survival,
        color=colour,
        alpha=0.35 if len(arm.point_times) < MANY_POINTS else 0.12,
        **points,
    )
    axes.step(times, curve.at(times), where="post", color=colour, linestyle=style["linestyle"], linewidth=0.9)
    return Line2D([], [], **style)


def _write_at_risk(axes: Axes, arms: Sequence[ReconstructedArm], look: Look) -> None:
    """Of the reconstructed patients, with the paper's number in brackets where it differs."""

    def write(text: str, x: float, line: float, place: str = "data", **style: Any) -> None:
        offset = 0, -(BELOW_THE_AXIS + line) * LINE * look.font
        axes.annotate(text, (x, 0), offset, (place, "axes fraction"), "offset points", annotation_clip=False, **style)

    low, high = axes.get_xlim()
    times = np.unique(np.concatenate([arm.table_times for arm in arms]))
    times = times if len(times) > 1 else np.asarray(axes.get_xticks())
    times = times[(low <= times) & (times <= high)]
    times = times[:: int(len(times) / (MOST_TIMES_IN_AN_INCH * look.width())) + 1]
    axes.set_xticks(times)
    is_missed = any(arm.table_misses.any() for arm in arms)
    write("At risk (and as published)" if is_missed else "At risk", 0, -0.2, "axes fraction", color=GREY)
    for at, arm in enumerate(arms):
        published, style = dict(zip(arm.table_times.tolist(), arm.at_risk.tolist())), series(at)
        for time, count in zip(times.tolist(), arm.patients.at_risk(times).tolist()):
            text = str(count) if published.get(time, count) == count else f"{count} ({published[time]})"
            write(text, time, at + 1, color=style["color"], ha="center")
