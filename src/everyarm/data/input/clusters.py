"""Cluster-randomised trials."""

from dataclasses import replace

import numpy as np

from everyarm.data.errors import quoted
from everyarm.data.input.rows import Rows


def with_design_effects(rows: Rows) -> tuple[Rows, list[str]]:
    """A cluster trial's effective size, in whole patients as in the Cochrane Handbook."""
    if "design_effect" not in rows:
        return rows, []
    by_study = {study: value for study, value in zip(rows.text("study"), rows["design_effect"].tolist()) if value > 1}
    inflation = np.array([by_study.get(study, 1.0) for study in rows.text("study")])
    changed = {"se": rows["se"] * np.sqrt(inflation)} if "se" in rows else {}
    changed |= {role: np.round(rows[role] / inflation) for role in ("events", "n") if role in rows}
    if "n" in rows:
        changed["n"] = np.maximum(changed["n"], 1 + (rows.kind == "continuous"))
    if "exposure" in rows:
        changed["exposure"] = rows["exposure"] / inflation
    rows = rows.having(**{role: rows.cells[role].holding(values) for role, values in changed.items()})
    covariances = {study: matrix * by_study.get(study, 1.0) for study, matrix in rows.covariances.items()}
    note = f"The sizes of {quoted(by_study)} were divided by their design effects, and counts rounded."
    return replace(rows, covariances=covariances), [note] * bool(by_study)
