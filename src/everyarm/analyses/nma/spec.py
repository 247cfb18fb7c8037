"""The options of `nma`."""

from typing import Literal

from everyarm.analyses.spec import NetworkSpec
from everyarm.core.spec import option
from everyarm.engines.least_squares import Estimator

Likelihood = Literal["auto", "normal", "conditional", "unconditional", "poisson", "mantel-haenszel"]
IntervalKind = Literal["empirical", "hartung-knapp", "wald"]
MANY_DEGREES_OF_FREEDOM = 10
EXACT = "conditional", "unconditional", "poisson"  # the likelihoods of counts, which are all maximised alike


class NmaSpec(NetworkSpec):
    estimator: Estimator = option(
        "reml",
        "How to estimate tau, the SD of the true effects between trials: by restricted maximum likelihood (reml), "
        "maximum likelihood (ml), or the formula of DerSimonian and Laird (dl), which is netmeta's default.",
    )
    heterogeneity: Literal["common", "unstructured", "per-comparison"] = option(
        "common",
        "Whether all comparisons vary equally between trials (common), each has its own SD (per-comparison), or their "
        "SDs and correlations are all estimated (unstructured). The last two need many trials of each comparison.",
    )
    baseline: Literal["eliminated", "fixed", "common", "random"] = option(
        "eliminated",
        "What to do with each study's own level of risk. By default it is eliminated, so that arms are compared only "
        "within trials. It can be estimated for each (fixed), or taken to be the same in all (common) or to vary "
        "about a mean (random). The last two compare arms across studies, and use single-arm studies too.",
    )
    likelihood: Likelihood = option(
        "auto",
        "How counts of events are modelled. auto takes the usual approximation (normal) unless events are rare. Then "
        "it uses the counts exactly: conditional for odds ratios and rates, and poisson for risk and hazard ratios. "
        "unconditional is exact with a parameter for each trial, which auto takes for an ordered outcome, and "
        "mantel-haenszel is the classical common effect.",
    )
    correction: Literal["auto", "zero-cells", "proportional", "smoothed", "always"] = option(
        "auto",
        "How the normal approximation copes with an arm that has no events. auto adds a half event shared by the arms' "
        "sizes (proportional) or, for risk differences, pools variances over like trials (smoothed). zero-cells adds "
        "0.5 in the trials that need it, as netmeta does, and always adds it in every trial.",
    )
    interval: Literal["auto", "empirical", "hartung-knapp", "wald"] = option(
        "auto",
        "How intervals under random effects allow for the uncertainty in the variation between trials. They can be "
        "averaged over the variation that real meta-analyses show (empirical), widened by these trials alone "
        "(hartung-knapp), or take it as known (wald), which makes them too narrow when trials are few. auto is "
        f"empirical below {MANY_DEGREES_OF_FREEDOM} degrees of freedom, and otherwise hartung-knapp.",
    )

    def interval_for(self, freedom: int) -> IntervalKind:
        """The kind that is used for a regression with random effects on so many degrees of freedom."""
        if freedom <= 0:
            return "wald"
        if self.interval != "auto":
            return self.interval
        return "empirical" if freedom < MANY_DEGREES_OF_FREEDOM else "hartung-knapp"

    @property
    def is_model_1(self) -> bool:
        return self.heterogeneity == "common" and self.baseline == "eliminated"

    @property
    def across_studies(self) -> bool:
        """Whether the model compares the arms of different studies."""
        return self.baseline in ("common", "random")
