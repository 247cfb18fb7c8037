"""Colours that survive colour-blindness and grey."""

from typing import Any

# Okabe and Ito's palette. Each colour always comes with a marker and a line of its own.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PINK = "#CC79A7"
ORANGE = "#E69F00"
SKY = "#56B4E9"
BLACK = "#000000"
GREY = "#6B6B6B"
COLOURS = BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, BLACK, GREY
MARKERS = "s", "o", "^", "v", "D", "P", "X", "<"
DASHES = "-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (6, 3))


def series(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": MARKERS[number % len(MARKERS)],
        "linestyle": DASHES[number % len(DASHES)],
        "markersize": 4,
        "linewidth": 1.1,
    }
