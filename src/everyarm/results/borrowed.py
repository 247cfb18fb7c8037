"""A borrowing fit beside its RCT-only counterpart."""

from dataclasses import replace

import numpy as np

from everyarm.results.fit import Fit
from everyarm.results.table import LIMITS, Table


def beside_rct_only(fit: Fit, of: str = "effects") -> Table:
    """The table of effects or of risks, with the RCT-only figures and the change in the length of each interval."""
    table, alone = fit.table(of), fit.rct_only().table(of)
    rows = {name: row for row, name in enumerate(alone["treatment"])}
    at = np.array([rows.get(name, -1) for name in table["treatment"]])
    matched = {part: np.append(alone[part], np.nan)[at] for part in ("estimate", "se", *LIMITS)}
    change = (table["upper"] - table["lower"]) / (matched["upper"] - matched["lower"]) - 1
    columns = {name: column for name, column in table.columns.items() if name != "versus"}
    columns |= {"rct_only" if part == "estimate" else f"rct_only_{part}": column for part, column in matched.items()}
    notes = ("The lengths of the intervals are compared on the log scale.",) if table.ratios else ()
    ratios = ("estimate", "rct_only") if table.ratios else ()
    return replace(table, columns=columns | {"length_change": change}, ratios=ratios, notes=table.notes + notes)
