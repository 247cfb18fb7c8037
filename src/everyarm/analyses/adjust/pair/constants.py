"""Covariates that are the same for every patient, and that no method can therefore adjust for."""

from dataclasses import replace

import numpy as np

from everyarm.analyses.adjust.pair.choosing import Pair
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.notes import Note
from everyarm.core.words import quoted


def without_constants(pair: Pair) -> Pair:
    """They can go if the target's patients have that value too."""
    studies, target, names = pair.studies, pair.population, np.array(pair.studies.covariates)
    if not (is_constant := np.ptp(pair.covariates, axis=0) == 0).any():
        return pair
    is_shared = np.isclose(target.mean, pair.covariates[0]) & ~(target.sd > 0)
    refuse_any(
        Problem(
            f'it is the same for every patient, so nothing can adjust for its other values in "{pair.target}"',
            "Leave it out of the `covariates`, and report that the studies differ in it.",
            column=name,
        )
        for name in names[is_constant & ~is_shared].tolist()
    )
    kept = np.flatnonzero(~is_constant)
    if not (studies.is_modifier[kept].any() if pair.is_anchored else len(kept)):
        raise refusal(f"the patients do not differ in {quoted(names[is_constant], 'or')}", "Name other covariates.")
    text = f"Every patient in both studies has the same {quoted(names[is_constant])}, which needs no adjustment."
    studies = replace(
        studies,
        covariates=tuple(names[kept].tolist()),
        is_binary=studies.is_binary[kept],
        is_modifier=studies.is_modifier[kept],
        populations={pair.target: target.of(kept)},
    )
    own = tuple(replace(arm, covariates=arm.covariates[:, kept]) for arm in pair.own)
    return replace(pair, studies=studies, own=own, notes=(*pair.notes, Note("constant_covariate", text)))
