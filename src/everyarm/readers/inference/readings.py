"""Every plausible reading of a table: its results, with the columns that name their studies and treatments."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from everyarm.core.graph import strong_components
from everyarm.core.limits import LIMITS
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.inference import rules
from everyarm.readers.inference.columns import Column, columns_of, folded
from everyarm.readers.inference.doubts import numbers_the_arms
from everyarm.readers.inference.groups import Groups, groups_among
from everyarm.readers.inference.results import Result, Table
from everyarm.readers.rows import varies_within
from everyarm.readers.sheets import Row

MOST_NAMINGS = 4
ONE_TREATMENT = "treatment"  # the name of that in a file of single arms which gives none


@dataclass(frozen=True)
class Reading:
    result: Result
    places: Mapping[str, int]  # by role, as `column` would give them
    treatments: tuple[str, ...]  # of the groups, if no column names them
    are_labels_sure: bool

    @property
    def is_sure(self) -> bool:
        """Of everything but which outcome is wanted."""
        return self.are_labels_sure and self.result.is_named

    @property
    def can_be_named(self) -> bool:
        return self.are_labels_sure and self.result.lacks_only_a_name

    @property
    def name(self) -> str:
        column = self.result.column
        return re.sub(r"^(\w{1,3}) (?=\d+$)", r"\1", " ".join(column.outcome or column.words))  # ep1, and not ep 1

    @property
    def is_of_comparisons(self) -> bool:
        return self.result.is_of_comparisons

    @property
    def measure(self) -> str | None:
        """That the header of a published effect names."""
        stated = {rules.MEASURES_BY_WORD.get(name) for name in self.result.column.named_by} - {None}
        return stated.pop() if self.is_of_comparisons and len(stated) == 1 else None


class Naming(NamedTuple):
    labels: Mapping[str, Column]  # by role
    is_sure: bool
    treatments: tuple[str, ...] = ()


def _headed_as(columns: list[Column], kind: frozenset[str]) -> list[Column]:
    """Names before codes, and no two that tell the rows apart in the same way."""
    headed = [one for one in columns if one.is_headed_as(kind)]
    distinct: dict[bytes, Column] = {}
    for one in sorted(headed, key=lambda one: one.is_numeric):
        first: dict[str, int] = {}
        distinct.setdefault(np.array([first.setdefault(text, len(first)) for text in one.cells]).tobytes(), one)
    return list(distinct.values())


def _labelling(header: Header, columns: list[Column], role: str, kind: frozenset[str]) -> tuple[list[Column], bool]:
    """The columns that could hold these labels, and whether their headers say so."""
    at = header.find(words.ROLES[role], is_label=True)
    if named := [one for one in columns if one.places == (at,)] or _headed_as(columns, kind):
        return named, True
    return [one for one in columns if not one.is_numeric and one.role is None and not one.is_trait], False


def _namings_of_arms(studies: tuple[list[Column], bool], treatments: tuple[list[Column], bool]) -> list[Naming]:
    """For a table with a row for each arm."""
    pairs = [(study, arm) for study, arm in product(studies[0], treatments[0]) if study is not arm]
    compared = [(study, arm) for study, arm in pairs if varies_within(study.cells, arm.cells)]
    are_headed = studies[1] and treatments[1]
    pairs = compared or (pairs if are_headed else [])
    return [Naming({"study": study, "treatment": arm}, are_headed and len(pairs) == 1) for study, arm in pairs]


def _is_one_network(labels: Column) -> bool:
    names, codes = np.unique(labels.cells.astype(str), return_inverse=True)
    if len(names) > LIMITS["treatments"]:
        return False
    others = np.tile(codes.reshape(len(labels.places), -1)[0], len(labels.places))
    return not strong_components(len(names), np.r_[codes, others], np.r_[others, codes]).any()


def _namings_of_groups(groups: Groups, result: Result) -> Iterator[Naming]:
    spare = [one for one in groups.columns if one not in result.slots.values() and not one.is_trait]
    kind = rules.TREATMENT_WORDS | {"t"}
    if headed := _headed_as(spare, kind) or [one for one in spare if not one.words and not one.is_numeric]:
        # Beside a word for the control, they may only describe each study's arms.
        is_sure = len(headed) == 1 and (groups.are_numbered or _is_one_network(headed[0]))
        yield from (Naming({"treatment": one}, is_sure) for one in headed)
        if not is_sure:
            yield Naming({}, False, groups.names)
        return
    unknown = [one for one in spare if one.role is None and not one.speaks_of(rules.CLINICAL_EVENT)]
    codes = [one for one in unknown if not one.is_numeric or (groups.are_numbered and _could_be_codes(one))]
    yield from (Naming({"treatment": one}, False) for one in codes)
    if groups.are_numbered or groups.have_control:
        are_arms = len(groups.tags) == 2 or groups.have_control
    else:  # the same number of patients throughout is the sign of one group's outcomes
        sizes = result.slots["n"].numbers.reshape(len(groups.tags), -1) if "n" in result.slots else None
        are_arms = sizes is None or sizes.shape[1] < 2 or not (sizes == sizes[0]).all()
    yield Naming({}, are_arms and not codes, groups.names)


def _could_be_codes(column: Column) -> bool:
    """Treatments are numbered from 0 or 1 with few gaps, and a trial's first two differ."""
    codes, (first, second, *_) = np.unique(column.numbers), column.numbers.reshape(len(column.places), -1)
    codes = codes[~np.isnan(codes)]
    return bool((codes % 1 == 0).all() and (first != second).all() and codes.max() <= 2 * len(codes))


