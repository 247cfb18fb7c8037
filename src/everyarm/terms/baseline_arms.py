"""Whom an absolute effect is for, and over what period; and the reference's arms that match both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.numbers import parse_numbers
from everyarm.core.words import plural, quoted
from everyarm.data.dataset import Data
from everyarm.families import scores
from everyarm.families.catalogue import arm_families, families_of
from everyarm.families.categories import reports_a_placed_threshold, thresholds_of
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.estimates import CONTRAST
from everyarm.families.events import has_events, has_non_events
from everyarm.families.follow_up import follow_up_of, usual_follow_up
from everyarm.families.measures import MD, Measure
from everyarm.families.normal import normal_arms
from everyarm.families.survival.family import LOG_HAZARD, horizon_of
from everyarm.terms.covariates import study_means, values_in_words

At = Mapping[str, float | str]


@dataclass(frozen=True)
class Scope:
    """What absolute effects hold for."""

    population: str  # in words, to follow "for"
    period: str  # in words, with its own preposition
    follow_up: float | None = None  # the period, where it is one number

    def sentence(self, noun: str) -> Note:
        return Note("population", f"The {plural(noun)} are for {self.population}, {self.period}.")


def scope_of_arms(data: Data, arms: Ints, at: At | None = None, follow_up: float | None = None) -> Scope:
    """Of what is pooled from these arms, at `follow_up` if they were brought to one."""
    population = f'patients like those in the trials of "{data.treatments[data.treatment[arms[0]]]}"'
    if at:
        population += f" with {values_in_words(at)}"
    if any(family.is_rate for family in families_of(data)):
        return Scope(population, "per unit of exposure")
    if (horizon := horizon_of(data)) is not None:
        return Scope(population, f"up to time {horizon:g}", horizon)
    lengths = follow_up_of(data)[arms]
    if follow_up is None and (lengths == lengths[0]).all():
        follow_up = float(lengths[0])
    if follow_up is not None:
        return Scope(population, f"at a follow-up of {follow_up:g}", follow_up)
    if np.isnan(lengths).any():
        return Scope(population, "at those trials' own follow-up")
    return Scope(population, f"at follow-ups from {lengths.min():g} to {lengths.max():g}")


@dataclass(frozen=True, eq=False)
class BaselineArms:
    """The arms from which the reference's outcome is pooled. Where there are none, a note may say why."""

    data: Data
    arms: Ints = field(default_factory=lambda: np.empty(0, dtype=int))
    at: At = field(default_factory=dict)
    terms: Mapping[str, Floats] = field(default_factory=dict)  # numeric covariates, less their values in `at`
    period: float | None = None  # of risks
    notes: Notes = ()

    def __len__(self) -> int:
        return len(self.arms)

    @property
    def follow_up(self) -> Floats:
        return follow_up_of(self.data)[self.arms]

    @property
    def as_hazard(self) -> bool:
        """Risks over different periods can be pooled only as hazards."""
        return self.period is not None and bool((self.follow_up != self.period).any())

    @property
    def scope(self) -> Scope:
        return scope_of_arms(self.data, self.arms, self.at, self.period)

    @property
    def method_notes(self) -> Notes:
        notes, studies = list(self.notes), self.data.study_names(self.arms)
        if self.terms:
            notes.append(Note("baseline_regressed", f"Those arms were regressed on {quoted(self.terms)}.", studies))
        if self.as_hazard:
            text = "They differ in follow-up, and were brought to one period by taking the hazard as constant."
            notes.append(Note("baseline_constant_hazard", text, studies))
        return tuple(notes)


def lying_apart(data: Data, arms: Ints, covariates: Sequence[Floats] = ()) -> Ints:
    """The smaller of two clusters of means too far apart to be one quantity, as changes and final values are."""
    if any(family.usual_measure != MD for family in families_of(data)):
        return arms[:0]
    with_sd = CONTINUOUS.arms(data)[arms]
    has_sds = with_sd.all()
    if len(arms) < (2 if has_sds else 4):
        return arms[:0]
    means, variances = (column[arms] for column in normal_arms(data))
    order = np.argsort(means)
    split = 1 + int(np.diff(means[order]).argmax())
    low, high = means[order[:split]], means[order[split:]]
    noise = 2 * np.median(data["sd"][arms]) if has_sds else 10 * np.median(np.sqrt(variances[~with_sd]))
    gap, design = high[0] - low[-1], np.column_stack([np.ones(len(arms)), *covariates])
    unexplained = means - design @ np.linalg.lstsq(design, means)[0]
    if gap <= max(noise, (1 if has_sds else 5) * max(np.ptp(low), np.ptp(high))) or np.ptp(unexplained) < gap / 2:
        return arms[:0]
    return arms[order[:split] if len(low) < len(high) else order[split:]]


