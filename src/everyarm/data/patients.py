"""The patients of one arm, with the time to each one's event."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats, Ints

BLUR = 1.02


@dataclass(frozen=True, eq=False, repr=False)
class Patients:
    """In order of time. Unless they were reconstructed from a published curve, their rows are confidential."""

    time: Floats
    event: Flags  # False for one who was censored
    is_reconstructed: bool = False
    points: Floats | None = None  # the times and survival that they were reconstructed from, as two rows

    def __post_init__(self) -> None:
        self.time.setflags(write=False)
        self.event.setflags(write=False)

    @classmethod
    def of(cls, time: Array, event: Array, *, is_reconstructed: bool = False) -> Self:
        """From rows in any order."""
        times, events = np.asarray(time, dtype=float), np.asarray(event, dtype=bool)
        order = np.lexsort((~events, times))
        return cls(times[order], events[order], is_reconstructed)

    @classmethod
    def pooled(cls, arms: "list[Patients]") -> Self:
        time, event = np.concatenate([one.time for one in arms]), np.concatenate([one.event for one in arms])
        return cls.of(time, event, is_reconstructed=all(one.is_reconstructed for one in arms))

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"<Patients: {len(self)}, with {self.event.sum()} events>"

    @property
    def event_times(self) -> Floats:
        return self.time[self.event]

    @property
    def end(self) -> float:
        """Of follow-up."""
        return float(self.time[-1])

    def blurred(self, times: Floats) -> Floats:
        """Rounded up by 2% at most, whatever the unit, so that a result can hold them and give no patient's away."""
        with np.errstate(divide="ignore"):
            return self.end * BLUR ** np.ceil(np.log(times / self.end) / np.log(BLUR))

    def at_risk(self, times: Floats) -> Ints:
        """How many were followed for at least so long."""
        return len(self) - np.searchsorted(self.time, times)

    def events_by(self, times: Floats) -> Ints:
        return np.searchsorted(self.event_times, times, side="right")

    def exposure_by(self, times: Floats) -> Floats:
        """The total time at risk up to each of these."""
        gone = np.searchsorted(self.time, times)
        return np.r_[0, np.cumsum(self.time)][gone] + (len(self) - gone) * np.minimum(times, self.end)
