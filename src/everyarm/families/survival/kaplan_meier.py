"""Kaplan and Meier's estimate of survival."""

from typing import NamedTuple, Self

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.data.patients import Patients


class KaplanMeier(NamedTuple):
    """At each distinct time of an event."""

    time: Floats
    at_risk: Ints
    events: Ints
    survival: Floats  # just after it

    @classmethod
    def of(cls, patients: Patients) -> Self:
        time, events = np.unique(patients.event_times, return_counts=True)
        at_risk = patients.at_risk(time)
        return cls(time, at_risk, events, np.cumprod(1 - events / at_risk))

    def at(self, times: Floats) -> Floats:
        return np.r_[1.0, self.survival][np.searchsorted(self.time, times, side="right")]

    def before(self, times: Floats) -> Floats:
        return np.r_[1.0, self.survival][np.searchsorted(self.time, times)]

    @property
    def median(self) -> float:
        """The first time at which half or fewer survive, or NaN."""
        reached = self.time[self.survival <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else np.nan

    def restricted_mean(self, horizon: float) -> tuple[float, float]:
        """The area under the curve up to the horizon, and its variance by Greenwood's formula."""
        areas = np.diff(np.r_[0, np.minimum(self.time, horizon), horizon]) * np.r_[1.0, self.survival]
        later = np.cumsum(areas[::-1])[::-1]
        survivors = np.maximum(self.at_risk - self.events, 1)  # where there are none, no area is left either
        return float(later[0]), float(later[1:] ** 2 @ (self.events / self.at_risk / survivors))
