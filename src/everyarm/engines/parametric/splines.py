"""Royston and Parmar's curves, whose log cumulative hazard is a natural cubic spline in log time."""

from functools import partial

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.engines.parametric.distribution import Distribution, Tally
from everyarm.engines.parametric.newton import Expansion


def knots_for(tally: Tally, inner: int) -> tuple[float, ...]:
    """Evenly spaced quantiles of the log times of the events, with both ends."""
    return tuple(np.quantile(np.repeat(np.log(tally.time), tally.events), np.linspace(0, 1, inner + 2)).tolist())


class Spline(Distribution):
    def __init__(self, knots: tuple[float, ...]) -> None:
        self.knots = np.array(knots)
        self.shares = (knots[-1] - self.knots[1:-1]) / (knots[-1] - knots[0])  # of the first knot, in each term
        self.parameters = tuple(f"gamma{at}" for at in range(len(knots)))
        cube = partial(str.format, "MAX(LN(t)-({!r}),0)^3")
        terms = "".join(
            f"+{name}*({cube(knot)}-{share!r}*{cube(knots[0])}-{1 - share!r}*{cube(knots[-1])})"
            for name, knot, share in zip(self.parameters[2:], knots[1:-1], self.shares.tolist())
        )
        self.formula = f"EXP(-EXP(gamma0+gamma1*LN(t){terms}))"

    def _terms(self, x: Floats, power: int) -> Floats:
        past = (x - self.knots[:, None]).clip(min=0) ** power
        return past[1:-1] - np.outer(self.shares, past[0]) - np.outer(1 - self.shares, past[-1])

    def _basis(self, x: Floats) -> Floats:
        return np.vstack([np.ones_like(x), x, self._terms(x, 3)])

    def _slopes(self, x: Floats) -> Floats:
        return np.vstack([np.zeros_like(x), np.ones_like(x), 3 * self._terms(x, 2)])

    def cumulative_hazard(self, parameters: Floats, times: Floats) -> Floats:
        return np.exp(parameters @ self._basis(np.log(times)))

    def log_hazard(self, parameters: Floats, times: Floats) -> Floats:
        x = np.log(times)
        return parameters @ self._basis(x) + np.log(parameters @ self._slopes(x)) - x

    def start(self, tally: Tally) -> Floats:
        return np.r_[tally.log_rate, 1, np.zeros(len(self.shares))]

    def expansion(self, parameters: Floats, tally: Tally) -> Expansion:
        x, has_events = np.log(tally.time), tally.events > 0
        basis, slopes, events = self._basis(x), self._slopes(x[has_events]), tally.events[has_events]
        spline, slope = parameters @ basis, parameters @ slopes
        expected = tally.leaving * np.exp(spline)
        return Expansion(
            tally.events @ (spline - x) + events @ np.log(slope) - expected.sum(),
            basis @ (tally.events - expected) + slopes @ (events / slope),
            -(basis * expected) @ basis.T - (slopes * events / slope**2) @ slopes.T,
        )

    def is_proper(self, parameters: Floats) -> Flags:
        """The slope is constant outside the knots and a parabola between any two, so its least value is exact."""
        at_knots = parameters @ self._slopes(self.knots)
        left, right = at_knots[:, :-1], at_knots[:, 1:]
        middle = parameters @ self._slopes((self.knots[:-1] + self.knots[1:]) / 2)
        control = 2 * middle - (left + right) / 2  # the parabola's middle coefficient in Bernstein's form
        is_rising = (left > 0) & (right > 0) & (control > -np.sqrt(np.abs(left * right)))
        return np.logical_and.reduce(is_rising, axis=1)
