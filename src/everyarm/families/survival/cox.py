"""Cox's model of one study's arms, with Efron's ties, and the test of its proportional hazards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import refusal
from everyarm.core.graph import strong_components
from everyarm.data.patients import Patients
from everyarm.families.survival.kaplan_meier import KaplanMeier

MOST_STEPS, LONGEST_STEP, SETTLED = 200, 2.0, 1e-9


class ProportionalityTest(NamedTuple):
    chi2: float
    df: int
    p: float


@dataclass(frozen=True, eq=False)
class Cox:
    arms: Sequence[Patients]
    log_hazard: Floats  # of each arm, less the first's
    covariance: Floats  # of those
    is_penalised: bool  # by Firth's method, since the events alone would put a hazard ratio at zero or infinity
    time: Floats  # of each event, in order
    had_it: Floats  # (events, arms), shared out among tied events
    chance: Floats  # (events, arms) of having it

    def proportionality(self) -> ProportionalityTest:
        """Grambsch and Therneau's exact score test for a trend in 1 − S(t−), as in cox.zph of survival 3."""
        trend = 1 - KaplanMeier.of(Patients.pooled(list(self.arms))).before(self.time)
        trend, freedom = trend - trend.mean(), len(self.arms) - 1
        score = (trend @ (self.had_it - self.chance))[1:]
        shared, own = _information(self.chance, trend), _information(self.chance, trend**2)
        variance = own - shared @ self.covariance[1:, 1:] @ shared
        if self.is_penalised or np.linalg.eigvalsh(variance)[0] < 1e-10:
            return ProportionalityTest(np.nan, freedom, np.nan)
        chi2 = float(score @ np.linalg.solve(variance, score))
        return ProportionalityTest(chi2, freedom, float(chdtrc(freedom, chi2)))


def _information(chance: Floats, weight: Floats | float = 1.0) -> Floats:
    """Of every arm but the first."""
    weighted = chance.T * weight
    return (np.diag(weighted.sum(axis=1)) - weighted @ chance)[1:, 1:]


def _firth_score(chance: Floats, covariance: Floats) -> Floats:
    """The slope of half the log determinant of the information."""
    distance = np.diag(covariance) - 2 * chance @ covariance
    return (chance * (distance - (chance * distance).sum(axis=1, keepdims=True))).sum(axis=0) / 2


def _outlasts(arms: Sequence[Patients]) -> Flags:
    """[a, b] says whether someone in arm b was still at risk at an event in arm a."""
    first = np.array([one.event_times.min(initial=np.inf) for one in arms])
    return first[:, None] <= np.array([one.end for one in arms])


def comparable(arms: Sequence[Patients]) -> Flags:
    """The arms that had someone at risk at an event. The others say nothing of a hazard ratio."""
    return np.asarray(_outlasts(arms).any(axis=0))


def fit_cox(arms: Sequence[Patients]) -> Cox:
    """Of two or more `comparable` arms."""
    distinct, ties = np.unique(np.concatenate([one.event_times for one in arms]), return_counts=True)
    events = np.diff([one.events_by(distinct) for one in arms], prepend=0).T
    had_it: Floats = np.repeat(events / ties[:, None], ties, axis=0)
    earlier_ties = np.arange(len(had_it)) - np.repeat(np.cumsum(ties) - ties, ties)
    at_risk = np.repeat(np.transpose([one.at_risk(distinct) for one in arms]), ties, axis=0)
    at_risk = at_risk - earlier_ties[:, None] * had_it
    is_penalised = bool(np.ptp(strong_components(len(arms), *np.nonzero(_outlasts(arms)))))

    log_hazard, covariance, longest = np.zeros(len(arms)), np.zeros((len(arms), len(arms))), LONGEST_STEP
    previous = np.zeros(len(arms))
    for _ in range(MOST_STEPS):
        chance = at_risk * np.exp(log_hazard)
        chance /= chance.sum(axis=1, keepdims=True)
        covariance[1:, 1:] = np.linalg.inv(_information(chance))
        score = (had_it - chance).sum(axis=0) + (_firth_score(chance, covariance) if is_penalised else 0)
        step = covariance @ score
        if step @ previous < 0:  # it overshot, and could go to and fro for ever
            longest = np.abs(previous).max() / 2
        elif longest < LONGEST_STEP:
            longest *= 1.5
        if (length := np.abs(step).max()) < SETTLED:
            return Cox(arms, log_hazard, covariance, is_penalised, np.repeat(distinct, ties), had_it, chance)
        previous = step * min(1, longest / length)
        log_hazard += previous
    raise refusal("Cox's model of a study's times did not converge", "Check the times, or set `measure` to RMST.")
