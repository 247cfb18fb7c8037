"""Each arm's events, as an exact likelihood takes them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from everyarm.core.arrays import Floats, Ints
from everyarm.data.dataset import Data
from everyarm.engines.likelihood import counts
from everyarm.engines.likelihood.mixed_model import Batch, batches_of
from everyarm.families.binary import BINARY
from everyarm.families.events import has_non_events
from everyarm.families.follow_up import log_follow_up
from everyarm.families.measures import RR, Measure
from everyarm.families.smoothing import share_of_poisson_variance
from everyarm.families.zero_cells import added_counts

LIKELIHOODS: dict[tuple[bool, bool], Callable[..., counts.Expansion]] = {  # by being binomial, and conditional
    (True, True): counts.hypergeometric,
    (True, False): counts.binomial,
    (False, True): counts.multinomial,
    (False, False): counts.poisson,
}


class Counts(NamedTuple):
    """By arm: events among `size` patients or, if they are not binomial, over that much exposure."""

    events: Floats
    size: Floats
    is_binomial: bool

    def crude_level(self, arms: Ints) -> Floats:
        """The log odds or log rate of each row of the (studies, arms) array."""
        return counts.crude_level(self.events[arms], self.size[arms], binary=self.is_binomial)

    def batches(self, arms: Ints, basis: Floats, likelihood: Callable[..., counts.Expansion]) -> list[Batch]:
        return batches_of(
            arms, basis, lambda part: partial(likelihood, self.events[part][:, None], self.size[part][:, None])
        )


def as_given(data: Data) -> Counts:
    is_binomial = BINARY.is_in(data)
    return Counts(data["events"], data["n" if is_binomial else "exposure"], is_binomial)


def as_poisson(data: Data, measure: Measure) -> Counts:
    """For each binary arm, the Poisson count whose log rate has the estimate and variance of its log risk or hazard.

    So a large arm counts as it does under the normal approximation, and an arm with no events needs no correction.
    """
    events = data["events"]
    if measure == RR:
        share = share_of_poisson_variance(data)
        return Counts(events / share, data["n"] / share, False)
    non_events = np.where(has_non_events(data), data["n"] - events, added_counts(data, "proportional"))
    hazard, survived = np.log1p(events / non_events), non_events / (events + non_events)
    exposure = data["n"] * survived / exprel(-hazard)
    return Counts(exposure * hazard, exposure * np.exp(log_follow_up(data)), False)
