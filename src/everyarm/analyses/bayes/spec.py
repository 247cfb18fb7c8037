"""The options of `bayes`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal

import numpy as np

from everyarm.analyses.bayesian_spec import BayesianSpec
from everyarm.analyses.spec import NetworkSpec
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.kinds import Groups, Label, Numbers
from everyarm.core.notes import Caution, Note
from everyarm.core.spec import Spec, option, options_of
from everyarm.core.words import in_words
from everyarm.data.dataset import Data
from everyarm.families.survival.family import timed_arms
from everyarm.terms.structure.classes import ClassEffects
from everyarm.terms.structure.doses import Shape
from everyarm.terms.time_shapes import INTERVALS, MOST_CUTS, checked_times


class HazardSpec(Spec):
    """For patients' times to an event."""

    hazards: Literal["smooth", "proportional", "fractional", "cox"] | None = option(
        None,
        "For times to an event, how hazard ratios may change over time: smoothly, and only as far as the data show "
        "(smooth, the default); not at all (proportional); or as a fractional polynomial (fractional). cox pools each "
        "trial's Cox hazard ratio or restricted means, and is the default with covariates or a structure.",
    )
    powers: float | tuple[float, ...] | None = option(
        None,
        "The one or two powers of time in a fractional polynomial, where 0 is the log. By default, by AIC.",
        Numbers("P,P"),
    )
    cuts: float | tuple[float, ...] | None = option(
        None,
        f"The times at which follow-up is split, within which a hazard is constant. By default there are {INTERVALS} "
        "intervals, which are shorter where events are common.",
        Numbers("TIME,TIME"),
    )
    population: str | None = option(
        None,
        "The study whose patients the survival curves are for. It may have a single arm. By default, the trial that "
        "followed the reference longest.",
        Label("STUDY"),
    )
    times: float | tuple[float, ...] | None = option(
        None,
        "The times at which to give hazard ratios and survival, in tables and in draws. By default, a few round ones.",
        Numbers("TIME,TIME"),
        group="Output",
    )


class BayesSpec(HazardSpec, BayesianSpec, NetworkSpec):
    """A network of randomised trials, sampled."""

    classes: str | None = option(
        None,
        "The column that gives each treatment's class. Treatments of one class then inform each other's effects, "
        "which can also join separate networks.",
        Label("COLUMN"),
    )
    class_effects: ClassEffects | None = option(
        None,
        "With `classes`, whether the effects in a class vary about its mean (exchangeable, the default) or are equal.",
    )
    dose: Shape | None = option(
        None,
        "The curve on which each agent's doses lie, from the columns agent and dose: a straight line (linear), one "
        "that levels off (emax), the same with one half-way dose for all agents (emax-shared), or a spline.",
    )
    doses: Mapping[str, tuple[str, ...]] = option(
        {},
        "With `dose`, further doses of an agent at which you want its effect, as in sumatriptan=1.5,3.",
        Groups("AGENT=DOSE,DOSE"),
    )

    STRUCTURES: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **NetworkSpec.STRUCTURES,
        "classes": ("class_effects",),
        "dose": ("doses",),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_any(self._faults_of_hazards())

    def _faults_of_hazards(self) -> Iterator[Problem]:
        if self.powers is not None and self.hazards != "fractional":
            yield Problem("`powers` are those of a fractional polynomial", 'Set `hazards` to "fractional".')
        if self.powers is not None and (np.size(self.powers) > 2 or not (np.abs(self.powers) <= 3).all()):
            yield Problem(f"`powers` is {self.powers}", "Give one or two, from -3 to 3.")
        if self.cuts is not None:
            cuts = np.trim_zeros(np.atleast_1d(self.cuts), "f")
            if len(cuts) > MOST_CUTS or not np.isfinite(cuts).all() or not (np.diff(cuts, prepend=0) > 0).all():
                yield Problem("`cuts` cannot split the follow-up", f"Give up to {MOST_CUTS} rising times above zero.")
        if self.times is not None:
            checked_times(self.times)
        if self.hazards not in (None, "cox") and (other := self.beyond_hazards):
            yield Problem(f"the {self.hazards} model of hazards takes no `{other}`", 'Set `hazards` to "cox".')

    @property
    def beyond_hazards(self) -> str | None:
        """An option that only the model in two stages takes."""
        return next((name for name in ("covariates", "at") if getattr(self, name)), self.structure)

    def models_hazards(self, data: Data) -> bool:
        """Whether these data get a model of each trial's hazards over time."""
        has_curves = (timed_arms(data) & data.randomised).any()
        return bool(has_curves) and self.hazards != "cox" and not self.beyond_hazards

    def about_hazards(self, data: Data) -> Iterator[Note]:
        """For a fit that has no such model."""
        idle = [name for name in options_of(HazardSpec) if getattr(self, name) not in (None, "cox")]
        if not (timed_arms(data) & data.randomised).any():
            idle, why = [*idle, *(["hazards"] if self.hazards == "cox" else [])], "no trial has patients' times"
        else:
            why = "each trial's times were pooled as one estimate"
            if self.hazards is None and self.beyond_hazards:
                text = f"With `{self.beyond_hazards}`, {why}, so there are no hazard ratios over time."
                yield Note("two_stages", text)
        if idle:
            yield Caution("option_unused", f"{in_words(f'`{name}`' for name in idle)} went unused, since {why}.")
