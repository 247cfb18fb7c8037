"""How a log hazard ratio may change over time. Time is measured by the events themselves, so its unit cannot matter."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Literal, Self

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.kinds import Numbers
from everyarm.data.patients import Patients

INTERVALS, MOST_CUTS, MOST_TIMES = 24, 200, 1000
KNOTS, TYPICAL_TIMES = 20, 400
COSINES = 6
USUAL_POWERS = -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0
ALL_POWERS = (*((one,) for one in USUAL_POWERS), *combinations_with_replacement(USUAL_POWERS, 2))


def checked_times(given: Any) -> Floats:
    times = np.atleast_1d(Numbers().read("times", given))
    if len(times) > MOST_TIMES or not ((times >= 0) & (times <= 1e12)).all():
        raise refusal("`times` has some that cannot be used", f"Give up to {MOST_TIMES:,} that are not negative.")
    return times


@dataclass(frozen=True, eq=False)
class Clock:
    """It runs from 0 to 1 at the last event: half by time itself, and half by the share of the events so far."""

    knots: Floats  # zero, and evenly spaced quantiles of the times of all events

    @classmethod
    def of(cls, everyone: Patients) -> Self:
        return cls(np.r_[0, everyone.blurred(np.quantile(everyone.event_times, np.arange(1, KNOTS + 1) / KNOTS))])

    @cached_property
    def _at_knots(self) -> Floats:
        return (np.linspace(0, 1, len(self.knots)) + self.knots / self.knots[-1]) / 2

    def at(self, times: Floats) -> Floats:
        return np.interp(times, self.knots, self._at_knots)

    def cuts(self, intervals: int) -> Floats:
        cuts = np.unique(np.interp(np.arange(1, intervals) / intervals, self._at_knots, self.knots))
        return cuts[(cuts > 0) & (cuts < self.knots[-1])]

    def typical(self, horizon: float = np.inf) -> Floats:
        """Times that are spread as the events are, up to this one."""
        shares = np.linspace(0, 1, len(self.knots))
        reached = np.interp(horizon, self.knots, shares)
        return np.interp((np.arange(TYPICAL_TIMES) + 0.5) / TYPICAL_TIMES * reached, shares, self.knots)


@dataclass(frozen=True, eq=False)
class TimeShape:
    """A basis whose first term is 1, and whose others have a mean of zero over the events."""

    kind: Literal["smooth", "proportional", "fractional"]
    clock: Clock
    powers: tuple[float, ...] = ()
    earliest: float = 0.0  # before which it is held level, since a negative power has no value at zero

    def with_powers(self, powers: tuple[float, ...]) -> Self:
        return replace(self, powers=powers)

    def _terms(self, times: Floats) -> list[Floats]:
        if self.kind == "smooth":
            return [2**0.5 * np.cos(np.pi * k * self.clock.at(times)) for k in range(1, COSINES + 1)]
        scaled = np.maximum(times, self.earliest) / self.clock.knots[-1]
        terms = [scaled**power if power else np.log(scaled) for power in self.powers]
        return [terms[0], terms[0] * np.log(scaled)] if len(set(self.powers)) < len(self.powers) else terms

    def _raw(self, times: Floats) -> Floats:
        return np.column_stack([np.ones(len(times)), *self._terms(times)])

    @cached_property
    def _mixing(self) -> Floats:
        """A fractional polynomial's terms are made orthonormal too, since they are nearly the same."""
        raw = self._raw(self.clock.typical())
        if self.kind == "fractional":
            triangle = np.linalg.qr(raw / len(raw) ** 0.5).R
            return np.linalg.pinv(triangle * np.sign(triangle.diagonal())[:, None])
        mixing = np.eye(raw.shape[1])
        mixing[0, 1:] = -raw[:, 1:].mean(axis=0)
        return mixing

    def basis(self, times: Floats) -> Floats:
        """(times, terms)"""
        return self._raw(times) @ self._mixing

    def average(self, horizon: float = np.inf) -> Floats:
        """Of the basis, over the events up to then."""
        return self.basis(self.clock.typical(horizon)).mean(axis=0)

    @property
    def terms(self) -> int:
        return 1 + (COSINES if self.kind == "smooth" else len(self.powers))

    @property
    def scales(self) -> Floats:
        """Of the terms after the first. The cosines are then the first few of a random walk on the clock.

        Each treatment has one, and the difference of two has an SD of 1 from start to end.
        """
        return 1 / (2**0.5 * np.pi * np.arange(1, self.terms)) if self.kind == "smooth" else np.ones(self.terms - 1)

    @property
    def powers_in_words(self) -> str:
        return ", ".join(f"{power:g}" for power in self.powers)

    @property
    def label(self) -> str:
        if self.kind == "fractional":
            return f"fractional polynomial ({self.powers_in_words})"
        return "proportional hazards" if self.kind == "proportional" else "smooth hazard ratios"
