"""Published hazard ratios, each on its arm's row, and against the arm of its study that has none."""

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import refuse_any
from everyarm.core.notes import Note
from everyarm.readers.intervals import from_limits, log_of
from everyarm.readers.populations.labels import is_whole_study
from everyarm.readers.populations.results import Results, arms_with
from everyarm.readers.populations.tables import Table
from everyarm.readers.rows import Rows


def log_ratios(rows: Rows) -> Floats:
    return log_of(rows["ratio"]) if "ratio" in rows else rows.given("effect")


def hazard_ratios(summaries: Table, rows: Rows, is_wanted: Flags) -> tuple[Results, list[Note]]:
    """`is_wanted` marks the rows of the studies that have no reconstructed times."""
    if "ratio" not in rows and "effect" not in rows:
        return {}, []
    centre = "ratio" if "ratio" in rows else "effect"
    at, notes = summaries.headers.index(rows.cells[centre].headers[0]), []
    if centre == "ratio":
        summaries.require(rows[centre] <= 0, "a hazard ratio is not above zero", "If it is a log, head it log_hr.", at)
    log = log_ratios(rows)
    se = rows.given("log_se" if "log_se" in rows or centre == "ratio" else "se")
    if "lower" in rows and "upper" in rows:
        is_ratio = np.full(len(rows), centre == "ratio")
        remedy = "Give the limits of the ratio, and not of its log."
        summaries.require(is_ratio & (rows["lower"] <= 0), "a limit is not above zero", remedy, at)
        limits = from_limits(rows, centre, log, is_ratio, [])
        is_reference = (log == 0) & (rows["lower"] == rows["upper"])
        refuse_any(one for one in limits.problems if not is_reference[np.isin(rows.lines, one.lines)].all())
        if (is_wanted & np.isnan(se) & (limits.se.number > 0)).any():
            notes.append(Note("se_from_limits", limits.wording))
        se = np.where(np.isnan(se), limits.se.number, se)
    if centre == "ratio" and "se" in rows:
        header = rows.cells["se"].headers[0]
        found = "it could be the standard error of the hazard ratio, or of its log"
        remedy = "If it is of the log, head it se_log_hr. If not, divide it by the hazard ratio first."
        is_unclear = is_wanted & np.isnan(se) & (rows["se"] > 0)
        summaries.require(is_unclear, found, remedy, summaries.headers.index(header), {"column": {"log_se": header}})
    is_blank = (np.isnan(log) | (log == 0)) & (np.isnan(se) | (se == 0))
    is_compared = arms_with(summaries, is_wanted & ~is_blank)
    remedy = "Give the hazard ratio with its limits, under lower and upper, or the SE of its log, under se_log_hr."
    summaries.require(
        is_compared & (np.isnan(log) | ~(se > 0)), "a hazard ratio or its precision is missing", remedy, at
    )
    is_reference = np.zeros(len(rows), dtype=bool)
    for study in summaries.found.studies_of(is_compared):
        own = (summaries.studies == study) & ~is_whole_study(summaries)
        marked = own & is_blank & (log == 0)
        against = marked if marked.any() else own & is_blank
        remedy = "Give that arm a row of its own, with a hazard ratio of 1 (or a log of 0) and no limits."
        summaries.require(own & (against.sum() != 1), "it is unclear which arm a hazard ratio is against", remedy, at)
        is_reference |= against
    given = {"log_hazard_ratio": log, "se": se}
    return {
        name: np.select([is_compared, is_reference], [values, 0.0], np.nan) for name, values in given.items()
    }, notes
