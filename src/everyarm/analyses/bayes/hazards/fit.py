"""The result of `bayes` for patients' times."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from everyarm.analyses.bayes.hazards import tables
from everyarm.analyses.bayes.hazards.notes import hazard_notes
from everyarm.analyses.bayes.hazards.plan import HazardPlan, plan_hazards
from everyarm.analyses.bayes.hazards.powers import Polynomial, all_polynomials
from everyarm.analyses.bayes.hazards.running import run_hazards, usual_times
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, refusal
from everyarm.core.hooks import above
from everyarm.core.kinds import Label
from everyarm.core.notes import Note
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table
from everyarm.data.dataset import Data
from everyarm.data.reference import choose_reference
from everyarm.engines.hazards.export import HazardExport
from everyarm.engines.sampler.posterior import Sampling
from everyarm.families.measures import HR, RMST
from everyarm.families.scales import LOG_HAZARD, RESTRICTED_MEAN
from everyarm.families.survival.family import as_read
from everyarm.results.absolute import Baseline
from everyarm.results.economic import JointDraws, Outcomes
from everyarm.results.effects import effect_name
from everyarm.results.full_fit import kind_of_analysis, record_of, size_of
from everyarm.results.posterior_fit import PosteriorFit
from everyarm.results.result import primed
from everyarm.results.spec import GivenBaseline
from everyarm.results.survival_curves import SurvivalCurves
from everyarm.terms.time_shapes import checked_times

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Times = float | Sequence[float] | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HazardsFit(PosteriorFit):
    """The result of `bayes` for patients' times. Its effects are over the whole period up to its `horizon`."""

    spec: BayesSpec
    curves: SurvivalCurves

    @cached_property
    def plan(self) -> HazardPlan:
        """The model that was sampled."""
        return plan_hazards(self.source, self.spec).with_powers(self.curves.shape.powers)

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        """Those of all the usual powers, from the lowest AIC."""
        return all_polynomials(self.plan)

    @property
    def horizon(self) -> float:
        """The time up to which the restricted means, and the average hazard ratios, are taken."""
        return self.model["horizon"]

    @property
    def title(self) -> str:
        return f"Bayesian {kind_of_analysis(self)}, {self.spec.effects} effects, {self.curves.shape.label}"

    @property
    def description(self) -> str:
        return f"{size_of(self)}; hazards in {len(self.model['cuts']) + 1} intervals; {self.model['priors']} priors."

    @property
    def is_random(self) -> bool:
        return self.spec.is_random

    @property
    def link_scale(self) -> str:
        return HR.analysis_scale

    @property
    def printed_tables(self) -> list[Table]:
        over_time = [] if self.curves.shape.kind == "proportional" else [tables.by_time(self.table("hazard_ratios"))]
        return [*super().printed_tables, *over_time, self.table("rmst")]

    @property
    def further_tables(self) -> tuple[str, ...]:
        return "hazard_ratios", "survival", "rmst", "medians"

    def _own_tables(self) -> dict[str, Callable[..., Table]]:
        return super()._own_tables() | {
            "hazard_ratios": self._hazard_ratios,
            "survival": self._survival,
            "rmst": self._restricted_means,
            "medians": lambda: tables.median_table(self.relative, self.curves),
        }

    def _times(self, given: Times) -> Floats:
        return checked_times(self.model["times"] if given is None else given)

    def _hazard_ratios(self, times: Times = None, reference: str | None = None) -> Table:
        versus, _ = choose_reference(
            self.data, Label().read("reference", self.reference if reference is None else reference)
        )
        return tables.hazard_ratio_table(self.relative, self.curves, self._times(times), versus)

    def _survival(self, times: Times = None) -> Table:
        return tables.survival_table(self.relative, self.curves, self._times(times))

    def _restricted_means(self, horizon: float | None = None) -> Table:
        return tables.restricted_mean_table(
            self.relative, self.curves, BayesSpec(horizon=horizon).horizon or self.horizon
        )

    def _baseline_for(self, given: GivenBaseline) -> Baseline:
        raise _no_given_baseline()

    def _risks(self, baseline_risk: GivenBaseline = None, reference: str | None = None) -> Table:
        if baseline_risk is not None:
            raise _no_given_baseline()
        if self.measure == RMST:
            return self.table("rmst").only("treatment", "estimate", "se", "lower", "upper", "extrapolated")
        assert self.scope is not None
        return tables.risk_table(
            replace(self.relative, reference=reference or self.reference),
            self.curves,
            self.horizon,
            self.scope.sentence("risk"),
        )

    def _about_scale(self) -> Note:
        text = "departure_sd is the SD of a log hazard ratio's change from start to end. At 0 it is constant."
        return Note("parameter_scale", text)

    def _joint_draws(self, predictive: bool, baseline_risk: GivenBaseline) -> JointDraws:
        if baseline_risk is not None:
            raise _no_given_baseline()
        assert self.scope is not None
        curves, versus = self.curves, self.relative.versus
        if predictive and self.is_random:
            noise = np.random.default_rng([self.seed, 4]).standard_normal(curves.coefficients[:, 0].shape)
            coefficients = curves.coefficients.copy()
            coefficients[:, 0] += self.posterior["tau"].ravel() * noise / np.sqrt(2)
            curves = replace(curves, coefficients=coefficients)
        if self.measure == RMST:
            means = curves.restricted_means(self.horizon)
            effects, outcomes = means - means[versus], Outcomes(means, RESTRICTED_MEAN, self.scope)
        else:
            effects = curves.average_log_hazard_ratios(self.horizon, versus)
            outcomes = Outcomes(curves.risks(self.horizon), LOG_HAZARD, self.scope)
        return JointDraws(effects, outcomes, partial(tables.draws_over_time, self.relative, curves, self._times(None)))

    def _source_of_draws(self) -> str:
        effects = "random-effects" if self.is_random else "common-effect"
        return f"the Bayesian {effects} model ({self.curves.shape.label})"

    def _run_until(self, ess: int) -> "HazardsFit":
        return fit_hazards(self.source, self.spec, self.spec.sampling.until(ess))

    def _exports(self) -> Mapping[str, HazardExport]:
        versus, name_of = self.relative.versus, effect_name if self.measure == HR else "log_HR[{}]".format
        names = {at: name_of(name) for at, name in enumerate(self.treatments) if at != versus}
        average = self.curves.shape.average(self.horizon)
        model = self.plan.model_under(self.spec.user_priors)
        return {"": HazardExport(model, self.spec.sampling, names, versus, average)}

    def hazard_ratios(self, times: Times = None, reference: str | None = None) -> "DataFrame":
        """Each treatment's hazard ratio at each of some times.

        Args:
            times: In the data's own unit. By default, those of the option `times`, or a few round ones.
            reference: Another treatment to compare with, which needs no refit.

        Returns:
            A row for each treatment and time, with when its evidence ends and whether it is `extrapolated`.

        Example:
            >>> ratios = ea.bayes("example:simulated-survival").hazard_ratios(times=[3, 24])
            >>> ratios[["treatment", "time"]].values.tolist()[:2]
            [['Drug A', 3.0], ['Drug A', 24.0]]
        """
        return self.table("hazard_ratios", times=times, reference=reference).frame()

    def survival(self, times: Times = None) -> "DataFrame":
        """The share without the event under each treatment, in the fit's `population`.

        Args:
            times: In the data's own unit. By default, those of the option `times`, or a few round ones.

        Returns:
            A row for each treatment and time, with when its evidence ends and whether it is `extrapolated`.

        Example:
            >>> ea.bayes("example:simulated-survival").survival(times=0)["estimate"].tolist()
            [1.0, 1.0, 1.0]
        """
        return self.table("survival", times=times).frame()

    def rmst(self, horizon: float | None = None) -> "DataFrame":
        """Restricted mean survival under each treatment, in the fit's `population`.

        Args:
            horizon: Another than the fit's own, which needs no refit.

        Returns:
            A row for each treatment, with its `difference` from the reference.

        Example:
            >>> ea.bayes("example:simulated-survival").rmst(horizon=120)["extrapolated"].tolist()
            [True, True, True]
        """
        return self.table("rmst", horizon=horizon).frame()

    def medians(self) -> "DataFrame":
        """Median survival under each treatment, in the fit's `population`.

        Returns:
            A row for each treatment. A median or a limit that is not reached is NaN.

        Example:
            >>> len(ea.bayes("example:simulated-survival").medians())
            3
        """
        return self.table("medians").frame()

    @with_plot_keywords
    def plot_hazard_ratios(self, **options: Any) -> "Figure":
        """Each treatment's hazard ratio over time, which is dashed beyond its evidence.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.bayes("example:simulated-survival").plot_hazard_ratios().savefig("hazard-ratios.svg")
        """
        return above("plots")("hazard ratios", self, **options)

    @with_plot_keywords
    def plot_survival(self, **options: Any) -> "Figure":
        """Each treatment's survival in the fit's `population`, which is dashed beyond its evidence.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.bayes("example:simulated-survival").plot_survival().savefig("survival.svg")
        """
        return above("plots")("survival", self, **options)


