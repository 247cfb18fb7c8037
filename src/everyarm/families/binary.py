"""Events among patients."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincinv

from everyarm.core.arrays import Flags, Floats
from everyarm.data.dataset import Data
from everyarm.families.effective_sizes import whole_counts
from everyarm.families.events import EVENTS
from everyarm.families.family import (
    PATIENTS,
    Approximation,
    ArmColumn,
    Correction,
    Effective,
    Family,
    Fault,
    Rule,
    Values,
)
from everyarm.families.follow_up import log_follow_up
from everyarm.families.measures import HR, OR, RD, RR, Measure
from everyarm.families.names import BINARY_KIND
from everyarm.families.smoothing import share_of_poisson_variance, smoothed_variance
from everyarm.families.zero_cells import added_counts, smoothed_arms


class Binary(Family):
    name = BINARY_KIND
    columns = "events", "n"
    other_forms = {"events", "non_events"}, {"fraction"}
    rules = (
        ("events", EVENTS),
        ("non_events", Rule(0, "Enter how many did not have the event.", is_whole=True)),
        ("n", PATIENTS),
    )
    measures = OR, RR, RD, HR
    likelihood = "binomial"
    links = "logit", "probit", "cloglog"
    borrowing_links = "probit", "logit", "cloglog"
    arm_wording = "{events}/{n}"
    arm_column = ArmColumn("Events/total", "{events}/{n}", "{events}/{n}")
    is_risk = True

    def approximate(self, data: Data, arms: Flags, measure: Measure, correction: Correction) -> Approximation:
        events, n = (np.where(arms, data[name], np.nan) for name in self.columns)
        estimate, variance = _on_scale_of(measure, data, events, n, correction)
        return Approximation(estimate[arms], variance[arms])

    def own_results(self, data: Data, level: float) -> tuple[Floats, Floats, Floats]:
        """With the exact limits of Clopper and Pearson."""
        events, n = data["events"], data["n"]
        lower = np.where(events > 0, betaincinv(events, n - events + 1, (1 - level) / 2), 0)
        upper = np.where(events < n, betaincinv(events + 1, np.maximum(n - events, 1), (1 + level) / 2), 1)
        return events / n, lower, upper

    def faults(self, values: Values) -> Iterator[Fault]:
        events, n = values["events"], values["n"]
        yield Fault(
            (events > n) & (n > 0),
            "events",
            lambda arm: f"{events[arm]:.15g} events among {n[arm]:.15g} participants",
            "Enter how many people had the event, not a percentage, and check that the columns are not swapped.",
        )

    def pooled(self, values: Values, weight: Floats) -> dict[str, float]:
        return {name: values[name].sum() for name in self.columns}

    def effective(self, data: Data, design_effect: Floats) -> Effective:
        events, n, divisor = whole_counts(data, design_effect)
        return Effective({"events": events, "n": n}, divisor, is_rounded=True)


def _on_scale_of(
    measure: Measure, data: Data, events: Floats, n: Floats, correction: Correction
) -> tuple[Floats, Floats]:
    half = added_counts(data, correction)
    with_event, without, total = events + half, n - events + half, n + 2 * half
    if measure == OR:
        return np.log(with_event / without), 1 / with_event + 1 / without
    if measure == RR and correction == "proportional":
        share = np.where(events > 0, share_of_poisson_variance(data), without / total)
        return np.log(with_event / (n + half)), share / with_event
    if measure == RR:
        # As in netmeta: an arm with only events has no variance, unless its study has another such.
        several_full = (events == n) & (data.study_total(events == n) > 1)
        return np.log(with_event / (n + half)), 1 / np.where(several_full, events, with_event) - 1 / (n + half)
    if measure == RD:
        variance = with_event * without / total**3
        if correction == "smoothed":
            variance = np.where(smoothed_arms(data), smoothed_variance(data), variance)
        return events / n, variance
    hazard = -np.log(without / total)
    return np.log(hazard) - log_follow_up(data), with_event / (without * total * hazard**2)


BINARY = Binary()
