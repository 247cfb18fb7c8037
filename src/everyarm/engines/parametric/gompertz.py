"""Curves whose log hazard is constant, or straight in time."""

import numpy as np
from scipy.special import exprel

from everyarm.core.arrays import Floats
from everyarm.engines.parametric.distribution import Distribution, Tally, columns
from everyarm.engines.parametric.newton import Expansion


class Exponential(Distribution):
    parameters = ("log_rate",)
    formula = "EXP(-EXP(log_rate)*t)"

    def cumulative_hazard(self, parameters: Floats, times: Floats) -> Floats:
        return np.exp(parameters) * times

    def log_hazard(self, parameters: Floats, times: Floats) -> Floats:
        return parameters + np.zeros_like(times)

    def start(self, tally: Tally) -> Floats:
        return np.array([tally.log_rate])

    def expansion(self, parameters: Floats, tally: Tally) -> Expansion:
        events, expected = tally.events.sum(), np.exp(parameters) * (tally.leaving @ tally.time)
        return Expansion(events * parameters[0] - expected[0], events - expected, -expected[None])


def _tilted_moments(tilt: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of u from 0 to 1, with a density in proportion to exp(tilt × u)."""
    is_slight = np.abs(tilt) < 1e-3  # where the exact forms cancel
    mean = np.where(is_slight, 1 / 2 + tilt / 12, -1 / np.expm1(-tilt) - 1 / tilt)
    return mean, np.where(is_slight, 1 / 12, tilt**-2 - (2 * np.sinh(tilt / 2)) ** -2)


class Gompertz(Distribution):
    parameters = "shape", "log_rate"
    formula = "EXP(-EXP(log_rate)*IF(shape=0,t,(EXP(shape*t)-1)/shape))"

    def cumulative_hazard(self, parameters: Floats, times: Floats) -> Floats:
        shape, log_rate = columns(parameters)
        growth = shape * times
        return np.exp(log_rate + growth.clip(min=0)) * times * exprel(-np.abs(growth))

    def log_hazard(self, parameters: Floats, times: Floats) -> Floats:
        shape, log_rate = columns(parameters)
        return log_rate + shape * times

    def start(self, tally: Tally) -> Floats:
        return np.array([0, tally.log_rate])

    def expansion(self, parameters: Floats, tally: Tally) -> Expansion:
        time = tally.time
        expected = tally.leaving * self.cumulative_hazard(parameters[None], time)[0]
        mean, variance = _tilted_moments(parameters[0] * time)
        total, first, second = expected.sum(), expected @ (time * mean), expected @ (time**2 * (variance + mean**2))
        observed = np.array([tally.events @ time, tally.events.sum()])
        hessian = -np.array([[second, first], [first, total]])
        return Expansion(observed @ parameters - total, observed - [first, total], hessian)
