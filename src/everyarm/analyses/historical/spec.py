"""The options of `historical`, and of the design of a new trial."""

from collections.abc import Mapping
from typing import Literal

from everyarm.analyses.bayesian_spec import SamplingSpec
from everyarm.analyses.spec import AnalysisSpec
from everyarm.core.defaults import LEVEL
from everyarm.core.kinds import Label, Number, Numbers, Priors
from everyarm.core.spec import Spec, option, options_of


class HistoricalSpec(SamplingSpec):
    treatment: str | None = option(
        None,
        "The treatment whose studies to pool. By default, the only one that has such studies, or else the control.",
        Label("TREATMENT"),
    )
    arms: Literal["single-arm", "all"] = option(
        "single-arm",
        "Whether to pool only its single-arm studies, or its arms in randomised trials too (all). A trial that the "
        "prior is meant for must be left out.",
    )
    robust: float = option(
        0.2,
        "The weight of a vague part in the prior, which takes over if a new trial's controls conflict with these.",
        Number(least=0, most=0.99, remedy="Give a weight from 0 to 0.99, such as 0.2."),
    )
    level: float = option(
        LEVEL, "The level of the credible intervals, as a proportion.", options_of(AnalysisSpec)["level"].kind
    )
    prior: Mapping[str, str] = option(
        {},
        "A prior of your own on the studies' mean or on their SD, tau, as in tau=half-normal(1). For risks both are on "
        "the log odds, and for rates on the log.",
        Priors("NAME=PRIOR"),
    )


class DesignSpec(Spec):
    n: float | tuple[float, ...] | None = option(
        None,
        "For the type I error and power of a new trial: its control and treated patients, as in 6,24. For rates, "
        "their exposures.",
        Numbers("CONTROL,TREATED"),
        group="Output",
    )
    difference: float | None = option(
        None,
        "The treated risk, rate or mean less the control's, at which to give the power. Its sign says which direction "
        "is a success.",
        Number(),
        group="Output",
    )
    certainty: float = option(
        0.975,
        "The new trial succeeds if the posterior probability that the treatment is better exceeds this.",
        Number(least=0.5, most=0.9999, remedy="Give a probability from 0.5 to 0.9999, such as 0.975."),
        group="Output",
    )
    control: float | tuple[float, ...] | None = option(
        None,
        "The true control values at which to judge the new trial, with commas between them. By default, a range that "
        "reaches well beyond the prediction.",
        Numbers("VALUES"),
        group="Output",
    )
