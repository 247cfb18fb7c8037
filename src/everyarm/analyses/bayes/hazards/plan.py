"""What a model of hazards analyses, and its rows and priors, which are decided here before it is sampled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from everyarm.analyses.bayes.model import NetworkModel
from everyarm.analyses.bayes.plan import network_model
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.core.arrays import Floats, totals
from everyarm.core.errors import Problem, refusal
from everyarm.core.limits import require_within
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.data.selection import leave_out_studies, main_group, trials_only
from everyarm.engines.hazards.model import Curves, HazardModel, Published
from everyarm.engines.sampler.distributions import prior
from everyarm.engines.sampler.model import Coefficient, Unknown
from everyarm.families.catalogue import choose_measure
from everyarm.families.events import bounded_groups
from everyarm.families.follow_up import follow_up_of
from everyarm.families.measures import HR, RMST, Measure
from everyarm.families.normal import arm_estimates, independent_contrasts
from everyarm.families.survival.family import as_read, patients_by_study, patients_of, timed_arms
from everyarm.families.survival.summarising import summarised, without_incomparable_arms
from everyarm.families.survival.ties import with_ties_spread
from everyarm.priors.given import UserPriors
from everyarm.results.effects import effect_name
from everyarm.terms.time_shapes import INTERVALS, Clock, TimeShape

DEPARTURE_SD = Unknown("departure_sd", prior("half-normal", 1))
VAGUE_SD = 100.0  # of a fractional polynomial's terms, each of which has an SD of 1 over the events


@dataclass(frozen=True, eq=False)
class HazardPlan:
    in_two_stages: NetworkModel  # of the same trials, which has their reference and priors
    wanted: Measure  # to report
    shape: TimeShape
    ends: Floats  # of the intervals
    untied: Data  # the `data` as the model takes their times

    @cached_property
    def data(self) -> Data:
        return as_read(self.in_two_stages.data)

    @property
    def reference(self) -> int:
        return self.in_two_stages.reference

    def with_powers(self, powers: tuple[float, ...]) -> Self:
        changed = replace(self, shape=self.shape.with_powers(powers))
        vars(changed).update(data=self.data, _counts=self._counts)
        return changed

    @cached_property
    def _counts(self) -> list[Curves]:
        """In every interval, with no basis yet."""
        found = []
        for arms in patients_by_study(self.untied).values():
            events = np.diff([one.events_by(self.ends) for one in arms.values()], prepend=0).T.astype(float)
            exposure = np.diff([one.exposure_by(self.ends) for one in arms.values()], prepend=0).T
            found.append(Curves(self.data.treatment[list(arms)], events, exposure.clip(min=0), np.empty(0)))
        return found

    def _basis(self) -> Floats:
        """By interval: at its middle, as Jansen's models are coded; or else averaged over its events."""
        if self.shape.kind == "fractional":
            return self.shape.basis(self.ends - np.diff(self.ends, prepend=0) / 2)
        times = np.concatenate([one.event_times for one in patients_of(self.untied).values()])
        interval, count = np.searchsorted(self.ends, times), len(self.ends)
        sums = np.column_stack([totals(interval, term, count) for term in self.shape.basis(times).T])
        return sums / np.maximum(sums[:, :1], 1)

    def _curves(self) -> Iterator[Curves]:
        basis = self._basis()
        for study in self._counts:
            used = (study.exposure if self.shape.kind == "fractional" else study.events).any(axis=1)
            yield Curves(study.treatments, study.events[used], study.exposure[used], basis[used])

    def _published(self) -> Iterator[Published]:
        """A hazard ratio with no curve is taken as the average over the events in its follow-up."""
        if not (arms := np.flatnonzero(~timed_arms(self.data))).size:
            return
        data = self.data.keep(~timed_arms(self.data))
        contrasts, lengths = independent_contrasts(arm_estimates(data, HR)), follow_up_of(self.data)[arms]
        for at, (estimate, variance) in enumerate(zip(contrasts.estimate, contrasts.variance)):
            row = contrasts.weights.take(np.array([at]))
            basis = self.shape.average(np.nan_to_num(lengths[row.column].min(), nan=np.inf))
            yield Published(self.data.treatment[arms[row.column]], row.value, basis, estimate, variance)

    def _coefficients(self) -> Iterator[tuple[int, Coefficient]]:
        """With their places. Under the smooth model the reference departs too, so it cannot matter which that is."""
        terms, is_smooth = self.shape.terms, self.shape.kind == "smooth"
        for at, name in enumerate(self.data.treatments):
            if at != self.reference:
                yield at * terms, self.in_two_stages.priors.location(effect_name(name))
            for term in range(1, terms) if is_smooth or at != self.reference else ():
                yield at * terms + term, Coefficient(f"term {term} of {name}", DEPARTURE_SD if is_smooth else VAGUE_SD)

    @cached_property
    def described(self) -> HazardModel:
        """With the default priors."""
        places, coefficients = zip(*self._coefficients())
        return HazardModel(
            curves=tuple(self._curves()),
            published=tuple(self._published()),
            coefficients=coefficients,
            places=np.array(places),
            scales=np.r_[1, self.shape.scales][np.array(places) % self.shape.terms],
            shape=(len(self.data.treatments), self.shape.terms),
            tau=self.in_two_stages.priors.tau if self.in_two_stages.is_random else None,
            has_free_baselines=self.shape.kind != "fractional",
        )

    def model_under(self, priors: UserPriors) -> HazardModel:
        model = self.described
        priors.require_used(model.nameable)
        coefficients = tuple(map(priors.on_coefficient, model.coefficients))
        return replace(model, coefficients=coefficients, tau=model.tau and priors.on_unknown(model.tau))

    def faults_for(self, terms: int) -> Iterator[Problem]:
        """Why a polynomial with so many terms would rest on its vague priors."""
        remedy = "Leave `hazards` out, for a model that needs fewer events; or give fewer `powers`, or more `cuts`."
        for study, counts in zip(self.data.study_names(timed_arms(self.data)), self._counts):
            for treatment in counts.treatments[(counts.events > 0).sum(axis=0) < terms]:
                yield Problem(f'"{self.data.treatments[treatment]}" has events in too few intervals', remedy, study)
        with_curves = self.data.keep(timed_arms(self.data))
        if len(with_curves.treatments) < len(self.data.treatments) or with_curves.group.any():
            cause = "a fractional polynomial needs curves that link every treatment, and hazard ratios alone link some"
            yield Problem(cause, "Leave `hazards` out, or leave out those studies.")


