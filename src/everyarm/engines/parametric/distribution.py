"""What every family of curves provides."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.data.patients import Patients
from everyarm.engines.parametric.newton import Expansion, Summit, maximise


class Tally(NamedTuple):
    """How many patients had the event, and how many were censored, at each distinct time above zero."""

    time: Floats
    events: Ints
    censored: Ints

    @classmethod
    def of(cls, patients: Patients) -> Self:
        time, which = np.unique(patients.time, return_inverse=True)
        events, censored = (np.bincount(which[rows], minlength=len(time)) for rows in (patients.event, ~patients.event))
        return cls(time[time > 0], events[time > 0], censored[time > 0])

    @property
    def leaving(self) -> Ints:
        return self.events + self.censored

    @property
    def log_rate(self) -> float:
        """Of the exponential curve, from which every search starts."""
        return float(np.log(self.events.sum() / (self.leaving @ self.time)))


class Distribution(ABC):
    """Its parameters are unbounded. Curves take them as (draws, parameters), and give (draws, times above zero)."""

    parameters: tuple[str, ...]
    formula: str  # of survival at a time t above zero, as a spreadsheet has it

    @abstractmethod
    def cumulative_hazard(self, parameters: Floats, times: Floats) -> Floats: ...

    @abstractmethod
    def log_hazard(self, parameters: Floats, times: Floats) -> Floats: ...

    @abstractmethod
    def start(self, tally: Tally) -> Floats: ...

    @abstractmethod
    def expansion(self, parameters: Floats, tally: Tally) -> Expansion:
        """Of the log-likelihood, about one set of parameters."""

    def summit(self, tally: Tally) -> Summit:
        return maximise(lambda parameters: self.expansion(parameters, tally), self.start(tally))

    def is_proper(self, parameters: Floats) -> Flags:
        """For each draw, whether its hazard is positive at all times."""
        return np.ones(len(parameters), dtype=bool)

    def problem_at(self, summit: Summit) -> str:
        """Why the search's end is no curve to use, if it is not."""
        if summit.covariance is None:
            return "no maximum of the likelihood was found"
        return "" if self.is_proper(summit.parameters[None])[0] else "its hazard goes below zero"


def columns(parameters: Floats) -> Floats:
    """Each parameter's draws, shaped to broadcast against times."""
    return parameters.T[..., None]
