"""What the reader has to know of robust baseline prediction."""

from collections.abc import Iterator

import numpy as np

from everyarm.analyses.bayes.prior_sensitivity import FEW_DEGREES_OF_FREEDOM
from everyarm.analyses.borrow.notes import evidence_notes
from everyarm.analyses.borrow.prediction.model import PredictionPlan
from everyarm.analyses.borrow.prediction.robustness import own_widening
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.arrays import Ints
from everyarm.core.notes import Caution, Note
from everyarm.core.words import counted, quoted, studies_in_words
from everyarm.data.selection import main_group
from everyarm.engines.likelihood.threshold_test import about_thresholds
from everyarm.families.events import bounded_by_totals
from everyarm.families.links import LINKS
from everyarm.priors.empirical import prior_in_words
from everyarm.priors.given import kind_of
from everyarm.terms.covariates import study_covariate

FEW_TRIALS = 3  # to show how far baselines vary
CLEAR_CONFLICT = 2  # times, by which it widens the prior on a bias


def prediction_notes(plan: PredictionPlan, spec: OneMethodSpec, bounded_group: Ints) -> Iterator[Note]:
    data = plan.data
    yield from evidence_notes(plan, _alone(plan, bounded_group), plan.covariates)
    yield from _about_empty_trials(plan)
    yield from about_thresholds(data.keep(data.randomised), plan.measure)
    yield from spec.about_tau(plan.network.empirical_tau)
    if plan.network.is_random and (freedom := plan.priors.spread.regression.freedom) < FEW_DEGREES_OF_FREEDOM:
        text = f"The trials have {counted(freedom, 'degree')} of freedom for τ, so its prior matters."
        yield Note("prior_sensitivity", text)
    yield from plan.prior_notes
    if not plan.borrowed:
        return
    yield _about_prediction(plan)
    yield from _about_conflict(plan)
    yield from _about_bias(plan)
    for name in plan.covariates:
        yield from study_covariate(data, name).notes
    yield from _about_extrapolation(plan)
    if plan.weight != 1:
        yield Note("weighted", f"Each patient of a single-arm study counts as {plan.weight:g} of one.")


def _alone(plan: PredictionPlan, bounded_group: Ints) -> Ints:
    """1 for each treatment that cannot be compared with most of the others."""
    in_main = main_group(bounded_group, plan.reference)
    if in_main.sum() == 1:
        in_main = bounded_by_totals(plan.data) & (np.arange(len(in_main)) == plan.reference)
        in_main = in_main if in_main.any() else bounded_by_totals(plan.data)
    return (~in_main).astype(int)


def _about_empty_trials(plan: PredictionPlan) -> Iterator[Note]:
    compared = set(plan.network.data.studies)
    if empty := [name for name in plan.data.study_names(~plan.single) if name not in compared]:
        subject = studies_in_words(empty, "has", "have")
        yield Note(
            "study_without_events", f"{subject} no events, or only events, and so can inform only the baseline.", empty
        )


def _about_prediction(plan: PredictionPlan) -> Note:
    trials = len(np.unique(plan.data.study[plan.first_pass.levels.arm]))
    adjusted = f", adjusted for {quoted(plan.covariates)}" if plan.covariates else ""
    text = f"Each single-arm study's missing baseline is predicted from those of {counted(trials, 'trial')}{adjusted}."
    if trials < FEW_TRIALS:
        return Caution("few_baselines", f"{text} So few cannot show how far baselines vary: that is the prior's.")
    return Note("baseline_predicted", text)


def _about_extrapolation(plan: PredictionPlan) -> Iterator[Note]:
    beyond = []
    for name in plan.covariates:
        by_arm = np.array(list(study_covariate(plan.data, name).terms().values()))[:, plan.data.study]
        trials, single = by_arm[:, ~plan.single], by_arm[:, plan.single]
        if (single.min(axis=1) < trials.min(axis=1)).any() or (single.max(axis=1) > trials.max(axis=1)).any():
            beyond.append(name)
    if beyond:
        text = (
            f"A single-arm study lies outside the trials' range of {quoted(beyond)}, so its baseline is extrapolated."
        )
        yield Caution("baseline_extrapolated", text)


def _about_conflict(plan: PredictionPlan) -> Iterator[Note]:
    clashing = [at for at, excess in plan.first_pass.conflicts.items() if own_widening(excess) > CLEAR_CONFLICT]
    if not (names := plan.data.treatment_names(np.array(clashing, dtype=int))):
        return
    lead = "After the correction for the assumed bias, the" if plan.bias else "The"
    text = (
        f"{lead} single-arm studies of {quoted(names, most=8)} differ from the trials by more than a modest bias "
        "explains."
    )
    is_assumed = any(plan.user_priors.find(f"{kind}[{name}]") for name in names for kind in ("bias", "commensurate_sd"))
    outcome = "Your prior on their bias is kept all the same." if is_assumed else "So a larger one is allowed for."
    yield Caution("conflict_with_trials", f"{text} {outcome}")


def _about_bias(plan: PredictionPlan) -> Iterator[Note]:
    sds = {one.name: one for one in plan.model.unknowns if kind_of(one.name) == "commensurate_sd"}
    if not sds:
        return
    beyond = ", beyond any that is assumed" if plan.bias else ""
    sentences = [f"Each treatment's single-arm studies may share a bias in the {LINKS[plan.link].words}{beyond}."]
    if shared := sds.get("commensurate_sd"):
        sentences.append(f"The prior on its SD {prior_in_words(shared)}.")
    sentences.append("Its size is a judgement.")
    if any(plan.first_pass.conflicts.values()) and not plan.user_priors.of_kinds("commensurate_sd").by_name:
        sentences.append("The prior was widened, since some of those studies lie far from the trials.")
    yield Note("bias_prior", " ".join(sentences)).advising("`tipping` varies the size of the bias.")
