"""Yes-or-no covariates that cannot occur in every combination, such as the levels of one category."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats, Ints
from everyarm.core.graph import strong_components

TELLING = 0.5  # patients, whom independence would put in a combination that has none
MOST_SWEEPS, SETTLED, TOLERABLE = 200, 5e-4, 0.01  # the last two are errors in a proportion


class Patterns(NamedTuple):
    columns: Ints
    seen: Floats  # (patterns, columns), among the patients

    def drawn(self, scores: Floats, shares: Floats) -> Floats | None:
        """Each row of normal scores takes the pattern in which they add up to most, as in a multinomial probit.

        The scores are shifted, a column at a time, until each column has its share. None if no shifts can do that.
        """
        utility = self.seen @ scores.T
        for _ in range(MOST_SWEEPS):
            for has_it, share in zip(self.seen.T > 0, shares):
                lead = utility[has_it].max(axis=0) - utility[~has_it].max(axis=0)
                utility[has_it] -= np.quantile(lead, 1 - share)
            drawn = self.seen[utility.argmax(axis=0)]
            if (error := np.abs(drawn.mean(axis=0) - shares).max()) < SETTLED:
                break
        return drawn if error < TOLERABLE else None


def patterns_in(patients: Floats, is_binary: Flags) -> Iterator[Patterns]:
    """Of each set of covariates that such gaps tie together."""
    columns = np.flatnonzero(is_binary)
    sides = np.stack([patients[:, columns], 1 - patients[:, columns]])
    observed = np.einsum("api,bpj->abij", sides, sides, optimize=True)
    expected = np.einsum("ai,bj->abij", sides.sum(axis=1), sides.mean(axis=1))
    group = strong_components(len(columns), *np.nonzero(((observed == 0) & (expected >= TELLING)).any(axis=(0, 1))))
    for label in np.flatnonzero(np.bincount(group) > 1):
        yield Patterns(columns[group == label], np.unique(patients[:, columns[group == label]], axis=0))
