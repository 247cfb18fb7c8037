"""How a linear predictor becomes a chance, for one patient and on average over a population."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from everyarm.core.arrays import Floats
from everyarm.families.links import LINKS, LinkName

CELLS_AT_ONCE = 200_000  # which stay in the processor's cache
TINY, ALMOST_ONE = 1e-300, 1 - 1e-15
Curve = Callable[[Floats], Floats]


class Response(NamedTuple):
    """Each chance is worked out by itself, since one minus the other loses its tail."""

    event: Curve
    no_event: Curve
    density: Curve
    link: Curve

    def average(self, lines: Floats, points: Floats) -> Floats:
        """The risk under each of some (..., 1 + covariates) lines, in one population."""
        flat = lines.reshape(-1, lines.shape[-1])
        parts = np.array_split(flat, 1 + len(flat) * len(points) // CELLS_AT_ONCE)
        risks = np.concatenate([self.event(part @ points.T).mean(axis=1) for part in parts])
        return risks.reshape(lines.shape[:-1]).clip(TINY, ALMOST_ONE)

    def shift_to(self, wanted: Floats, lines: Floats, points: Floats) -> Floats:
        """What each level needs added, for the link of its average risk to be as wanted. By bracketed secants."""
        middle, reach = wanted - lines[:, 0], np.abs(lines[:, 1:]) @ np.abs(points[:, 1:]).max(axis=0)
        low, high, moved = middle - reach, middle + reach, lines.copy()
        shift = middle - lines[:, 1:] @ points[:, 1:].mean(axis=0)
        last_shift, last_excess = shift + 1, None
        for _ in range(100):
            moved[:, 0] = lines[:, 0] + shift
            excess = self.link(self.average(moved, points)) - wanted
            if (is_found := np.abs(excess) < 1e-9).all():
                break
            low, high = np.where(excess < 0, shift, low), np.where(excess < 0, high, shift)
            with np.errstate(all="ignore"):
                step = excess if last_excess is None else excess * (shift - last_shift) / (excess - last_excess)
            tried = np.where((low <= shift - step) & (shift - step <= high), shift - step, (low + high) / 2)
            last_shift, last_excess, shift = shift, excess, np.where(is_found, shift, tried)
        return shift


def _logistic(minus_eta: Floats) -> Floats:
    """Worked out in place, since most of a fit's time is spent here."""
    np.exp(np.minimum(minus_eta, 700, out=minus_eta), out=minus_eta)
    minus_eta += 1
    return np.reciprocal(minus_eta, out=minus_eta)


def _exp(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 700))


RESPONSES: dict[LinkName, Response] = {
    "logit": Response(
        lambda eta: _logistic(-eta),
        lambda eta: _logistic(eta.copy()),
        lambda eta: 1 / (2 + _exp(eta) + _exp(-eta)),
        LINKS["logit"].scale.forward,
    ),
    "probit": Response(
        ndtr,
        lambda eta: ndtr(-eta),
        lambda eta: np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi),
        LINKS["probit"].scale.forward,
    ),
    "cloglog": Response(
        LINKS["cloglog"].scale.inverse,
        lambda eta: np.exp(-_exp(eta)),
        lambda eta: np.exp(eta - _exp(eta)),
        LINKS["cloglog"].scale.forward,
    ),
}
