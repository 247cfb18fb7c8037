"""Whose summaries are matched: the whole published study's, unless its arms were plainly not randomised."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.core.formats import p_in_words
from everyarm.core.notes import Caution
from everyarm.data.populations import Population

BEYOND_CHANCE = 0.001


def _chance_of_differences(pair: Pair, arms: Sequence[Population]) -> float:
    """Of means as far apart as theirs, with each covariate taken as independent."""
    sizes, spread = np.array([one.size for one in arms]), pair.covariates.var(axis=0)
    centres = np.array([np.where(np.isnan(one.mean), one.median, one.mean) for one in arms])
    overall = np.average(centres, axis=0, weights=sizes)
    within = np.average([one.sd**2 for one in arms], axis=0, weights=sizes)
    variance = np.where(pair.studies.is_binary, overall * (1 - overall), np.where(np.isnan(within), spread, within))
    variance *= np.where(np.isnan(pair.population.mean), np.pi / 2, 1)  # for a median
    varies = variance > 0
    chi2 = np.nansum(sizes @ (centres - overall)[:, varies] ** 2 / variance[varies])
    return float(chdtrc(max(varies.sum(), 1) * (len(arms) - 1), chi2))


def with_target(pair: Pair) -> Pair:
    arms = [arm.population for arm in pair.studies.published if arm.study == pair.target]
    if len(arms) < 2 or not (chance := _chance_of_differences(pair, arms)) < BEYOND_CHANCE:
        return pair
    text = f'The arms of "{pair.target}" differ by more than randomisation would allow ({p_in_words(chance)}), so '
    if pair.is_anchored:
        text += "its own result may be confounded. Nothing here adjusts for that."
    else:
        text += f'the target is its arm on "{pair.comparator}" alone.'
        populations = {**pair.studies.populations, pair.target: pair.published[0].population}
        pair = replace(pair, studies=replace(pair.studies, populations=populations))
    return replace(pair, notes=(*pair.notes, Caution("arms_differ", text, [pair.target])))
