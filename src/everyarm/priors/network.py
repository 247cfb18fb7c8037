"""The priors of the network models, whose sizes follow the outcome's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from everyarm.core.notes import Caution, Notes
from everyarm.engines.likelihood.mixed_model import LARGEST_TAU
from everyarm.engines.sampler.distributions import Prior, prior
from everyarm.engines.sampler.model import Coefficient, Unknown
from everyarm.engines.spread import Spread
from everyarm.families.catalogue import counts_events
from everyarm.families.continuous import CONTINUOUS, pooled_sd
from everyarm.families.links import PROBIT_IN_LOGITS
from everyarm.families.measures import MD, PROBIT, RD, RMST, SMD
from everyarm.families.normal import arm_estimates
from everyarm.priors.empirical import EmpiricalPriors

PriorSet = Literal["empirical", "weak", "published"]
CONFLICT_BELOW = 0.1  # the p at which the trials reject a τ as small as the prior's scale
LOG_ED50_SD = 1.5


def gap_name(threshold: str) -> str:
    return f"gap[{threshold}]"


def ed50(name: str, usual_dose: float) -> Unknown:
    """Flat priors would let it run far beyond the doses, with Emax beside it."""
    return Unknown(name, prior("log-normal", np.log(usual_dose), LOG_ED50_SD), usual_dose)


@dataclass(frozen=True, eq=False)
class NetworkPriors:
    name: PriorSet
    spread: Spread  # of the trials
    empirical: EmpiricalPriors

    @property
    def published(self) -> bool:
        return self.name == "published"

    @cached_property
    def usual_scale(self) -> float:
        """A large effect."""
        data, measure = self.spread.data, self.spread.measure
        if measure not in (MD, RD, RMST):
            return 1.0 if measure.is_ratio else 0.6
        if CONTINUOUS.is_in(data):
            return 0.6 * pooled_sd(data)
        difference, variance = arm_estimates(data, measure).pairs()
        return float(max(np.abs(difference).max(), np.sqrt(variance.min())))

    @cached_property
    def scale(self) -> float:
        """The size of the weak priors, which gives way where the trials differ by more than it allows."""
        if self.published or self.spread.p_at_most(self.usual_scale) >= CONFLICT_BELOW:
            return self.usual_scale
        return max(self.usual_scale, 2 * self.spread.tau)

    @cached_property
    def location_sd(self) -> float:
        """A difference of means can be many times the patients' SD."""
        return max(10 * self.scale, 5 * self.spread.largest_effect if self.spread.measure in (MD, SMD, RMST) else 0)

    def location(self, name: str, centre: float = 0.0, per: float = 1.0) -> Coefficient:
        return Coefficient(name, 100.0) if self.published else Coefficient(name, self.location_sd / per, centre)

    def not_vague(self, largest_result: float) -> Notes:
        """For an outcome that has units, which the published priors ignore."""
        if not self.published or max(self.scale, largest_result / 40) <= 2.5:
            return ()
        text = "On this outcome's scale the published priors are not vague."
        return (Caution("priors_not_vague", text).advising("Use the weak priors."),)

    def _sd(self, name: str, empirical: Prior, scale: float) -> Unknown:
        priors = {"empirical": empirical, "weak": prior("half-normal", scale), "published": prior("uniform", 0, 5)}
        return Unknown(name, priors[self.name], scale)

    @property
    def tau(self) -> Unknown:
        """Where each trial's few events fall in one arm, no τ is too large for them, so a heavy tail is cut off."""
        tau, data = self._sd("tau", self.empirical.tau, self.scale), self.spread.data
        is_cut_off = self.name == "empirical" and counts_events(data)
        return replace(tau, highest=LARGEST_TAU) if is_cut_off else tau

    def baseline_sd(self, scale: float) -> Unknown:
        return self._sd("baseline_sd", self.empirical.baseline_sd, scale)

    def gaps(self, thresholds: Sequence[str]) -> tuple[Unknown, ...]:
        """Between the cut points of an ordered outcome, each named after its upper one."""
        unit = 1.0 if self.spread.measure == PROBIT else PROBIT_IN_LOGITS
        return tuple(Unknown(gap_name(name), prior("uniform", 0, 5 * unit), unit) for name in thresholds[1:])

    @property
    def class_sd(self) -> Unknown:
        """No empirical prior has been published for it."""
        return self._sd("class_sd", prior("half-normal", self.usual_scale), self.usual_scale)

    def commensurate_sd(self, widening: float) -> Unknown:
        """Of the biases of single-arm studies."""
        return self._sd("commensurate_sd", self.empirical.bias_sd.times(widening), self.usual_scale * widening)
