"""The network of treatments."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from everyarm.core.arrays import Floats
from everyarm.core.kinds import Flag
from everyarm.data.dataset import Data
from everyarm.data.rating_names import LEVELS, UNRATED
from everyarm.data.ratings import Ratings, ratings_of
from everyarm.plots.bias import FILLS, IN_ORDER
from everyarm.plots.labels import inches
from everyarm.plots.look import SMALL_WIDTH, Look, figure_of, lines_of
from everyarm.plots.palette import BLUE, GREY
from everyarm.plots.style import WIDTH

MOST_LEVEL_LABELS = 12  # beyond this, labels point away from the centre
MOST_COUNTED_EDGES, MOST_FULL_EDGES = 10, 150
KEY = "green, low; pale yellow, some concerns; dark red, high"
CLEARANCE = 0.16  # inches, between a circle and its label


def network(data: Data, rob: bool = True, *, look: Look) -> Figure:
    """The axes are in inches. Where names leave the circle too little room, numbers stand for them."""
    look.require_among(data.treatments)
    names, count = look.arranged(data.treatments), len(data.treatments)
    radial = count > MOST_LEVEL_LABELS
    width, size = look.width(WIDTH if radial else SMALL_WIDTH), look.font - radial
    line = 1.3 * size / 72
    labels = [look.wrapped(look.name(name), 0.24 * width, size) for name in names]
    radius = min(width / 2 - inches(labels, size) - CLEARANCE - 0.05, max(1.1, 0.05 * count))
    key = ["Lines grow with the number of trials, and circles with the number of studies."]
    ratings = ratings_of(data) if Flag().read("rob", rob) else None
    if ratings:
        unrated = "" if ratings.overall.all() else "; white, no rating"
        key.append(f"Each line is divided by its trials' risk of bias: {KEY}{unrated}.")
    key += [] if data.trials.all() else ["Hollow: in no trial."]
    between = 2 * np.pi * radius / count if radial else radius * (1 - np.cos(2 * np.pi / max(count, 4)))
    if radius < 0.17 * width or line * max(map(lines_of, labels)) > between + (0 if radial else line):
        key.append("; ".join(f"{at}:\u00a0{look.name(name)}" for at, name in enumerate(names, 1)) + ".")
        labels, radius = [str(at + 1) for at in range(count)], min(width / 2 - 0.4, max(1.1, 0.03 * count))

    angle = np.pi * (0.5 if count > 2 else 1) - 2 * np.pi * np.arange(count) / count
    outward = np.c_[np.cos(angle), np.sin(angle)]
    beyond = CLEARANCE + 0.08 + (inches(labels, size) if radial else line * max(map(lines_of, labels)))
    below = look.wrapped(" ".join(key), width - 0.1, size)
    title = look.wrapped(look.spec.title, width, size + 2) if look.spec.title else ""
    bottom = radius * outward[:, 1].min() - beyond - line * lines_of(below) - 0.05
    top = radius * outward[:, 1].max() + beyond + (1.3 * line * lines_of(title) if title else 0)
    axes = look.ax or Figure(figsize=(width, max(look.height(0), top - bottom))).add_axes((0, 0, 1, 1))
    axes.set(xlim=(-width / 2, width / 2), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()

    nodes = radius * outward[[names.index(name) for name in data.treatments]]
    _draw_edges(axes, data, nodes, ratings, look)
    studies = np.bincount(data.treatment[~data.is_repeat])
    area = (20 + 90 * studies / studies.max()) * (min(1, 25 * radius / count) if radial else 2 * radius)
    fill = np.where(data.trials > 0, BLUE, "white").tolist()
    axes.scatter(nodes[:, 0], nodes[:, 1], area, fill, edgecolors=BLUE, linewidths=1.2, zorder=2)
    for label, (x, y), turn in zip(labels, outward, np.degrees(angle)):
        place = _radial_place(x, turn) if radial else _level_place(x, y)
        axes.text((radius + CLEARANCE) * x, (radius + CLEARANCE) * y, label, size=size, **place)
    axes.text(0, bottom + 0.04, below, ha="center", va="bottom", size=size, color=GREY)
    if title:
        axes.set_title(title, y=1, pad=-3, va="top", size=size + 1, weight="bold")
    return figure_of(axes)


def _draw_edges(axes: Axes, data: Data, nodes: Floats, ratings: Ratings | None, look: Look) -> None:
    first, second = data.arm_pairs
    later, earlier, which = data.direct
    is_counted = data.randomised & ~data.is_repeat
    by_level = np.zeros((len(later), len(LEVELS)))
    level = ratings.overall[data.study[first]] if ratings else np.full(len(first), UNRATED)
    np.add.at(by_level, (which, level), is_counted[first] & is_counted[second])
    ends = np.stack([nodes[later], nodes[earlier]], axis=1)[by_level.any(axis=1)]
    by_level = by_level[by_level.any(axis=1)]
    trials = by_level.sum(axis=1)
    fewest, most = look.limits() or (1, max(trials.max(initial=1), 5))
    thickness = np.sqrt(np.clip((trials - fewest) / (most - fewest), 0, 1))
    widths = 0.6 + (2 if len(nodes) > MOST_LEVEL_LABELS else 4) * thickness
    thinning = min(MOST_FULL_EDGES / max(len(trials), 1), 1) ** 0.75  # or else they would fill the circle
    if ratings:
        _draw_by_level(axes, ends, by_level / trials[:, None], thinning * (widths + 1))
    else:
        axes.add_collection(LineCollection(list(ends), linewidths=thinning * widths, colors="#9A9A9A", zorder=1))
    if len(trials) <= MOST_COUNTED_EDGES and len(nodes) <= MOST_LEVEL_LABELS:
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
        placed = [*nodes]
        for (start, end), number in zip(ends, trials):
            places = [start + share * (end - start) for share in ((0.5,) if len(nodes) < 4 else (0.42, 0.3, 0.6, 0.7))]
            placed.append(max(places, key=lambda place: np.linalg.norm(place - placed, axis=1).min()))
            axes.text(placed[-1][0], placed[-1][1], f"{number:.0f}", ha="center", va="center", size=7, bbox=backing)


def _draw_by_level(axes: Axes, ends: Floats, shares: Floats, widths: Floats) -> None:
    """Over an outline, without which the pale colours would be lost."""
    axes.add_collection(LineCollection(list(ends), linewidths=widths + 0.7, colors=GREY, zorder=1))
    start = np.zeros(len(ends))
    for level in IN_ORDER:
        along, drawn = np.c_[start, start + shares[:, level]], shares[:, level] > 0
        parts = ends[:, :1] + along[:, :, None] * (ends[:, 1:] - ends[:, :1])
        axes.add_collection(LineCollection(list(parts[drawn]), linewidths=widths[drawn], colors=FILLS[level], zorder=1))
        start = along[:, 1]


def _radial_place(x: float, degrees: float) -> dict[str, Any]:
    """Pointing away from the centre, and never upside down."""
    if x < 0:
        return {"rotation": degrees + 180, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    return {"rotation": degrees, "rotation_mode": "anchor", "ha": "left", "va": "center"}


def _level_place(x: float, y: float) -> dict[str, Any]:
    """Beside its circle, unless that is at the top or the bottom."""
    if abs(x) > 0.01:
        return {"ha": "left" if x > 0 else "right", "va": "center"}
    return {"ha": "center", "va": "bottom" if y > 0 else "top"}
