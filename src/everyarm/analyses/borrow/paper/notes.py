"""What the reader has to know of one of the paper's methods."""

from collections.abc import Iterator

import numpy as np

from everyarm.analyses.borrow.notes import evidence_notes
from everyarm.analyses.borrow.paper.model import PaperPlan
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.arrays import Ints
from everyarm.core.formats import p_in_words
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.engines.spread import Spread, effects_design
from everyarm.families.links import LINKS

EFFECTS_VARY_BELOW = 0.1  # the usual p for a test of heterogeneity, which has little power


def paper_notes(plan: PaperPlan, spec: OneMethodSpec, bounded_group: Ints) -> Iterator[Note]:
    yield from evidence_notes(plan, bounded_group)
    if not (plan.method.arm_based or plan.method.random_contrasts):
        yield _about_a_common_effect(plan)
    has_default_tau = plan.method.random_contrasts and not plan.user_priors.of_kinds("tau").by_name
    yield from spec.about_tau(plan.priors.empirical if has_default_tau and spec.priors == "empirical" else None)
    yield from _about_the_method(plan)


def _about_a_common_effect(plan: PaperPlan) -> Note:
    trials = plan.trials_alone()
    measure = LINKS[plan.link].own_measure or plan.measure
    p = Spread(trials.data, measure, effects_design(trials.data, trials.reference)).p_at_most(0.0)
    if p >= EFFECTS_VARY_BELOW:
        return Note(
            "assumes_common_effect",
            "This method assumes one common effect. If effects vary unnoticed, its intervals are too narrow.",
        )
    return Caution(
        "effects_vary",
        f"This method assumes one common effect, but the trials' effects vary (Q test, {p_in_words(p)}), so its "
        "intervals are too narrow.",
    ).advising("Use `rbp`, `hcp` or `bp-random`.")


def _about_the_method(plan: PaperPlan) -> Iterator[Note]:
    data, method = plan.data, plan.method
    if method.arm_based and not plan.in_trials.all():
        names = quoted(data.treatment_names(np.flatnonzero(~plan.in_trials)))
        yield Note(
            "sd_of_reference", f"No trial shows how {names} would vary between trials, so the reference's SD was used."
        )
    if plan.borrowed and method.powered and plan.alpha is None:
        yield Note(
            "alpha_not_a_share",
            "The power prior is not normalised, so alpha reflects the size of the single-arm studies more than their "
            "agreement with the trials. It is not the share borrowed.",
        )
    studies = data.treatment_total(plan.single)
    few = [name for at, name in plan.borrowed.items() if studies[at] <= 3]
    if method.two_step and plan.priors.published and few:
        yield Caution(
            "unstable_first_step",
            f"With three or fewer single-arm studies of {quoted(few)}, step one has no stable SD under the published "
            "priors, so the result changes from seed to seed.",
        ).advising("Use the weak priors.")
