"""What a check is. From it come a fit's methods, the command's `--show`, and its place in a report."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.checks.plain_fit import plain_fit
from everyarm.core.notes import Note
from everyarm.core.spec import Options
from everyarm.core.tables import Table
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better

# Those of the first two go to an appendix, unless they are of the primary model. The last two always do.
Section = Literal[
    "effects", "consistency", "heterogeneity", "small studies", "borrowing", "diagnostics", "borrowing details"
]
MOST_ROWS_SHOWN = 10
SIGNIFICANT = 0.05
NOT_OVER_TIME = "It is for one effect in each trial"
IN_TWO_STAGES = 'It can be had from `nma`, or with `hazards` "cox".'
WITHOUT_STRUCTURE = "It can be had from the model without classes, components or doses."


class Plot(NamedTuple):
    """A figure for a report, which is drawn only if the report is written."""

    name: str  # of its files
    title: str
    draw: Callable[..., Any]  # given a `look`: a matplotlib figure, or a `Forest`
    guide: str = ""  # how to read it
    is_detail: bool = False  # it belongs in an appendix, wherever its check goes


Exhibit = Table | Plot | str


def not_by_paths(fit: FullFit) -> str:
    """Why what follows from each trial's weight in an estimate cannot be had under a structure."""
    return f"It traces each estimate along paths of comparisons, which the {fit.structure_label} model does not follow."


def _nothing(*given: Any) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class Check:
    """The docstrings of `run` and `plot` are those of the methods, and the first line of `run`'s is its explanation."""

    name: str
    analysis: str  # the verb whose fits it takes
    title: str
    run: Callable[..., Table]  # of the fit, and then any options
    plot: Callable[..., Any] | None = None  # likewise. It imports what it needs of `plots` when it is called
    why_not: Callable[[Any], str | None] = _nothing  # the reason that it does not apply to a fit
    needs_arguments: bool = False  # so that it is not run with all the others
    # For a fit with classes, components or doses, it is of that model, of the plain one, or cannot be had.
    under_structure: Literal["same", "plain", "none"] = "same"
    over_time: tuple[str, ...] = ()  # the measures with which it takes a model of hazards over time

    # In a report:
    section: Section | None = None  # without one, its table is in the workbook and the JSON alone
    guide: str = ""  # how to read its table, and any plot that has no guide of its own
    in_reports: bool = True
    takes_order: bool = False  # of the treatments
    report_options: Callable[[Any], Options] = lambda fit: {}  # of `run`
    too_slow: Callable[[Any], Note | None] = _nothing  # the reason to leave it out for a fit
    exhibits: Callable[[Any, Table, Better | None], Iterable[Exhibit]] | None = None  # by default its table and plot
    finding: str | None = None  # the code of its table's note that is among the findings, for the primary model
    warning: Callable[[Table], Note | None] = _nothing
    method: Callable[[Any, Table], str | None] = _nothing  # its sentence in the methods
    citations: Mapping[str, str] = field(default_factory=dict)  # in full, by how that sentence gives each

    @property
    def explanation(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0]

    def applies_to(self, fit: FullFit) -> bool:
        return fit.analysis == self.analysis and self.reason_against(fit) is None

    def reason_against(self, fit: FullFit) -> str | None:
        if isinstance(fit, HazardsFit) and fit.measure.name not in self.over_time:
            return f"{NOT_OVER_TIME}. {IN_TWO_STAGES}"
        if fit.structure_label and self.under_structure == "none":
            return f"{not_by_paths(fit)} {WITHOUT_STRUCTURE}"
        if fit.structure_label and self.under_structure == "plain" and fit.data.group.any():
            return "It is of the model with an effect for each treatment, which needs a connected network."
        return self.why_not(self.subject(fit))

    def subject(self, fit: FullFit) -> FullFit:
        """The fit that it is worked out on."""
        return plain_fit(fit) if fit.structure_label and self.under_structure == "plain" else fit

    def exhibits_of(self, fit: FullFit, table: Table, better: Better | None) -> Iterable[Exhibit]:
        fit = self.subject(fit)
        if self.exhibits:
            return self.exhibits(fit, table, better)
        plots = [Plot(self.name.replace("_", "-"), self.title, partial(self.plot, fit))] if self.plot else []
        return [table.titled(self.title), *plots]


def largest(table: Table, column: str) -> Table:
    """The few rows that a report has room for."""
    return first_rows(table.take(np.argsort(-np.nan_to_num(table[column]), kind="stable")))


def first_rows(table: Table) -> Table:
    shown = table.take(range(min(len(table), MOST_ROWS_SHOWN)))
    rest = Note("rows_left_out", f"These are {len(shown)} of {len(table):,} rows. The workbook has them all.")
    return shown.noting(rest) if len(shown) < len(table) else shown
