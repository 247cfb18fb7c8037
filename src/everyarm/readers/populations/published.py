"""Each published study's population, and its arms."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.core.errors import InputError, Problem, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.patients import Patients
from everyarm.data.populations import Population, PublishedArm, pooled
from everyarm.readers.populations.covariates import Covariate
from everyarm.readers.populations.labels import is_whole_study
from everyarm.readers.populations.results import Results
from everyarm.readers.populations.selecting import studies_in
from everyarm.readers.populations.tables import Table

STATISTICS = "mean", "sd", "median"


class Published(NamedTuple):
    arms: tuple[PublishedArm, ...]
    populations: dict[str, Population]
    notes: list[Note]


def _filled(own: Population, other: Population, size: float) -> Population:
    """With the other's statistics where it has none."""
    pairs = ((getattr(own, name), getattr(other, name)) for name in STATISTICS)
    return Population(size, *(np.where(np.isnan(first), second, first) for first, second in pairs))


def _is_described(population: Population) -> bool:
    return any(np.isfinite(getattr(population, name)).any() for name in STATISTICS)


class _Rows:
    """The summaries' rows as populations."""

    def __init__(self, table: Table, covariates: Sequence[Covariate], sizes: Floats) -> None:
        self.table, self.covariates, self.is_whole = table, covariates, is_whole_study(table)
        columns = [np.column_stack([getattr(one, name) for one in covariates]) for name in STATISTICS]
        self.each = [Population(float(size), *statistics) for size, *statistics in zip(sizes, *columns)]

    def of_study(self, whole: Ints, arms: Ints) -> Population:
        described = [self.each[row] for row in arms if _is_described(self.each[row])]
        total = float(sum(self.each[row].size for row in arms)) if len(arms) else np.nan
        is_poolable = len(described) == 1 or all(one.size > 0 for one in described)
        if len(whole) and _is_described(own := self.each[whole[0]]):
            is_complete = is_poolable and 0 < len(described) == len(arms)
            return _filled(own, pooled(described) if is_complete else own, total if np.isnan(own.size) else own.size)
        if not is_poolable:
            remedy = "Give each arm's number of patients under n_baseline, or give the whole study a row."
            raise InputError(self.table.problem("the arms cannot be pooled", remedy, None, arms))
        return pooled(described) if described else self.each[np.r_[whole, arms][0]]

    def blank_problems(self, study: Population, rows: Ints) -> Iterator[Problem]:
        is_blank = np.isnan(study.mean) & np.isnan(study.median)
        rest = [one.name for one, lacks in zip(self.covariates, is_blank) if not lacks]
        remedy = "Fill it in, leave it out of `covariates`, or `exclude` the study."
        choices = [{"covariates": rest}] if rest else []
        for one in (one for one, lacks in zip(self.covariates, is_blank) if lacks):
            blank = rows[np.isnan(one.mean[rows])]
            found = f'the covariate "{one.name}" has no {"proportion" if one.level else "mean or median"}'
            yield self.table.problem(found, remedy, one.columns[0] if one.columns else None, blank, choices)

    def pooling_notes(self, name: str, study: Population, whole: Ints, arms: Ints) -> Iterator[Note]:
        described = [row for row in arms if _is_described(self.each[row])]
        if any(_is_described(self.each[row]) for row in whole):
            return
        if others := [self.table.treatments[row] for row in arms if row not in described]:
            text = f'{quoted(others)} in "{name}" has no summaries, so the study\'s are those of its other arms.'
            yield Caution("arm_undescribed", text, [name], others)
        for statistic in STATISTICS if len(described) > 1 else ():
            is_given = np.any([np.isfinite(getattr(self.each[row], statistic)) for row in described], axis=0)
            is_pooled = np.isfinite(getattr(study, statistic))
            word = "SD" if statistic == "sd" else statistic
            if lost := [one.name for one, is_lost in zip(self.covariates, is_given & ~is_pooled) if is_lost]:
                text = f'Only some arms of "{name}" give the {word} of {quoted(lost)}, so the study has none.'
                yield Caution("summary_unpooled", text, [name])
            if statistic == "median" and is_pooled.any():
                text = f'The medians of "{name}" are averages of its arms\', and so are approximate.'
                yield Note("medians_pooled", text, [name])


def _with_sizes_of_times(table: Table, sizes: Floats, times: Mapping[str, Mapping[str, Patients]]) -> Floats:
    counts = [len(times.get(study, {}).get(arm, ())) or np.nan for study, arm in zip(table.studies, table.treatments)]
    totals = [sum(map(len, times.get(study, {}).values())) or np.nan for study in table.studies]
    return np.where(np.isnan(sizes), np.where(is_whole_study(table), totals, counts), sizes)


def published_studies(
    table: Table,
    covariates: Sequence[Covariate],
    sizes: Floats,
    results: Results,
    times: Mapping[str, Mapping[str, Patients]],
) -> Published:
    rows = _Rows(table, covariates, _with_sizes_of_times(table, sizes, times))
    arms, populations, notes, problems = list[PublishedArm](), {}, list[Note](), list[Problem]()
    for name in studies_in(table):
        own = np.flatnonzero(table.studies == name)
        whole, parts = own[rows.is_whole[own]], own[~rows.is_whole[own]]
        populations[name] = study = rows.of_study(whole, parts)
        problems += rows.blank_problems(study, own)
        notes += rows.pooling_notes(name, study, whole, parts)
        row_of, curves = dict(zip(table.treatments[parts], parts)), times.get(name, {})
        without = []
        for treatment in dict.fromkeys([*row_of, *curves]):
            row = row_of.get(treatment)
            given: dict[str, Any] = {} if row is None else {key: float(one[row]) for key, one in results.items()}
            if treatment in curves:
                given = {"times": curves[treatment], "n": float(len(curves[treatment]))}
            elif np.isnan(list(given.values())).all():
                without.append(treatment)
                continue
            has_own = row is not None and _is_described(rows.each[row])
            population = _filled(rows.each[row], study, rows.each[row].size) if row is not None and has_own else study
            arms.append(PublishedArm(name, treatment, population, **given))
        if without and arms and arms[-1].study == name:
            text = f'{quoted(without)} in "{name}" has no results, and only describes the study\'s population.'
            notes.append(Caution("arm_without_results", text, [name], without))
    refuse_any(problems)
    if bare := [name for name in populations if all(arm.study != name for arm in arms)]:
        text = f"{studies_in_words(bare, 'has', 'have')} no results, and can serve only as a population."
        notes.append(Note("population_only", text, bare))
    return Published(tuple(arms), populations, notes)
