"""The fits, and what their curves give, as tables."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from everyarm.analyses.extrapolate.arms import FittedArm
from everyarm.analyses.extrapolate.model import Model
from everyarm.analyses.extrapolate.projection import Projection
from everyarm.analyses.extrapolate.wording import ABOUT_AIC, assumptions, time_in_words
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.notes import Note, Notes
from everyarm.core.summaries import wald
from everyarm.core.tables import Table, Types, columns_of
from everyarm.engines.parametric.fitting import FAMILIES, CurveFit
from everyarm.terms.time_shapes import checked_times

Row = dict[str, Any]
TYPES: Types = {
    **dict.fromkeys(("study", "treatment", "versus", "family", "parameter", "problem", "formula"), "label"),
    "chosen": "flag",
    **dict.fromkeys(("patients", "events"), "count"),
    **dict.fromkeys(("loglik", "aic", "bic", "time", "follow_up", *FAMILIES), "number"),
    "estimate": "estimate",
    **dict.fromkeys(("share_beyond", "alive"), "share"),
}
ABOUT_BIC = Note("about_aic", f"{ABOUT_AIC} BIC takes n to be the arm's patients, not its events.")
ABOUT_PARAMETERS = Note(
    "about_parameters",
    "Parameters are on the scale where they are drawn, with times in the data's unit. They give the fitted curve, "
    "before any lasting or waning effect and any life table.",
)


def _table(model: Model, title: str, rows: Iterable[Row], notes: Notes, measure: str = "", **types: Any) -> Table:
    headers = {"bic": "BIC", "loglik": "Log-likelihood", "follow_up": "Follow-up"} | dict(zip(FAMILIES, FAMILIES))
    interval = f"{100 * model.spec.level:g}% CI"
    return Table(title, columns_of(rows), {**TYPES, **types}, notes, measure or "Estimate", interval, headers=headers)


def _labels(model: Model, arm: FittedArm) -> Row:
    return {**arm.labels, "family": model.family(arm)}


def fits_table(model: Model) -> Table:
    rows = (
        arm.labels
        | {"family": family, "loglik": fit.loglik, "aic": fit.penalised(2), "bic": fit.penalised(np.log(arm.patients))}
        | {"chosen": not fit.problem and family == model.family(arm), "problem": fit.problem}
        for arm in model.all_arms
        for family, fit in arm.fits.items()
    )
    return _table(model, "Each family's fit to each arm", rows, (ABOUT_BIC,))


def aic_table(model: Model) -> Table:
    rows = ({"study": study, **dict.fromkeys(FAMILIES, np.nan), **excess} for study, excess in model.excess_aic.items())
    return _table(model, "AIC over each study's arms, less the lowest", rows, (Note("about_aic", ABOUT_AIC),))


def usable_fits(model: Model) -> Iterator[tuple[Row, CurveFit]]:
    for arm in model.arms:
        for family, fit in arm.usable.items():
            yield {**arm.labels, "family": family, "chosen": family == model.family(arm)}, fit


def parameters_table(model: Model) -> Table:
    rows = (
        {**labels, "parameter": name, **wald(estimate, np.sqrt(variance), model.spec.level).columns()}
        for labels, fit in usable_fits(model)
        for name, estimate, variance in zip(fit.distribution.parameters, fit.estimate, fit.covariance.diagonal())
    )
    return _table(model, "Parameters", rows, (ABOUT_PARAMETERS,))


def covariance_table(model: Model) -> Table:
    """With all that a spreadsheet needs to draw each curve itself."""
    width = max(len(fit.estimate) for _, fit in usable_fits(model))
    names = [f"{matrix}_{at + 1}" for matrix in ("covariance", "cholesky") for at in range(width)]
    rows = []
    for labels, fit in usable_fits(model):
        padding = np.full((len(fit.estimate), width - len(fit.estimate)), np.nan)
        matrices = np.hstack([fit.covariance, padding, fit.cholesky, padding])
        rows += [
            {**labels, "parameter": name, "estimate": estimate, **dict(zip(names, row))}
            | {"formula": fit.distribution.formula}
            for name, estimate, row in zip(fit.distribution.parameters, fit.estimate, matrices)
        ]
    how = Note(
        "about_covariance",
        "A curve's rows make its covariance matrix and that matrix's lower Cholesky factor. To draw it, add to the "
        "estimates the factor times independent standard normals; discard a draw of a spline under which survival "
        "rises. The formula gives survival at a time t above zero.",
    )
    return _table(model, "Parameters", rows, (ABOUT_PARAMETERS, how), **dict.fromkeys(names, "number"))


def with_limits(model: Model, estimate: Any, draws: Floats) -> Row:
    """The limits are draws, and never between two, since some may be infinite."""
    tail = (1 - model.spec.level) / 2
    lower, upper = np.quantile(draws, [tail, 1 - tail], axis=0, method="nearest")
    return {"estimate": estimate, "lower": lower, "upper": upper}


def medians_table(model: Model) -> Table:
    rows = []
    for arm, (best, drawn) in model.outcomes.items():
        rows.append(
            _labels(model, arm)
            | {"patients": arm.patients, "events": arm.events, "follow_up": arm.end}
            | with_limits(model, best.median[0], drawn.median)
            | {"extrapolated": bool(arm.end < best.median[0])}
        )
    text = f"A median or limit that is not reached by {time_in_words(model, model.until)} is shown as infinite."
    return _table(model, "Median survival", rows, (*assumptions(model), Note("about_medians", text)), "Median")


def means_table(model: Model) -> Table:
    rows, until = [], time_in_words(model, model.until)
    for arm, (best, drawn) in model.outcomes.items():
        within = model.estimate(arm).outcomes(min(arm.end, model.until))
        rows.append(
            _labels(model, arm)
            | with_limits(model, best.mean[0], drawn.mean)
            | {"extrapolated": model.until > arm.end}
            | {"share_beyond": max(1 - within.mean[0] / best.mean[0], 0.0), "alive": best.alive[0]}
        )
    text = f"The share beyond is the part of the mean that comes after follow-up. Alive is survival at {until}."
    return _table(model, f"Restricted mean to {until}", rows, (*assumptions(model), Note("about_means", text)), "Mean")


def differences_table(model: Model) -> Table:
    rows = []
    for arm, reference in model.comparisons(None):
        best, drawn = (own.mean - other.mean for own, other in zip(model.outcomes[arm], model.outcomes[reference]))
        rows.append(
            {**arm.labels, "versus": reference.treatment}
            | with_limits(model, best[0], drawn)
            | {"extrapolated": model.until > min(arm.end, reference.end)}
        )
    title = f"Differences in restricted mean to {time_in_words(model, model.until)}"
    return _table(model, title, rows, assumptions(model), "Difference")


def tails_table(model: Model) -> Table:
    rows = (
        arm.labels | dict.fromkeys(FAMILIES, np.nan) | {family: one.mean[0] for family, one in outcomes.items()}
        for arm, outcomes in model.alternatives.items()
    )
    title = f"Restricted mean to {time_in_words(model, model.until)} under each family"
    return _table(model, title, rows, assumptions(model))


def _times_above_zero(given: Any) -> Floats:
    if not (times := checked_times(given)).all():
        raise refusal("`times` has zero, at which many hazards are nil or infinite", "Give times above zero.")
    return times


def _at_times(labels: Row, times: Floats, values: Row, end: float) -> Iterator[Row]:
    for at, time in enumerate(times.tolist()):
        yield {**labels, "time": time, **{name: one[at] for name, one in values.items()}, "extrapolated": time > end}


def _curves_table(model: Model, noun: str, curve: Callable[[Projection, Floats], Floats], times: Floats) -> Table:
    rows: list[Row] = []
    for arm in model.arms:
        values = with_limits(model, curve(model.estimate(arm), times)[0], curve(model.drawn(arm), times))
        rows += _at_times(_labels(model, arm), times, values, arm.end)
    return _table(model, noun, rows, assumptions(model), noun)


def survival_table(model: Model, times: Any) -> Table:
    return _curves_table(model, "Survival", Projection.survival, checked_times(times))


def hazard_table(model: Model, times: Any) -> Table:
    return _curves_table(model, "Hazard", Projection.hazard, _times_above_zero(times))


def hazard_ratio_table(model: Model, given: Any) -> Table:
    times, rows = _times_above_zero(given), list[Row]()
    for arm, reference in model.comparisons(None):
        best, drawn = (np.log(of(arm).ratio_to(of(reference), times)) for of in (model.estimate, model.drawn))
        labels = {**arm.labels, "versus": reference.treatment}
        rows += _at_times(labels, times, with_limits(model, best[0], drawn), min(arm.end, reference.end))
    return _table(model, "Hazard ratios over time", rows, assumptions(model), "HR", estimate="ratio")


WHOLE = {
    "fits": fits_table,
    "aic": aic_table,
    "parameters": parameters_table,
    "covariance": covariance_table,
    "medians": medians_table,
    "rmst": means_table,
    "differences": differences_table,
    "tails": tails_table,
}
AT_TIMES = {"survival": survival_table, "hazard": hazard_table, "hazard_ratios": hazard_ratio_table}
