"""The result of `nma`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from everyarm.analyses.nma.baseline import pooled_baseline
from everyarm.analyses.nma.common_effect import beside_common_effect, common_effects, disagreements
from everyarm.analyses.nma.components import ComponentNetwork
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.analyses.nma.workings import Workings, effects_of, notes_of, parameters_of, statistics_of, work_out
from everyarm.core.notes import Note
from everyarm.core.progress import task
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table
from everyarm.data.dataset import Data
from everyarm.families.ordered import link_of
from everyarm.results.absolute import Baseline
from everyarm.results.effects import Effects
from everyarm.results.full_fit import FullFit, kind_of_analysis, record_of, size_of, structure_in_title
from everyarm.results.result import primed
from everyarm.terms.baseline_arms import baseline_arms

ESTIMATORS = {"reml": "REML", "ml": "maximum likelihood", "dl": "DerSimonian-Laird"}
INTERVALS = {"empirical": "empirical", "hartung-knapp": "Hartung-Knapp", "wald": "Wald"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FrequentistFit(FullFit):
    """The result of `nma`. Its checks, such as `node_split`, are methods too: `dir(fit)` lists them."""

    KEPT = "parameter_summaries", "baseline"

    spec: NmaSpec
    resolved: NmaSpec  # with the likelihood, correction, estimator and interval that were used
    common: Effects | None = None  # a common effect, where the trials say little of τ

    @cached_property
    def workings(self) -> Workings:
        """The regression behind it, from which the checks start."""
        alike = replace(self.resolved, measure=self.measure.name, reference=self.reference, interval=self.spec.interval)
        return work_out(self.source, alike)

    @cached_property
    def parameter_summaries(self) -> Mapping[str, Summary]:
        return parameters_of(self.workings)  # profiling an SD can take longer than the fit did

    @cached_property
    def baseline(self) -> Baseline | None:
        if self.scope is None:
            return None
        arms = baseline_arms(self.workings.admitted, self.measure, self.reference, self.estimand.at)
        return pooled_baseline(arms, self.relative, self.spec)

    @property
    def title(self) -> str:
        effects = "random" if self.is_random else "common"
        return f"{kind_of_analysis(self).capitalize()}, {effects} effects{structure_in_title(self)}"

    @property
    def description(self) -> str:
        used = self.resolved
        parts = [size_of(self), f"{used.likelihood} likelihood"]
        if self.relative.cuts:
            parts.append(f"{link_of(self.measure)} link")
        if self.is_random:
            parts.append(f"τ by {ESTIMATORS[used.estimator]}")
        if used.heterogeneity != "common":
            parts.append(f"heterogeneity {used.heterogeneity}")
        if used.baseline != "eliminated":
            parts.append(f"baseline {used.baseline}")
        return "; ".join([*parts, f"{INTERVALS[used.interval if self.is_random else 'wald']} intervals."])

    def _effects(self, reference: str | None = None) -> Table:
        table = super()._effects(reference)
        if self.common is None:
            return table
        return beside_common_effect(table, self.common.against(self.treatments.index(table["versus"][0])))

    def _parameter_notes(self) -> Iterator[Note]:
        yield from super()._parameter_notes()
        yield from tau_interval_notes(self)


def tau_interval_notes(fit: FrequentistFit) -> Iterator[Note]:
    """Only the Q-profile interval can miss its own estimate, since it alone does not come from the likelihood."""
    if (tau := fit.parameter_summaries.get("tau")) is None:
        return
    if fit.resolved.heterogeneity == "common" and np.isnan(tau.upper) and not np.isnan(tau.estimate):
        yield Note("tau_interval", "τ has no interval, since the search for its limits did not converge.")
    if tau.upper == 0:
        yield Note(
            "tau_interval",
            "The interval of τ has no width, since the trials agree more closely than chance would usually allow.",
        )
    if tau.estimate < tau.lower or tau.estimate > tau.upper:
        yield Note(
            "tau_interval",
            "τ lies outside its interval because the two are found differently: the interval is where Q is plausible "
            "(Q-profile), and Q weighs the trials otherwise than the estimator does.",
        )


def fit_nma(source: Data, spec: NmaSpec, admitted: Data | None = None) -> FrequentistFit:
    with task("Fitting"):
        source = spec.summarising(source, with_single_arms=spec.across_studies)
        workings = work_out(source, spec, admitted)
        common = common_effects(workings)
    effects, resolved = effects_of(workings.network, workings.estimates), workings.network.spec
    if spec.interval == "auto":
        resolved = replace(resolved, interval=workings.interval)
    arms = baseline_arms(workings.admitted, effects.estimand.measure, effects.reference, effects.estimand.at)
    label = workings.network.components.label if isinstance(workings.network, ComponentNetwork) else None
    fit = FrequentistFit(
        source=source,
        data=workings.network.data,
        spec=spec,
        resolved=resolved,
        common=common,
        relative=effects,
        scope=arms.scope if arms else None,
        model=record_of("nma", resolved, effects, at=effects.estimand.at or None, structure=label),
        statistics=statistics_of(workings),
        diagnostics={"converged": bool(workings.estimates.converged)},
        notes=(*notes_of(workings), *(disagreements(effects, common) if common else ()), *(() if arms else arms.notes)),
    )
    return primed(fit, workings=workings)


def refit_nma(fit: FrequentistFit, **changes: Any) -> FrequentistFit:
    """With the same studies, measure, reference, likelihood and correction, so that the two can be compared."""
    alike: dict[str, Any] = {
        "likelihood": fit.resolved.likelihood,
        "correction": fit.resolved.correction,
        "reference": fit.reference,
    }
    return fit_nma(fit.source, replace(fit.spec, **alike | changes), fit.workings.admitted)
