"""The one list of checks, in the order in which the command and a report show them."""

from everyarm.checks import (
    back_calculation,
    bias_contributions,
    borrowed,
    by_threshold,
    comparison,
    conflict,
    contributions,
    deviance,
    differences,
    inconsistency,
    influence,
    model_fit,
    node_split,
    pairwise,
    powers,
    predictive_check,
    small_studies,
    subgroups,
    unrelated_means,
)
from everyarm.checks.certainty.table import CERTAINTY
from everyarm.checks.check import Check
from everyarm.checks.structure.additivity import ADDITIVITY
from everyarm.checks.structure.classes import CLASSES
from everyarm.checks.structure.components import COMBINATIONS, COMPONENTS
from everyarm.checks.structure.doses import DOSES
from everyarm.checks.structure.plain_model import STRUCTURE
from everyarm.checks.thresholds.display import THRESHOLDS
from everyarm.results.full_fit import FullFit

CHECKS: tuple[Check, ...] = (
    CLASSES,
    *COMPONENTS,
    *COMBINATIONS,
    DOSES,
    *STRUCTURE,
    *ADDITIVITY,
    *by_threshold.BY_THRESHOLD,
    powers.POWERS,
    pairwise.PAIRWISE,
    inconsistency.BY_DESIGN,
    unrelated_means.INCONSISTENCY,
    unrelated_means.UNRELATED_MEANS,
    model_fit.MODELS,
    back_calculation.NODE_SPLIT,
    node_split.NODE_SPLIT,
    contributions.OF_COMPARISONS,
    contributions.OF_STUDIES,
    influence.INFLUENCE,
    influence.LEAVE_ONE_OUT,
    small_studies.FUNNEL,
    small_studies.EGGER,
    deviance.DEVIANCE,
    subgroups.FREQUENTIST,
    subgroups.BAYESIAN,
    comparison.COMPARE,
    differences.DIFFERENCES,
    conflict.CONFLICT,
    predictive_check.PREDICTIVE_CHECK,
    borrowed.BORROWED,
    *bias_contributions.BIAS_CONTRIBUTIONS,
    *CERTAINTY,
    *THRESHOLDS,
)


def checks_of(analysis: str) -> dict[str, Check]:
    return {check.name: check for check in CHECKS if check.analysis == analysis}


def applicable(fit: FullFit) -> list[Check]:
    """Those that can run on this fit as it is."""
    return [
        check
        for check in CHECKS
        if (not check.needs_arguments or check.name in fit.structure_tables) and check.applies_to(fit)
    ]
