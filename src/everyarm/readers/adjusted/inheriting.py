"""What an adjusted study keeps of the copy that it replaces: its ratings, covariates and follow-up."""

import re
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Array
from everyarm.core.numbers import parse_numbers
from everyarm.data.provenance import Provenance
from everyarm.readers.adjusted.copies import Copy
from everyarm.readers.rows import Rows, covariate_name, texts
from everyarm.readers.vocabulary import key_of


def _spaced_words(header: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", header.casefold()), ""])


def was_adjusted(header: str, one: Provenance) -> bool:
    """As "age", "mean age" and "age_mean" all were, if age was."""
    return any(
        key_of(name) == key_of(header) or _spaced_words(name) in _spaced_words(header) for name in one.covariates
    )


def _for_each_arm(column: Array, copy: Copy, heir: Copy) -> Array:
    """A study's one value may be typed on the row of an arm that the heir lacks."""
    own = dict(zip(copy.treatments, column.tolist()))
    values, given = [own.get(name, "") for name in heir.treatments], set(column.tolist()) - {""}
    return texts(values if any(values) or len(given) != 1 else [*given] * len(values))


def _of_whole_study(copy: Copy | None, name: str) -> str:
    """Its one value, or else the mean over its patients."""
    if copy is None or (column := copy.rows.named_covariates().get(name)) is None:
        return ""
    if len(given := set(column.tolist()) - {""}) < 2:
        return min(given, default="")
    mean = np.average(parse_numbers(column)[0], weights=np.nan_to_num(copy.rows.given("n"), nan=1))
    return "" if np.isnan(mean) else f"{mean:.6g}"


def inherited(part: Rows, heir: Copy, one: Provenance, replaced: Copy | None, target: Copy | None) -> Rows:
    """The part that has the `heir`. In whatever was adjusted for, its patients are now like the target's."""
    covariates, at = {header: column.copy() for header, column in part.covariates.items()}, heir.places
    headers = {covariate_name(header): header for header in covariates}

    def column_for(header: str) -> Array:
        return covariates.setdefault(headers.setdefault(covariate_name(header), header), texts([""] * len(part)))

    if replaced:
        for header, column in replaced.rows.covariates.items():
            own = column_for(header)
            own[at] = np.where(own[at] == "", _for_each_arm(column, replaced, heir), own[at])
    for header in [*covariates, *(target.part.covariates if target else ())]:
        if was_adjusted(name := covariate_name(header), one):
            column_for(header)[at] = _of_whole_study(target, name)
    part = replace(part, covariates=covariates)
    if replaced and "follow_up" in replaced.part and not one.horizon:
        lengths = part.given("follow_up").copy()
        lengths[at] = np.fmax.reduce(replaced.rows["follow_up"])
        return part.having(follow_up=part.blank("follow_up").holding(lengths))
    return part
