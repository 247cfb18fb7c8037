"""The scales on which an effect adds to a risk, a rate or a mean."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.kinds import Numbers


class Scale(NamedTuple):
    noun: str  # what it is a scale of
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    range: tuple[float, float] = (0, 1)
    is_cut_off: bool = False  # an effect can take a risk beyond its range

    @property
    def counts_events(self) -> bool:
        return self.noun in ("risk", "rate")

    def placed(self, given: Any, option: str) -> Floats:
        """A user's value, alone or with its limits, on this scale."""
        numbers = np.atleast_1d(Numbers().read(option, given))
        inside = ((self.range[0] < numbers) & (numbers < self.range[1])).all()
        if not inside or not (len(numbers) == 1 or (len(numbers) == 3 and numbers[1] < numbers[0] < numbers[2])):
            raise refusal(
                f"`{option}` is {given}",
                f"Give the reference's {self.noun}, between {self.range[0]} and {self.range[1]}, alone or followed by "
                "its lower and upper 95% limits.",
            )
        return self.forward(numbers)

    def mean_and_se(self, given: Any, option: str) -> tuple[float, float]:
        """Of the normal distribution on this scale that stands for a user's value and its 95% limits."""
        mean, *limits = self.placed(given, option)
        return mean, (limits[1] - limits[0]) / (2 * ndtri(0.975)) if limits else 0.0


def _risk_from_log(value: Floats) -> Floats:
    return np.exp(np.minimum(value, 0))


def _within_range(risk: Floats) -> Floats:
    return np.clip(risk, 0, 1)


def _log_hazard(risk: Floats) -> Floats:
    return np.log(-np.log1p(-risk))


def _risk_from_log_hazard(value: Floats) -> Floats:
    return -np.expm1(-np.exp(np.minimum(value, 50)))


def _rate_from_log(value: Floats) -> Floats:
    return np.exp(np.minimum(value, 300))


LOG_ODDS = Scale("risk", logit, expit)
PROBITS = Scale("risk", ndtri, ndtr)
LOG_RISK = Scale("risk", np.log, _risk_from_log, is_cut_off=True)
RISK = Scale("risk", np.asarray, _within_range, is_cut_off=True)
LOG_HAZARD = Scale("risk", _log_hazard, _risk_from_log_hazard)
LOG_RATE = Scale("rate", np.log, _rate_from_log, (0, np.inf))
MEAN = Scale("mean", np.asarray, np.asarray, (-np.inf, np.inf))
RESTRICTED_MEAN = Scale("restricted mean", np.asarray, np.asarray, (0, np.inf))
