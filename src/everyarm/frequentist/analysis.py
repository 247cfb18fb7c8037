"""`nma`: frequentist network meta-analysis."""

import numpy as np
from scipy.special import chdtrc

from everyarm.arrays import Design
from everyarm.data.dataset import Data
from everyarm.data.errors import Caution, choice_problems, level_problems, refusal, refuse_any
from everyarm.data.measures import choose_measure
from everyarm.data.network import choose_reference, require_connected, trials_only
from everyarm.data.normal import arm_estimates, correction_notes, independent_contrasts, informative_for
from everyarm.frequentist.least_squares import Regression
from everyarm.options import LEVEL
from everyarm.results.fit import Fit
from everyarm.results.uncertainty import Gaussian, Summary, Widening


def nma(
    data: Data,
    *,
    measure: str | None = None,
    reference: str | None = None,
    level: float = LEVEL,
    effects: str = "random",
    estimator: str = "reml",
    likelihood: str = "auto",
    correction: str = "zero-cells",
    interval: str = "hartung-knapp",
) -> Fit:
    """Network meta-analysis of the randomised trials."""
    options = {"effects": effects, "estimator": estimator, "correction": correction, "interval": interval}
    refuse_any(choice_problems(likelihood=likelihood, **options), level_problems(level))
    if likelihood not in ("auto", "normal"):
        raise refusal(f"the {likelihood} likelihood is not available", 'Set `likelihood` to "normal".')
    data = trials_only(data)
    chosen = choose_measure(data, measure)
    data = informative_for(data, chosen, correction)
    require_connected(data)
    versus, notes = choose_reference(data, reference)
    notes = data.notes + correction_notes(data, chosen, correction) + notes

    count = len(data.treatments)
    column = np.insert(np.arange(count - 1), versus, -1)
    contrasts = independent_contrasts(arm_estimates(data, chosen, correction))
    design = contrasts.weights.times(Design.indicator(column[data.treatment], count - 1))
    regression = Regression(design, contrasts.estimate, contrasts.variance)
    freedom, q = regression.freedom, regression.common.q
    is_random = effects == "random" and freedom > 0
    solution = regression.solve(estimator) if is_random else regression.common
    parameters = {}
    if is_random:
        parameters["tau"] = Summary(solution.tau2**0.5, np.nan, *np.sqrt(regression.tau2_limits(level)))
    elif effects == "random":
        parameters["tau"] = Summary(np.nan)
        notes += (Caution("Heterogeneity and inconsistency cannot be estimated from so few studies."),)
    to_treatments = np.delete(np.eye(count), versus, axis=1)
    joint = Gaussian(
        to_treatments @ solution.coefficients,
        to_treatments @ solution.covariance @ to_treatments.T,
        Widening(freedom, solution.q / freedom) if is_random and interval != "wald" else Widening(),
        np.full((count, count), solution.tau2) if is_random else None,
        freedom,
    )
    statistics = {"Q": q, "Q_df": freedom, "Q_p": chdtrc(freedom, q) if freedom else np.nan}
    statistics["I2"] = max(0, 1 - freedom / max(q, 1e-300)) if freedom else np.nan
    statistics["loglik"] = solution.loglik(estimator == "reml") - np.log(data.sizes / 2.0 ** (data.sizes - 1)).sum() / 2
    return Fit(
        data=data,
        measure=chosen,
        reference=data.treatments[versus],
        model={"analysis": "nma", "level": level, "likelihood": "normal", **options},
        joint=joint,
        summarise_parameters=lambda: parameters,
        statistics=statistics,
        diagnostics={"converged": True},
        notes=notes,
    )
