"""Whether the published studies can show the interactions of a class that has no patients."""

from collections.abc import Mapping

import numpy as np

from everyarm.analyses.adjust.network.populations import Populations
from everyarm.families.normal import arm_estimates

# These are shares of a large effect, which is 1 in log odds.
LARGEST_SE = 0.5  # of an interaction, per SD of its modifier. With more, even a strong one is lost in the noise
HETEROGENEITY = 0.2  # allowed for, so that size alone cannot make studies with like means informative
VAGUE = 1e-6  # a precision for every coefficient, since the studies' and treatments' levels are redundant


def uninformed(populations: Populations, classes: Mapping[str, str], large_effect: float) -> list[str]:
    """The treatments whose classes have no patients, and whose interactions a meta-regression would hardly show.

    Arms of one study differ only by chance, which is no information, so each takes its study's means.
    """
    evidence, data = populations.evidence, populations.evidence.totals
    lacking = sorted(set(classes.values()) - {classes[arm.treatment] for arm in evidence.with_patients})
    if not lacking:
        return []
    means = populations.standardised(np.array([populations.moments(study)[0] for study in data.studies]))
    modifiers = means[data.study][:, evidence.studies.is_modifier]
    of_arm = np.array([classes[name] for name in data.treatments])[data.treatment]
    levels = np.hstack([np.eye(len(data.studies))[data.study], np.eye(len(data.treatments))[data.treatment]])
    design = np.hstack([levels, *(modifiers * (of_arm == one)[:, None] for one in lacking)])
    variance = arm_estimates(data, evidence.link_measure).variance / large_effect**2 + HETEROGENEITY**2 / 2
    covariance = np.linalg.inv((design.T / variance) @ design + VAGUE * np.eye(design.shape[1]))
    errors = np.sqrt(covariance.diagonal()[levels.shape[1] :]).reshape(len(lacking), -1)
    undetermined = {one for one, own in zip(lacking, errors) if (own > LARGEST_SE).any()}
    return [name for name, own in classes.items() if own in undetermined]
