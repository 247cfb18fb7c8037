"""Effects whose limits are averaged over τ, about the estimates and standard errors at its own estimate."""

from dataclasses import dataclass

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.core.defaults import SEED
from everyarm.core.mixtures import NormalMixtures
from everyarm.core.summaries import Summary
from everyarm.results.uncertainty import RANK_SAMPLES, in_parts, normal_deviations, variance_of_difference


@dataclass(frozen=True, eq=False)
class OverTau:
    """A `Joint`. The arrays after the first two have the values of τ on their last axis."""

    mean: Floats
    covariance: Floats
    taus: Floats
    weights: Floats
    means: Floats
    covariances: Floats

    @property
    def is_random(self) -> bool:
        return True

    def _differences(self, first: Ints, second: Ints) -> NormalMixtures:
        variances = variance_of_difference(self.covariances, first, second)
        return NormalMixtures(self.weights, self.means[first] - self.means[second], variances)

    def compare(self, first: Ints, second: Ints, level: float) -> dict[str, Floats | float]:
        def columns(first: Ints, second: Ints) -> dict[str, Floats | float]:
            mixtures, se = self._differences(first, second), variance_of_difference(self.covariance, first, second)
            found = Summary(self.mean[first] - self.mean[second], np.sqrt(se), *mixtures.limits(level)).columns()
            lower, upper = mixtures.widened(self.taus**2).limits(level)
            return found | {"p": mixtures.p_value(), "prediction_lower": lower, "prediction_upper": upper}

        return in_parts(columns, first, second, len(self.taus))

    def added_to(self, baseline: Floats | float, se: float, level: float) -> Summary:
        mixtures = NormalMixtures(self.weights, self.means, np.einsum("iin->in", self.covariances)).widened(se**2)
        lower, upper = mixtures.limits(level)
        return Summary(
            baseline + self.mean, np.sqrt(np.diag(self.covariance) + se**2), baseline + lower, baseline + upper
        )

    def sample(self, treatments: Ints, count: int = RANK_SAMPLES, seed: int = SEED) -> Floats:
        rng, samples = np.random.default_rng(seed), []
        for node, pairs in enumerate(rng.multinomial(count // 2, self.weights)):
            deviation = normal_deviations(self.covariances[..., node][np.ix_(treatments, treatments)], pairs, rng)
            samples.append(self.means[treatments, node, None] + np.hstack([deviation, -deviation]))
        return np.hstack(samples)

    def share_beaten(self, treatments: Ints) -> Floats:
        shares = [self._differences(np.full_like(treatments, one), treatments).share_above_zero() for one in treatments]
        return (np.sum(shares, axis=1) - 0.5) / (len(treatments) - 1)
