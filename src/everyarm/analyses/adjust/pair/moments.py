"""The published summaries that weights must match, and the covariate at fault where none can."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem
from everyarm.core.words import quoted
from everyarm.engines.adjusting.weights import Matching

MANY_TIED = 0.1  # a share of the patients, as with a stage or a count of earlier treatments
REMEDY = (
    'Check its units and coding. If they are right, the studies barely overlap: the `method` "stc" would extrapolate, '
    "and leaving it out would ignore the difference."
)


class Moment(NamedTuple):
    covariate: int
    statistic: str
    target: float
    excess: Floats  # of each patient, which averages zero if the statistic is matched

    def under(self, weights: Floats, values: Floats) -> float:
        """The statistic, given the covariate's values."""
        if self.statistic == "median":
            return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
        if self.statistic == "SD":
            return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights) ** 0.5)
        return float(self.target + np.average(self.excess, weights=weights))


def is_tied_at_median(pair: Pair, at: int) -> bool:
    return bool((pair.covariates[:, at] == pair.population.median[at]).mean() > MANY_TIED)


def _of_median(pair: Pair, at: int) -> Moment:
    values, median = pair.covariates[:, at], pair.population.median[at]
    if (is_tied := is_tied_at_median(pair, at)) and (values < median).mean() > 0.5:
        return Moment(at, f"share below {median:g}", 0.5, (values < median) - 0.5)
    if is_tied and (values > median).mean() <= 0.5:
        return Moment(at, "median", median, np.zeros(len(values)))  # it is theirs already
    return Moment(at, f"share above {median:g}", 0.5, (values > median) - 0.5)


def moments_of(pair: Pair, chosen: Sequence[int]) -> Iterator[Moment]:
    for at in chosen:
        values, target = pair.covariates[:, at], pair.population
        mean, sd, median = target.mean[at], target.sd[at], target.median[at]
        if not np.isnan(mean):
            yield Moment(at, "proportion" if pair.studies.is_binary[at] else "mean", mean, values - mean)
        if not np.isnan(mean + sd):
            yield Moment(at, "SD", sd, (values - mean) ** 2 - sd**2)
        if not np.isnan(median):
            yield _of_median(pair, at)


def _matching(moments: Sequence[Moment]) -> Matching | None:
    return Matching.to(np.column_stack([one.excess for one in moments]))


def matching_of(pair: Pair, chosen: Sequence[int]) -> Matching | None:
    return _matching(list(moments_of(pair, chosen)))


def _fault_alone(pair: Pair, at: int) -> str | None:
    moments = list(moments_of(pair, [at]))
    for count, moment in enumerate(moments, 1):
        if _matching(moments[:count]) is not None:
            continue
        if moment.statistic == "SD":
            return f'the SD of "{pair.target}", {moment.target:g}, at its mean'
        if moment.statistic in ("mean", "proportion"):
            side = "above" if moment.excess.mean() < 0 else "below"
            return f'the {moment.statistic} of "{pair.target}", {moment.target:g}, which is {side} every one of theirs'
        return f'the median of "{pair.target}", {pair.population.median[at]:g}' + (", at its mean" if count > 1 else "")
    return None


def no_weights(pair: Pair, chosen: Sequence[int]) -> InputError:
    names = pair.studies.covariates
    if faults := {at: fault for at in chosen if (fault := _fault_alone(pair, at))}:
        return InputError(
            *(
                Problem(f"no weights can give the patients {fault}", REMEDY, column=names[at])
                for at, fault in faults.items()
            )
        )
    last = next(count for count in range(len(chosen)) if matching_of(pair, chosen[: count + 1]) is None)
    others = list(chosen[:last])
    for one in chosen[:last]:
        if matching_of(pair, [*(fewer := [at for at in others if at != one]), chosen[last]]) is None:
            others = fewer
    found = f'no weights can match it to "{pair.target}" together with {quoted(names[at] for at in others)}'
    return InputError(Problem(found, REMEDY, column=names[chosen[last]]))
