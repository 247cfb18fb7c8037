"""Where a function crosses zero. Importing scipy.optimize for that would take longer than the command."""

from collections.abc import Callable


class NotConverged(ArithmeticError):
    """A search ran out of steps."""


def root_between(
    function: Callable[[float], float], older: float, newer: float, tolerance: float, unit: float
) -> float:
    """Anderson and Björck's bracketing secant, to within `tolerance` × (root + `unit`). The root is not negative."""
    at_older, at_newer = function(older), function(newer)
    for _ in range(200):
        if at_newer == at_older:
            return newer
        step = at_newer * (newer - older) / (at_newer - at_older)
        if abs(step) <= tolerance * (newer + unit):
            return newer
        trial = max(newer - step, 0.0)
        at_trial = function(trial)
        if at_trial * at_newer < 0:
            older, at_older = newer, at_newer
        else:
            at_older *= max(1 - at_trial / at_newer, 0.1)
        newer, at_newer = trial, at_trial
    raise NotConverged(f"no root was found between {older} and {newer}")
