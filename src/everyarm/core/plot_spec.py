"""The options that every plot takes."""

import math
from collections.abc import Mapping
from typing import Any

from everyarm.core.kinds import Assignments, Kind, Labels, Numbers, Text, Whole, wrong
from everyarm.core.spec import Option, Spec, option, options_of, with_keywords

MILLIMETRES_IN_AN_INCH = 25.4
MOST_INCHES = 20  # a larger width is in millimetres
NARROWEST, LARGEST = 50, 1000  # millimetres


class Limits(Numbers):
    def read(self, name: str, value: Any) -> Any:
        ends = super().read(name, value)
        if not (isinstance(ends, tuple) and len(ends) == 2 and -math.inf < ends[0] < ends[1] < math.inf):
            raise wrong(name, value, "Give the lower end and then the upper, as they are read and not as logs.")
        return ends


class Size(Numbers):
    """A width and perhaps a height, held in millimetres."""

    def read(self, name: str, value: Any) -> tuple[float, ...]:
        given = super().read(name, value)
        sides = given if isinstance(given, tuple) else (given,)
        if sides[0] <= MOST_INCHES:
            sides = tuple(side * MILLIMETRES_IN_AN_INCH for side in sides)
        if len(sides) > 2 or not NARROWEST <= sides[0] <= LARGEST or not NARROWEST / 2 <= sides[-1] <= LARGEST:
            raise wrong(name, value, f"Give a width from {NARROWEST} to {LARGEST:,} mm, and perhaps a height.")
        return sides


class PlotSpec(Spec):
    order: tuple[str, ...] = option(
        (), "Treatments, studies or methods to show first, in this order.", Labels("NAME"), group="Output"
    )
    labels: Mapping[str, str] = option(
        {},
        "What to show in place of the names of treatments, studies or methods.",
        Assignments("NAME=LABEL", example='{"PBO": "Placebo"}'),
        group="Output",
    )
    limits: tuple[float, float] | None = option(
        None, "The ends of the main axis, or of the scale of colours or lines.", Limits("LOW,HIGH"), group="Output"
    )
    size: tuple[float, ...] | None = option(
        None,
        f"The width, and perhaps the height, in millimetres; or in inches, if the width is {MOST_INCHES} or less.",
        Size("WIDTH,HEIGHT"),
        group="Output",
    )
    decimals: int | None = option(None, "Of the numbers shown.", Whole(least=0, most=8), group="Output")
    title: str | None = option(None, "To put above it.", Text("TEXT"), group="Output")


AXES = Option("ax", Any, None, "Matplotlib's axes to draw in, in place of a new figure.", Kind(), "Output", None)
OF_PLOTS = {**options_of(PlotSpec), "ax": AXES}
with_plot_keywords = with_keywords(OF_PLOTS.values())
