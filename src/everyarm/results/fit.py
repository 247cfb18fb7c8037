"""What every fit offers, whether it has just been made or was loaded from JSON."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MethodType
from typing import TYPE_CHECKING, Any

from everyarm.core.hooks import above
from everyarm.core.notes import Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table
from everyarm.families.measures import Measure
from everyarm.results.effects import Comparisons
from everyarm.results.estimand import Estimand
from everyarm.results.result import Result
from everyarm.results.spec import Better, GivenBaseline

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result, ABC):
    """The result of `nma`, `bayes` or `borrow`. Its tables show ratios as ratios; `to_dict` keeps their logs.

    Each check that its analysis offers, such as `node_split`, is a method too: `dir(fit)` and docs/options.md list
    them, and `help(fit.node_split)` explains one.
    """

    relative: Comparisons
    model: Mapping[str, Any]  # every option as it was resolved, the priors and the version, for the record
    statistics: Mapping[str, Any]
    diagnostics: Mapping[str, Any]
    notes: Notes

    @property
    def analysis(self) -> str:
        """The verb that made it."""
        return self.model["analysis"]

    @property
    def treatments(self) -> tuple[str, ...]:
        """The names of all the treatments, the reference included."""
        return self.relative.treatments

    @property
    def reference(self) -> str:
        """The treatment that the others are compared with."""
        return self.relative.reference

    @property
    def estimand(self) -> Estimand:
        """What the effects estimate."""
        return self.relative.estimand

    @property
    def measure(self) -> Measure:
        """The measure of the effects, such as the odds ratio."""
        return self.relative.estimand.measure

    @property
    def structure_label(self) -> str | None:
        """Such as "additive" or "Emax", if classes, components or doses tie its effects together."""
        return self.model.get("structure")

    @property
    def level(self) -> float:
        """The level of the intervals, such as 0.95."""
        return self.relative.level

    @property
    def converged(self) -> bool:
        """Whether the fit converged. If not, its numbers must not be used."""
        return self.diagnostics["converged"]

    @property
    def note_details(self) -> list[dict[str, Any]]:
        """The code, severity, studies and text of each of the `notes`."""
        return note_details(self.notes)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in (methods := above("check_methods")(self.analysis)):
            return MethodType(methods[name], self)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *above("check_methods")(self.analysis)]

    @abstractmethod
    def table(self, name: str, *arguments: Any, **options: Any) -> Table:
        """Any of this fit's tables before it becomes a DataFrame: with typed columns, and ratios as their logs.

        Args:
            name: That of the method which gives it.
            *arguments: Those of that method.
            **options: Likewise.

        Returns:
            The table, whose `types`, `records()` and `frame()` are for use. Its other methods may change.

        Example:
            >>> ea.nma("example:antiplatelet").table("effects").types["estimate"]
            'ratio'
        """

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them: unrounded, with ratios on the log scale.

        Returns:
            The keys that docs/results.md lists.

        Example:
            >>> round(ea.nma("example:antiplatelet").to_dict()["effects"][0]["estimate"], 2)
            -0.71
        """

    def effects(self, reference: str | None = None) -> "DataFrame":
        """Each treatment against the reference.

        Args:
            reference: Another treatment to compare with, which needs no refit.

        Returns:
            A row for each other treatment, with its estimate and limits.

        Example:
            >>> ea.nma("example:antiplatelet").effects()["estimate"].round(2).tolist()
            [0.49, 0.56]
        """
        return self.table("effects", reference=reference).frame()

    def league(self) -> "DataFrame":
        """Every treatment against every other.

        Returns:
            A row for each `treatment` and `versus`, both ways round.

        Example:
            >>> len(ea.nma("example:antiplatelet").league())
            6
        """
        return self.table("league").frame()

    def ranks(self, better: Better | None = None, *, unanchored: bool = False) -> "DataFrame":
        """The treatments in order, best first.

        Args:
            better: Whether "higher" or "lower" outcomes are good. It must be given.
            unanchored: Also rank the treatments that no chain of trials links to the reference.

        Returns:
            Each one's score (P-score or SUCRA), its median rank, and the probability of each rank.

        Example:
            >>> ea.nma("example:antiplatelet").ranks(better="lower")["treatment"].tolist()
            ['Aspirin', 'Aspirin + dipyridamole', 'Control']
        """
        return self.table("ranks", better=better, unanchored=unanchored).frame()

    def risks(self, baseline_risk: GivenBaseline = None) -> "DataFrame":
        """The absolute risk, rate or mean under each treatment.

        Args:
            baseline_risk: The reference's, alone or followed by its 95% limits. By default it comes from the data.

        Returns:
            A row for each treatment, and for each threshold of an ordered outcome. Its notes say whom the figures are
            for, and over what period.

        Example:
            >>> ea.nma("example:antiplatelet").risks(baseline_risk=0.3)["estimate"].round(2).tolist()
            [0.17, 0.19, 0.3]
        """
        return self.table("risks", baseline_risk=baseline_risk).frame()

    def parameters(self) -> "DataFrame":
        """The model's other parameters, such as τ and any slopes.

        Returns:
            A row for each, on the scale of the model's link.

        Example:
            >>> ea.nma("example:antiplatelet").parameters()["parameter"].tolist()
            ['tau']
        """
        return self.table("parameters").frame()

    @with_plot_keywords
    def plot_forest(self, better: Better | None = None, **options: Any) -> "Figure":
        """Each treatment against the reference; for `borrow`, beside the result of the trials alone.

        Args:
            better: Whether "higher" or "lower" outcomes are good, to say which side favours whom.
            **options

        Returns:
            A matplotlib figure, whose `savefig` writes SVG, PNG or PDF.

        Example:
            >>> ea.nma("example:antiplatelet").plot_forest(better="lower").savefig("forest.pdf")
        """
        alone = self._of_trials_alone()
        fits = {"": self} if alone is None else {"With single-arm studies": self, "Trials only": alone}
        return above("plots")("forest", fits, better, **options)

    @with_plot_keywords
    def plot_league(self, **options: Any) -> "Figure":
        """Every comparison, as a heat map.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.nma("example:antiplatelet").plot_league().savefig("league.svg")
        """
        return above("plots")("league", self, **options)

    @with_plot_keywords
    def plot_ranks(self, better: Better | None = None, **options: Any) -> "Figure":
        """Each treatment's probability of each rank.

        Args:
            better: Whether "higher" or "lower" outcomes are good. It must be given.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.nma("example:antiplatelet").plot_ranks(better="lower").savefig("ranks.svg")
        """
        return above("plots")("ranks", self, better, **options)

    def _of_trials_alone(self) -> "Fit | None":
        return None
