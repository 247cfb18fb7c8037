"""Each study's own result, as it would be published."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.core.errors import Problem, each_of, refusal, refuse_any
from everyarm.core.formats import p_in_words
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted
from everyarm.data.patients import Patients
from everyarm.data.populations import PatientArm, PublishedArm
from everyarm.engines.adjusting.contrasts import on_scale, slopes_of_scale
from everyarm.families.measures import HR, IRR, MD, OR, RMST, RR, Measure
from everyarm.families.survival.cox import Cox, comparable, fit_cox
from everyarm.families.survival.horizons import horizon_note, known_until, longest_horizon
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.readers.populations.measures import measure_of


class Known(NamedTuple):
    """On the scale of the measure."""

    estimate: float
    variance: float


NOTHING = Known(0.0, 0.0)


def variance_of_a_certain_risk(size: float) -> float:
    """Where none or all had the event, as if half a patient more had each outcome."""
    return 0.5 * (size + 0.5) / (size + 1) ** 3


def as_published(pair: Pair, arm: PatientArm) -> PublishedArm:
    return PublishedArm(
        arm.study,
        arm.treatment,
        pair.population,
        n=len(arm),
        events=arm.outcome.sum(),
        exposure=len(arm) if arm.time is None else arm.time.sum(),
        mean=arm.outcome.mean(),
        sd=arm.outcome.std(ddof=1),
        times=Patients.of(arm.time, arm.outcome) if pair.studies.kind == "survival" and arm.time is not None else None,
    )


def _require_curves(pair: Pair, measure: Measure) -> None:
    if (without := [arm.treatment for arm in pair.published if arm.times is None]) and (
        measure == RMST or not pair.is_anchored
    ):
        raise refusal(
            f"{'a restricted mean' if measure == RMST else 'an unanchored comparison'} needs the curve of "
            f'{quoted(without)} in "{pair.target}"',
            "Give its digitised curve, or its reconstructed patients, as `times`.",
        )


def choose_measure(pair: Pair, name: str | None, horizon: float | None) -> tuple[Measure, Notes]:
    measure = measure_of(pair.studies.kind, name)
    if pair.studies.kind == "survival":
        _require_curves(pair, measure)
    if measure != RMST:
        if horizon is not None:
            raise refusal(f"`horizon` ends a restricted mean, and the measure is {measure.name}", "Leave it out.")
        return measure, ()
    curves = [arm.times for arm in (*(as_published(pair, arm) for arm in pair.own), *pair.published) if arm.times]
    longest = longest_horizon(curves)
    if horizon is None:
        return measure.up_to(longest), (horizon_note(longest),)
    if horizon > min(map(known_until, curves)):
        raise refusal(f"an arm was followed only to time {longest:g}", f"Set `horizon` to {longest:g} or less.")
    return measure.up_to(horizon), ()


@dataclass(frozen=True, eq=False)
class Unadjusted:
    pair: Pair
    measure: Measure

    @cached_property
    def totals(self) -> tuple[PublishedArm, ...]:
        """Of the arms with patients."""
        return tuple(as_published(self.pair, arm) for arm in self.pair.own)

    @property
    def is_one_model(self) -> bool:
        """An arm has no hazard ratio of its own, so an unanchored one comes from both studies' times together."""
        return self.measure == HR and not self.pair.is_anchored

    @cached_property
    def own(self) -> Known:
        return self.of([*self.totals, *self.pair.published] if self.is_one_model else self.totals)

    @cached_property
    def published(self) -> Known:
        """What is still to be taken from the patients' result."""
        if self.is_one_model or self.pair.comparator == self.pair.anchor:
            return NOTHING
        return self.of(self.pair.published)

    @cached_property
    def _excess_variation(self) -> float:
        """Of the patients' rates, beyond Poisson's: the squared coefficient of variation, weighted by exposure."""
        excess = 0.0
        for arm, total in zip(self.pair.own, self.totals):
            expected = total.events / total.exposure * (np.ones(len(arm)) if arm.time is None else arm.time)
            excess += ((arm.outcome - expected) ** 2 - expected).sum() / expected.mean() ** 2
        return max(excess / len(self.pair.covariates), 0.0)

    def _is_bounded(self, arm: PublishedArm) -> bool:
        return self.measure not in (OR, RR, IRR) or (arm.events > 0 and (self.measure != OR or arm.events < arm.n))

    def _level(self, arm: PublishedArm, added: float) -> tuple[float, float]:
        """With its variance."""
        if self.measure == MD:
            return arm.mean, arm.sd**2 / arm.n
        if arm.times is not None and self.measure.horizon is not None:
            return KaplanMeier.of(arm.times).restricted_mean(self.measure.horizon)
        if self.measure == IRR:
            rate, own = (arm.events + added) / arm.exposure, self.totals[0]
            patients = arm.n if arm.n > 0 else own.n * (arm.events + added) / own.events  # with as many events each
            return rate, rate / arm.exposure + self._excess_variation * rate**2 / patients
        risk = (arm.events + added) / (arm.n + 2 * added)
        return risk, risk * (1 - risk) / (arm.n + 2 * added) or variance_of_a_certain_risk(arm.n)

    @cached_property
    def _cox(self) -> Callable[[PublishedArm, PublishedArm], Cox | None]:
        """One fit gives both a hazard ratio and its test of proportional hazards."""
        return cache(_cox_of)

    def _log_hazard_ratio(self, first: PublishedArm, second: PublishedArm) -> Known:
        if (cox := self._cox(first, second)) is None:
            return _published_log_hazard_ratio(first, second)
        return Known(float(cox.log_hazard[1]), float(cox.covariance[1, 1]))

    def of(self, arms: Sequence[PublishedArm]) -> Known:
        """The first arm against any second."""
        if self.measure == HR:
            return self._log_hazard_ratio(*arms)
        added = 0.0 if all(map(self._is_bounded, arms)) else 0.5
        levels, variances = np.transpose([self._level(arm, added) for arm in arms])
        return Known(
            float(on_scale(self.measure, levels)), float(slopes_of_scale(self.measure, levels) ** 2 @ variances)
        )

    def _is_constant(self, arm: PublishedArm) -> bool:
        if arm.times is not None:
            return not (arm.times.event_times < (self.measure.horizon or np.inf)).any()
        return arm.events == 0 if self.measure == IRR else arm.sd == 0

    def require_outcomes_that_vary(self, *, in_each_arm: bool) -> None:
        """Weights can give a difference, but not a ratio, if they vary in only one arm."""
        kind, is_constant = self.pair.studies.kind, list(map(self._is_constant, self.totals))
        if all(is_constant) or in_each_arm or self.measure.is_ratio:
            remedy = "No adjustment could change that. Compare the arms as they are, or choose another outcome."
            until = f" up to time {self.measure.horizon:g}" if self.measure.horizon else ""
            choices = each_of("measure", ["RD"] if kind == "binary" and not (all(is_constant) or in_each_arm) else [])
            refuse_any(
                Problem(
                    f'every patient on "{arm.treatment}" has the same outcome{until}',
                    remedy,
                    arm.study,
                    choices=choices,
                )
                for arm, constant in zip(self.totals, is_constant)
                if constant
            )

    def notes(self) -> Iterator[Note]:
        target = self.pair.target
        if names := [arm.treatment for arm in self.pair.published if not self._is_bounded(arm)]:
            text = f'In "{target}", none or all on {quoted(names)} had the event, so 0.5 was added to its counts.'
            yield Caution("zero_cell", text, [target])
        if self.measure == IRR and self._excess_variation:
            text = f'Rates vary between the patients by more than chance, and are taken to vary as much in "{target}".'
            yield Note("overdispersion", text, [target])
        if self.measure == HR:
            yield from self._about_hazards()

    def _about_hazards(self) -> Iterator[Note]:
        text = "A marginal hazard ratio is an average over the follow-up, and would differ over another."
        yield Note("marginal_hazards", text).advising('The `measure` "RMST" does not depend on censoring.')
        groups = [[*self.totals, *self.pair.published]] if self.is_one_model else [self.totals, self.pair.published]
        for first, second in groups:
            if first is not second and (cox := self._cox(first, second)):
                test = cox.proportionality()
                if test.p < 0.05:
                    arms = quoted([first.treatment, second.treatment])
                    text = f"Before adjustment, the hazards of {arms} are not proportional ({p_in_words(test.p)})."
                    yield Caution("hazards_not_proportional", text, dict.fromkeys([first.study, second.study]))


def _published_log_hazard_ratio(first: PublishedArm, second: PublishedArm) -> Known:
    if not min(first.se, second.se) == 0 < first.se + second.se:
        raise refusal(
            f'"{first.study}" gives no hazard ratio of "{first.treatment}" against "{second.treatment}"',
            "Give that ratio with its limits, or both arms' curves as `times`.",
        )
    return Known(first.log_hazard_ratio - second.log_hazard_ratio, (first.se + second.se) ** 2)


def _cox_of(first: PublishedArm, second: PublishedArm) -> Cox | None:
    """None unless both have curves."""
    if first.times is None or second.times is None:
        return None
    if not comparable([second.times, first.times]).all():
        raise refusal(
            f'no one on "{first.treatment}" or on "{second.treatment}" was at risk when the other had an event',
            "Check that the times are in one unit.",
        )
    return fit_cox([second.times, first.times])
