"""Fractional polynomials of all the usual powers, by maximum likelihood under common effects."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.analyses.bayes.hazards.plan import HazardPlan
from everyarm.core.arrays import Floats
from everyarm.core.errors import refuse_any
from everyarm.core.formats import Digits
from everyarm.core.notes import Caution, Note
from everyarm.core.progress import checkpoint
from everyarm.results.survival_curves import LARGEST_LOG, SurvivalCurves
from everyarm.terms.time_shapes import ALL_POWERS, TimeShape

FLAT_SD = 1e5
CLOSE_IN_AIC = 5


class Polynomial(NamedTuple):
    shape: TimeShape
    coefficients: Floats  # (treatments, terms)
    aic: float  # NaN if the likelihood has no maximum

    def log_hazard_ratios(self, times: Floats) -> Floats:
        """(treatments, times), against the reference."""
        return self.coefficients @ self.shape.basis(times).T


def _maximised(plan: HazardPlan) -> Polynomial:
    from everyarm.engines.hazards.expansion import Rows  # it loads numba

    checkpoint()
    flat = tuple(replace(one, sd=FLAT_SD) for one in plan.described.coefficients)
    model = replace(plan.described, coefficients=flat, tau=None)
    rows = Rows(model)
    mode = rows.mode(0.0, 0.0)
    coefficients = np.zeros(model.shape)
    coefficients.ravel()[model.places] = mode.coefficients
    loglik = float(rows.loglik(mode.expansion.plan.fitted)) + sum(one.loglik(coefficients) for one in model.published)
    parameters = len(flat) + len(model.curves) * plan.shape.terms
    return Polynomial(plan.shape, coefficients, 2 * (parameters - loglik) if mode.converged else np.nan)


def all_polynomials(plan: HazardPlan) -> list[Polynomial]:
    """From the lowest AIC. Those of the second order are left out where the events are too few."""
    refuse_any(plan.faults_for(2))
    highest = 1 if any(plan.faults_for(3)) else 2
    found = [_maximised(plan.with_powers(powers)) for powers in ALL_POWERS if len(powers) <= highest]
    return sorted(found, key=lambda one: np.nan_to_num(one.aic, nan=np.inf))


def plausible(polynomials: list[Polynomial]) -> list[Polynomial]:
    """The two best at least."""
    fitted = [one for one in polynomials if np.isfinite(one.aic)]
    return [one for at, one in enumerate(fitted) if at < 2 or one.aic <= fitted[0].aic + CLOSE_IN_AIC]


def least_certain(polynomials: list[Polynomial], time: float) -> int:
    """The treatment about whose hazard ratio the plausible ones disagree most at this time."""
    return int(np.ptp([one.log_hazard_ratios(np.array([time])) for one in plausible(polynomials)], axis=0).argmax())


def _range_of(ratios: Floats) -> str:
    lowest, highest = map(Digits(2, is_ratio=True).number, (ratios.min(), ratios.max()))
    return f"of {lowest}" if lowest == highest else f"from {lowest} to {highest}"


def about_tails(
    polynomials: list[Polynomial], treatments: tuple[str, ...], reference: str, treatment: int, times: Floats
) -> Note:
    close = plausible(polynomials)
    logs = np.array([one.log_hazard_ratios(times)[treatment] for one in close]).clip(-LARGEST_LOG, LARGEST_LOG)
    ranges = (f"{_range_of(np.exp(own))} at time {time:g}" for own, time in zip(logs.T, times))
    text = (
        f"AIC cannot judge a tail. The {len(close)} best polynomials are within {close[-1].aic - close[0].aic:.1f} of "
        f'each other, and give "{treatments[treatment]}" against "{reference}" hazard ratios '
        f"{', and '.join(ranges)}."
    )
    return Caution("tails_differ", text)


def tail_times(curves: SurvivalCurves) -> Floats:
    """A typical time of an event, and one about twice as late as the last."""
    return np.array([float(f"{time:.2g}") for time in (np.median(curves.shape.clock.typical()), 2 * curves.longest)])
