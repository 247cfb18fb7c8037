"""A score test of whether each treatment's effect is the same at every threshold of an ordered outcome.

Under the null, each arm has its own level and each trial its own cut points. So neither heterogeneity nor trials whose
thresholds lie differently can pass for a departure: only arms of one trial are compared. With u the arms' scores in
their predictors, I their information, N the null's design and Z that of a term for each treatment and threshold,

    M = I − I·N·(NᵀIN)⁺·NᵀI,   U = Σ Zᵀ(u − I·N·(NᵀIN)⁺·Nᵀu),   V = Σ ZᵀMZ,   χ² = UᵀV⁺U
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from everyarm.core.arrays import Floats, Ints, by_size, matvec
from everyarm.core.formats import number, p_in_words
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import counted, in_words
from everyarm.data.dataset import Data
from everyarm.engines.likelihood.ordered import at_distinct_thresholds
from everyarm.families.categories import Categories, reached, thresholds_of
from everyarm.families.cumulative import LATENT, Latent, own_levels, score_and_expected_information
from everyarm.families.measures import Measure
from everyarm.families.ordered import link_of

LEAST_INFORMATION = 0.5  # about so many patients: a direction with less is too far from normal to count
DIFFER_BELOW = 0.05
VERDICT = "one_effect"


class ThresholdTest(NamedTuple):
    statistic: float
    freedom: int
    p: float

    @property
    def verdict(self) -> Note:
        if not self.freedom:
            return Note(VERDICT, "Too few patients lie between thresholds to test whether one effect serves them all.")
        figures = f"χ² = {number(self.statistic)} on {counted(self.freedom, 'degree')} of freedom, {p_in_words(self.p)}"
        if self.p >= DIFFER_BELOW:
            return Note(VERDICT, f"The effects do not clearly differ between the thresholds ({figures}).")
        text = f"Some effects differ between the thresholds ({figures}), so the model's one effect is only an average."
        return Caution(VERDICT, text).advising("`by_threshold` shows how, and `threshold` analyses one by itself.")


def _of_trials(seen: Categories, latent: Latent) -> tuple[Floats, Floats]:
    """For (trials, arms): the efficient score and information of their predictors, each arm's thresholds in turn."""
    (trials, arms, _), thresholds = seen.patients.shape, seen.thresholds
    fitted = own_levels(seen, latent, 1e-3)  # the efficient score makes up for the rest
    score, by_arm = score_and_expected_information(seen, fitted.estimate[..., None] - fitted.cuts[:, None], latent)
    score = score.reshape(trials, -1)
    information = np.einsum("saij,ab->saibj", by_arm, np.eye(arms)).reshape(*score.shape, -1)
    null = np.c_[np.repeat(np.eye(arms), thresholds, axis=0), np.tile(np.eye(thresholds), (arms, 1))]
    explained = information @ null @ np.linalg.pinv(null.T @ information @ null, 1e-10, hermitian=True) @ null.T
    return score - matvec(explained, score), information - explained @ information


def _arms_with_shape(data: Data) -> tuple[Categories, list[Ints]]:
    """Each trial at its own distinct thresholds; and by size, the arms whose patients are not all at one end."""
    counts, n = reached(data), data["n"]
    trials = np.split(np.arange(len(n)), data.first_arm[1:])
    counts = np.vstack([at_distinct_thresholds(counts[arms], n[arms])[0] for arms in trials])
    kept = np.flatnonzero((np.nansum(counts, axis=1) > 0) & (np.nansum(n[:, None] - counts, axis=1) > 0))
    return Categories.of(counts, n), [kept[at] for at in by_size(np.bincount(data.study[kept])) if at.shape[1] > 1]


def threshold_test(data: Data, link: str) -> ThresholdTest:
    (seen, sets), latent = _arms_with_shape(data), LATENT[link]
    score = np.zeros(len(data.treatments) * seen.thresholds)
    information = np.zeros((len(score), len(score)))
    for arms in sets:
        of_score, of_information = _of_trials(seen.take(arms), latent)
        terms = (data.treatment[arms, None] * seen.thresholds + np.arange(seen.thresholds)).reshape(len(arms), -1)
        np.add.at(score, terms, of_score)
        np.add.at(information, (terms[:, :, None], terms[:, None]), of_information)
    sizes, axes = np.linalg.eigh(information)
    kept = sizes > LEAST_INFORMATION * (LATENT["logit"].unit / latent.unit) ** 2
    statistic = float(((score @ axes[:, kept]) ** 2 / sizes[kept]).sum())
    return ThresholdTest(statistic, int(kept.sum()), float(chdtrc(kept.sum(), statistic)) if kept.any() else np.nan)


def about_thresholds(trials: Data, measure: Measure) -> Notes:
    """What a fit assumes of an ordered outcome, with a warning if the trials contradict it."""
    if len(names := thresholds_of(trials)) < 2:
        return ()
    text = f"One {measure.words} is taken to serve {in_words(names)} alike. The higher it is, the more reach each."
    verdict = threshold_test(trials, link_of(measure)).verdict
    return Note("thresholds", text), *([verdict] if isinstance(verdict, Caution) else [])
