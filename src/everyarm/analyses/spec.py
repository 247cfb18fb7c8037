"""The options that several analyses share."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

from everyarm.core.defaults import LEVEL
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.kinds import Assignments, Label, Labels, Number, Text
from everyarm.core.notes import Note, Notes
from everyarm.core.spec import Spec, option
from everyarm.core.words import in_words
from everyarm.data.dataset import Data
from everyarm.families.catalogue import MEASURES
from everyarm.families.links import LinkName
from everyarm.families.measures import Measure
from everyarm.families.survival.summarising import summarised
from everyarm.priors.cochrane import ComparisonType, OutcomeType
from everyarm.priors.empirical import EmpiricalPriors, empirical_priors


class AnalysisSpec(Spec):
    measure: str | None = option(
        None,
        f"How to express the effects: {in_words((f'{one.name} ({one.words})' for one in MEASURES.values()), 'or')}. "
        "By default, the one that the file states, or else the usual one for its kind of outcome.",
    )
    reference: str | None = option(
        None,
        "The treatment that the others are compared with. By default, the one labelled as a control, such as "
        "Placebo, or else the one in most trials.",
        Label("TREATMENT"),
    )
    link: LinkName | None = option(
        None,
        "The scale on which a Bayesian model works, for events among patients: logit (log odds), probit (normal "
        "scores), or cloglog (log hazard, which allows for follow-up). By default it is logit, or in the methods of "
        "Singh et al. probit, unless hazards are needed. Counts over time always take log, and means identity. An "
        "ordered outcome takes logit or probit, in `nma` too.",
    )
    horizon: float | None = option(
        None,
        "For times to an event: the end of a restricted mean, or of the period over which `bayes` averages a hazard "
        "ratio, in the data's own unit of time. By default, the longest that the follow-up allows.",
        Number(least=1e-12, most=1e12, remedy="Give a time above zero."),
    )
    level: float = option(
        LEVEL,
        "The level of confidence or credible intervals, as a proportion.",
        Number(least=0.5, most=math.nextafter(1, 0), remedy="Give a proportion from 0.5 up to 1, such as 0.95."),
    )
    outcome_type: OutcomeType | None = option(
        None,
        "What kind of outcome this is, so that the empirical prior on tau, the SD of the effects between trials, is "
        "that of such outcomes in Cochrane reviews. By default it is that of all outcomes together.",
    )
    comparison_type: ComparisonType | None = option(
        None,
        "With `outcome_type`, what the trials compare: drugs, other treatments, and placebo or control. By default, "
        "drugs against a control.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.comparison_type and not self.outcome_type:
            raise refusal("`comparison_type` chooses a prior only with `outcome_type`", "Give both, or neither.")

    def summarising(self, data: Data, *, with_single_arms: bool = False) -> Data:
        """With any times to an event as the estimates that this measure needs."""
        return summarised(data, self.measure, self.horizon, with_single_arms=with_single_arms)

    def empirical_priors(self, trials: Data, measure: Measure) -> EmpiricalPriors:
        return empirical_priors(trials, measure, self.outcome_type, self.comparison_type)

    def about_tau(self, used: EmpiricalPriors | None) -> Notes:
        """What the empirical prior on τ is, if it was `used`; or else that the type of outcome was not."""
        if used:
            return (used.about_tau,)
        if self.outcome_type:
            return (Note("option_unused", "`outcome_type` was not used, since this fit has no empirical prior on τ."),)
        return ()


class NetworkSpec(AnalysisSpec):
    """Of the models of randomised trials."""

    effects: Literal["random", "common"] = option(
        "random",
        "Whether a treatment's true effect may vary from trial to trial (random), or is the same in all (common).",
    )
    covariates: tuple[str, ...] = option(
        (),
        "Columns that describe each study, such as its mean age, and that may change the effects (meta-regression). "
        "In `bayes`, the name baseline_risk stands for each study's own risk under the reference.",
        Labels("COLUMN"),
        also="covariate",
    )
    slopes: Literal["shared", "separate"] = option(
        "shared",
        "Whether a covariate changes every treatment's effect against the reference alike (shared), or each by its own "
        "amount (separate).",
    )
    at: Mapping[str, float | str] = option(
        {},
        "Report the effects for a study with this value of a covariate, as in age=60. By default, at its mean or its "
        "commonest category.",
        Assignments("NAME=VALUE", example='{"age": 60}', keeps_numbers=True),
    )

    components: str | None = option(
        None,
        "The sign, such as +, that joins the components in treatments' names. A treatment's effect is then the sum of "
        "its components' effects, which can also join separate networks.",
        Text("SIGN"),
    )
    inactive: tuple[str, ...] = option(
        (), "With `components`, one that has no effect, such as Placebo. By default all have one.", Labels("NAME")
    )
    interactions: tuple[str, ...] = option(
        (),
        'With `components`, some whose effects do not simply add up when they are given together, as in "A + B".',
        Labels("A+B"),
        also="interaction",
    )
    combinations: tuple[str, ...] = option(
        (),
        'With `components`, a combination whose effect you want though no trial need have it, as in "A + C".',
        Labels("A+B"),
        also="combination",
    )

    STRUCTURES: ClassVar[Mapping[str, tuple[str, ...]]] = {"components": ("inactive", "interactions", "combinations")}

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_any(self._faults_of_structure())

    def _faults_of_structure(self) -> Iterator[Problem]:
        given = self.changed()
        for name, dependants in self.STRUCTURES.items():
            for idle in (one for one in dependants if one in given and name not in given):
                yield Problem(f"`{idle}` does nothing without `{name}`", "Give both, or neither.")
        if len(named := [f"`{name}`" for name in self.STRUCTURES if name in given]) > 1:
            yield Problem(f"{in_words(named)} are different models", "Give one at a time.")
        if self.components is not None and not self.components.strip():
            yield Problem("`components` is blank", 'Give the sign that joins them, such as "+".')
        if named and self.covariates and self.slopes == "separate":
            yield Problem(
                f"{named[0]} ties effects together, and separate `slopes` would part them", "Share the slopes."
            )
        if self.at and self.structure not in (None, "classes"):
            yield Problem(
                f"with {named[0]}, `at` would change the model, and not only where its effects are reported",
                "Leave `at` out, or keep only the studies that you want with `where`.",
            )

    @property
    def is_random(self) -> bool:
        return self.effects == "random"

    @property
    def structure(self) -> str | None:
        """The option that ties the treatments' effects together."""
        return next((name for name in self.STRUCTURES if getattr(self, name) is not None), None)

    def unstructured(self) -> Self:
        blank: dict[str, Any] = {one: None for name, others in self.STRUCTURES.items() for one in (name, *others)}
        return replace(self, **blank)

    def reference_among(self, data: Data) -> str | None:
        """The one that is asked for, or else an inactive treatment."""
        inactive = (name for name in self.inactive if name in data.treatments)
        return next(inactive, None) if self.reference is None else self.reference
