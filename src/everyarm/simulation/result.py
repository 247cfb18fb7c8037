"""The result of a simulation study."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from everyarm.core.formats import UNDEFINED, number, percent
from everyarm.core.notes import Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table, Types, plain
from everyarm.render.blocks import Block, Grid, Heading, Paragraph
from everyarm.render.grids import grid
from everyarm.render.summary import describe, notes_block
from everyarm.results.result import FORMAT, Result
from everyarm.simulation.advice import Advice, advice_from

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

MEASURED: Types = {"coverage": "share", "bias": "number", "mse": "number", "length_change": "change", "score": "number"}
PERFORMANCE_TYPES: Types = {
    "scenario": "label",
    "method": "label",
    "estimand": "label",
    **MEASURED,
    **{f"{name}_mcse": "number" for name in MEASURED},
    "truth": "number",
    "replicates": "count",
    "not_converged": "count",
    "interpolated": "flag",
}


@dataclass(frozen=True, eq=False, repr=False)
class Simulated(Result):
    """The result of `simulate`."""

    table: Table
    settings: Mapping[str, Any]
    notes: Notes
    converged = True  # fits that did not are a finding here, and are counted in the table

    @cached_property
    def advice(self) -> Advice | None:
        """For a simulation `like` some data, a line on each method and which to use."""
        return advice_from(self.table, self.settings["level"]) if self.settings.get("like") else None

    def summary(self) -> "DataFrame":
        """How each method performed.

        Returns:
            For each scenario, method and estimand: the coverage, bias, mean squared error, change in interval length
            and interval score, each with its Monte Carlo error.

        Example:
            >>> ea.simulate("S13", methods="bp", replicates=1, workers=1).summary()["estimand"].tolist()[:3]
            ['pi1', 'pi2', 'log_or']
        """
        return self.table.frame()

    @with_plot_keywords
    def plots(self, **options: Any) -> "dict[str, Figure]":
        """Each method's performance across the scenarios, in the manner of the paper's Figures 2 to 5.

        Args:
            **options

        Returns:
            Matplotlib figures, by name.

        Example:
            >>> list(ea.simulate("S13", methods="bp", replicates=1, workers=1).plots())
            ['performance']
        """
        from everyarm.simulation.figures import performance_figures

        return performance_figures(self.table, self.settings, options)

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them.

        Returns:
            The `settings`, the `summary` and the `notes`; and after `like`, the `advice`.

        Example:
            >>> ea.simulate("S13", methods="bp", replicates=1, workers=1).to_dict()["settings"]["methods"]
            ['bp']
        """
        advice = self.advice and {
            "method": self.advice.method,
            "text": self.advice.sentence,
            "table": self.advice.table.records(),
        }
        return {
            "format": FORMAT,
            **({"advice": advice} if advice else {}),
            "settings": plain(self.settings),
            "summary": self.table.records(),
            "notes": plain(self.notes),
            "note_details": note_details(self.notes),
        }


@describe.register
def _describe(result: Simulated) -> Iterator[Block]:
    settings, records = result.settings, result.table.records()
    yield Heading(f"Simulation: {settings['replicates']:,} replicates, {settings['priors']} priors")
    header = "Method", "Estimand", "Coverage", "Bias", "MSE", "Length change", "Score", "Not converged"
    for name in settings["scenarios"]:
        rows = [row for row in records if row["scenario"] == name]
        cells = tuple(
            (row["method"], row["estimand"], *(_with_error(row, key) for key in MEASURED), str(row["not_converged"]))
            for row in rows
        )
        title = f"Scenario {name}, interpolated" if rows[0]["interpolated"] else f"Scenario {name}"
        yield Grid(f"{title} (with Monte Carlo errors)", header, cells, (False, False, *[True] * 6))
    yield from notes_block(result.notes)
    if advice := result.advice:
        yield grid(advice.table)
        yield Paragraph(advice.sentence)


def _with_error(row: Mapping[str, Any], key: str) -> str:
    if row.get(key) is None:
        return UNDEFINED
    shown = number if MEASURED[key] == "number" else percent
    return f"{shown(row[key])} ({shown(row[f'{key}_mcse'] or 0.0)})"
