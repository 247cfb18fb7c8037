"""From fitted arms and the user's assumptions to each arm's curve: which family, which reference, and which floor."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from everyarm.analyses.extrapolate.arms import FittedArm
from everyarm.analyses.extrapolate.cohort import Cohort, cohort_of
from everyarm.analyses.extrapolate.projection import Curve, Effect, Outcomes, Projection
from everyarm.analyses.extrapolate.spec import ExtrapolationSpec
from everyarm.core.arrays import Floats
from everyarm.core.defaults import RUNS
from everyarm.core.errors import InputError, Problem, refusal, refuse_any, unknown
from everyarm.core.progress import checkpoint
from everyarm.core.words import quoted
from everyarm.data.life_table import LifeTable
from everyarm.engines.parametric.fitting import FAMILIES

FOLLOW_UPS_BY_DEFAULT, MOST_FOLLOW_UPS = 3, 1000


@dataclass(frozen=True, eq=False)
class Model:
    all_arms: tuple[FittedArm, ...]
    spec: ExtrapolationSpec
    life_table: LifeTable | None

    def require_usable(self) -> None:
        refuse_any(self.spec.mismatches(), self._unfitted(), self._unusable_families(), self._unusable_references())
        if self.until > MOST_FOLLOW_UPS * self.follow_up:
            found = f"`until` is over {MOST_FOLLOW_UPS:,} times the longest follow-up"
            raise refusal(found, "Give it in the data's unit of time.")
        _ = self.floor  # which refuses a life table that does not suit the cohort

    @cached_property
    def arms(self) -> list[FittedArm]:
        """Those that have a curve."""
        return [arm for arm in self.all_arms if arm.usable]

    @cached_property
    def studies(self) -> dict[str, list[FittedArm]]:
        studies: dict[str, list[FittedArm]] = {}
        for arm in self.arms:
            studies.setdefault(arm.study, []).append(arm)
        return studies

    def arms_of(self, study: str | None) -> list[FittedArm]:
        if study is not None and str(study) not in self.studies:
            raise InputError(unknown("study with curves called", study, list(self.studies)))
        return self.arms if study is None else self.studies[str(study)]

    @property
    def follow_up(self) -> float:
        return max(arm.end for arm in self.arms)

    @cached_property
    def until(self) -> float:
        return self.spec.until or float(f"{FOLLOW_UPS_BY_DEFAULT * self.follow_up:.2g}")

    @cached_property
    def floor(self) -> Cohort | None:
        return None if self.life_table is None else cohort_of(self.life_table, self.spec, self.follow_up)

    @cached_property
    def excess_aic(self) -> dict[str, dict[str, float]]:
        """For each study, the families that fit all its arms, with their AIC over those arms less the lowest."""
        found = {}
        for study, arms in self.studies.items():
            shared = [family for family in FAMILIES if all(not arm.fits[family].problem for arm in arms)]
            totals = {family: sum(arm.fits[family].penalised(2) for arm in arms) for family in shared}
            found[study] = {family: total - min(totals.values()) for family, total in totals.items()}
        return found

    def asked_family(self, arm: FittedArm) -> str | None:
        asked = self.spec.family
        return asked.get(arm.treatment, asked.get(arm.study)) if isinstance(asked, Mapping) else asked

    def family(self, arm: FittedArm) -> str:
        excess = self.excess_aic[arm.study]
        return self.asked_family(arm) or min(excess, key=excess.__getitem__)

    @cached_property
    def _references(self) -> dict[str, FittedArm]:
        likeliest_last = sorted(self.all_arms, key=lambda arm: (arm.treatment == self.spec.reference, -arm.standing))
        return {arm.study: arm for arm in likeliest_last}

    def reference(self, arm: FittedArm) -> FittedArm | None:
        """None for an arm that is its study's reference, or whose reference has no curve."""
        reference = self._references[arm.study]
        return reference if reference is not arm and reference.usable else None

    @property
    def has_comparisons(self) -> bool:
        return any(map(self.reference, self.arms))

    def comparisons(self, study: str | None) -> list[tuple[FittedArm, FittedArm]]:
        """Each arm with its reference, for what has nothing to show without any."""
        if found := [(arm, reference) for arm in self.arms_of(study) if (reference := self.reference(arm))]:
            return found
        raise refusal("there is no hazard ratio without an arm and its reference", "Look at the hazards instead.")

    def effect_on(self, arm: FittedArm) -> str:
        """The `treatment_effect` in force for it."""
        return self.spec.treatment_effect if self.reference(arm) else "fitted"

    def _unfitted(self) -> Iterator[Problem]:
        if not self.arms:
            yield Problem("no arm has an event after some time at risk, so no curve can be fitted", "Check the data.")

    def _unusable_families(self) -> Iterator[Problem]:
        if isinstance(self.spec.family, Mapping):
            names = list(dict.fromkeys(name for arm in self.arms for name in arm.labels.values()))
            yield from (unknown("study or treatment", name, names) for name in self.spec.family if name not in names)
        for arm in self.arms:
            if (family := self.asked_family(arm)) and (problem := arm.fits[family].problem):
                remedy = f"Choose {quoted(arm.usable, 'or')}, or give `family` for each study or treatment."
                yield Problem(f'{family} cannot be used for "{arm.treatment}", because {problem}', remedy, arm.study)

    def _unusable_references(self) -> Iterator[Problem]:
        compared = [arm for arm in self.all_arms if self._references[arm.study] is not arm]
        studies = {arm.study for arm in compared}
        treatments = list(dict.fromkeys(arm.treatment for arm in self.all_arms if arm.study in studies))
        if self.spec.reference not in (None, *treatments):
            yield unknown("treatment in a comparative study called", self.spec.reference, treatments)
        if self.spec.treatment_effect == "fitted":
            return
        if not compared:
            yield Problem("`treatment_effect` needs a study with two arms", "Leave it out.")
        for arm in compared:
            if arm.usable and not (reference := self._references[arm.study]).usable:
                found = f'the reference arm "{reference.treatment}" has no curve, so there is no hazard ratio to keep'
                yield Problem(found, "Leave out the study, or `treatment_effect`.", arm.study)

    def _projection(self, arm: FittedArm, curve_of: Callable[[FittedArm], Curve]) -> Projection:
        checkpoint()
        reference = None if self.spec.treatment_effect == "fitted" else self.reference(arm)
        effect = None if reference is None else Effect(curve_of(reference), arm.end, self.spec.waning)
        return Projection(curve_of(arm), effect, self.floor)

    def estimate(self, arm: FittedArm, family: str | None = None) -> Projection:
        """At the maximum of the likelihood. A `family` is taken for its reference too, where it fits that arm."""

        def curve_of(one: FittedArm) -> Curve:
            fit = one.fits[family if family and family in one.usable else self.family(one)]
            return Curve(fit.distribution, fit.estimate[None])

        return self._projection(arm, curve_of)

    def parameter_draws(self, arm: FittedArm, runs: int = RUNS) -> tuple[Floats, float]:
        """Each arm has its own stream, so that a reference's draws are the same wherever they are used."""
        names = (crc32(name.encode(errors="replace")) for name in arm.labels.values())
        return arm.fits[self.family(arm)].draws(runs, np.random.default_rng([self.spec.seed, *names]))

    def drawn(self, arm: FittedArm, runs: int = RUNS, skipped: int = 0) -> Projection:
        def curve_of(one: FittedArm) -> Curve:
            return Curve(one.fits[self.family(one)].distribution, self.parameter_draws(one, runs)[0][skipped:])

        return self._projection(arm, curve_of)

    @cached_property
    def outcomes(self) -> dict[FittedArm, tuple[Outcomes, Outcomes]]:
        """Of each arm's estimate, and of its draws."""
        return {
            arm: (self.estimate(arm).outcomes(self.until), self.drawn(arm).outcomes(self.until)) for arm in self.arms
        }

    @cached_property
    def alternatives(self) -> dict[FittedArm, dict[str, Outcomes]]:
        """Of each arm's estimate, under each family that fits it."""
        return {
            arm: {family: self.estimate(arm, family).outcomes(self.until) for family in arm.usable} for arm in self.arms
        }
