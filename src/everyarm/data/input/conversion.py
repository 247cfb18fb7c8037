"""From the values that a file gives to the canonical ones: the kind of data, and what each column must mean."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from everyarm.arrays import Floats
from everyarm.data.errors import InputError, Problem, quoted, refusal
from everyarm.data.input import vocabulary as words
from everyarm.data.input.layouts import Layout, missing_column
from everyarm.data.input.rows import Rows
from everyarm.data.measures import MEASURES
from everyarm.data.numbers import rounding_of

Z = ndtri(0.975)


class Converted(NamedTuple):
    rows: Rows
    measure: str | None
    problems: list[Problem]
    notes: list[str]


def _renamed(rows: Rows, old: str, new: str) -> Rows:
    return replace(rows, cells={new if role == old else role: cells for role, cells in rows.cells.items()})


def _ambiguous(rows: Rows, role: str, found: str, *readings: str) -> InputError:
    header = rows.cells[role].header[-1]
    remedy = f"Say which with `column`: {' or '.join(f'{reading}={header}' for reading in readings)}."
    return InputError(Problem(found, remedy, column=header, file=rows.file))


def _meaning_of_y(rows: Rows) -> str:
    studies = rows.grouped("study")
    blanks = np.array([np.isnan(rows["y"][study]).sum() for study in studies])
    if "sd" in rows or "treatment" not in rows:
        return "mean"
    if (blanks == 1).all():
        return "difference"
    if blanks.any() or all((rows["y"][study] == 0).any() for study in studies):
        raise _ambiguous(
            rows, "y", "the values could be arms' means or differences from a baseline arm", "mean", "difference"
        )
    return "mean"


def _disambiguated(rows: Rows, measure: str | None) -> Rows:
    if "y" in rows and not {"mean", "estimate", "events", "difference"} & rows.cells.keys():
        rows = _renamed(rows, "y", _meaning_of_y(rows))
    if "time" in rows and "events" in rows and not {"exposure", "follow_up"} & rows.cells.keys():
        if "n" in rows and measure != "IRR":
            raise _ambiguous(
                rows, "time", "the time could be total time at risk or the length of follow-up", "exposure", "follow_up"
            )
        rows = _renamed(rows, "time", "exposure")
    if {"events", "n", "exposure"} <= rows.cells.keys():
        if measure not in ("IRR", "OR", "RR", "RD"):
            raise refusal(
                "the events come with both patients and time at risk",
                "Set `measure` to IRR for rates, or to OR, RR or RD for risks.",
            )
        rows = _renamed(rows, *(("n", "patients") if measure == "IRR" else ("exposure", "time")))
    if {"events", "mean"} <= rows.cells.keys() and {"sd", "se"} & rows.cells.keys():
        if measure is None:
            raise refusal("the file has both events and means", "Set `measure`, to OR or MD for instance.")
        rows = _renamed(rows, "events" if measure in ("MD", "SMD") else "mean", "unused")
    return rows


def _form(rows: Rows) -> tuple[str, set[str]]:
    forms = words.CONTRAST_FORMS if "treatment1" in rows else words.ARM_FORMS
    present = set(rows.cells)
    if match := next((form for form in forms if form[1] <= present), None):
        return match
    if "variance" in rows and present & {"mean", "estimate"}:
        raise refusal(
            "the variance could be that of the patients or of their mean", "Give its square root, headed sd or se."
        )
    if {"ratio", "se"} <= present:
        raise _ambiguous(rows, "se", "the standard error could be that of the ratio or of its log", "log_se")
    nearest = max(forms, key=lambda form: len(form[1] & present) - len(form[1]) / 10)[1]
    raise InputError(*(missing_column(role, list(rows.covariates)) for role in sorted(nearest - present)))


def _stated_measure(rows: Rows, given: str | None, heading: str | None) -> str | None:
    role = next((role for role in ("ratio", "effect") if role in rows), None)
    key = words.key_of(rows.cells[role].header[0]).removesuffix("95%ci") if role else ""
    stated = (words.RATIOS | words.DIFFERENCES).get(key, heading)
    if stated and given not in (None, stated):
        raise refusal(f"the file's effects are {stated}, not {given}", "Leave `measure` out.")
    return stated or given


def _rounding(rows: Rows, role: str) -> Floats:
    return np.array([rounding_of(text) for text in rows.text(role)])


def _limit_problems(rows: Rows, centre: str, scaled: dict[str, Floats], slack: Floats) -> Iterator[Problem]:
    value, lower, upper = scaled[centre], scaled["lower"], scaled["upper"]

    def shown(row: int) -> str:
        return f"{rows.text(centre)[row]} has the limits {rows.text('lower')[row]} to {rows.text('upper')[row]}"

    disordered = (lower >= upper) | (value < lower) | (value > upper)
    yield from rows.problems(disordered, centre, shown, "An estimate lies between its lower and upper limits.")
    lopsided = ~disordered & (np.abs(lower + upper - 2 * value) > 4 * slack + 0.25 * (upper - lower))
    remedy = (
        "They are too lopsided to give a standard error. Check them; a ratio needs its measure (OR, RR, HR) as its "
        "header."
    )
    yield from rows.problems(lopsided, centre, shown, remedy)


def _looks_unlogged(rows: Rows) -> bool:
    value, lower, upper = rows["effect"], rows["lower"], rows["upper"]
    if (lower <= 0).any() or (value <= 0).any() or (upper <= lower).any():
        return False
    on_log_scale = np.abs(np.log(lower * upper / value**2) / np.log(upper / lower))
    return bool(np.nansum(on_log_scale) <= np.nansum(np.abs(lower + upper - 2 * value) / (upper - lower)))


def _from_limits(rows: Rows, kind: str, measure: str | None) -> tuple[Rows, list[Problem]]:
    centre = next(role for role in ("ratio", "effect", "mean", "estimate") if role in rows)
    if centre == "effect" and (measure is None or MEASURES[measure].is_ratio) and _looks_unlogged(rows):
        raise _ambiguous(rows, "effect", "the effects could be ratios or their logs", "ratio")
    scaled, slack = {role: rows[role] for role in (centre, "lower", "upper")}, _rounding(rows, "lower")
    if centre == "ratio":
        scaled, slack = (
            {role: _log(values) for role, values in scaled.items()},
            slack / np.maximum(rows["lower"], 1e-12),
        )
    quantile = stdtrit(np.maximum(rows["n"] - 1, 1), 0.975) if kind == "continuous" else Z
    se = np.abs(scaled["upper"] - scaled["lower"]) / (2 * quantile)
    return rows.having(se=rows.cells["lower"].holding(se)), list(_limit_problems(rows, centre, scaled, slack))


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _root(values: Floats) -> Floats:
    """A negative variance stays negative, to be refused as such."""
    return np.sign(values) * np.sqrt(np.abs(values))


def _contrasts(rows: Rows, roles: set[str], measure: str | None) -> Rows:
    cells = rows.cells
    if "log_se" in roles:
        rows = rows.having(se=cells["log_se"])
    if "observed_less_expected" in roles:
        variance = np.where(rows["variance"] > 0, rows["variance"], np.nan)
        effect = cells["observed_less_expected"].holding(rows["observed_less_expected"] / variance)
        return rows.having(effect=effect, se=cells["variance"].holding(variance**-0.5))
    if "variance" in roles:
        rows = rows.having(se=cells["variance"].holding(_root(rows["variance"])))
    if "ratio" in roles:
        if measure is not None and not MEASURES[measure].is_ratio:
            raise refusal(f"the effects are ratios, which {measure} is not", "Set `measure` to OR, RR, HR or IRR.")
        rounding = _rounding(rows, "ratio") / np.maximum(rows["ratio"], 1e-12)
        rows = rows.having(effect=replace(cells["ratio"], number=_log(rows["ratio"]), rounding=rounding))
    return rows


def convert(rows: Rows, layout: Layout, given: str | None, heading: str | None) -> Converted:
    if "displayed" in rows:  # RevMan 5 shows a ratio beside the standard error of its log
        if (heading or given) is None:
            raise refusal("the effects do not say whether they are ratios", "Set `measure`.")
        is_ratio = MEASURES[heading or given or ""].is_ratio
        rows = (
            _renamed(_renamed(rows, "displayed", "ratio"), "se", "log_se")
            if is_ratio
            else _renamed(rows, "displayed", "effect")
        )
    rows = _disambiguated(rows, given)
    kind, roles = _form(rows)
    notes: list[str] = []
    if "sd" in roles and "se" in rows and (filled := np.isnan(rows["sd"]) & ~np.isnan(rows["se"])).any():
        rows = rows.having(
            sd=rows.cells["sd"].holding(np.where(filled, rows["se"] * np.sqrt(np.abs(rows["n"])), rows["sd"]))
        )
        notes.append(
            f"The SDs of {quoted(dict.fromkeys(rows.text('study')[filled]))} were worked out from their standard "
            "errors."
        )
    kept = {*roles, *words.LABELS, *words.OF_STUDY, *(["n"] if kind == "estimate" else [])}
    spare = {
        cells.header[-1]: cells.text
        for role, cells in rows.cells.items()
        if role not in kept and layout.row_is == "arm"
    }
    rows = replace(
        rows,
        kind=kind,
        cells={role: cells for role, cells in rows.cells.items() if role in kept},
        covariates={**rows.covariates, **spare},
    )
    measure = _stated_measure(rows, given, heading) if kind == "contrast" else None
    problems = list(_ratio_problems(rows))
    if "lower" in roles:
        rows, faults = _from_limits(rows, kind, measure)
        problems += faults
        notes.append("Standard errors were worked out from the limits, taken as 95% limits.")
    if "non_events" in roles:
        rows = rows.having(n=rows.cells["non_events"].holding(rows["events"] + rows["non_events"]))
    if kind == "continuous" and "sd" not in roles:
        rows = rows.having(sd=rows.cells["se"].holding(rows["se"] * np.sqrt(np.abs(rows["n"]))))
    if kind == "estimate" and "mean" in roles:
        rows = _renamed(rows, "mean", "estimate")
    if "treatment1" in rows:
        rows = _contrasts(rows, roles, measure)
    return Converted(rows, measure, problems, notes)


def _ratio_problems(rows: Rows) -> Iterator[Problem]:
    for role in ("ratio", "lower", "upper") if "ratio" in rows else ():
        if role in rows:
            yield from rows.problems(
                rows[role] <= 0, role, lambda row: "a ratio is above zero", "Enter the ratio itself, not its log."
            )
