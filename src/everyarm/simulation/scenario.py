"""A world in which to simulate: a set of studies, and the truth behind their results."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal

import numpy as np
from scipy.special import expit, log_ndtr

from everyarm.analyses.borrow.paper.marginal import normal_grid, population_average
from everyarm.core.arrays import Floats
from everyarm.core.tables import plain
from everyarm.data.dataset import Data
from everyarm.engines.sampler.likelihoods import observe_arms
from everyarm.families.catalogue import choose_measure, families_of, measures_for
from everyarm.families.follow_up import log_follow_up, measure_for_follow_up
from everyarm.families.links import LinkName
from everyarm.families.measures import Measure
from everyarm.families.scales import LOG_HAZARD, PROBITS
from everyarm.results.effects import effect_name, risk_name

OUTCOME_NAMES = "pi", "rate", "mean"  # of the estimands that are not effects


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    name: str
    template: Data  # the studies, arms and sizes; its results are replaced
    reference: int
    mean: Floats  # by treatment, on the link's scale
    covariance: Floats  # of a trial's arms
    single_arm_sd: Floats
    bias: Floats
    period: float | None = None  # the follow-up that `mean` is for, where risks are simulated from hazards
    interpolated: bool = False  # between the values that the paper states

    @property
    def link(self) -> LinkName:
        if self.period is not None:
            return "cloglog"
        return families_of(self.template)[0].borrowing_links[0]

    @property
    def measure(self) -> Measure:
        """The one that `borrow` reports for these studies."""
        return choose_measure(self.template, measure_for_follow_up(self.template, None))

    def simulate(self, rng: np.random.Generator) -> Data:
        data, treatment = self.template, self.template.treatment
        spread, axes = np.linalg.eigh(self.covariance)
        root = axes * np.sqrt(np.maximum(spread, 0)) @ axes.T  # the symmetric root is the same on every machine
        in_trials = (rng.standard_normal((len(data.studies), len(self.mean))) @ root)[data.study, treatment]
        alone = rng.normal(self.bias[treatment], self.single_arm_sd[treatment])
        eta = self.mean[treatment] + np.where(data.randomised, in_trials, alone)
        if self.link == "probit":
            results = {"events": 1.0 * rng.binomial(data["n"].astype(int), PROBITS.inverse(eta))}
        elif self.period is not None:
            risk = LOG_HAZARD.inverse(eta + log_follow_up(data) - np.log(self.period))
            results = {"events": 1.0 * rng.binomial(data["n"].astype(int), risk)}
        elif self.link == "log":
            results = {"events": 1.0 * rng.poisson(data["exposure"] * np.exp(eta))}
        else:
            observed = rng.normal(eta, observe_arms(data, self.link).variance ** 0.5)
            results = {name: np.where(np.isnan(data[name]), np.nan, observed) for name in ("mean", "estimate")}
        return replace(data, values={**data.values, **results})

    def _of_a_typical_trial(self) -> tuple[Floats, Floats]:
        """The outcomes at the trials' mean on the link of `bayes`, and the same on the scale of the measure."""
        if self.link != "probit":
            return population_average(self.link, self.measure.name, self.mean, np.zeros(len(self.mean)))
        points, weights = normal_grid()
        probits = self.mean[:, None] + np.sqrt(np.diag(self.covariance))[:, None] * points
        log_odds = (log_ndtr(probits) - log_ndtr(-probits)) @ weights
        assert self.measure.absolute is not None
        return expit(log_odds), self.measure.absolute.forward(expit(log_odds))

    def estimands(self, kind: Literal["conditional", "marginal"] = "marginal") -> dict[str, tuple[str, float]]:
        """For each, the quantity of a fit that estimates it, and its true value in the trials' population."""
        names, measure = self.template.treatments, self.measure
        average, scaled = population_average(self.link, measure.name, self.mean, np.diag(self.covariance))
        if kind == "conditional":
            average, scaled = self._of_a_typical_trial()
        level = {"probit": "pi", "cloglog": "pi", "log": "rate"}.get(self.link, "mean")
        effect = measure.heading.lower()
        others = [at for at in range(len(names)) if at != self.reference]
        is_pair = len(names) == 2
        levels = {
            f"{level}{place}" if is_pair else f"{level}[{names[at]}]": (risk_name(names[at]), float(average[at]))
            for place, at in enumerate([self.reference, *others], 1)
        }
        return levels | {
            effect if is_pair else f"{effect}[{names[at]}]": (
                effect_name(names[at]),
                float(scaled[at] - scaled[self.reference]),
            )
            for at in others
        }

    @cached_property
    def quantities(self) -> list[str]:
        """Of a fit, in the order of the estimands."""
        return [quantity for quantity, _ in self.estimands().values()]

    def to_dict(self) -> dict[str, Any]:
        """All that decides its results."""
        data = self.template
        shape = [
            data.treatments,
            data.study,
            data.treatment,
            data.randomised,
            *(data[name] for name in ("n", "sd", "exposure", "se")),
        ]
        if self.period is not None:
            shape.append(data["follow_up"])
        if self.measure != measures_for(data.kinds)[0]:
            shape.append(self.measure.name)
        truth = {name: getattr(self, name) for name in ("reference", "mean", "covariance", "single_arm_sd", "bias")}
        return plain({"studies": len(data.studies), "design": sha256(repr(plain(shape)).encode()).hexdigest(), **truth})
