"""Columns with more than one possible meaning, and the kind of data that a file's columns make."""

import re
from itertools import takewhile

import numpy as np

from everyarm.core.errors import InputError, Problem, each_of, refusal
from everyarm.core.words import in_words
from everyarm.families.catalogue import ARM_FORMS, CONTRAST_FORMS, MEASURES
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.family import Family
from everyarm.families.measures import HR, IRR, MD, OR, RD, RR, SMD
from everyarm.readers import vocabulary as words
from everyarm.readers.missing_columns import missing_values
from everyarm.readers.rows import Rows, in_every_row_of_study


def _stub(headers: list[str]) -> str:
    """What a wide file's headers for one role begin with."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*headers))
    return re.sub(r"[\W_]+$", "", "".join(letters[0] for letters in alike))


def ambiguous(rows: Rows, role: str, found: str, *readings: str, advice: str = "") -> InputError:
    headers = [header for header in rows.cells[role].headers if header != role] or [role]
    name = headers[0] if len(headers) == 1 else _stub(headers)
    choices = in_words((f"{reading}={name}" for reading in readings), "or")
    remedy = f"Say {'which' if len(readings) > 1 else 'so'} with `column`: {choices}. {advice}".strip()
    options = each_of("column", ({reading: name} for reading in readings))
    return InputError(Problem(found, remedy, column=name, file=rows.file, choices=options))


def _meaning_of_y(rows: Rows) -> str:
    if "sd" in rows or "median" in rows or "treatment" not in rows:
        return "mean"
    studies = rows.grouped("study")
    blanks = np.array([np.isnan(rows["y"][study]).sum() for study in studies])
    if (blanks == 1).all():
        return "difference"
    if blanks.any() or all((rows["y"][study] == 0).any() for study in studies):
        found = "the values could be arms' means or differences from a baseline arm"
        advice = "Differences need NA, and not 0, for one baseline arm in each study."
        raise ambiguous(rows, "y", found, "mean", "difference", advice=advice)
    return "mean"


def _is_follow_up(rows: Rows) -> bool:
    """Total time at risk would differ between arms of different sizes."""
    studies = rows.grouped("study")
    spans = {role: np.array([np.ptp(rows[role][study]) for study in studies]) for role in ("time", "n")}
    return bool((spans["n"] > 0).any() and not (spans["time"] > 0).any())


def _with_meaning_of_time(rows: Rows, measure: str | None) -> Rows:
    if "n" in rows and _is_follow_up(rows):
        found = "the time is the same in arms of different sizes, so it seems to be the length of follow-up"
        advice = "Rates need each arm's total time at risk, in a column headed exposure."
        raise ambiguous(rows, "time", found, "follow_up", advice=advice)
    if "n" in rows and measure != IRR.name:
        found = "the time could be total time at risk or the length of follow-up"
        raise ambiguous(rows, "time", found, "exposure", "follow_up")
    return rows.renaming("time", "exposure")


def _with_one_effect(rows: Rows, measure: str | None) -> Rows:
    """A ratio and an effect may be one result on two scales. If their headers say otherwise, one must be chosen."""
    stated = {role: words.measure_in(rows.cells[role].header[0]) for role in ("ratio", "effect")}
    if None in stated.values() or stated["ratio"] == stated["effect"]:
        return rows
    wanted = [role for role in stated if stated[role] == measure] or [role for role in stated if role in rows.chosen]
    if len(wanted) != 1:
        names = [name or "" for name in stated.values()]
        raise refusal(
            f"the file's effects are {in_words(names)}",
            f"Set `measure` to {in_words(names, 'or')}.",
            each_of("measure", names),
        )
    if wanted == ["ratio"]:
        spare = ["effect", "se", "variance"]
    else:
        spare = ["ratio", "lower", "upper"] if {"se", "variance"} & rows.cells.keys() else ["ratio"]
    return _set_aside(rows, *spare)


def _set_aside(rows: Rows, *roles: str) -> Rows:
    for role in roles:
        rows = rows.renaming(role, f"unused {role}")
    return rows


def disambiguated(rows: Rows, measure: str | None) -> Rows:
    if "displayed" in rows:  # RevMan 5 shows a ratio beside the standard error of its log
        if (shown := rows.measure or measure) is None:
            raise refusal(
                "the effects do not say whether they are ratios", "Set `measure`.", each_of("measure", MEASURES)
            )
        is_ratio = MEASURES[shown].is_ratio
        rows = rows.renaming("displayed", "ratio").renaming("se", "log_se") if is_ratio else rows
        rows = rows.renaming("displayed", "effect")
    if {"ratio", "effect"} <= rows.cells.keys():
        rows = _with_one_effect(rows, measure)
    if "y" in rows and not {"mean", "estimate", "events", "difference"} & rows.cells.keys():
        rows = rows.renaming("y", _meaning_of_y(rows))
    if "time" in rows and "events" in rows and not {"exposure", "follow_up"} & rows.cells.keys():
        rows = _with_meaning_of_time(rows, measure)
    if {"events", "mean"} <= rows.cells.keys() and {"sd", "se"} & rows.cells.keys():
        if measure is None:
            choices = each_of("measure", (OR.name, RR.name, MD.name, SMD.name))
            raise refusal("the file has both events and means", "Set `measure`, to OR or MD for instance.", choices)
        if CONTINUOUS.gives(measure):
            return _set_aside(rows, "events")
        # Beside a whole two-by-two table, n is the number who gave the means.
        rows = _set_aside(rows, "mean", "median", *(["n"] if "non_events" in rows else []))
    return rows


def as_risks_and_rates(rows: Rows, measure: str | None) -> list[Rows]:
    """Events with both patients and time at risk. A hazard ratio can come from whichever a study has."""
    if not {"events", "exposure"} <= rows.cells.keys() or not {"n", "non_events"} & rows.cells.keys():
        return [rows]
    risks, rates = _set_aside(rows, "exposure"), _set_aside(rows, "n", "non_events")
    if measure == HR.name:
        is_rate = in_every_row_of_study(rows.text("study"), ~np.isnan(rows["exposure"]))
        return list(filter(len, [risks.take(~is_rate), rates.take(is_rate)]))
    if measure in (IRR.name, OR.name, RR.name, RD.name):
        return [rates if measure == IRR.name else risks]
    names = [IRR.name] if (rows["events"] > rows.given("n")).any() else [IRR.name, OR.name, RR.name, RD.name, HR.name]
    others = ", to OR, RR or RD for risks, or to HR to use whichever each study has" if names[1:] else ""
    found = "the events come with both patients and time at risk"
    raise refusal(found, f"Set `measure` to IRR for rates{others}.", each_of("measure", names))


def family_of(rows: Rows) -> Family:
    present = set(rows.cells)
    has_effects = "treatment1" in rows or bool({"ratio", "effect", "observed_less_expected"} & present)
    forms = CONTRAST_FORMS if has_effects else ARM_FORMS
    for family, roles in forms:
        if roles <= present:
            return family
    if "variance" in rows and present & {"mean", "estimate"}:
        raise ambiguous(
            rows, "variance", "the variance could be that of the patients or of their mean", "sd_squared", "se_squared"
        )
    if {"ratio", "se"} <= present:
        raise unclear_se_of_ratio(rows)
    raise InputError(*missing_values(rows, [roles for _, roles in forms]))


def unclear_se_of_ratio(rows: Rows) -> InputError:
    header = rows.cells["se"].header[0]
    remedy = (
        f"If it is that of the log, say so with `column`: log_se={header}. If it is the ratio's own, divide it by "
        "the ratio first."
    )
    found = "the standard error could be that of the ratio or of its log"
    return InputError(Problem(found, remedy, column=header, file=rows.file, choices=[{"column": {"log_se": header}}]))
