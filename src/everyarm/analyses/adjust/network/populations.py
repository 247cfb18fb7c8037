"""The covariates of each published arm and of the target, on one standard scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from everyarm.analyses.adjust.network.evidence import Evidence
from everyarm.analyses.adjust.simulated import Shapes
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, each_of, refusal, unknown
from everyarm.core.notes import Note
from everyarm.core.words import studies_in_words
from everyarm.data.populations import FEWEST_PATIENTS, Population, Studies
from everyarm.data.reference import by_evidence, is_control
from everyarm.engines.copula import from_ranks, normal_scores
from everyarm.engines.multilevel.points import FINER, MOST, Cloud


def _chosen_target(studies: Studies, asked: str | None) -> str:
    known = list(dict.fromkeys([*studies.populations, *(arm.study for arm in studies.with_rows)]))
    if asked is None and (len(studies.populations) != 1 or studies.without_outcomes):
        remedy = "Set `target` to the study whose patients are most like those of your decision."
        raise refusal("the effects depend on the population, and none is chosen", remedy, each_of("target", known))
    if asked is not None and asked not in known:
        raise InputError(unknown("study for a `target` called", asked, known))
    if 0 < sum(len(arm) for arm in studies.with_rows if arm.study == asked) < FEWEST_PATIENTS:
        raise refusal(f'"{asked}" has too few patients to stand for a population', "Choose another `target`.")
    return asked or known[0]


@dataclass(frozen=True, eq=False, repr=False)
class Populations:
    evidence: Evidence
    shapes: Shapes
    target: str

    @classmethod
    def of(cls, evidence: Evidence, spec: AdjustSpec) -> Self:
        studies = evidence.studies
        return cls(evidence, Shapes.of(studies, evidence.patients, spec.margins), _chosen_target(studies, spec.target))

    def _has_patients(self, study: str) -> bool:
        return any(arm.study == study for arm in self.evidence.studies.with_rows)

    def moments(self, study: str) -> tuple[Floats, Floats]:
        """Its means and SDs."""
        if self._has_patients(study):
            patients = self.evidence.patients_of(study)
            return patients.mean(axis=0), patients.std(axis=0, ddof=1)
        return self.shapes.moments(self.evidence.studies.populations[study])

    @cached_property
    def baseline_arm(self) -> int | None:
        """The target's control, or else its arm of the most studied treatment. None if it has no results here."""
        data = self.evidence.totals
        if self.target not in data.studies:
            return None
        arms, place = np.flatnonzero(data.study == data.studies.index(self.target)), np.argsort(by_evidence(data))
        return min(
            arms.tolist(),
            key=lambda at: (not is_control(data.treatments[data.treatment[at]]), place[data.treatment[at]]),
        )

    @cached_property
    def centre(self) -> Floats:
        """The means of everyone in the network."""
        means = [arm.covariates.mean(axis=0) for arm in self.evidence.with_patients]
        means += [self.shapes.moments(arm.population)[0] for arm in self.evidence.published]
        return np.average(means, axis=0, weights=self.evidence.totals["n"])

    def standardised(self, covariates: Floats) -> Floats:
        return (covariates - self.centre) / self.shapes.sd

    @cached_property
    def _scores(self) -> Floats:
        patients = list(map(self.evidence.patients_of, self.evidence.index_studies))
        return normal_scores(from_ranks(patients, self.evidence.studies.is_binary), FINER * MOST)

    def _simulated(self, population: Population) -> Floats:
        return self.shapes.simulate(population, self._scores)

    @cached_property
    def published(self) -> list[Cloud]:
        return [
            Cloud(self.standardised(self._simulated(one)), self.standardised(self.shapes.moments(one)[0]))
            for one in (arm.population for arm in self.evidence.published)
        ]

    @cached_property
    def of_target(self) -> Floats:
        """Its own patients if it has them, shuffled from an order that the file's does not affect."""
        if not self._has_patients(self.target):
            return self._simulated(self.evidence.studies.populations[self.target])
        patients = self.evidence.patients_of(self.target)
        return np.random.default_rng(0).permutation(patients[np.lexsort(patients.T)])

    @cached_property
    def target_cloud(self) -> Cloud:
        return Cloud(self.standardised(self.of_target), self.standardised(self.moments(self.target)[0]))

    @property
    def notes(self) -> Iterator[Note]:
        used, every = (*self.evidence.published_studies, self.target), self.evidence.studies.populations
        simulated = {name: every[name] for name in used if not self._has_patients(name)}
        if simulated:
            yield from self.shapes.notes(simulated)
        studies = self.evidence.studies
        described = dict.fromkeys([*every, *(arm.study for arm in studies.without_outcomes)])
        if idle := [name for name in described if name not in {*used, *(arm.study for arm in studies.published)}]:
            subject = studies_in_words(idle, "has no results and is", "have no results and are")
            yield Note("population_unused", f"{subject} not the target, and so played no part.", idle)
