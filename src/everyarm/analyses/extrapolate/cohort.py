"""People of the patients' age and sex in the general population, whose hazard is a floor on theirs."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from everyarm.analyses.extrapolate.spec import IN_A_YEAR, ExtrapolationSpec
from everyarm.core.arrays import Floats
from everyarm.core.errors import each_of, refusal
from everyarm.data.life_table import EVERYONE, MEN, WOMEN, LifeTable, Mortality

OLDEST = 125


class Cohort(NamedTuple):
    """Times are in the data's unit. The sexes' shares drift as each dies at its own rate."""

    groups: tuple[Mortality, ...]
    shares: Floats  # at time zero
    age: float
    year: float  # in the data's unit

    def ages(self, times: Floats) -> Floats:
        return self.age + times / self.year

    def _log_alive(self, times: Floats) -> Floats:
        """As (groups, times)."""
        cumulative = np.array([group.cumulative(self.ages(np.r_[0, times])) for group in self.groups])
        return np.log(self.shares)[:, None] - (cumulative[:, 1:] - cumulative[:, :1])

    def cumulative_hazard(self, times: Floats) -> Floats:
        return -logsumexp(self._log_alive(times), axis=0)

    def hazard(self, times: Floats) -> Floats:
        rates = np.array([group.rate(self.ages(times)) for group in self.groups])
        return (softmax(self._log_alive(times), axis=0) * rates).sum(axis=0) / self.year

    @property
    def birthdays(self) -> Floats:
        """The times at which a rate changes."""
        return (np.concatenate([group.ages for group in self.groups]) - self.age) * self.year

    @property
    def last_age(self) -> float:
        return min(float(group.ages[-1]) for group in self.groups)


def _shares(table: LifeTable, women: float | None) -> dict[str, float]:
    if women is None:
        if EVERYONE in table.by_sex:
            return {EVERYONE: 1}
        raise refusal(f'"{table.name}" is by sex', "Give `women`, their share of the cohort.")
    shares = {sex: share for sex, share in ((WOMEN, women), (MEN, 1 - women)) if share}
    if missing := [sex for sex in shares if sex not in table.by_sex]:
        remedy = "Leave `women` out." if EVERYONE in table.by_sex else "Give a table with both sexes."
        raise refusal(f'`women` is {women:g}, and "{table.name}" has no rates for {missing[0]} alone', remedy)
    return shares


def cohort_of(table: LifeTable, spec: ExtrapolationSpec, follow_up: float) -> Cohort:
    assert spec.age is not None and spec.time_unit is not None
    shares = _shares(table, spec.women)
    groups = tuple(table.by_sex[sex] for sex in shares)
    if spec.age < (first := max(group.ages[0] for group in groups)):
        raise refusal(f'`age` is {spec.age:g}, and "{table.name}" starts at {first:g}', "Give a table that covers it.")
    if (reached := spec.age + follow_up / IN_A_YEAR[spec.time_unit]) > OLDEST:
        raise refusal(
            f"with times in {spec.time_unit}, the patients would have been followed to the age of {reached:.0f}",
            "Check `time_unit` and `age`.",
            each_of("time_unit", (unit for unit, year in IN_A_YEAR.items() if spec.age + follow_up / year <= OLDEST)),
        )
    return Cohort(groups, np.array(list(shares.values()), dtype=float), spec.age, IN_A_YEAR[spec.time_unit])
