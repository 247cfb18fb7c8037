"""Arms that, had they been observed, would give an adjusted result and its variance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.data.populations import PublishedArm
from everyarm.engines.adjusting.contrasts import on_scale, slopes_of_scale
from everyarm.families.measures import IRR, MD, Measure

Arm = dict[str, float]  # its family's columns
LEEWAY = 0.1  # by which an arm's size may differ from its share, so that its counts can be whole
CANDIDATES = 61
# How much errors in an arm's own result and size matter, beside those in the comparison.
OWN_LEVEL, OWN_SIZE = 0.01, 0.005


class Candidates(NamedTuple):
    """For one arm."""

    events: Floats
    size: Floats  # patients, or time at risk


def _variance(measure: Measure, level: Floats, size: Floats) -> Floats:
    """Of a risk or a rate, on the measure's scale."""
    return slopes_of_scale(measure, level[None])[0] ** 2 * level * (1 if measure == IRR else 1 - level) / size


def _whole_numbers_near(number: float, least: int) -> Floats:
    reach = max(LEEWAY * number, 1)
    return np.unique(np.maximum(np.round(np.linspace(number - reach, number + reach, CANDIDATES)), least))


def _candidates(measure: Measure, level: float, size: float) -> Candidates:
    if measure == IRR:
        events = _whole_numbers_near(level * size, 1)
        return Candidates(events, events / level)
    n = _whole_numbers_near(size, 2)
    events, n = np.r_[np.floor(level * n), np.ceil(level * n)], np.r_[n, n]
    return Candidates(np.clip(events, 1, n - 1) if 0 < level < 1 else events, n)


def _whole_counts(measure: Measure, levels: Floats, sizes: Floats, variance: float) -> list[tuple[float, float]]:
    """Each arm's events and size. Exact likelihoods need whole counts, so the arms' roundings are made to cancel."""
    arms = [_candidates(measure, level, size) for level, size in zip(levels, sizes)]
    places = np.indices([len(arm.events) for arm in arms]).reshape(len(arms), -1)
    events, size = np.array([np.array(arm)[:, at] for arm, at in zip(arms, places)]).swapaxes(0, 1)
    own = [on_scale(measure, one[None]) - on_scale(measure, level[None]) for one, level in zip(events / size, levels)]
    shift = on_scale(measure, events / size) - on_scale(measure, levels)
    spread = sum(_variance(measure, *arm) for arm in zip(events / size, size)) / variance
    cost = (shift**2 + OWN_LEVEL * np.square(own).sum(axis=0)) / variance + (np.sqrt(spread) - 1) ** 2
    cost += OWN_SIZE * (np.log(size.T / sizes) ** 2).sum(axis=1)
    return list(zip(events[:, cost.argmin()].tolist(), size[:, cost.argmin()].tolist()))


def _of_means(arms: Sequence[PublishedArm], levels: Floats, variance: float) -> list[Arm]:
    n, sd = np.array([arm.n for arm in arms]), np.array([arm.sd for arm in arms])
    sd = np.where(sd > 0, sd, sd.max())
    n = np.maximum(np.round(n * (sd**2 / n).sum() / variance), 2)
    sd *= np.sqrt(variance / (sd**2 / n).sum())  # which makes up for the rounding
    return [dict(zip(("mean", "sd", "n"), one)) for one in zip(levels.tolist(), sd.tolist(), n.tolist())]


def equivalent_arms(measure: Measure, arms: Sequence[PublishedArm], levels: Floats, variance: float) -> list[Arm]:
    """With these risks, means or rates, and in about the proportions of the real `arms`."""
    if measure == MD:
        return _of_means(arms, levels, variance)
    sizes = np.array([arm.exposure if measure == IRR else arm.n for arm in arms], dtype=float)
    sizes *= _variance(measure, levels, sizes).sum() / variance
    counts = _whole_counts(measure, levels, sizes, variance)
    if measure != IRR:
        return [{"events": events, "n": n} for events, n in counts]
    return [
        {"events": events, "exposure": time, "n": float(np.ceil(arm.n * time / arm.exposure))}
        for arm, (events, time) in zip(arms, counts)
    ]
