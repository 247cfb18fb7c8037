"""A fit that holds posterior draws."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.defaults import RUNS
from everyarm.core.errors import InputError, refusal
from everyarm.core.files import write_new
from everyarm.core.hooks import above
from everyarm.core.kinds import Place
from everyarm.core.notes import Note
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.summaries import Summary, summarise
from everyarm.core.tables import EFFECT_MARKS, NOT_CONVERGED, Table, Types
from everyarm.engines.jags import Exportable, export_files
from everyarm.families.links import LinkName
from everyarm.results.arviz_export import to_arviz
from everyarm.results.economic import JointDraws, about_source, draws_table, nothing_to_draw
from everyarm.results.effects import effect_name, risk_name
from everyarm.results.full_fit import FullFit, size_of
from everyarm.results.spec import DrawsSpec, GivenBaseline, PredictionSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

IN_OWN_TABLES = "component", "interaction", "class_mean", "undosed"  # parameters that are effects


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PosteriorFit(FullFit):
    posterior: Mapping[str, Floats]  # each (chains, draws)
    link: LinkName
    unidentified: tuple[str, ...] = ()  # among those, since their draws show only the priors

    @property
    def seed(self) -> int:
        """The seed of the sampler, and of whatever is drawn from its results."""
        return self.model["seed"]

    @property
    def description(self) -> str:
        return f"{size_of(self)}; {self.link} link; {self.model['priors']} priors; {self.estimand.kind} effects."

    @cached_property
    def parameter_summaries(self) -> Mapping[str, Summary]:
        results = {name(treatment) for treatment in self.treatments for name in (effect_name, risk_name)}
        return {
            name: Summary(np.nan) if name in self.unidentified else summarise(one.ravel(), self.level)
            for name, one in self.posterior.items()
            if name not in results and name.partition("[")[0] not in IN_OWN_TABLES
        }

    @abstractmethod
    def _joint_draws(self, predictive: bool, baseline_risk: GivenBaseline) -> JointDraws: ...

    @abstractmethod
    def _source_of_draws(self) -> str:
        """The model, in words."""

    @abstractmethod
    def _run_until(self, ess: int) -> Self:
        """The same fit, with at least so many effective draws."""

    @abstractmethod
    def _exports(self) -> Mapping[str, Exportable]:
        """Each model for JAGS, by its folder."""

    def _chains(self) -> dict[str, Floats]:
        chains = dict(self.posterior)
        shape = next(iter(chains.values())).shape
        outcomes, cuts = self._joint_draws(False, None).outcomes, self.relative.cuts
        for at, name in enumerate(self.treatments if outcomes else ()):
            assert outcomes is not None
            own = {risk_name(name): outcomes.draws[at]}
            if cuts and outcomes.by_threshold is not None:
                own = dict(
                    zip((risk_name(name, cuts.thresholds[one]) for one in cuts.placed), outcomes.by_threshold[at])
                )
            is_open = effect_name(name) in self.unidentified
            chains |= {key: np.nan * one.reshape(shape) if is_open else one.reshape(shape) for key, one in own.items()}
        return chains | {name: np.full(shape, np.nan) for name in self.unidentified}

    def draws(self) -> "DataFrame":
        """Every posterior draw.

        Returns:
            A row for each `chain` and `draw`, and a column for each quantity. Ratios are on the log scale.

        Example:
            >>> list(ea.bayes("example:antiplatelet").draws())[:3]
            ['chain', 'draw', 'effect[Aspirin]']
        """
        table = chains_table(self._chains()).noting(*self.estimand.notes)
        table = table.noting(*(note for note in self.notes if note.code in EFFECT_MARKS))
        if self.scope is not None:
            table = table.noting(self.scope.sentence("absolute outcome"))
        return table.marked_unless(self.converged).frame()

    def to_arviz(self) -> Any:
        """The draws for ArviZ, which the `arviz` extra installs.

        Returns:
            ArviZ's own object, with a `posterior` group.

        Example:
            >>> ea.bayes("example:antiplatelet").to_arviz().posterior.sizes["chain"]
            4
        """
        exported = to_arviz(self._chains())
        if not self.converged:
            exported.posterior.attrs["warning"] = str(NOT_CONVERGED)
        return exported

    def economic_draws(
        self, runs: int = RUNS, predictive: bool = False, baseline_risk: GivenBaseline = None
    ) -> "DataFrame":
        """Joint draws for an economic model. The model is run for longer if they would not be independent.

        Args:
            runs: How many rows to give: one for each probabilistic run.
            predictive: Give them for a new setting, and not for the trials' average.
            baseline_risk: The reference's, alone or followed by its 95% limits. By default it comes from the data.

        Returns:
            The effects, with ratios on the log scale, and the absolute outcomes where there is a baseline.

        Example:
            >>> draws = ea.bayes("example:antiplatelet").economic_draws(runs=1000)
            >>> len(draws), list(draws)[:2]
            (1000, ['run', 'log_OR[Aspirin]'])
        """
        return economic_table(self, runs, predictive, baseline_risk).frame()

    def save_draws(
        self, path: str | PathLike[str], runs: int = RUNS, predictive: bool = False, baseline_risk: GivenBaseline = None
    ) -> None:
        """Write `economic_draws` to a spreadsheet.

        Args:
            path: A new file, ending in .csv or .xlsx.
            runs: How many rows to write: one for each probabilistic run.
            predictive: Give them for a new setting, and not for the trials' average.
            baseline_risk: The reference's, alone or followed by its 95% limits. By default it comes from the data.

        Returns:
            Nothing.

        Example:
            >>> ea.bayes("example:antiplatelet").save_draws("draws.xlsx", runs=1000)
        """
        file = Path(Place().read("path", path))
        above("table_file")(economic_table(self, runs, predictive, baseline_risk), file)

    def export_jags(self, folder: str | PathLike[str]) -> None:
        """Write the model, its data and starting values, to check the result with another sampler.

        Args:
            folder: Where to write them. Run `jags run.cmd` there.

        Returns:
            Nothing.

        Example:
            >>> ea.bayes("example:antiplatelet").export_jags("jags-model")
        """
        place = Path(Place().read("folder", folder))
        write_new({place / name: text.encode() for name, text in export_files(self._exports()).items()})

    @with_plot_keywords
    def plot_traces(self, **options: Any) -> "Figure":
        """The traces and densities of the quantities that mixed least well.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.bayes("example:antiplatelet").plot_traces().savefig("traces.svg")
        """
        return above("plots")("traces", self, **options)


def chains_table(chains: Mapping[str, Floats]) -> Table:
    chain, draw = np.indices(next(iter(chains.values())).shape).reshape(2, -1) + 1
    columns = {"chain": chain, "draw": draw} | {name: one.ravel() for name, one in chains.items()}
    types: Types = {**dict.fromkeys(chains, "number"), "chain": "count", "draw": "count"}
    return Table("Draws", columns, types)


def no_predictive_draws() -> InputError:
    return refusal("this model has no predictive draws", "Use `bayes`, without regression on baseline risk.")


def economic_table(
    fit: PosteriorFit, runs: int = RUNS, predictive: bool = False, baseline_risk: GivenBaseline = None
) -> Table:
    runs, predictive = DrawsSpec(runs=runs).runs, PredictionSpec(predictive=predictive).predictive
    if not fit.relative.has_estimates:
        raise nothing_to_draw(fit.relative)
    if fit.converged and fit.diagnostics["ess"] < 2 * runs:
        fit = fit._run_until(2 * runs)
    if not fit.converged or (baseline_risk is None and fit.baseline and not fit.baseline.converged):
        raise refusal(
            "the sampler did not converge, so its draws are unfit for an economic model",
            "Leave `draws` out, or ask for more.",
        )
    joint = fit._joint_draws(predictive, baseline_risk)
    return draws_table(
        fit.relative, joint, fit.posterior.get("tau"), runs, fit.seed, tuple(_about_draws(fit, predictive))
    )


def _about_draws(fit: PosteriorFit, predictive: bool) -> Iterator[Note]:
    yield about_source(fit._source_of_draws(), fit.relative, fit.seed)
    if predictive and fit.is_random:
        yield Note("predictive", "They are for a new setting, and so include the variation between trials.")
    elif predictive:
        yield Note(
            "predictive", "Under a common effect, `predictive` widens only a baseline that is pooled from the trials."
        )
    if "tau" in fit.posterior:
        yield Note("tau_scale", f"tau is {fit.tau_meaning}.")
