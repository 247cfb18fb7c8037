"""The reference's own risk, rate or mean, pooled over its arms."""

import numpy as np
from scipy.special import expit

from everyarm.arrays import Design, Ints
from everyarm.data.errors import counted
from everyarm.frequentist.exact import pool_arms
from everyarm.frequentist.least_squares import Regression
from everyarm.frequentist.specification import Network
from everyarm.results.absolute import Baseline, scale_of
from everyarm.results.fit import Fit
from everyarm.results.uncertainty import Widening


def pooled_baseline(network: Network, arms: Ints, fit: Fit) -> Baseline:
    data, scale = network.data, scale_of(fit.measure, fit.data)
    if scale.noun == "mean":
        estimates = network.estimates
        pooled = Regression(Design.indicator(0 * arms, 1), estimates.estimate[arms], estimates.variance[arms]).solve(
            "reml"
        )
        mean, variance, q = pooled.coefficients[0], pooled.covariance[0, 0], pooled.q
    else:
        peak = pool_arms(data.keep(np.isin(np.arange(len(data.study)), arms)), np.arange(len(arms)))
        mean, variance, q = peak.point.coefficients[0], peak.covariance[0, 0], peak.q
    widened = network.settings.interval == "hartung-knapp" and len(arms) > 1
    widening = Widening(len(arms) - 1, q / (len(arms) - 1)) if widened else Widening()
    se = variance**0.5 * widening.multiplier(fit.level) / Widening().multiplier(fit.level)
    if scale.noun == "risk":  # from log odds, by the delta method
        below, mean, above = scale.forward(expit(mean + np.array([-1e-5, 0, 1e-5])))
        se *= (above - below) / 2e-5
    note = (
        f'The {scale.noun} under "{fit.reference}" comes from its '
        f"{counted(len(arms), 'arm')}{', with random effects' * (len(arms) > 1)}."
    )
    return Baseline(mean, se, (note,))
