"""A MAIC or an STC as studies that a network can take: the patients' study as adjusted, and the published one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.pair.equivalent_arms import Arm, equivalent_arms
from everyarm.analyses.adjust.pair.maic import Maic
from everyarm.analyses.adjust.pair.methods import Method
from everyarm.analyses.adjust.pair.unadjusted import Known
from everyarm.analyses.adjust.totals import data_of_totals
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import counted, in_words, quoted
from everyarm.data.dataset import CONTRAST_KIND, Data
from everyarm.data.populations import PublishedArm
from everyarm.data.provenance import Provenance
from everyarm.engines.adjusting.weights import effective_size
from everyarm.families.catalogue import FAMILIES
from everyarm.families.measures import IRR
from everyarm.families.names import SURVIVAL_KIND
from everyarm.families.normal import arm_estimates

FAIR_ERROR = 0.05  # from making counts whole, in standard errors
SAID_ALREADY = "unanchored", "anchor_unused"  # the codes of the fit's cautions that the study's own note covers


def _as_contrast(effect: Known) -> list[Arm]:
    return [{"estimate": estimate, "se": (effect.variance / 2) ** 0.5} for estimate in (effect.estimate, 0.0)]


@dataclass(frozen=True, eq=False)
class AsStudy:
    method: Method
    notes: Notes  # the fit's

    @property
    def _name(self) -> str:
        return self.method.pair.own[0].study

    @property
    def _is_timed(self) -> bool:
        return self.method.pair.studies.kind == "survival"

    @property
    def _kind(self) -> str:
        """The family of the arms as they were observed."""
        return SURVIVAL_KIND if self._is_timed else self.method.pair.studies.kind

    @cached_property
    def _effect(self) -> Known:
        return Known(float(self.method.result.estimate), float(self.method.result.variance.value))

    def _totals(self, arms: Sequence[PublishedArm], effect: Known) -> dict[str, Arm]:
        totals = {}
        for arm, contrast in zip(arms, _as_contrast(effect)):
            values = {name: getattr(arm, name) for name in FAMILIES[self._kind].columns}
            values |= {"n": arm.n} | (contrast if len(arms) > 1 else {})
            if arm.times is not None:  # whose sum is left out, since reconstructions differ in it
                values |= {"n": len(arm.times), "events": arm.times.event.sum(), "exposure": np.nan}
            totals[arm.treatment] = {name: float(value) for name, value in values.items() if np.isfinite(value)}
        return totals

    @cached_property
    def _published(self) -> dict[str, Arm]:
        pair = self.method.pair
        return {} if pair.comparator == pair.anchor else self._totals(pair.published, self.method.unadjusted.published)

    @cached_property
    def _adjusted(self) -> dict[str, Arm]:
        unadjusted, effect = self.method.unadjusted, self._effect
        if self._is_timed:
            share = unadjusted.own.variance / effect.variance
            sizes = [{"n": float(np.ceil(share * arm.n))} for arm in unadjusted.totals]
            arms = [contrast | size for contrast, size in zip(_as_contrast(effect), sizes)]
        else:
            arms = equivalent_arms(unadjusted.measure, unadjusted.totals, self.method.result.levels, effect.variance)
        return {arm.treatment: values for arm, values in zip(unadjusted.totals, arms)}

    @cached_property
    def _target(self) -> dict[str, Arm]:
        """As published, but for counts that the fit took to vary by more than chance."""
        arms, unadjusted = self.method.pair.published, self.method.unadjusted
        events, variance = np.array([arm.events for arm in arms]), unadjusted.published.variance
        if unadjusted.measure != IRR or not events.all() or variance <= (1 + FAIR_ERROR) * (1 / events).sum():
            return self._published
        rates = events / [arm.exposure for arm in arms]
        return dict(zip(self._published, equivalent_arms(IRR, arms, rates, variance)))

    @cached_property
    def _covariates(self) -> tuple[str, ...]:
        return tuple(self.method.pair.studies.covariates[at] for at in self.method.used)

    def _description(self) -> Note:
        method, pair, measure = self.method, self.method.pair, self.method.unadjusted.measure
        how = f"{method.spec.method.upper()}, {pair.anchoring_in_words}"
        patients = counted(len(pair.covariates), "patient")
        if isinstance(method, Maic):
            patients += (
                f", whose weights have an effective sample size of {effective_size(method.matching.weights):.0f},"
            )
        sizes = in_words(f'{arm["n"]:,.0f} on "{name}"' for name, arm in self._adjusted.items())
        text = (
            f'Study "{self._name}" is not as observed: it was adjusted by {how}, for '
            f'{quoted(self._covariates)}, to the population of "{pair.target}". Its {patients} count here as {sizes}, '
            f"which gives the adjusted {measure.words} its precision. "
        )
        if sum(arm["n"] for arm in self._adjusted.values()) > len(pair.covariates):
            text += "That is more than it has, as happens when covariates explain part of the outcome. "
        if pair.is_anchored:
            text += (
                "Its effect holds for that population and each other trial's for its own, so the network still "
                "assumes that they are alike."
            )
        else:
            text += (
                "It is not randomised, and is left out wherever single-arm studies are. Where they are used, it is set "
                "against the baselines of all the trials, whose populations are their own, and not against that of "
                f'"{pair.target}" alone. So the result is not the adjusted one, and is as open to unmeasured bias.'
            )
        advice = "" if pair.is_anchored else "`borrow` can use it."
        return Caution("adjusted_study", text, [self._name], self._adjusted).advising(advice)

    def _notes(self, data: Data) -> Iterator[Note]:
        yield self._description()
        origins = [one for one in self.method.pair.studies.origins if one.sha256]
        if files := in_words(dict.fromkeys(f'"{one.name}" (SHA-256 {one.sha256:.12})' for one in origins)):
            yield Note("adjusted_from", f'The adjustment of "{self._name}" was made from {files}.', [self._name])
        for note in self.notes:
            if isinstance(note, Caution) and note.code not in SAID_ALREADY:
                yield Caution("adjusted_caution", f'In adjusting "{self._name}": {note.statement}', [self._name])
        if self._target != self._published:
            target = self.method.pair.target
            text = f'As the adjustment has them, the counts of "{target}" are reduced, to allow for rates that vary.'
            yield Note("adjusted_target_reduced", text, [target])
        found, se = arm_estimates(data, self.method.unadjusted.measure), self._effect.variance**0.5
        own = data.study == 0
        shift = abs(found.estimate[own] @ [1, -1][: own.sum()] - self._effect.estimate) / se
        if max(shift, abs((ratio := found.variance[own].sum() ** 0.5 / se) - 1)) > FAIR_ERROR:
            text = (
                f'Study "{self._name}" has too few effective events for whole counts to give its adjusted result. They '
                f"miss it by {shift:.2f} standard errors, and have {ratio:.2f} times its standard error."
            )
            yield Caution("adjusted_inexact", text, [self._name])

    def data(self) -> Data | None:
        """None for an unanchored comparison of times, which no totals can stand for."""
        pair, measure = self.method.pair, self.method.unadjusted.measure
        if self._is_timed and not pair.is_anchored:
            return None
        studies = {self._name: self._adjusted} | ({pair.target: self._target} if self._published else {})
        treatments = list(dict.fromkeys(name for totals in studies.values() for name in totals))
        kind, also = (CONTRAST_KIND, ["n"]) if self._is_timed else (self._kind, [])
        data = data_of_totals(studies, treatments, kind, also)  # whose arms `read` will put in order
        provenance = Provenance(
            study=self._name,
            target=pair.target,
            method=self.method.spec.method.upper(),
            kind=self._kind,
            measure=measure.name,
            horizon=measure.horizon,
            covariates=self._covariates,
            unadjusted=self._totals(self.method.unadjusted.totals, self.method.unadjusted.own),
            published=self._published,
            brings_target=bool(self._published),
            notes=tuple(self._notes(data)),
        )
        return replace(data, measure=measure.name, origins=pair.studies.origins, adjusted=(provenance,))
