"""Choosing studies and pooling arms, without editing the file."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.errors import InputError, Problem, unknown
from everyarm.core.notes import Note
from everyarm.core.numbers import as_texts, parse_numbers
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.data.selection import leave_out
from everyarm.families.catalogue import FAMILIES
from everyarm.readers.conditions import Conditions, columns_tested, failures
from everyarm.readers.rows import texts


def select(data: Data, where: Conditions) -> Data:
    """For what could not be selected as each file was read."""
    if not where:
        return data
    known = {"follow_up": as_texts(data["follow_up"]), **data.covariates}
    columns = {name: known.get(name, texts([""] * len(data.study))) for name in columns_tested(where)}
    failed, notes = failures(where, columns, texts(data.studies)[data.study])
    return leave_out(data, failed, *notes) if notes else data


def one_group(data: Data, treatment: str) -> Data:
    if treatment not in data.treatments:
        raise InputError(unknown("treatment", treatment, data.treatments))
    outside = data.group[data.treatment] != data.group[data.treatments.index(treatment)]
    if not outside.any():
        return data
    studies = data.study_names(outside)
    subject = studies_in_words(studies, "was", "were")
    text = f'{subject} left out, in whole or part, to keep the group linked to "{treatment}".'
    return leave_out(data, outside, Note("outside_group", text, studies))


def _values_of(data: Data, arms: Ints) -> dict[str, Floats]:
    return {name: column[arms] for name, column in data.values.items()}


def _pooling_weights(data: Data, arms: Ints) -> Floats:
    study = data.study[arms[0]]
    if (matrix := data.covariances.get(data.studies[study])) is not None and len(arms) < len(matrix):
        inside = np.isin(np.arange(len(matrix)), arms - data.first_arm[study])
        against_rest = np.eye(len(matrix))[inside] - ~inside / (~inside).sum()
        weight = np.linalg.solve(against_rest @ matrix @ against_rest.T, np.ones(len(arms)))
    else:
        weight = FAMILIES[data.kind[arms[0]]].pooling_weights(_values_of(data, arms))
    return weight / weight.sum()


def _pooled_values(data: Data, arms: Ints, weight: Floats) -> dict[str, float]:
    study = data.studies[data.study[arms[0]]]
    if len(set(np.nan_to_num(data["follow_up"][arms]))) > 1:
        raise InputError(Problem("the arms to merge differ in follow-up", "Keep them apart.", study, "follow_up"))
    try:
        return FAMILIES[data.kind[arms[0]]].pooled(_values_of(data, arms), weight)
    except InputError as refused:
        raise InputError(*(replace(problem, study=study) for problem in refused.problems)) from None


def pool_repeated_arms(data: Data, merged: Iterable[str], among: Flags | bool = True) -> Data:
    """Arms of one study that have the same one of these treatments become one arm."""
    repeats = data.is_repeat & np.isin(data.treatments, list(merged))[data.treatment] & among
    if not repeats.any():
        return data
    values = {name: column.copy() for name, column in data.values.items()}
    covariates = {name: column.copy() for name, column in data.covariates.items()}
    covariances, pooled_arm = dict(data.covariances), np.cumsum(~repeats)
    patients, averaged = list(data.patients), list[str]()
    for first in np.flatnonzero(~repeats & np.r_[repeats[1:], False]):
        arms, study = np.arange(first, np.searchsorted(pooled_arm, pooled_arm[first], "right")), data.study[first]
        weight = _pooling_weights(data, arms)
        for name, value in _pooled_values(data, arms, weight).items():
            values[name][first] = value
        if own := [one for one in patients[first : arms[-1] + 1] if one]:
            patients[first] = Patients.pooled(own)
        if "missing" in values and not np.isnan(data["missing"][arms]).all():
            values["missing"][first] = np.nansum(data["missing"][arms])
        for name, column in covariates.items():
            if len(given := dict.fromkeys(text for text in column[arms] if text)) > 1:
                numbers = parse_numbers(column[arms])[0]
                if name.casefold() == "dose" and np.ptp(numbers) > 0:
                    averaged.append(data.studies[study])
                mean = float(weight @ numbers)
                given = {" + ".join(given) if np.isnan(mean) else repr(mean): None}
            column[first] = next(iter(given), "")
        if (matrix := covariances.get(data.studies[study])) is not None:
            mixing = np.eye(len(matrix))
            mixing[first - data.first_arm[study], arms - data.first_arm[study]] = weight
            covariances[data.studies[study]] = mixing @ matrix @ mixing.T
    studies = data.study_names(repeats)
    notes = [Note("arms_pooled", f"Arms with one treatment were pooled within {quoted(studies)}.", studies)]
    if averaged := list(dict.fromkeys(averaged)):
        notes.append(Note("doses_averaged", f"The pooled arms of {quoted(averaged)} have their mean dose.", averaged))
    pooled = replace(data, values=values, covariates=covariates, covariances=covariances, patients=tuple(patients))
    return leave_out(pooled, repeats, *notes)
