"""Which arms a multilevel network analyses, and on what scale. It is decided here, once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.analyses.adjust.totals import data_of_totals
from everyarm.core.arrays import Floats
from everyarm.core.errors import each_of, refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.populations import PatientArm, PublishedArm, Studies
from everyarm.data.reference import choose_reference
from everyarm.data.selection import leave_out_studies, main_group
from everyarm.families.catalogue import choose_measure
from everyarm.families.events import bounded_groups, without_uninformative
from everyarm.families.links import LINKS, LinkName
from everyarm.families.measures import MD, OR, RD, RR, Measure
from everyarm.readers.assembly import natural_order

UNANCHORED = 'The `method` "maic" or "stc" can make an unanchored comparison.'
CHOICES: dict[str, tuple[tuple[LinkName, ...], tuple[Measure, ...]]] = {
    "binary": (("logit", "probit", "cloglog"), (OR, RR, RD)),
    "continuous": (("identity",), (MD,)),
}


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """The arms with patients come first, in `totals` too."""

    studies: Studies
    with_patients: tuple[PatientArm, ...]
    published: tuple[PublishedArm, ...]
    totals: Data  # with the notes on what was left out
    reference: int
    link: LinkName
    measure: Measure

    @property
    def treatments(self) -> tuple[str, ...]:
        return self.totals.treatments

    @property
    def link_measure(self) -> Measure:
        return LINKS[self.link].own_measure or MD

    @cached_property
    def patients(self) -> Floats:
        return np.vstack([arm.covariates for arm in self.with_patients])

    @cached_property
    def index_studies(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(arm.study for arm in self.with_patients))

    @cached_property
    def published_studies(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(arm.study for arm in self.published))

    def patients_of(self, study: str) -> Floats:
        """Whether or not it is analysed."""
        return np.vstack([arm.covariates for arm in self.studies.with_rows if arm.study == study])


def _totals_of(arm: PatientArm | PublishedArm) -> dict[str, float]:
    """As a response and as a value, of which only one is used."""
    if isinstance(arm, PublishedArm):
        return {"n": arm.n, "events": arm.events, "mean": arm.mean, "sd": arm.sd}
    sd = arm.outcome.std(ddof=min(len(arm) - 1, 1))
    return {"n": len(arm), "events": arm.outcome.sum(), "mean": arm.outcome.mean(), "sd": sd}


def _as_data(arms: list[PatientArm | PublishedArm], kind: str) -> Data:
    treatments = sorted({arm.treatment for arm in arms}, key=natural_order)
    studies: dict[str, dict[str, dict[str, float]]] = {arm.study: {} for arm in arms}
    for arm in sorted(arms, key=lambda arm: treatments.index(arm.treatment)):
        studies[arm.study][arm.treatment] = _totals_of(arm)
    return data_of_totals(studies, treatments, kind)


def _comparative(data: Data) -> Data:
    if not data.randomised.any():
        raise refusal("ml-nmr needs randomised comparisons, and every study has one arm", UNANCHORED)
    if not (studies := data.study_names(~data.randomised)):
        return data
    text = f"{studies_in_words(studies, 'has one arm and was', 'have one arm and were')} left out of the network."
    notes: list[Note] = [Caution("single_arm_unused", text, studies).advising(UNANCHORED)]
    return leave_out_studies(data, ~data.randomised, notes, "no randomised comparison was found")


def _require_connected(data: Data) -> None:
    if data.group.any():
        groups = "; ".join(f"({quoted(group)})" for group in data.groups)
        remedy = f"Add a trial that links them, or `exclude` one group's studies. {UNANCHORED}"
        raise refusal(f"no usable trial links these treatments: {groups}", remedy)


def _bounded(data: Data) -> Data:
    """Less the treatments whose effects the events would put at infinity, and which would show only their priors."""
    if not (group := bounded_groups(data)).any():
        return data
    arms = ~main_group(group, int(np.bincount(group).argmax()))[data.treatment]
    names = data.treatment_names(np.unique(data.treatment[arms]))
    text = f"The events put no bound on the effect of {quoted(names)}, whose arms were left out."
    notes: list[Note] = [Caution("not_estimable", text, data.study_names(arms), names)]
    return without_uninformative(leave_out_studies(data, arms, notes, "too few had the event, or too many"))


def _scale_of(data: Data, kind: str, spec: AdjustSpec) -> tuple[LinkName, Measure]:
    (links, measures), measure = CHOICES[kind], choose_measure(data, spec.measure)
    for name, given, possible in ("link", spec.link, links), ("measure", measure.name, [one.name for one in measures]):
        if given not in (None, *possible):
            found = f'ml-nmr has no {name} "{given}" for a {kind} outcome'
            raise refusal(found, f"Set `{name}` to {quoted(possible, 'or')}.", each_of(name, possible))
    return spec.link or links[0], measure


def evidence_of(studies: Studies, spec: AdjustSpec) -> Evidence:
    if studies.kind not in CHOICES:
        found = f"ml-nmr takes a response or a value, and not {'counts' if studies.kind == 'count' else 'times'}"
        raise refusal(found, 'Set `method` to "maic" or "stc".', each_of("method", ("maic", "stc")))
    arms: list[PatientArm | PublishedArm] = [*studies.with_patients, *studies.published]
    data = without_uninformative(_comparative(_as_data(arms, studies.kind)))
    _require_connected(data)
    data = _bounded(data)
    by_name = {(arm.study, arm.treatment): arm for arm in arms}
    kept = [by_name[data.studies[study], data.treatments[own]] for study, own in zip(data.study, data.treatment)]
    if not (with_patients := tuple(arm for arm in kept if isinstance(arm, PatientArm))):
        raise refusal(
            "no randomised comparison with patients is left to analyse",
            " ".join([UNANCHORED, *(note.statement for note in data.notes)]),
        )
    reference, notes = choose_reference(data, spec.reference)
    published = tuple(arm for arm in kept if isinstance(arm, PublishedArm))
    evidence = Evidence(
        studies, with_patients, published, data.noting(*notes), reference, *_scale_of(data, studies.kind, spec)
    )
    varies = np.any([np.ptp(arm.covariates, axis=0) > 0 for arm in with_patients], axis=0)
    if constant := np.array(studies.covariates)[~varies].tolist():
        found = f"the patients of no arm differ in {quoted(constant, 'or')}, so they cannot show its effect"
        raise refusal(found, "Leave that out of `covariates`.")
    return evidence
