"""MAIC: weight the patients until their summaries are the published ones."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.pair import balance
from everyarm.analyses.adjust.pair.balance import RELIABLE_SIZE
from everyarm.analyses.adjust.pair.methods import Adjusted, Chosen, Method
from everyarm.analyses.adjust.pair.moments import is_tied_at_median, matching_of, no_weights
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
NEXT_TO_NOTHING = 1e-6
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
        result = self.contrast.linearised(self.extended(_summing_to_size(weights), 1))
        if interval != "robust":
            result.influence[:own] = matching.allowed_for(result.influence[:own])
        if interval != "jackknife":
            return Adjusted(result.estimate, Variance(float(result.influence @ result.influence)), result.levels)
        return self.jackknifed(result, leverages(np.c_[self.pair.arms.T, matching.moments], weights), weights)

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
            "balance": balance.balance_table(pair, roles, self.target_means, weights),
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
        if names := [pair.studies.covariates[at] for at in self.used if is_tied_at_median(pair, at)]:
            text = (
                f"Many patients have just the published median of {quoted(names)}, so it says only that at most half "
                "lie on either side. The weights are held to no more than that."
            )
            yield Note("tied_median", text)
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
        if absent := int((weights < NEXT_TO_NOTHING).sum()):
            text = f"The weight is zero, or nearly, for {counted(absent, 'patient')} whose like the target lacks."
            yield Note("zero_weights", text)


def _summing_to_size(weights: Floats, counts: Floats | float = 1.0) -> Floats:
    """Their effective one. Only a hazard ratio against unweighted patients depends on the weights' scale."""
    squares = (weights**2 / np.maximum(counts, 1)).sum(axis=-1, keepdims=True)
    return weights * (weights.sum(axis=-1, keepdims=True) / squares)
