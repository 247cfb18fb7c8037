"""The result of `extrapolate`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from everyarm.analyses.extrapolate import tables
from everyarm.analyses.extrapolate.arms import FittedArm
from everyarm.analyses.extrapolate.cycles import draws_table
from everyarm.analyses.extrapolate.model import Model
from everyarm.analyses.extrapolate.spec import CyclesSpec, ExtrapolationSpec
from everyarm.analyses.extrapolate.wording import conclusions_of, notes_on
from everyarm.core.hooks import above
from everyarm.core.kinds import Choice, Place
from everyarm.core.notes import Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.spec import Options, checked, options_of, with_keywords
from everyarm.core.tables import Table, plain
from everyarm.core.words import counted
from everyarm.data.dataset import Origin
from everyarm.data.life_table import LifeTable
from everyarm.readers.life_tables import read_life_table
from everyarm.results.result import FORMAT, Summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Times = float | Sequence[float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Extrapolation(Summarised):
    """Each arm's fitted curves, and what is assumed beyond the data. It holds no patient's row."""

    arms: tuple[FittedArm, ...]
    spec: ExtrapolationSpec  # in which a life table is only named
    life_table: LifeTable | None
    data_notes: Notes
    origins: tuple[Origin, ...]

    converged = True  # a fit that did not is never used

    @cached_property
    def model(self) -> Model:
        """Each arm's curve, under the assumptions."""
        return Model(self.arms, self.spec, self.life_table)

    @cached_property
    def notes(self) -> Notes:  # type: ignore[override]
        """On the data, on what was assumed, and on what could not be fitted."""
        return *self.data_notes, *notes_on(self.model)

    @cached_property
    def conclusions(self) -> list[str]:
        """For each study, how far apart the tails of its families lie."""
        return conclusions_of(self.model)

    @property
    def title(self) -> str:
        arms, studies = counted(len(self.model.arms), "arm"), counted(len(self.model.studies), "study", "studies")
        return f"Survival beyond the data: {arms} in {studies}"

    @property
    def summaries(self) -> tuple[str, ...]:
        """The names of the tables that sum up its curves."""
        return "medians", "rmst", *(["differences"] if self.model.has_comparisons else []), "tails"

    @property
    def printed_tables(self) -> list[Table]:
        return [self.table(name) for name in ("aic", *self.summaries)]

    def table(self, name: str, times: Times | None = None) -> Table:
        """Any of its tables, with typed columns, as a report shows it.

        Args:
            name: "fits", "aic", "parameters", "covariance", "medians", "rmst", "differences" or "tails"; or with
                `times`, "survival", "hazard" or "hazard_ratios".
            times: One or several, in the data's unit.

        Returns:
            A `Table`.

        Example:
            >>> ea.extrapolate("example:simulated-survival").table("medians").title
            'Median survival'
        """
        if times is None:
            return tables.WHOLE[Choice(choices=tuple(tables.WHOLE)).read("name", name)](self.model)
        return tables.AT_TIMES[Choice(choices=tuple(tables.AT_TIMES)).read("name", name)](self.model, times)

    @with_keywords(options_of(ExtrapolationSpec).values())
    def assuming(self, **options: Any) -> "Extrapolation":
        """The same fits under other assumptions, for a scenario. It needs no data.

        Args:
            **options

        Returns:
            A result with these options changed, and the others as they were.

        Example:
            >>> ea.extrapolate("example:simulated-survival").assuming(family="weibull").rmst()["family"][0]
            'weibull'
        """
        spec = replace(self.spec, **checked(options, options_of(ExtrapolationSpec)))
        life_table = life_table_for(spec) if "life_table" in options else self.life_table
        return assembled(self.arms, spec, life_table, self.data_notes, self.origins)

    def fits(self) -> "DataFrame":
        """How well each family fits each arm.

        Returns:
            A row for each, with `loglik`, `aic` and `bic`, and the `problem` of one that cannot be used.

        Example:
            >>> ea.extrapolate("example:simulated-survival").fits()["family"][1]
            'weibull'
        """
        return self.table("fits").frame()

    def parameters(self) -> "DataFrame":
        """Each usable curve's parameters, on the scale where they are drawn.

        Returns:
            A row for each parameter, with its standard error and limits.

        Example:
            >>> ea.extrapolate("example:simulated-survival").parameters()["parameter"][0]
            'log_rate'
        """
        return self.table("parameters").frame()

    def covariance(self) -> "DataFrame":
        """Each usable curve's covariance matrix, with its Cholesky factor and its formula.

        Returns:
            A row for each parameter, with its row of both matrices.

        Example:
            >>> ea.extrapolate("example:simulated-survival").covariance()["formula"][0]
            'EXP(-EXP(log_rate)*t)'
        """
        return self.table("covariance").frame()

    def medians(self) -> "DataFrame":
        """Each arm's median survival.

        Returns:
            A row for each arm, marked `extrapolated` if the median lies beyond its follow-up.

        Example:
            >>> ea.extrapolate("example:simulated-survival").medians()["patients"].sum().item()
            1200
        """
        return self.table("medians").frame()

    def rmst(self) -> "DataFrame":
        """Each arm's mean survival, restricted to the time `until`.

        Returns:
            A row for each arm, with the share of its mean that lies beyond its follow-up.

        Example:
            >>> ea.extrapolate("example:simulated-survival", until=120).rmst()["extrapolated"].all().item()
            True
        """
        return self.table("rmst").frame()

    def differences(self) -> "DataFrame":
        """Each arm's restricted mean, less that of its study's reference.

        Returns:
            A row for each arm that has a reference.

        Example:
            >>> ea.extrapolate("example:simulated-survival").differences().columns.tolist()[:3]
            ['study', 'treatment', 'versus']
        """
        return self.table("differences").frame()

    def tails(self) -> "DataFrame":
        """How far the restricted means depend on the family.

        Returns:
            A row for each arm, and a column for each family.

        Example:
            >>> ea.extrapolate("example:simulated-survival").tails().columns[-1]
            'rp2'
        """
        return self.table("tails").frame()

    def survival(self, times: Times) -> "DataFrame":
        """Each arm's survival at some times.

        Args:
            times: One or several, in the data's unit.

        Returns:
            A row for each arm and time, marked `extrapolated` beyond the arm's follow-up.

        Example:
            >>> ea.extrapolate("example:simulated-survival").survival([0, 120])["estimate"][0].item()
            1.0
        """
        return tables.AT_TIMES["survival"](self.model, times).frame()

    def hazard(self, times: Times) -> "DataFrame":
        """Each arm's hazard at some times, in events for each unit of time.

        Args:
            times: One or several, in the data's unit.

        Returns:
            A row for each arm and time, marked `extrapolated` beyond the arm's follow-up.

        Example:
            >>> ea.extrapolate("example:simulated-survival").hazard([1, 120])["extrapolated"].tolist()[:2]
            [False, True]
        """
        return tables.AT_TIMES["hazard"](self.model, times).frame()

    def hazard_ratios(self, times: Times) -> "DataFrame":
        """The hazard ratio that each arm's curve implies, against its study's reference.

        Args:
            times: One or several, in the data's unit.

        Returns:
            A row for each comparison and time, marked `extrapolated` beyond either arm's follow-up.

        Example:
            >>> ea.extrapolate("example:simulated-survival").hazard_ratios([6, 120])["time"].tolist()[:2]
            [6.0, 120.0]
        """
        return tables.AT_TIMES["hazard_ratios"](self.model, times).frame()

    def _draws(self, study: str | None, options: Options) -> Table:
        return draws_table(self.model, CyclesSpec(**checked(options, options_of(CyclesSpec))), study)

    @with_keywords(options_of(CyclesSpec).values())
    def draws(self, study: str | None = None, **options: Any) -> "DataFrame":
        """Draws of survival at each cycle of an economic model.

        Args:
            study: The only one to take. By default, all.
            **options

        Returns:
            For each arm, a row for its estimate and one for each run, with a column for each cycle.

        Example:
            >>> ea.extrapolate("example:simulated-survival", until=120).draws(cycle=3, runs=10).columns[-1]
            'S(120)'
        """
        return self._draws(study, options).frame()

    @with_keywords(options_of(CyclesSpec).values())
    def save_draws(self, path: str | PathLike[str], study: str | None = None, **options: Any) -> None:
        """Write `draws` to a file for a spreadsheet.

        Args:
            path: A new file, ending in .csv or .xlsx.
            study: The only one to take. By default, all.
            **options

        Returns:
            Nothing.

        Example:
            >>> ea.extrapolate("example:simulated-survival", until=120).save_draws("draws.csv", cycle=3, runs=10)
        """
        above("table_file")(self._draws(study, options), Path(Place().read("path", path)))

    def save_parameters(self, path: str | PathLike[str]) -> None:
        """Write `covariance` to a file, for a spreadsheet that draws the curves itself.

        Args:
            path: A new file, ending in .csv or .xlsx.

        Returns:
            Nothing.

        Example:
            >>> ea.extrapolate("example:simulated-survival").save_parameters("parameters.xlsx")
        """
        above("table_file")(self.table("covariance"), Path(Place().read("path", path)))

    @with_plot_keywords
    def plot_survival(self, study: str | None = None, **options: Any) -> "Figure":
        """Each arm's survival under every family, over its Kaplan-Meier curve.

        Args:
            study: The only one to take. By default, all.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> curves = ea.extrapolate("example:simulated-survival")
            >>> curves.plot_survival(curves.arms[0].study).savefig("survival.png")
        """
        return above("plots")("extrapolated survival", self, study, **options)

    @with_plot_keywords
    def plot_hazard(self, study: str | None = None, **options: Any) -> "Figure":
        """Each arm's hazard under every family, over its observed hazard.

        Args:
            study: The only one to take. By default, all.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> curves = ea.extrapolate("example:simulated-survival")
            >>> curves.plot_hazard(curves.arms[0].study).savefig("hazard.png")
        """
        return above("plots")("extrapolated hazard", self, study, **options)

    @with_plot_keywords
    def plot_hazard_ratios(self, study: str | None = None, **options: Any) -> "Figure":
        """The hazard ratio that each family implies, against the study's reference.

        Args:
            study: The only one to take. By default, all.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> curves = ea.extrapolate("example:simulated-survival")
            >>> curves.plot_hazard_ratios(curves.arms[0].study).savefig("hazard_ratios.png")
        """
        return above("plots")("extrapolated hazard ratios", self, study, **options)

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them, unrounded.

        Returns:
            Each table's rows, under `extrapolation`; the `options`; and the fitted `arms`, which `load` needs.

        Example:
            >>> ea.extrapolate("example:simulated-survival", until=120).to_dict()["until"]
            120.0
        """
        document = {
            "format": FORMAT,
            "options": self.spec.changed(),
            "until": self.model.until,
            "extrapolation": {name: self.table(name).records() for name in ("fits", *self.summaries)},
            "arms": [asdict(arm) for arm in self.arms],
            "life_table": self.life_table and asdict(self.life_table),
            "origins": list(map(asdict, self.origins)),
            "conclusions": self.conclusions,
            "notes": self.notes,
            "note_details": note_details(self.notes),
            "data_notes": note_details(self.data_notes),
        }
        return plain(document)


def life_table_for(spec: ExtrapolationSpec) -> LifeTable | None:
    return None if spec.life_table is None else read_life_table(spec.life_table)


def assembled(
    arms: tuple[FittedArm, ...],
    spec: ExtrapolationSpec,
    life_table: LifeTable | None,
    data_notes: Notes,
    origins: tuple[Origin, ...],
) -> Extrapolation:
    """Assumptions that these arms cannot bear are refused now, and not when a table is first asked for."""
    named = replace(spec, life_table=life_table and life_table.name)
    result = Extrapolation(arms=arms, spec=named, life_table=life_table, data_notes=data_notes, origins=origins)
    result.model.require_usable()
    return result
