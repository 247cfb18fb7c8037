"""From draws of a regression to outcomes and effects in the target, with enough points to average over."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from everyarm.analyses.adjust.network.regression import Regression
from everyarm.analyses.bayes.derived import measure_between
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.engines.multilevel.likelihoods import PatientValues
from everyarm.engines.multilevel.model import LinesModel, Values
from everyarm.engines.multilevel.points import FEWEST, enough_points, error_of
from everyarm.engines.multilevel.sampling import LinesPosterior, sample_lines, spaced
from everyarm.engines.multilevel.stand_in import StandIn, at_mode
from everyarm.engines.sampler.posterior import Reported, Sampling
from everyarm.families.links import LINKS
from everyarm.results.effects import effect_name, risk_name

CHECKED_DRAWS = 60


def conditional_name(treatment: str) -> str:
    return f"conditional[{treatment}]"


class Predicted(NamedTuple):
    """Each is (treatments, draws)."""

    marginal: Floats
    conditional: Floats  # at the target's means, on the link's scale
    outcomes: Floats  # they mean nothing unless the target has a baseline


class Counts(NamedTuple):
    """Of the points."""

    arms: int = FEWEST
    target: int = FEWEST


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    regression: Regression
    counts: Counts = Counts()  # noqa: RUF009 (it is a tuple)

    def refined(self) -> Self:
        """With the points doubled until they are enough for this one's rough posterior."""
        if self.regression.response is None:
            return self
        draws = self.stand_in.approximate(CHECKED_DRAWS, np.random.default_rng(0))
        counts = Counts(*(enough_points(partial(part, draws)) for part in (self._in_arms, self._in_target)))
        return self if counts == self.counts else type(self)(self.regression, counts)

    @cached_property
    def model(self) -> LinesModel:
        return self.regression.model(self.counts.arms)

    @cached_property
    def stand_in(self) -> StandIn:
        return at_mode(self.model)

    @property
    def has_baseline(self) -> bool:
        return self.regression.populations.baseline_arm is not None or self.regression.spec.baseline_risk is not None

    def require_baseline(self) -> None:
        evidence, target = self.regression.evidence, self.regression.populations.target
        if self.regression.response and not self.has_baseline:
            raise refusal(
                f'a marginal {evidence.measure.words} depends on the risk in "{target}", which has no results in the '
                "network",
                f'Give the risk under "{evidence.treatments[evidence.reference]}" there as `baseline_risk`.',
            )

    def _given_baseline(self, count: int, rng: np.random.Generator) -> Floats:
        """On the link's scale."""
        scale = LINKS[self.regression.evidence.link].scale
        return rng.normal(*scale.mean_and_se(self.regression.spec.baseline_risk, "baseline_risk"), count)

    @property
    def baseline_treatment(self) -> str:
        """The one whose outcome in the target is given or observed. The others' follow from their effects."""
        evidence, arm = self.regression.evidence, self.regression.populations.baseline_arm
        is_observed = self.regression.spec.baseline_risk is None and arm is not None
        return evidence.treatments[evidence.totals.treatment[arm] if is_observed else evidence.reference]

    def _own_baseline(self, values: Values, named: dict[str, Floats]) -> Floats:
        """With the random effect of the target's baseline arm, so that it is that arm's whatever the reference."""
        populations = self.regression.populations
        if (arm := populations.baseline_arm) is None:
            return np.zeros(1)
        return named[f"baseline[{populations.target}]"] + self.model.random_effect(values, arm)

    def predicted(self, values: Values, rng: np.random.Generator, count: int | None = None) -> Predicted:
        regression, evidence, named = self.regression, self.regression.evidence, self.model.named(values)
        cloud, response = regression.populations.target_cloud.of_first(regression.size), regression.response
        lines = np.tensordot(regression.by_treatment, [named[one.name] for one in regression.shared], 1).mT.copy()
        at_means, points = lines @ np.r_[1, cloud.mean], cloud.thinned(count or self.counts.target)
        if regression.spec.baseline_risk is None:
            level = self._own_baseline(values, named)
        elif response:
            level = response.shift_to(self._given_baseline(lines.shape[1], rng), lines[evidence.reference], points)
        else:
            level = self._given_baseline(lines.shape[1], rng) - at_means[evidence.reference]
        conditional = at_means - at_means[evidence.reference]
        if response is None:
            return Predicted(conditional, conditional, at_means + level)
        lines[..., 0] += level
        risks = response.average(lines, points)
        return Predicted(measure_between(risks, evidence.reference, evidence.measure), conditional, risks)

    def _in_arms(self, values: Values, count: int) -> Floats:
        """The link of each published arm's risk."""
        response, first = self.regression.response, len(self.regression.evidence.with_patients)
        assert response
        lines, points = self.model.lines(values)[:, first:], self.regression.published_points(count)
        risks = [response.average(lines[:, at], own) for at, own in enumerate(points)]
        return response.link(np.reshape(risks, (len(points), len(lines))).T)

    def _in_target(self, values: Values, count: int) -> Floats:
        predicted = self.predicted(values, np.random.default_rng(0), count)
        reference = self.regression.evidence.reference
        return np.vstack([np.delete(part, reference, axis=0) for part in (predicted.marginal, predicted.outcomes)]).T

    def errors(self, posterior: LinesPosterior) -> tuple[Floats, float]:
        """Of the integration, in posterior SDs: for each published arm, and the worst for the target."""
        if self.regression.response is None:
            return np.zeros(len(self.regression.evidence.published)), 0.0
        draws = spaced(posterior.some, CHECKED_DRAWS)
        in_target = error_of(partial(self._in_target, draws), self.counts.target)
        return error_of(partial(self._in_arms, draws), self.counts.arms), float(in_target.max())

    def _residual_sds(self, values: Values, rng: np.random.Generator) -> dict[str, Floats]:
        patients, arms = self.regression.with_patients, self.regression.evidence.with_patients
        if not isinstance(patients, PatientValues):
            return {}
        sds = patients.sds(self.model.lines(values)[:, : len(arms)], rng)
        return {f"sd[{arm.study}, {arm.treatment}]": one for arm, one in zip(arms, sds.T)}

    def _report(self, rng: np.random.Generator, values: Values) -> Reported:
        evidence, predicted = self.regression.evidence, self.predicted(values, rng)
        others = [(at, name) for at, name in enumerate(evidence.treatments) if at != evidence.reference]
        effects = {effect_name(name): predicted.marginal[at] for at, name in others}
        outcomes = dict(zip(map(risk_name, evidence.treatments), predicted.outcomes)) if self.has_baseline else {}
        conditional = {conditional_name(name): predicted.conditional[at] for at, name in others}
        parameters = conditional | self.model.named(values)
        is_given = self.regression.spec.baseline_risk is not None
        main = [
            name
            for name in effects | outcomes
            if not is_given or name != risk_name(evidence.treatments[evidence.reference])
        ]
        return Reported(
            effects | outcomes | parameters | self._residual_sds(values, rng), tuple(main), tuple(parameters)
        )

    def sampled(self, sampling: Sampling) -> LinesPosterior:
        return sample_lines(self.stand_in, sampling, partial(self._report, np.random.default_rng([sampling.seed, 1])))
