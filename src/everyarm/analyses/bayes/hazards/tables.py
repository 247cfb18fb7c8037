"""The tables of a model of hazards. Whatever lies beyond its evidence is marked as extrapolated."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.core.limits import require_within
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.summaries import Summary, summarise
from everyarm.core.tables import Table, Types, beside
from everyarm.families.measures import HR
from everyarm.results.effects import Effects, about_marks
from everyarm.results.survival_curves import SurvivalCurves

LABELS: Types = {"treatment": "label", "versus": "label", "time": "number", "evidence_ends": "number"}
ABOUT_ENDS = Note(
    "about_evidence_ends",
    "A comparison's evidence ends when no chain of trials with curves has patients at risk in all its arms.",
)


def _stacked(draws: Iterable[Floats], level: float, name: str = "estimate") -> dict[str, Any]:
    parts = zip(*(summarise(np.atleast_2d(one), level) for one in draws))
    return Summary(*map(np.concatenate, parts)).columns(name)


def _for_whom(curves: SurvivalCurves, what: str) -> Note:
    return Note("population", f'{what} for patients like those in "{curves.population}".', [curves.population])


def _marked(table: Table, is_beyond: Any, *beyond: Note) -> Table:
    marks = {"extrapolated": np.asarray(is_beyond)}
    notes = (*about_marks(marks), *beyond) if marks["extrapolated"].any() else ()
    return replace(table, columns={**table.columns, **marks}).noting(*notes)


def _after_the_end(curves: SurvivalCurves, last: float) -> Notes:
    text = f"That study's follow-up ends at time {curves.end:.3g}, after which its last hazard is carried on."
    return (Note("baseline_carried_on", text).advising("`extrapolate` compares tails."),) if last > curves.end else ()


def hazard_ratio_table(effects: Effects, curves: SurvivalCurves, times: Floats, versus: int) -> Table:
    others = [at for at in range(len(effects.treatments)) if at != versus]
    ends, every_time = np.repeat(curves.evidence[others, versus], len(times)), np.tile(times, len(others))
    columns = {
        "treatment": [effects.treatments[at] for at in others for _ in times],
        "versus": [effects.treatments[versus]] * len(ends),
        "time": every_time,
        **_stacked((curves.log_hazard_ratios(times, at, versus) for at in others), effects.level),
        "evidence_ends": ends,
    }
    title = f"Hazard ratios over time, against {effects.treatments[versus]}"
    table = Table(title, columns, {**LABELS, "estimate": "ratio"}, (ABOUT_ENDS,), HR.name, effects.interval)
    return _marked(table, every_time > ends)


def survival_table(effects: Effects, curves: SurvivalCurves, times: Floats) -> Table:
    ends, every_time = np.repeat(curves.curve_ends, len(times)), np.tile(times, len(effects.treatments))
    columns = {
        "treatment": [name for name in effects.treatments for _ in times],
        "time": every_time,
        **_stacked(curves.survival(times), effects.level),
        "evidence_ends": ends,
    }
    table = effects.table(
        "Survival", columns, {**LABELS, "estimate": "absolute"}, notes=[_for_whom(curves, "Survival is")]
    )
    return _marked(table, every_time > ends, *_after_the_end(curves, times.max()))


def restricted_mean_table(effects: Effects, curves: SurvivalCurves, horizon: float) -> Table:
    means = curves.restricted_means(horizon)
    columns = {"treatment": effects.treatments, **_stacked([means], effects.level)}
    differences = _stacked([means - means[effects.versus]], effects.level, "difference")
    is_reference = np.arange(len(means)) == effects.versus
    columns |= {name: np.where(is_reference, np.nan, column) for name, column in differences.items()}
    notes = (
        _for_whom(curves, "The restricted means are"),
        Note("about_differences", f'Each difference is from "{effects.reference}".'),
    )
    types: Types = {**LABELS, "estimate": "absolute", "difference": "estimate"}
    table = effects.table(f"Restricted mean survival up to time {horizon:g}", columns, types, notes=notes)
    is_beyond = horizon > curves.curve_ends
    if is_beyond[effects.versus] and not is_beyond.all():
        text = f'The curve of "{effects.reference}" is extrapolated, and so is every difference from it.'
        table = table.noting(Caution("reference_extrapolated", text, treatments=[effects.reference]))
    return _marked(table, is_beyond, *_after_the_end(curves, horizon))


def median_table(effects: Effects, curves: SurvivalCurves) -> Table:
    found = _stacked([curves.medians()], effects.level)
    is_reached = {part: found[part] < curves.end * (1 - 1e-9) for part in ("estimate", "lower", "upper")}
    columns = {part: np.where(flags, found[part], np.nan) for part, flags in is_reached.items()}
    notes = [_for_whom(curves, "The medians are")]
    if not is_reached["upper"].all():
        text = f"A median or a limit is blank if it is not reached by time {curves.end:.3g}, when that study ends."
        notes.append(Note("median_not_reached", text))
    table = effects.table(
        "Median survival", {"treatment": effects.treatments, **columns}, {**LABELS, "estimate": "absolute"}, notes=notes
    )
    return _marked(table, found["estimate"] > curves.curve_ends * (1 + 1e-9))


def risk_table(effects: Effects, curves: SurvivalCurves, horizon: float, scope: Note) -> Table:
    """Of the event by the horizon."""
    risks = curves.risks(horizon)
    columns = {"treatment": effects.treatments, **_stacked([risks], effects.level)}
    columns |= _stacked([1000 * (risks - risks[effects.versus])], effects.level, "per_1000")
    del columns["per_1000_se"]
    about = Note("per_1000", "Per 1,000: the difference from the reference in each 1,000 patients.")
    types: Types = {**LABELS, "estimate": "absolute", "per_1000": "per_1000"}
    table = effects.table("Absolute risks", columns, types, notes=[scope, about])
    return _marked(table, horizon > curves.curve_ends, *_after_the_end(curves, horizon))


def by_time(table: Table) -> Table:
    """As it is shown: a row for each treatment, and a column for each time."""
    times = list(dict.fromkeys(table["time"].tolist()))
    first = table["time"] == times[0]
    columns = {"treatment": table["treatment"][first].tolist()}
    types, headers = dict(table.types), {}
    for at, time in enumerate(times):
        name, rows = f"time_{at + 1}", table["time"] == time
        columns[name], types[name], headers[name] = table["estimate"][rows], table.types["estimate"], f"At {time:g}"
        columns |= {beside(name, part): table[part][rows] for part in ("lower", "upper", "extrapolated")}
        types[beside(name, "extrapolated")] = "flag"
    columns["evidence_ends"] = table["evidence_ends"][first]
    return replace(table, columns=columns, types=types, headers=headers)


def draws_over_time(
    effects: Effects, whole: SurvivalCurves, times: Floats, chosen: Ints
) -> tuple[dict[str, Floats], Notes]:
    """The further columns of an economic model's draws."""
    names, versus = effects.treatments, effects.versus
    require_within("cells in a table", 2 * len(names) * len(times) * len(chosen), "Give fewer `times` or `runs`.")
    coefficients, baseline = whole.coefficients[..., chosen], whole.log_baseline[:, chosen]
    curves = replace(whole, coefficients=coefficients, log_baseline=baseline)

    def columns_of(heading: str, at: int, draws: Floats, end: float) -> dict[str, Floats]:
        marks = np.where(times > end, " extrapolated", "")
        return {f"{heading}[{names[at]}, {time:g}]{mark}": one for time, mark, one in zip(times, marks, draws)}

    columns: dict[str, Floats] = {}
    for at, survival in enumerate(curves.survival(times)):
        columns |= columns_of("survival", at, survival, curves.curve_ends[at])
    for at in (at for at in range(len(names)) if at != versus):
        columns |= columns_of(HR.heading, at, curves.log_hazard_ratios(times, at, versus), curves.evidence[at, versus])
    about = Note("draws_over_time", "Where a column names a time after its treatment, it is the value at that time.")
    marks = about_marks({"extrapolated": any(name.endswith(" extrapolated") for name in columns)})
    return columns, (about, *marks, *_after_the_end(curves, times.max()))
