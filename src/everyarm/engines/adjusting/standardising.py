"""G-computation: average a model's predictions over a population under each treatment, and only then contrast them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.adjusting import risk_sets
from everyarm.engines.adjusting.contrasts import (
    SIGNS,
    Linearised,
    OfRestrictedMeans,
    OfTimes,
    on_scale,
    slopes_of_scale,
)
from everyarm.engines.adjusting.regressions import CoxRegression, Generalised
from everyarm.engines.adjusting.risk_sets import Tally, TwoArmCox, from_here_on
from everyarm.families.measures import Measure

GROUPS = 128  # of like risk, over which survival is averaged. It divides the size of a population


class Standardised(NamedTuple):
    result: Linearised
    slopes: Floats  # against the coefficients


def of_means(model: Generalised, measure: Measure, populations: Sequence[Floats]) -> Standardised:
    """Each of the `populations` is the model's design under one treatment."""
    predictors = [design @ model.fitted.coefficients for design in populations]
    levels = np.array([model.family.mean(eta).mean() for eta in predictors])
    of_levels = np.array(
        [model.family.variance(eta) @ design / len(eta) for eta, design in zip(predictors, populations)]
    )
    slopes = slopes_of_scale(measure, levels) @ of_levels
    return Standardised(Linearised(float(on_scale(measure, levels)), model.influence(slopes), levels), slopes)


class Curve:
    """A population's survival just after each of some times."""

    def __init__(self, design: Floats, coefficients: Floats, baseline: Floats) -> None:
        self.design = design[np.argsort(design @ coefficients)].reshape(GROUPS, -1, design.shape[1]).mean(axis=1)
        self.risks, self.baseline = np.exp(self.design @ coefficients), baseline
        self.survival = sum((np.exp(-risk * baseline) for risk in self.risks), np.zeros(len(baseline))) / GROUPS

    def through(self, slopes: Floats) -> tuple[Floats, Floats]:
        """From slopes against the curve, to those against the cumulative baseline and the coefficients."""
        of_baseline, of_groups = np.zeros(len(slopes)), []
        for risk in self.risks:
            own = -risk * np.exp(-risk * self.baseline) * slopes / GROUPS
            of_baseline += own
            of_groups.append(own @ self.baseline)
        return of_baseline, np.array(of_groups) @ self.design


def _before(survival: Floats) -> Floats:
    return np.r_[1, survival[:-1]]


def _hazard_ratio(contrast: OfTimes, curves: list[Curve]) -> tuple[Linearised, list[Floats]]:
    """What Cox's model would find in arms with these curves, if they were censored as the patients were.

    A second arm that has no curve stays as it was observed. With it come the slopes against each curve.
    """
    tallies = contrast.tallies(np.ones(len(contrast.time)))
    followed = [one.at_risk / (_before(risk_sets.kaplan_meier(one)) + risk_sets.NOBODY) for one in tallies]
    for at, curve in enumerate(curves):
        before = _before(curve.survival)
        tallies[at] = Tally(followed[at] * (before - curve.survival), followed[at] * before)
    cox = TwoArmCox(contrast.timeline, *tallies)
    slopes = cox.slopes()
    of_curves = [
        np.r_[(size * (one.events + one.at_risk))[1:], 0] - size * one.events
        for one, size, _ in zip(slopes, followed, curves)
    ]
    influence = contrast.timeline.by_patient(slopes[1]) * contrast.arms[1] * (len(curves) == 1)
    return Linearised(float(cox.log_ratio), influence, np.full(2, np.nan)), of_curves


def _restricted_means(contrast: OfRestrictedMeans, curves: list[Curve]) -> tuple[Linearised, list[Floats]]:
    levels = np.array([risk_sets.restricted_mean(contrast.widths, curve.survival) for curve in curves])
    result = Linearised(float(on_scale(contrast.measure, levels)), np.zeros(len(contrast.time)), levels)
    return result, [sign * contrast.widths[1:] for sign in SIGNS]


def of_times(model: CoxRegression, contrast: OfTimes, populations: Sequence[Floats]) -> Standardised:
    """The model's patients are the contrast's first."""
    risk, hazard, mean = model.at_events
    event_times, times = model.timeline.times[model.timeline.efron[0]], contrast.timeline.times
    baseline = np.r_[0, np.cumsum(hazard)][np.searchsorted(event_times, times, side="right")]
    curves = [Curve(design, model.fitted.coefficients, baseline) for design in populations]
    if isinstance(contrast, OfRestrictedMeans):
        result, of_curves = _restricted_means(contrast, curves)
    else:
        result, of_curves = _hazard_ratio(contrast, curves)

    of_baseline, of_coefficients = (np.sum(part, axis=0) for part in zip(*map(Curve.through, curves, of_curves)))
    of_log_hazards = from_here_on(of_baseline)[np.searchsorted(times, event_times)] * hazard
    slopes = of_coefficients - mean @ of_log_hazards
    through_baseline = model.at_own_event(of_log_hazards) - risk * model.while_at_risk(of_log_hazards * hazard)
    result.influence[: len(risk)] += through_baseline + model.influence(slopes)
    return Standardised(result, slopes)
