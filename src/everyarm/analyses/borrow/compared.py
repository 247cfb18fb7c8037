"""Every borrowing method on one data set: Table 1 of Singh, Abrams and Bujkiewicz (2021)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from everyarm.analyses.borrow.beside_trials import CHANGE_TYPES
from everyarm.analyses.borrow.methods import METHODS
from everyarm.core.hooks import above
from everyarm.core.notes import Note, Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table, Types, plain
from everyarm.results.fit import Fit
from everyarm.results.result import FORMAT, Summarised
from everyarm.results.spec import Better

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

METHODS_TYPES: Types = {
    "method": "label",
    "evidence": "label",
    "estimand": "label",
    "treatment": "label",
    "reference": "absolute",
    "treated": "absolute",
    **CHANGE_TYPES,
    "dic": "number",
}


@dataclass(frozen=True, eq=False, repr=False)
class MethodsCompared(Summarised):
    """The result of `borrow` with the method "all"."""

    fits: Mapping[str, Fit]  # by label: the methods, and then the models of the trials alone
    table: Table
    notes: Notes
    refused: Mapping[str, Note] = field(default_factory=dict)  # why each missing method is missing, by label

    @property
    def converged(self) -> bool:
        """Whether every fit did."""
        return all(fit.converged for fit in self.fits.values())

    @property
    def first(self) -> Fit:
        """All share its measure, reference and level."""
        return next(iter(self.fits.values()))

    @property
    def methods(self) -> dict[str, Fit]:
        """The fits that borrow, by label."""
        return {method.label: self.fits[method.label] for method in METHODS.values() if method.label in self.fits}

    @property
    def title(self) -> str:
        return "Trials with single-arm studies: every method"

    @property
    def printed_tables(self) -> list[Table]:
        return [self.table.without("treatment") if len(set(self.table["treatment"])) == 1 else self.table]

    def effects(self) -> "DataFrame":
        """The methods side by side.

        Returns:
            For each method and treatment: the absolute outcomes, the effect, the change in the length of its interval
            from that of the trials alone, and the DIC.

        Example:
            >>> ea.borrow("example:spondylitis", method="all").effects()["method"].tolist()[:2]
            ['RBP', 'HCP']
        """
        return self.table.frame()

    @with_plot_keywords
    def plot(self, better: Better | None = None, **options: Any) -> "Figure":
        """A forest plot of the methods.

        Args:
            better: Whether "higher" or "lower" outcomes are good, to say which side favours whom.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.borrow("example:spondylitis", method="all").plot(better="higher").savefig("methods.svg")
        """
        return above("plots")("methods", self.table, self.first, better, **options)

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them: unrounded, with ratios on the log scale.

        Returns:
            The `table`, each of the `fits` by its label, and the `notes`.

        Example:
            >>> ea.borrow("example:spondylitis", method="all").to_dict()["fits"]["HCP"]["estimand"]
            'marginal'
        """
        return {
            "format": FORMAT,
            "table": self.table.records(),
            "table_details": self.table.details(),
            "fits": {label: fit.to_dict() for label, fit in self.fits.items()},
            "notes": plain(self.notes),
            "note_details": note_details(self.notes),
        }
