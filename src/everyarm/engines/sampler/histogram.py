"""A proposal for an SD, which does not depend on where a chain is."""

from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.model import Unknown
from everyarm.engines.sampler.planning import log_prior_of


class Proposal(NamedTuple):
    """A histogram of an SD's log."""

    sd: Unknown
    edges: Floats
    shares: Floats

    @property
    def mean(self) -> float:
        return float(self.shares @ np.exp(self.edges[:-1] + np.diff(self.edges) / 2).clip(max=10))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """With the log of the prior's density over this one's."""
        cell = rng.choice(len(self.shares), count, p=self.shares)
        width = np.diff(self.edges)[cell]
        x = self.edges[cell] + width * rng.random(count)
        return np.exp(x), log_prior_of(self.sd).at(x) - np.log(self.shares[cell] / width)