def _no_given_baseline() -> InputError:
    return refusal(
        "one `baseline_risk` cannot stand for a curve of survival",
        'Name a study with `population`, or set `hazards` to "cox".',
    )


def fit_hazards(source: Data, spec: BayesSpec, sampling: Sampling | None = None) -> HazardsFit:
    """Give `sampling` for a longer run than the spec's."""
    source = as_read(source)
    run = run_hazards(source, spec, sampling or spec.sampling)
    plan, posterior, effects = run.plan, run.posterior, run.effects
    resolved = {
        "hazards": plan.shape.kind,
        "powers": plan.shape.powers or None,
        "cuts": tuple(plan.ends[plan.ends < run.longest].tolist()),
        "population": run.curves.population,
        "horizon": run.horizon,
        "times": usual_times(run.curves) if spec.times is None else spec.times,
        "from_the_data": tuple(name for name in ("cuts", "times") if getattr(spec, name) is None),
        "prior": spec.user_priors.as_text(),
        "prior_distributions": run.model.describe_priors(),
    }
    fit = HazardsFit(
        source=source,
        data=plan.data,
        spec=spec,
        relative=effects,
        scope=run.scope,
        posterior=posterior.draws,
        link="log",
        curves=run.curves,
        model=record_of("bayes", spec, effects, link="log", at=None, structure=None, on_baseline=False, **resolved),
        statistics=posterior.statistics,
        diagnostics=posterior.diagnostics(),
        notes=tuple(hazard_notes(run)),
    )
    return primed(fit, plan=plan, **({"polynomials": run.polynomials} if run.polynomials else {}))
