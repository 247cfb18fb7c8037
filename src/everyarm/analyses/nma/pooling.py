"""One treatment's arms pooled across studies, with a normal random effect: for counts, categories and means."""

from functools import partial

import numpy as np

from everyarm.analyses.nma.arm_counts import LIKELIHOODS, Counts, as_given
from everyarm.analyses.nma.regression import Estimates
from everyarm.core.arrays import Design
from everyarm.engines.averaging import average_mixed_model, average_regression
from everyarm.engines.least_squares import Regression
from everyarm.engines.likelihood import counts
from everyarm.engines.likelihood.mixed_model import Batch, MixedModel, Point, batches_of
from everyarm.engines.likelihood.ordered import at_known_cuts
from everyarm.engines.sampler.distributions import Prior
from everyarm.families.categories import Categories, reached
from everyarm.families.cumulative import LATENT
from everyarm.families.links import LinkName
from everyarm.families.normal import normal_arms
from everyarm.results.cut_points import CutPoints
from everyarm.terms.baseline_arms import BaselineArms


def pool_arms(baseline: BaselineArms, design: Design, sd_prior: Prior | None) -> Estimates:
    """A regression of these arms' log odds, log hazards or log rates, with a normal random effect.

    It is averaged over the SD of that effect, if there is a prior for it.
    """
    events, size, is_binomial = as_given(baseline.data)
    seen, arms = Counts(events[baseline.arms], size[baseline.arms], is_binomial), np.arange(len(baseline))
    likelihood = counts.binomial_hazard if baseline.as_hazard else LIKELIHOODS[is_binomial, False]
    offset = np.log(baseline.follow_up / (baseline.period or 1)) if baseline.as_hazard else np.zeros(len(arms))
    start = np.zeros(design.shape[1])
    start[0] = seen.crude_level(arms[None]).item() - offset.mean()
    batches = seen.batches(arms[:, None], np.ones((1, 1)), likelihood)
    return _pooled(design, batches, Point(start, 0.0, offset), sd_prior)


def pool_ordered_arms(
    cuts: CutPoints, link: LinkName, baseline: BaselineArms, design: Design, sd_prior: Prior | None
) -> Estimates:
    """Likewise for their levels at the first threshold, given the cut points."""
    placed = np.where(cuts.is_placed, reached(baseline.data), np.nan)
    seen = Categories.of(placed, baseline.data["n"]).take(baseline.arms)
    batches = batches_of(
        np.arange(len(baseline))[:, None],
        np.ones((1, 1)),
        lambda part: partial(at_known_cuts, seen.take(part[:, None]), LATENT[link], cuts.estimate),
    )
    return _pooled(design, batches, Point(np.zeros(design.shape[1]), 0.0, np.zeros(len(baseline))), sd_prior)


def _pooled(design: Design, batches: list[Batch], start: Point, sd_prior: Prior | None) -> Estimates:
    model, freedom = MixedModel(design, batches, free_levels=False), design.shape[0] - design.shape[1]
    peak = model.best(start, is_random=freedom > 0)
    averaged = average_mixed_model(model, peak, sd_prior, freedom) if sd_prior else None
    return Estimates(
        coefficients=peak.point.coefficients,
        covariance=peak.covariance,
        freedom=freedom,
        q=peak.q,
        tau2=peak.point.tau**2,
        averaged=averaged,
        converged=peak.converged and (averaged is None or averaged.converged),
    )


def pool_means(chosen: BaselineArms, design: Design, sd_prior: Prior | None) -> Estimates:
    results, variances = normal_arms(chosen.data)
    regression = Regression(design, results[chosen.arms], variances[chosen.arms])
    pooled = regression.solve("reml")
    return Estimates(
        coefficients=pooled.coefficients,
        covariance=pooled.covariance,
        freedom=regression.freedom,
        q=pooled.q,
        averaged=average_regression(regression, sd_prior) if sd_prior else None,
    )
