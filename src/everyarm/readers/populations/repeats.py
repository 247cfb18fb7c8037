"""The same patients, or the same published trial, under two names. A network would count them twice."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import bdtrc

from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import Problem, each_of
from everyarm.data.populations import PatientArm, PublishedArm, Studies
from everyarm.readers.patients.arms import BEYOND_CHANCE, numbered
from everyarm.readers.populations.patients import fingerprints
from everyarm.readers.populations.tables import Table

BY_CHANCE = 1e-9  # the p below which so many rows are not alike by chance
NEARLY_ALL = 0.9
TELLING_NUMBERS = 5  # so many that are published alike in two studies are no coincidence
ROUNDING = 0.06  # in SDs
Arm = TypeVar("Arm", PatientArm, PublishedArm)


class _Trial(NamedTuple):
    """Its patients, as numbers that are equal where their rows are."""

    name: str
    covariates: Floats
    identifiers: Ints
    arms: set[bytes]  # each whole arm, and all together, if that is too much to recur by chance


def _by_trial(arms: Sequence[Arm]) -> dict[str, list[Arm]]:
    """A study with one arm is not analysed, and so may describe another's patients."""
    studies: dict[str, list[Arm]] = {}
    for arm in arms:
        studies.setdefault(arm.study, []).append(arm)
    return {name: own for name, own in studies.items() if len(own) > 1}


def _trials(by_trial: dict[str, list[PatientArm]], patients: Table, identifiers: Sequence[int]) -> Iterator[_Trial]:
    ids = numbered(*(patients[at] for at in identifiers)) if identifiers else np.arange(len(patients))
    for name, arms in by_trial.items():
        rows = np.searchsorted(patients.found.lines, np.concatenate([arm.lines for arm in arms]))
        whole = [np.sort(fingerprints(np.column_stack([arm.covariates, arm.outcome]))) for arm in arms]
        varied = {one.tobytes() for one in whole if len(np.unique(one)) >= BEYOND_CHANCE}
        if len(rows) >= 2 * BEYOND_CHANCE:
            varied.add(b"".join(sorted(one.tobytes() for one in whole)))
        yield _Trial(name, fingerprints(np.vstack([arm.covariates for arm in arms])), ids[rows], varied)


def _share_identifiers(one: _Trial, other: _Trial) -> bool:
    """Two trials may both number their patients from 1, so the covariates must agree too."""
    _, first, second = np.intersect1d(one.identifiers, other.identifiers, return_indices=True)
    alike = one.covariates[first][one.covariates[first] == other.covariates[second]]
    return len(alike) >= NEARLY_ALL * len(first) and len(np.unique(alike)) >= BEYOND_CHANCE


def _share_rows(one: _Trial, other: _Trial) -> bool:
    """Two patients who are alike by chance fall in one trial about as often as in both."""
    both = np.r_[one.covariates, other.covariates]
    values, counts = np.unique(both, return_counts=True)
    pairs, share = values[counts == 2], len(one.covariates) / len(both)
    across = int((np.isin(pairs, one.covariates) & np.isin(pairs, other.covariates)).sum())
    return across > 0 and bool(bdtrc(across - 1, len(pairs), 2 * share * (1 - share)) < BY_CHANCE)


def _numbers(arm: PublishedArm) -> Floats:
    population = arm.population
    return np.r_[arm.n, arm.events, arm.mean, arm.sd, population.mean, population.sd, population.median]


def _share_arms(one: list[PublishedArm], other: list[PublishedArm]) -> bool:
    pairs = [
        (_numbers(own), _numbers(theirs)) for own, theirs in product(one, other) if own.treatment == theirs.treatment
    ]
    alike = [first == second for first, second in pairs if not (np.abs(first - second) > 0).any()]
    return bool(np.sum(alike) >= TELLING_NUMBERS)


def _has_its_results(own: PatientArm, published: PublishedArm) -> bool:
    is_near = abs(own.outcome.mean() - published.mean) < ROUNDING * published.sd / 2
    is_same = own.outcome.sum() == published.events or is_near
    return bool(is_same and (own.treatment, len(own)) == (published.treatment, published.n))


def _is_its_publication(own: list[PatientArm], published: list[PublishedArm], means: Floats) -> bool:
    covariates = np.vstack([arm.covariates for arm in own])
    differ = np.abs(covariates.mean(axis=0) - means) > ROUNDING * covariates.std(axis=0)
    return not differ.any() and all(any(_has_its_results(arm, one) for one in published) for arm in own)


def _repeats(studies: Studies, patients: Table, identifiers: Sequence[int]) -> Iterator[tuple[str, str, str]]:
    own, published = _by_trial(studies.with_patients), _by_trial(studies.published)
    for one, other in combinations(_trials(own, patients, identifiers), 2) if len(own) > 1 else ():
        if one.arms & other.arms or _share_identifiers(one, other) or _share_rows(one, other):
            yield one.name, other.name, "have patients in common"
    for first, second in combinations(published, 2):
        if _share_arms(published[first], published[second]):
            yield first, second, "have an arm with the same size, results and summaries"
    for first, second in product(own, published):
        if _is_its_publication(own[first], published[second], studies.populations[second].mean):
            yield first, second, "have the same arms, results and means"


def repeat_problems(
    studies: Studies, patients: Table, identifiers: Sequence[int], excluded: Collection[str]
) -> Iterator[Problem]:
    for first, second, how in _repeats(studies, patients, identifiers):
        yield Problem(
            f'"{first}" and "{second}" {how}, so the same patients would count twice',
            "`exclude` one of them. If they are parts of one trial, give it one name and each arm once.",
            choices=each_of("exclude", ([*excluded, name] for name in (second, first))),
        )
