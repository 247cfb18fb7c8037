"""An ordinary meta-analysis of each direct comparison, by the same method as the network."""

from dataclasses import replace

import numpy as np

from everyarm.data.dataset import Data
from everyarm.data.errors import InputError
from everyarm.data.measures import MEASURES
from everyarm.data.normal import arm_estimates
from everyarm.data.reference import facing_reference
from everyarm.frequentist.fitting import approximation, estimate, heterogeneity_statistics
from everyarm.frequentist.specification import Settings
from everyarm.results.fit import Fit
from everyarm.results.table import Table


def _pooled(studies: Data, fit: Fit, versus: str, settings: Settings) -> dict[str, float]:
    try:
        network, found = estimate(
            studies, MEASURES["MD"] if fit.measure.name == "SMD" else fit.measure, versus, settings
        )
    except InputError:  # no study of this comparison has an event
        return {"not_estimable": True}
    if network.group is not None and network.group.any():
        return {"not_estimable": True}
    widening, plain = settings.widening(found.freedom, found.q), approximation(network).regression
    effect, se = found.coefficients[0], np.sqrt(found.covariance[0, 0])
    return {
        **{name: float(value) for name, value in widening.summary(effect, se, settings.level).columns().items()},
        "p": float(widening.p_value(effect, se)),
        "tau": np.nan if found.tau2 is None else float(found.tau2) ** 0.5,
        "I2": heterogeneity_statistics(plain.common.q, plain.freedom)["I2"],
        "not_estimable": False,
    }


def _as_standardised(data: Data, fit: Fit) -> Data:
    """An SMD keeps the SD that was pooled over all of a study's arms."""
    estimates = arm_estimates(data, fit.measure)
    covariances = {
        data.studies[data.study[row[0]]]: matrix
        for arms in data.by_size()
        for row, matrix in zip(arms, estimates.covariance(arms))
    }
    values = {**data.values, "estimate": estimates.estimate}
    return replace(data, kind=np.full(len(data.study), "contrast"), values=values, covariances=covariances)


def pairwise(data: Data, settings: Settings, fit: Fit) -> Table:
    data = replace(data.keep(data.randomised), notes=())
    data = _as_standardised(data, fit) if fit.measure.name == "SMD" else data
    chosen = {name: fit.model[name] for name in ("likelihood", "estimator")}
    settings = replace(settings, heterogeneity="common", baseline="eliminated", covariates=(), at=None, **chosen)
    later, earlier, which = data.direct
    rows = []
    for comparison, pair in enumerate(zip(*facing_reference(later, earlier, data.treatments.index(fit.reference)))):
        arms = np.zeros(len(data.study), dtype=bool)
        arms[np.concatenate([side[which == comparison] for side in data.arm_pairs])] = True
        treatment, versus = data.treatment_names(np.array(pair))
        row = {"treatment": treatment, "versus": versus, "studies": arms.sum() // 2, "patients": data["n"][arms].sum()}
        rows.append(
            row
            | dict.fromkeys(("estimate", "se", "lower", "upper"), np.nan)
            | _pooled(data.keep(arms), fit, versus, settings)
        )
    notes = ("Each comparison has its own τ and no covariates. One study alone gives Wald limits.",)
    return fit.new_table("Direct comparisons", Table.of_rows("", rows).columns, "estimate", notes=notes)
