"""The general population's mortality, by age and sex."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats, Ints

WOMEN, MEN, EVERYONE = "women", "men", "everyone"


class Mortality(NamedTuple):
    """Each rate, in deaths a year, holds from its age to the next. The last holds for ever."""

    ages: Floats
    rates: Floats

    def _rows(self, ages: Floats) -> Ints:
        return np.searchsorted(self.ages, ages, side="right") - 1

    def rate(self, ages: Floats) -> Floats:
        return self.rates[self._rows(ages)]

    def cumulative(self, ages: Floats) -> Floats:
        """The hazard since the first age."""
        rows, before = self._rows(ages), np.r_[0, np.cumsum(np.diff(self.ages) * self.rates[:-1])]
        return before[rows] + (ages - self.ages[rows]) * self.rates[rows]


@dataclass(frozen=True, eq=False)
class LifeTable:
    name: str
    sha256: str | None
    quantity: str  # the column that was read: qx or mx
    by_sex: Mapping[str, Mortality]
