"""The network of treatments."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from everyarm.data.dataset import Data
from everyarm.plots.style import BLUE, GREY, WIDTH, inches, literal, styled

MOST_LEVEL_LABELS = 10  # beyond this, labels point away from the centre
MOST_COUNTED_EDGES = 10


@styled
def network(data: Data) -> Figure:
    count = len(data.treatments)
    radial = count > MOST_LEVEL_LABELS
    size = 7 if radial else 9
    labels = [literal(name, 28 if radial else 20, 2 if radial else 3) for name in data.treatments]
    radius = max(1.3, 0.042 * count)
    margin = inches(labels, size) + 0.3
    half_width = max(radius + margin, WIDTH / 2)
    beyond_level_labels = 0.75 if count > 2 else 0.4
    beyond = margin if radial else beyond_level_labels
    angle = np.pi * (0.5 if count > 2 else 1) - 2 * np.pi * np.arange(count) / count
    outward = np.c_[np.cos(angle), np.sin(angle)]
    node_x, node_y = radius * outward.T
    bottom = node_y.min() - beyond - 0.3
    top = node_y.max() + beyond
    figure = Figure(figsize=(2 * half_width, top - bottom))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-half_width, half_width), ylim=(bottom, top))
    axes.set_axis_off()

    first, second = data.arm_pairs
    later, earlier, which = data.direct
    is_counted = data.randomised & ~data.is_repeat
    trials = np.bincount(which, is_counted[first] & is_counted[second], len(later))
    ends = radius * np.stack([outward[later], outward[earlier]], axis=1)[trials > 0]
    trials = trials[trials > 0]
    widths = 0.6 + (2 if radial else 4) * np.sqrt((trials - 1) / max(trials.max(initial=1) - 1, 4))
    axes.add_collection(LineCollection(list(ends), linewidths=widths, colors="#9A9A9A", zorder=1))
    if len(trials) <= MOST_COUNTED_EDGES:
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
        for (start, end), number in zip(ends, trials):
            x, y = start + (0.5 if count < 4 else 0.3) * (end - start)  # off centre, since diagonals cross there
            axes.text(x, y, f"{number:.0f}", ha="center", va="center", size=7, bbox=backing)

    studies = np.bincount(data.treatment[~data.is_repeat])
    in_trials = data.trials > 0
    area = (20 + 90 * studies / studies.max()) * (1 if radial else 3)
    axes.scatter(
        node_x,
        node_y,
        area,
        np.where(in_trials, BLUE, "white").tolist(),
        edgecolors=BLUE,
        linewidths=1.5,
        zorder=2,
    )
    for label, (x, y), turn in zip(labels, outward, np.degrees(angle)):
        place = _radial_place(x, turn) if radial else _level_place(x, y)
        axes.text((radius + 0.2) * x, (radius + 0.2) * y, label, size=size, **place)
    key = "Lines grow with the number of trials, and circles with the number of studies."
    if not in_trials.all():
        key += " Hollow: in no trial."
    figure.text(0.5, 0.08 / figure.get_figheight(), key, ha="center", size=8, color=GREY)
    return figure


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
