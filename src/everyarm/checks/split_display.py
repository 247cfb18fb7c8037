"""How direct and indirect evidence are shown, by whichever method they were separated."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from everyarm.core.errors import refusal
from everyarm.core.notes import Note
from everyarm.core.tables import PARTS, Table, Types, beside
from everyarm.core.words import counted
from everyarm.results.effects import COMPARISON
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better

if TYPE_CHECKING:
    from everyarm.plots.look import Look

SPLIT_TITLE = "Direct and indirect evidence"
SPLIT_GUIDE = (
    "Direct evidence is from the trials that compare the two treatments, and indirect evidence from the rest of the "
    "network. The network estimate combines them. A small p shows that the two disagree."
)
SPLIT_TYPES: Types = {**COMPARISON, "studies": "count", "direct_share": "share", "p": "p"}
SPLIT_EFFECTS = "network", "direct", "indirect", "difference"


def with_both_sides(table: Table) -> Table:
    """As a report has it: the comparisons that have indirect evidence, less the columns that repeat the others."""
    if not len(table):
        return table
    table = table.take(np.flatnonzero(np.isfinite(table["indirect"])))
    trimmed = table.without("direct_share", "difference", *(beside("difference", part) for part in PARTS))
    return replace(trimmed, notes=tuple(note for note in table.notes if note.code != "about_difference"))


def as_exhibit(fit: FullFit, table: Table, title: str) -> Table:
    shown = with_both_sides(table).titled(title)
    if one_sided := len(fit.data.direct[0]) - len(shown):
        rest = counted(one_sided, "other direct comparison has", "other direct comparisons have")
        return shown.noting(Note("rows_left_out", f"{rest} no separate indirect estimate, and so no row."))
    return shown


def plot_node_split(fit: FullFit, better: Better | None = None, *, look: "Look") -> Any:
    """Direct, indirect and network estimates, for each comparison that has all three.

    Args:
        better: Whether "higher" or "lower" outcomes are good, to say which side favours whom.
        **options

    Returns:
        A matplotlib figure.

    Example:
        >>> ea.nma("example:antiplatelet").plot_node_split(better="lower").savefig("split.svg")
    """
    from everyarm.plots.forest import heading
    from everyarm.plots.forests import of_effects, row_of

    look.require_among(fit.treatments)
    rows, entries = [], with_both_sides(fit.table("node_split")).readable_rows()
    for entry in look.arranged(entries, lambda entry: [entry["treatment"], entry["versus"]]):
        rows.append(heading(look.comparison(entry["treatment"], entry["versus"])))
        for series, part in enumerate(("direct", "indirect", "network")):
            rows.append(row_of(part.capitalize(), entry, series, part))
    if not rows:
        raise refusal("no comparison has both direct and indirect evidence", "There is nothing to set side by side.")
    forest = of_effects(fit.on_link_scale, rows, better, ("treatment", "comparator"))
    if fit.estimand.at and not fit.relative.is_posterior:
        return replace(forest, caption="Each comparison is at its direct studies' own mean of the covariates.")
    return forest
