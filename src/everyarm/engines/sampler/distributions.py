"""Prior distributions as values, which print as users write them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from everyarm.core.arrays import Floats

Support = Literal["real", "positive", "fraction"]


class LogDensity(NamedTuple):
    """From low to high, with E = exp(rate·x):

        linear·x − square·x² − exponential·E − logarithmic·log(1 + inner·E) − student·log(1 + ((x − centre)/width)²)

    x is the log of a positive quantity, the logit of a fraction, or else the quantity itself. Every distribution
    takes this one form, so the kernel needs to know none.
    """

    linear: float = 0.0
    square: float = 0.0
    exponential: float = 0.0
    logarithmic: float = 0.0
    inner: float = 0.0
    rate: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    student: float = 0.0
    centre: float = 0.0
    width: float = 1.0

    def at(self, x: Floats) -> Floats:
        """Up to a constant, within its range."""
        grown = np.exp(np.minimum(self.rate * x, 300))
        tails = self.logarithmic * np.log1p(self.inner * grown) + self.student * np.log1p(
            ((x - self.centre) / self.width) ** 2
        )
        return self.linear * x - self.square * x**2 - self.exponential * grown - tails

    def of_root(self, power: float) -> "LogDensity":
        """The density of x / power: that of a log SD, say, when the prior is on the variance."""
        low, high = sorted((self.low / power, self.high / power))
        return self._replace(
            linear=self.linear * power,
            square=self.square * power**2,
            rate=self.rate * power,
            low=low,
            high=high,
            centre=self.centre / power,
            width=self.width / power,
        )


def _normal(mean: float, sd: float) -> LogDensity:
    return LogDensity(linear=mean / sd**2, square=0.5 / sd**2)


def _half_t(freedom: float, scale: float) -> LogDensity:
    return LogDensity(linear=1, logarithmic=(freedom + 1) / 2, inner=1 / (freedom * scale**2), rate=2)


def _log_t(freedom: float, location: float, scale: float) -> LogDensity:
    return LogDensity(student=(freedom + 1) / 2, centre=location, width=scale * math.sqrt(freedom))


def _uniform(low: float, high: float) -> LogDensity:
    return LogDensity(linear=1, low=math.log(low) if low else -math.inf, high=math.log(high))


class Distribution(NamedTuple):
    support: Support
    parameters: tuple[str, ...]
    log_density: Callable[..., LogDensity]


DISTRIBUTIONS = {
    "half-normal": Distribution(
        "positive", ("scale",), lambda scale: LogDensity(linear=1, exponential=0.5 / scale**2, rate=2)
    ),
    "half-cauchy": Distribution("positive", ("scale",), lambda scale: _half_t(1, scale)),
    "half-t": Distribution("positive", ("df", "scale"), _half_t),
    "exponential": Distribution("positive", ("rate",), lambda rate: LogDensity(linear=1, exponential=rate)),
    "gamma": Distribution(
        "positive", ("shape", "rate"), lambda shape, rate: LogDensity(linear=shape, exponential=rate)
    ),
    "inverse-gamma": Distribution(
        "positive", ("shape", "scale"), lambda shape, scale: LogDensity(linear=-shape, exponential=scale, rate=-1)
    ),
    "log-normal": Distribution("positive", ("mean", "sd"), _normal),
    "log-t": Distribution("positive", ("df", "location", "spread"), _log_t),
    "uniform": Distribution("positive", ("low", "high"), _uniform),
    "beta": Distribution("fraction", ("a", "b"), lambda a, b: LogDensity(linear=a, logarithmic=a + b, inner=1)),
    "normal": Distribution("real", ("mean", "sd"), _normal),
}


@dataclass(frozen=True)
class Prior:
    family: str
    arguments: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{argument:.6g}' for argument in self.arguments)})"

    @property
    def support(self) -> Support:
        return DISTRIBUTIONS[self.family].support

    @property
    def log_density(self) -> LogDensity:
        return DISTRIBUTIONS[self.family].log_density(*self.arguments)

    def times(self, factor: float) -> "Prior":
        """That of a positive quantity which is so many times as large."""
        names = DISTRIBUTIONS[self.family].parameters
        return Prior(self.family, tuple(_scaled(name, value, factor) for name, value in zip(names, self.arguments)))


def _scaled(parameter: str, value: float, factor: float) -> float:
    match parameter:
        case "scale" | "low" | "high":
            return value * factor
        case "rate":
            return value / factor
        case "mean" | "location":  # of a log
            return value + math.log(factor)
    return value


def prior(family: str, *arguments: float) -> Prior:
    return Prior(family, tuple(map(float, arguments)))