def _reading(result: Result, naming: Naming, study: Mapping[str, Column], *, is_sure: bool = True) -> Reading:
    places = {
        role + (str(number) if len(column.places) > 1 else ""): at
        for role, column in {**study, **naming.labels, **result.slots}.items()
        for number, at in enumerate(column.places, 1)
    }
    return Reading(result, places, naming.treatments, is_sure and naming.is_sure)


def _of_groups(candidates: list[Groups], study: Mapping[str, Column], tests: set[str]) -> list[Reading]:
    results: dict[tuple[object, ...], tuple[Groups, Result]] = {}
    for groups in sorted(candidates, key=lambda one: sum(len("".join(tag)) for tag in one.tags)):
        rows = np.tile(np.arange(len(groups.columns[0].cells) // len(groups.tags)), len(groups.tags))
        for result in Table(groups.columns, rows, tests).results():
            if not result.is_of_comparisons:
                results.setdefault(tuple((role, one.places) for role, one in result.slots.items()), (groups, result))
    # With several sets of tags, and no word for a control, some are those of outcomes.
    sets = {groups.tags for groups, result in results.values() if result.lacks_only_a_name}
    return [
        _reading(result, naming, study, is_sure=groups.have_control or len(sets) < 2)
        for groups, result in results.values()
        for naming in islice(_namings_of_groups(groups, result), MOST_NAMINGS)
    ]


def readings_of(header: Header, body: list[Row]) -> list[Reading]:
    columns = columns_of(header, body)
    tests = {role for role, keys in words.OF_TESTS.items() if {*keys, words.given_key(role)} & set(header.keys)}
    studies = _labelling(header, columns, "study", rules.STUDY_WORDS)
    study = {"study": studies[0][0]} if studies[1] else {}
    of_study = {*header.roles(words.OF_STUDY | {"randomised": (), "baseline_variance": ()}).values()}
    columns = [one for one in columns if one.places[0] not in of_study and one not in study.values()]
    treatments = _labelling(header, columns, "treatment", rules.TREATMENT_WORDS)
    if study and treatments[1] and numbers_the_arms(study["study"], arm := treatments[0][0], columns):
        names, are_headed = _labelling(
            header, [one for one in columns if one is not arm], "treatment", rules.TREATMENT_WORDS
        )
        treatments = (names, True) if are_headed else ([*names, arm], False)
    namings = _namings_of_arms(studies, treatments)[:MOST_NAMINGS]

    candidates = groups_among(columns)
    if (
        studies[1]
        and treatments[1]
        and any(varies_within(one.labels["study"].cells, one.labels["treatment"].cells) for one in namings)
    ):
        # A study's rows are its arms, so the tags are those of outcomes, unless each row has its own control.
        candidates = [one for one in candidates if one.have_control or _headed_as(one.columns, rules.TREATMENT_WORDS)]
    if header.paired_treatments():  # whose first would be given to the control's columns
        candidates = [one for one in candidates if not one.has_control_first]
    readings = _of_groups(candidates, study, tests)
    has_groups = bool(readings)
    for naming in [] if has_groups else namings:
        spare = [one for one in columns if one not in naming.labels.values()]
        results = Table(spare, naming.labels["study"].cells, tests).results()
        readings += [_reading(one, naming, {}) for one in results if not one.is_of_comparisons]

    table = Table([one for one in columns if not treatments[1] or one not in treatments[0]], None, tests)
    is_each_once = bool(study) and len(set(study["study"].given)) == len(study["study"].given)
    results = table.results()
    has_control = any(words.CONTROL.fullmatch(word) for one in results for word in folded(one.column.outcome))
    could_be_single_arms = is_each_once and not (has_groups or namings or has_control or header.paired_treatments())
    for result in results:
        if result.is_of_comparisons:
            is_named = bool(study) or not header.paired_treatments()
            for label in [study] if is_named else [{"study": one} for one in studies[0][:MOST_NAMINGS]]:
                readings.append(_reading(result, Naming({}, is_named), label))
        elif could_be_single_arms:
            # Any other column might be a treatment, or belong to a second arm.
            spare = [one for one in columns if one not in result.slots.values()]
            is_alone = all(one.is_trait or one.has(rules.FACTS | rules.STUDY_WORDS) for one in spare)
            is_sure = is_alone and "se" not in result.slots and not result.column.outcome
            readings.append(_reading(result, Naming({}, is_sure, (ONE_TREATMENT,)), study))
    return readings
