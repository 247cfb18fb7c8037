"""Times at which to read a curve."""

import numpy as np

from everyarm.core.arrays import Floats

STEPS = 1, 1.2, 1.5, 2, 2.5, 3, 5, 6  # months come in sixes and twelves


def round_times(last: float, most: int) -> Floats:
    """From 0, in at `most` so many even steps that do not pass the last."""
    steps = np.outer(10 ** (np.floor(np.log10(last)) + np.arange(-2, 1)), STEPS).ravel()
    step = steps[steps * (most + 1) > last][0]
    return np.array([float(f"{step * count:.6g}") for count in range(int(last // step) + 1)])
