"""The Bayesian model that does not assume consistency (Technical Support Document 4)."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.bayes.model import NetworkModel
from everyarm.checks.check import Check
from everyarm.checks.on_link_scale import bounded_directly, on_own_measure
from everyarm.core.arrays import Design, Ints
from everyarm.core.notes import Note
from everyarm.core.summaries import summarise
from everyarm.core.tables import Table, Types, columns_of
from everyarm.data.reference import standing
from everyarm.data.selection import NO_LOOP, has_loop
from everyarm.engines.sampler.posterior import Draws, Posterior
from everyarm.engines.sampler.sampling import sample
from everyarm.results.effects import COMPARISON, effect_name
from everyarm.results.full_fit import about_tau, remembered

MOST_UNRELATED_IN_A_REPORT = 250  # effects; the sampler's time grows as the cube of their number
MODEL_FIT_TYPES: Types = {
    "model": "label",
    "residual_deviance": "number",
    "data_points": "count",
    "pD": "number",
    "dic": "number",
    "tau": "estimate",
}


def _against_base(network: NetworkModel) -> tuple[Ints, Ints, Ints]:
    """Each arm's comparison with its study's most studied treatment, and those comparisons' two treatments."""
    data, count = network.data, len(network.data.treatments)
    place = standing(data, network.reference)
    base = np.argsort(place)[np.minimum.reduceat(place[data.treatment], data.first_arm)][data.study]
    codes, column = np.unique(np.where(base == data.treatment, -1, base * count + data.treatment), return_inverse=True)
    versus, treatment = np.divmod(codes[1:], count)
    return column - 1, treatment, versus


def too_many_effects(fit: BayesianFit) -> Note | None:
    if len(_against_base(fit.plan.network)[1]) <= MOST_UNRELATED_IN_A_REPORT:
        return None
    text = "With this many comparisons, the model of unrelated mean effects would take too long."
    return Note("too_slow", text).advising("Run `everyarm bayes --show inconsistency`.")


def _unrelated(fit: BayesianFit) -> Posterior:
    def sampled() -> Posterior:
        network = fit.plan.network
        column, treatment, versus = _against_base(network)
        names = network.data.treatments
        effects = [network.priors.location(effect_name(f"{names[a]} vs {names[b]}")) for a, b in zip(treatment, versus)]
        model = network.model(effects, Design.indicator(column, len(effects)))
        return sample(
            model, fit.spec.sampling.for_checks(), partial(replace(network, baseline_at=None).report, effects=effects)
        )

    return remembered(fit, "unrelated means", sampled)


def unrelated_means(fit: BayesianFit) -> Table:
    """Each direct comparison's effect, from the model that does not assume consistency.

    Returns:
        A row for each treatment against its studies' most studied one.

    Example:
        >>> len(ea.bayes("example:antiplatelet").unrelated_means())
        3
    """
    data, unrelated = fit.data, _unrelated(fit)
    column, treatment, versus = _against_base(fit.plan.network)
    draws = np.stack([unrelated.draws[name].ravel() for name in unrelated.main])
    bounded = np.array(
        [
            bounded_directly(data, data.study_total(column == at) > 0, *pair)
            for at, pair in enumerate(zip(treatment, versus))
        ]
    )
    columns: dict[str, Any] = {"treatment": data.treatment_names(treatment), "versus": data.treatment_names(versus)}
    columns |= {name: np.where(bounded, one, np.nan) for name, one in summarise(draws, fit.level).columns().items()}
    columns["not_estimable"] = ~bounded
    table = fit.on_link_scale.relative.table(
        UNRELATED_MEANS.title, columns, COMPARISON, ["estimate"], unrelated.notes()
    )
    return on_own_measure(table.marked_unless(unrelated.converged), fit)


def fit_of_model(name: str, statistics: Mapping[str, Any], draws: Draws, level: float) -> dict[str, Any]:
    tau = summarise(draws["tau"].ravel(), level).columns("tau") if "tau" in draws else {}
    return {"model": name, **statistics, **tau}


def inconsistency(fit: BayesianFit) -> Table:
    """Whether the network as a whole agrees with itself.

    Returns:
        The deviance, DIC and τ of this model, and of the one that does not assume consistency.

    Example:
        >>> ea.bayes("example:antiplatelet").inconsistency()["model"].tolist()
        ['Consistent effects', 'Unrelated mean effects']
    """
    unrelated = _unrelated(fit)
    rows = [
        fit_of_model("Consistent effects", fit.statistics, fit.posterior, fit.level),
        fit_of_model("Unrelated mean effects", unrelated.statistics(), unrelated.draws, fit.level),
    ]
    sign = "A DIC lower by 3 or more, or a much smaller τ, under unrelated effects is a sign of inconsistency."
    sign += f" Here it may also show that the {fit.structure_label} model is wrong." if fit.structure_label else ""
    notes = [*unrelated.notes(), Note("about_dic", sign) if has_loop(fit.data) else NO_LOOP]
    if fit.is_random:
        notes.append(about_tau(fit))
    table = fit.relative.table(INCONSISTENCY.title, columns_of(rows), MODEL_FIT_TYPES, notes=notes)
    return table.marked_unless(unrelated.converged)


INCONSISTENCY: Check = Check(
    name="inconsistency", analysis="bayes", title="Inconsistency", run=inconsistency, too_slow=too_many_effects
)
UNRELATED_MEANS: Check = Check(
    name="unrelated_means",
    analysis="bayes",
    title="Unrelated mean effects",
    run=unrelated_means,
    too_slow=too_many_effects,
)
