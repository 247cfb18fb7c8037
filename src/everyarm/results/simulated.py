"""The result of a simulation study."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from everyarm.data.storage import as_csv, write_atomically
from everyarm.results.display import Displayed
from everyarm.results.fit import FORMAT
from everyarm.results.table import Table, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Simulated(Displayed):
    table: Table
    settings: Mapping[str, Any]
    notes: tuple[str, ...]
    converged = True  # fits that did not are a finding here, and are counted in the table

    def summary(self) -> "DataFrame":
        """Coverage, bias, mean squared error and change in interval length, each with its Monte Carlo error."""
        return self.table.frame()

    def plots(self) -> "dict[str, Figure]":
        """In the manner of the paper's Figures 2 to 5, by name."""
        from everyarm.reporting.plots.simulation import performance_figures

        return performance_figures(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "settings": plain(self.settings),
            "summary": self.table.records(),
            "notes": plain(self.notes),
        }

    def write(self, folder: Path) -> None:
        """Into the run's own folder, replacing its earlier summary."""
        from everyarm.reporting.plots.style import rendered

        write_atomically(
            folder / "summary.csv", as_csv([self.table.columns, *(row.values() for row in self.table.records())])
        )
        for name, figure in self.plots().items():
            write_atomically(folder / f"{name}.svg", rendered(figure, "svg"))
