"""MAIC: weight the patients until their summaries are the published ones."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.pair import balance
from everyarm.analyses.adjust.pair.balance import RELIABLE_SIZE
from everyarm.analyses.adjust.pair.methods import Adjusted, Chosen, Method
from everyarm.analyses.adjust.pair.moments import matching_of, no_weights
from everyarm.analyses.adjust.pair.unadjusted import variance_of_a_certain_risk
from everyarm.analyses.adjust.spec import Interval
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.formats import number_beside
from everyarm.core.notes import Caution, Note
from everyarm.core.tables import Table
from everyarm.core.words import counted, quoted
from everyarm.engines.adjusting.variances import Variance, bootstrap, leverages
from everyarm.engines.adjusting.weights import Matching, effective_size

POINTS = 2048  # that show the overlap
MANY_FAILURES = 0.02
ABOUT_INTERVALS: dict[Interval, str] = {
    "jackknife": "comes from a jackknife, which allows for estimating the weights",
    "bootstrap": "comes from a bootstrap within arms, which finds the weights again each time",
    "stacked": "comes from a sandwich that allows for estimating the weights, but is too narrow in small samples",
    "robust": "comes from a sandwich that takes the weights as known, and is too narrow in small samples",
}


class Maic(Method):
    @cached_property
    def used(self) -> Chosen:
        """Matching one that is only prognostic would cost precision, and an anchor already allows for it."""
        return np.flatnonzero(self.pair.studies.is_modifier | (not self.pair.is_anchored)).tolist()

    @cached_property
    def target(self) -> Floats:
        return self.simulate(POINTS)

    def _matched(self, chosen: Chosen) -> Matching:
        if (matching := matching_of(self.pair, chosen)) is None:
            raise no_weights(self.pair, chosen)
        return matching

    @cached_property
    def matching(self) -> Matching:
        return self._matched(self.used)

    def _estimate(self, matching: Matching, interval: Interval) -> Adjusted:
        own, weights = len(matching.weights), matching.weights
        estimate, influence, levels = self.contrast.linearised(self.extended(_summing_to_size(weights), 1))
        if interval != "robust":
            influence[:own] = matching.allowed_for(influence[:own])
        if interval != "jackknife":
            return Adjusted(estimate, Variance(float(influence @ influence)), levels)
        leverage = leverages(np.c_[self.pair.arms.T, matching.moments], weights)
        variance = Variance.of_jackknife(influence, self.extended(leverage, 0))
        for rows, level in zip(self.pair.arms, levels):
            if self.pair.studies.kind == "binary" and level in (0, 1):
                variance = variance.plus(variance_of_a_certain_risk(float(effective_size(weights[rows]))))
        return Adjusted(estimate, variance, levels)

    def adjusted_for(self, chosen: Chosen) -> Adjusted:
        return self._estimate(
            self._matched(chosen), "jackknife" if self.spec.interval == "bootstrap" else self.spec.interval
        )

    @cached_property
    @np.errstate(invalid="ignore", divide="ignore")
    def resampled(self) -> Floats:
        """The estimates, of those resamples that have one."""

        def refit(counts: Floats) -> Floats:
            own = counts[:, : len(self.matching.weights)]
            weights = self.matching.refitted(own)
            if self.unadjusted.is_one_model:
                weights = np.hstack([_summing_to_size(weights, own), counts[:, own.shape[1] :]])
            return self.contrast.estimates(weights)

        estimates = bootstrap(refit, self.contrast.arms, self.spec.resamples, self.spec.seed)
        return estimates[np.isfinite(estimates)]

    @cached_property
    def result(self) -> Adjusted:
        found = self._estimate(self.matching, self.spec.interval)
        if self.spec.interval != "bootstrap":
            return found
        if 2 * len(self.resampled) < self.spec.resamples:
            raise refusal(
                "most resamples cannot be matched, or have no estimate",
                "Leave `interval` out, or match fewer covariates.",
            )
        return found._replace(variance=Variance(float(self.resampled.var(ddof=1))))

    def tables(self) -> dict[str, Table]:
        pair, weights = self.pair, self.matching.weights
        roles = ["matched" if at in self.used else "not matched" for at in range(len(pair.studies.covariates))]
        return {
            "balance": balance.balance_table(pair, roles, self.shapes.moments(pair.population)[0], weights),
            "sizes": balance.sizes_table(pair, weights),
            "weights": balance.weights_table(pair, weights),
            "histogram": balance.histogram_table(pair, weights),
        }

    def notes(self) -> Iterator[Note]:
        pair, interval = self.pair, self.spec.interval
        yield Note("interval", f"The patients' part of the interval {ABOUT_INTERVALS[interval]}.")
        if interval == "bootstrap" and (failed := self.spec.resamples - len(self.resampled)):
            text = f"Of {self.spec.resamples:,} resamples, {failed:,} had no weights or no estimate, and were dropped."
            is_many = failed > MANY_FAILURES * self.spec.resamples
            yield (
                Caution("resamples_failed", f"{text} The interval may be too narrow.")
                if is_many
                else Note("resamples_failed", text)
            )
        if unmatched := [name for at, name in enumerate(pair.studies.covariates) if at not in self.used]:
            text = (
                f"The weights do not match {quoted(unmatched)}: only effect modifiers can bias an anchored comparison."
            )
            yield Note("not_matched", text)
        no_mean = np.isnan(pair.population.mean) & ~np.isnan(pair.population.sd)
        if names := [pair.studies.covariates[at] for at in self.used if no_mean[at]]:
            yield Note("summary_unused", f"The SD of {quoted(names)} is not matched, since that needs a mean.")
        yield from self._about_size()

    def _about_size(self) -> Iterator[Note]:
        weights, arms = self.matching.weights, self.pair.arms
        sizes = {"": effective_size(weights)} | {
            f' of "{arm.treatment}"': effective_size(weights[rows]) for arm, rows in zip(self.pair.own, arms)
        }
        for whose, size in sizes.items():
            if size < (least := RELIABLE_SIZE / (len(arms) if whose else 1)):
                yield Caution(
                    "small_effective_size",
                    f"The effective sample size{whose} is only {number_beside(float(size), least)}. Under {least:g}, "
                    "a few patients decide the result, and no interval can be trusted.",
                )
                break
        target = self.pair.population.mean
        is_absent = [
            self.pair.covariates[:, at] != target[at]
            for at in self.used
            if self.pair.studies.is_binary[at] and target[at] in (0, 1)
        ]
        if absent := int(np.sum(np.any(is_absent, axis=0))):
            text = f"The weight is zero for {counted(absent, 'patient')} of a kind that the target has none of."
            yield Note("zero_weights", text)


def _summing_to_size(weights: Floats, counts: Floats | float = 1.0) -> Floats:
    """Their effective one. Only a hazard ratio against unweighted patients depends on the weights' scale."""
    squares = (weights**2 / np.maximum(counts, 1)).sum(axis=-1, keepdims=True)
    return weights * (weights.sum(axis=-1, keepdims=True) / squares)