def _bounded(trials: Data, reference: str | None) -> Data:
    """Less the treatments whose hazard ratios the events would put at zero or infinity."""
    group = bounded_groups(trials)
    if not group.any() or trials.group.any():
        return trials
    main = trials.treatments.index(reference) if reference in trials.treatments else int(np.bincount(group).argmax())
    arms = ~main_group(group, main)[trials.treatment]
    names, studies = trials.treatment_names(np.unique(trials.treatment[arms])), trials.study_names(arms)
    text = f"The events do not bound the hazard ratio of {quoted(names)}, whose arms were left out."
    notes: list[Note] = [Caution("not_estimable", text, studies, names).advising("`nma` can give a penalised one.")]
    return leave_out_studies(trials, arms, notes, "too few had the event")


def plan_hazards(source: Data, spec: BayesSpec) -> HazardPlan:
    """A fractional polynomial has no powers yet."""
    trials = trials_only(as_read(source))
    wanted = choose_measure(trials.keep(timed_arms(trials)), spec.measure)
    if spec.link not in (None, "log"):
        raise refusal("times to an event take only the log link", "Leave `link` out.")
    if wanted == RMST and not timed_arms(trials).all() and trials.measure == RMST.name:
        raise refusal("a model of hazards cannot take published restricted means", 'Set `hazards` to "cox".')
    trials = _bounded(without_incomparable_arms(trials), spec.reference)
    network = network_model(summarised(trials, HR.name, None), spec, "cloglog", HR, HR)
    untied = with_ties_spread(as_read(network.data))
    if not (patients := list(patients_of(untied).values())):
        raise refusal("no trial with patients' times is left to analyse", " ".join(network.data.notes))
    everyone = Patients.pooled(patients)
    if not everyone.event_times.any():
        raise refusal("every event is at time 0", "Check the times.")
    clock = Clock.of(everyone)
    cuts = clock.cuts(INTERVALS) if spec.cuts is None else np.trim_zeros(np.atleast_1d(spec.cuts), "f")
    ends = np.r_[cuts, everyone.end] if cuts.max(initial=0) < everyone.end else cuts
    kind = "smooth" if spec.hazards in (None, "cox") else spec.hazards
    if kind == "smooth":
        remedy = 'Set `hazards` to "proportional" or "cox".'
        require_within("treatments with smooth hazard ratios", len(network.data.treatments), remedy)
    return HazardPlan(network, wanted, TimeShape(kind, clock, earliest=float(ends[0] / 2)), ends, untied)
