"""Every family fitted to every arm. Nothing after this sees a patient's row."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from everyarm.analyses.extrapolate.arms import FittedArm, Observed
from everyarm.analyses.extrapolate.result import Extrapolation, assembled, life_table_for
from everyarm.analyses.extrapolate.spec import ExtrapolationSpec
from everyarm.core.errors import refusal, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.progress import task
from everyarm.core.words import counted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.data.reference import by_evidence, is_control
from everyarm.engines.parametric.distribution import Tally
from everyarm.engines.parametric.fitting import FAMILIES, fit_curve
from everyarm.families.survival.family import patients_of
from everyarm.families.survival.ties import with_ties_spread


def _tally(patients: Patients) -> Tally:
    """Most families give an event at time zero no density, or an infinite one."""
    earliest = patients.time[patients.time > 0].min(initial=patients.end)
    time = np.where(patients.event & (patients.time == 0), earliest / 2, patients.time)
    return Tally.of(Patients.of(time, patients.event))


def _fitted_arms(data: Data, patients: dict[int, Patients], untied: Data) -> Iterator[FittedArm]:
    likeliest = sorted(by_evidence(data).tolist(), key=lambda treatment: not is_control(data.treatments[treatment]))
    seen = Counter[tuple[str, str]]()
    with task("Fitting curves") as advance:
        for done, (arm, own) in enumerate(patients.items(), 1):
            study, treatment = names = data.studies[data.study[arm]], data.treatments[data.treatment[arm]]
            seen[names] += 1
            tally = _tally(untied.patients[arm] or own)
            yield FittedArm(
                study=study,
                treatment=f"{treatment} (arm {seen[names]})" if seen[names] > 1 else treatment,
                is_randomised=bool(data.randomised[arm]),
                standing=likeliest.index(data.treatment[arm]),
                patients=len(own),
                events=int(own.event.sum()),
                end=own.end,
                observed=Observed.of(own),
                fits={family: fit_curve(family, tally) for family in FAMILIES},
            )
            advance(done, len(patients))


def _notes_on_data(data: Data, patients: dict[int, Patients]) -> Iterator[Note]:
    if unused := data.study_names(~np.isin(np.arange(len(data.study)), list(patients))):
        text = f"{studies_in_words(unused, 'has', 'have')} no patients' times, and so no part in this."
        yield Caution("no_times", text, unused)
    at_zero = {arm: own.event[own.time == 0] for arm, own in patients.items()}
    if censored := {arm: count for arm, events in at_zero.items() if (count := int((~events).sum()))}:
        text = f"The fits gain nothing from {counted(sum(censored.values()), 'patient')} censored at time zero."
        yield Note("censored_at_zero", text, data.study_names(np.array(list(censored))))
    if moved := {arm: count for arm, events in at_zero.items() if (count := int(events.sum()))}:
        text = f"The fits move {counted(sum(moved.values()), 'event')} from time zero to half of the arm's next time."
        yield Caution("events_at_zero", text, data.study_names(np.array(list(moved))))


def fit_extrapolation(data: Data, spec: ExtrapolationSpec) -> Extrapolation:
    refuse_any(spec.mismatches())  # before the work
    if not (patients := patients_of(data)):
        raise refusal("`extrapolate` needs patients' times", "Give a row for each, as study,treatment,time,event.")
    life_table = life_table_for(spec)
    untied = with_ties_spread(data)
    notes = *untied.notes, *_notes_on_data(data, patients)
    return assembled(tuple(_fitted_arms(data, patients, untied)), spec, life_table, notes, data.origins)
