"""The study whose patients the curves are for, and how long the evidence on each comparison lasts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, refusal, unknown
from everyarm.core.notes import Note, Notes
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.families.survival.family import patients_by_study, timed_arms
from everyarm.families.survival.ties import TIES_SPREAD, with_ties_spread
from everyarm.results.survival_curves import LARGEST_LOG, SurvivalCurves, fine_grid, middles
from everyarm.terms.time_shapes import TimeShape

MOST_INTERVALS, FEWEST_EVENTS = 40, 4  # of the baseline, and in each


def evidence_ends(trials: Data) -> Floats:
    """For each pair of treatments: until when some chain of trials has patients at risk in all its arms."""
    count = len(trials.treatments)
    ends = np.where(np.eye(count, dtype=bool), np.inf, 0.0)
    for arms in patients_by_study(trials).values():
        own, treatments = [one.end for one in arms.values()], trials.treatment[list(arms)]
        np.maximum.at(ends, (treatments[:, None], treatments), np.minimum.outer(own, own))
    for through in range(count):
        ends = np.maximum(ends, np.minimum.outer(ends[:, through], ends[through]))
    return ends


@dataclass(frozen=True, eq=False)
class Population:
    name: str
    arms: dict[int, Patients]  # by treatment, in the model's order: all of a trial's, or else the anchor's alone
    anchor: int
    position: int | None  # among the model's curves
    notes: Notes

    @classmethod
    def chosen(cls, source: Data, trials: Data, reference: int, asked: str | None) -> Self:
        in_model = trials.study_names(timed_arms(trials))
        if asked is not None and asked not in source.study_names(timed_arms(source)):
            raise InputError(
                unknown("study with patients' times called", asked, source.study_names(timed_arms(source)))
            )
        data = (
            trials
            if asked in (None, *in_model)
            else with_ties_spread(source.keep(source.study == source.studies.index(asked)))
        )
        name = asked or _followed_longest(trials, reference)
        own = patients_by_study(data)[data.studies.index(name)]
        labels = data.treatment_names(data.treatment[list(own)])
        arms = {
            trials.treatments.index(label): one
            for label, one in zip(labels, own.values())
            if label in trials.treatments
        }
        if not arms:
            raise refusal(f'no trial has the treatment of "{name}"', "Choose a `population` whose treatment is in one.")
        anchor = reference if reference in arms else max(arms, key=lambda treatment: arms[treatment].end)
        if data is not trials:
            arms = {anchor: arms[anchor]}
        if not any(one.event.any() for one in arms.values()):
            raise refusal(f'"{name}" has no events to give a baseline', "Choose another `population`.")
        text = (
            f'Survival is that of patients like those in "{name}", with its hazard under "{trials.treatments[anchor]}".'
        )
        note = Note("population_chosen", text, [name])
        advised = note if asked else note.advising("Name another study with `population`.")
        if data is trials:
            return cls(name, arms, anchor, in_model.index(name), (advised,))
        return cls(name, arms, anchor, None, (advised, *(one for one in data.notes if one.code == TIES_SPREAD)))

    @property
    def end(self) -> float:
        return self.arms[self.anchor].end

    def curves(
        self, shape: TimeShape, coefficients: Floats, own: Floats, evidence: Floats, seed: int
    ) -> SurvivalCurves:
        """Given the effects, and the arms' `own`, the baseline's hazard in each interval has a gamma posterior."""
        everyone = Patients.pooled(list(self.arms.values()))
        times = everyone.event_times
        intervals = int(np.clip(len(times) // FEWEST_EVENTS, 1, MOST_INTERVALS))
        cuts = everyone.blurred(np.quantile(times, np.arange(1, intervals) / intervals, method="lower"))
        cuts = cuts[(cuts > 0) & (cuts < times[-1])]
        cuts = cuts[np.diff(everyone.events_by(cuts), prepend=0) > 0]
        grid = fine_grid(shape, cuts, np.array([everyone.end]))
        in_interval = np.searchsorted(cuts, middles(grid)) == np.arange(len(cuts) + 1)[:, None]
        basis, anchor = shape.basis(middles(grid)), list(self.arms).index(self.anchor)
        expected = np.zeros((len(cuts) + 1, coefficients.shape[2]))
        for at, (treatment, patients) in enumerate(self.arms.items()):
            exposure = np.diff(patients.exposure_by(grid))
            is_used = exposure > 0
            log_ratio = basis[is_used] @ (coefficients[treatment] - coefficients[self.anchor]) + own[at] - own[anchor]
            expected += (in_interval * exposure)[:, is_used] @ np.exp(log_ratio.clip(-LARGEST_LOG, LARGEST_LOG))
        events = np.diff(everyone.events_by(np.r_[cuts, np.inf]), prepend=0)
        drawn = np.random.default_rng([seed, 6]).standard_gamma(events[:, None], expected.shape)
        return SurvivalCurves(
            shape=shape,
            coefficients=coefficients,
            evidence=evidence,
            population=self.name,
            anchor=self.anchor,
            end=self.end,
            cuts=cuts,
            log_baseline=np.log(drawn / expected),
        )


def _followed_longest(trials: Data, reference: int) -> str:
    """Under the reference, if any trial has its curve."""
    merit = {
        (trials.treatment[arm] == reference, one.end, one.event.sum()): trials.studies[study]
        for study, arms in patients_by_study(trials).items()
        for arm, one in arms.items()
    }
    return merit[max(merit)]