def means_lie_apart(treatment: str, studies: Sequence[str]) -> Note:
    return Caution(
        "means_lie_apart",
        f'The mean under "{treatment}" in {quoted(studies)} lies far from the others, as a change from '
        "baseline would from a final value. These models need one kind throughout.",
        studies,
    )


def _matching(data: Data, arms: Flags, at: At) -> tuple[Flags, dict[str, Floats]]:
    """The arms at each level that is asked for, and by arm the covariates on which to regress them."""
    terms = {}
    for name, value in at.items():
        if isinstance(value, str):
            arms = arms & (data.study_total(data.covariates[name] == value) > 0)
            continue
        term = study_means(data, parse_numbers(data.covariates[name])[0]) - value
        term[np.abs(term) <= 1e-9 * abs(value)] = 0
        arms = arms & ~np.isnan(term)
        # A number with two values is a category by another name.
        if len(np.unique(term[arms].round(9))) <= 2 and (term[arms] == 0).any():
            arms = arms & (term == 0)
        else:
            terms[name] = term
    return arms, terms


def _of_one_kind(data: Data, chosen: Flags) -> tuple[Flags, Notes]:
    """Those with the commonest kind of mean, such as final values."""
    if data.covariates.keys().isdisjoint({scores.SCORE_TYPE, scores.REVERSED}):
        return chosen, ()
    kinds = scores.kinds_of_mean(data)
    usual = max(scores.IN_WORDS, key=lambda kind: (kinds[chosen] == kind).sum())
    if not (studies := data.study_names(chosen & (kinds != usual))):
        return chosen, ()
    text = f"The baseline is that of the {scores.IN_WORDS[usual]}, and leaves out {quoted(studies, most=12)}."
    return chosen & (kinds == usual), (Note("baseline_of_one_kind", text, studies),)


def baseline_arms(
    data: Data, measure: Measure, reference: str, at: At | None = None, *, and_single_arms: bool = False
) -> BaselineArms:
    """Studies that the relative effects leave out for having no events belong here: they say how low a risk is."""
    own = (data.treatment == data.treatments.index(reference)) & ~CONTRAST.arms(data) & ~LOG_HAZARD.arms(data)
    own &= data.randomised | and_single_arms
    one_kind = len(arm_families(data)) == 1 or measure == MD
    if measure.absolute is None or not one_kind or not own.any():
        return BaselineArms(data)

    def none(reason: str, studies: Sequence[str] = ()) -> BaselineArms:
        return BaselineArms(
            data, notes=(Note("no_baseline", f'No baseline was pooled for "{reference}": {reason}.', studies),)
        )

    at, thresholds = at or {}, thresholds_of(data)
    if thresholds and not (own := own & reports_a_placed_threshold(data)).any():
        return none("its arms report none of the thresholds that most others do")
    chosen, terms = _matching(data, own, at)
    notes: list[Note] = []
    has_risks = any(family.is_risk for family in families_of(data)) and not thresholds
    period = usual_follow_up(follow_up_of(data)[chosen & data.randomised]) if has_risks else None
    if period is not None and (untimed := chosen & np.isnan(follow_up_of(data))).any():
        chosen = chosen & ~untimed
        studies = data.study_names(untimed)
        text = f"The baseline leaves out {quoted(studies)}, whose follow-up is unknown."
        notes.append(Note("baseline_follow_up_unknown", text, studies))
    chosen, kind_notes = _of_one_kind(data, chosen)
    notes += kind_notes
    arms = np.flatnonzero(chosen)
    if len(apart := lying_apart(data, arms, [term[arms] for term in terms.values()])):
        studies = data.study_names(apart)
        reason = (
            f"its mean in {quoted(studies)} lies far from the others, as a change from baseline "
            "would from a final value"
        )
        if 2 * len(apart) == len(arms):
            return none(reason, studies)
        arms = np.setdiff1d(arms, apart)
        text = f'The baseline of "{reference}" is that of the other studies: {reason}.'
        notes.append(Caution("baseline_means_apart", text, studies))
    terms = {name: term[arms] for name, term in terms.items()}
    if not len(arms) or (terms and np.linalg.matrix_rank([np.ones(len(arms)), *terms.values()]) <= len(terms)):
        return none(f"its arms do not show the outcome in a study with {values_in_words(at)}")
    if not (has_events(data)[arms].any() and has_non_events(data)[arms].any()):
        return none("the arms that would give it have no events, or only events", data.study_names(arms))
    return BaselineArms(data, arms, at, terms, period, tuple(notes))
