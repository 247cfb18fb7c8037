"""Whether single-arm studies can be borrowed from, and with what measure, reference and link."""

from everyarm.analyses.borrow.bias import LOGIT_FOR_BIAS, bias_by_treatment, link_for_bias
from everyarm.analyses.borrow.evidence import BorrowingPlan, Evidence
from everyarm.analyses.borrow.paper.plan import plan_paper_method
from everyarm.analyses.borrow.prediction.plan import plan_prediction
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.errors import InputError, refusal, unknown
from everyarm.core.notes import Note, has_note
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.reference import choose_reference, require_in_a_trial
from everyarm.data.selection import trials_only
from everyarm.families.binary import BINARY
from everyarm.families.catalogue import choose_measure, families_of
from everyarm.families.categories import require_comparable_thresholds
from everyarm.families.follow_up import (
    distinct_follow_ups,
    follow_up_of,
    measure_for_follow_up,
    require_follow_up,
    usual_follow_up,
)
from everyarm.families.links import LINKS, LinkName, ordered_measure
from everyarm.families.measures import HR, Measure
from everyarm.families.ordered import ORDERED
from everyarm.families.scores import require_comparable_means
from everyarm.families.survival.family import has_times, timed_arms
from everyarm.readers.reshaping import pool_repeated_arms


def suits_the_paper(data: Data) -> bool:
    """Whether the methods of Singh et al. have a model for this kind of outcome."""
    return not ORDERED.is_in(data) and not has_times(data)


def plan_borrowing(data: Data, spec: OneMethodSpec) -> BorrowingPlan:
    method = spec.chosen
    if not data.randomised.any():
        trials_only(data)  # which refuses them, with the remedy
    possible, *others = {family.borrowing_links for family in families_of(data)}
    if has_times(data) and (studies := data.study_names(~timed_arms(data))):
        found = f"`borrow` compares arms across studies, and has no curves for {quoted(studies, most=12)}"
        raise refusal(found, "Leave those out with `exclude`, or use `nma` or `bayes`.")
    if others or data.has_contrasts:
        raise refusal(
            "`borrow` compares arms across studies, so it needs arms of one kind",
            "Read the data without the correlation or the informative missingness that turned some trials into effects."
            if has_note(data.notes, "kept_as_effects")
            else "Give each arm's own result, not contrasts.",
        )
    if not possible:
        raise refusal(f"`borrow` has no model for {min(data.kinds)} data", "Use `nma` or `bayes`, on the trials alone.")
    require_comparable_means(data, "`borrow`")
    require_comparable_thresholds(data, "`borrow`")
    if method.is_from_paper and ORDERED.is_in(data):
        raise refusal(
            f"{method.label} has no model for an ordered outcome", "Leave `method` out, or pick one `threshold`."
        )
    if method.is_from_paper and has_times(data):
        raise refusal(f"{method.label} has no model for times to an event", "Leave `method` out.")
    if method.is_from_paper:  # whose models have one arm for each of a trial's treatments
        data = pool_repeated_arms(data, data.treatments)
    may_be_hazards = spec.link in (None, "cloglog")
    if ORDERED.is_in(data):
        measure = ordered_measure(spec.link, spec.measure)
    else:
        measure = choose_measure(data, measure_for_follow_up(data, spec.measure) if may_be_hazards else spec.measure)
    if measure.absolute is None:
        raise refusal(f"`borrow` gives no {measure.words}", "If all the studies share one scale, set `measure` to MD.")
    if not method.is_from_paper and BINARY.is_in(data):
        possible = BINARY.links  # the usual one is that of `bayes`
    usual_link = _choose_link(data, measure, spec.link, possible)
    bias = bias_by_treatment(data, spec.bias, usual_link)
    link = link_for_bias(usual_link, is_asked=spec.link is not None) if bias else usual_link
    versus, notes = choose_reference(
        data,
        spec.reference,
        matters_to=method.label if method.name == "bp-random" else None,
        gives_baseline=not method.is_from_paper and LINKS[link].own_measure not in (None, measure),
    )
    require_in_a_trial(data, versus)
    if comparative := data.study_names(~data.randomised & (data.sizes[data.study] > 1)):
        subject = studies_in_words(comparative, "was", "were")
        notes += (
            Note("not_randomised", f"{subject} not randomised, so each arm counts as a single-arm study.", comparative),
        )
    if link != usual_link:
        notes += (LOGIT_FOR_BIAS,)
    period = None
    if link == "cloglog" and len(distinct_follow_ups(data)):
        require_follow_up(data, BINARY.arms(data))
        period = usual_follow_up(follow_up_of(data)[data.randomised & (data.treatment == versus)])
    evidence = Evidence(
        data=data.noting(*notes),
        method=method,
        measure=measure,
        link=link,
        reference=versus,
        user_priors=spec.user_priors,
        alpha=spec.alpha,
        period=period,
        bias=bias,
    )
    plan = plan_paper_method(evidence, spec) if method.is_from_paper else plan_prediction(evidence, spec)
    if idle := _idle_commensurate_priors(plan):
        raise refusal(f"a prior on a bias replaces the prior on {quoted(idle)}", "Give one or the other.")
    return plan


def _choose_link(data: Data, measure: Measure, asked: LinkName | None, possible: tuple[LinkName, ...]) -> LinkName:
    if asked not in (None, *possible):
        raise InputError(unknown("link for these data called", asked, possible))
    needs_hazards = "cloglog" in possible and (measure == HR or len(distinct_follow_ups(data)) > 1)
    link = asked or ("cloglog" if needs_hazards else possible[0])
    if measure == HR and link != "cloglog":
        raise refusal(
            f"the {link} link gives no hazard ratio in `borrow`",
            "For risks, leave `link` out. For rates, set `measure` to IRR.",
        )
    return link


def _idle_commensurate_priors(plan: BorrowingPlan) -> list[str]:
    given = plan.user_priors.of_kinds("commensurate_sd")
    if not given.by_name:  # the models need not be built
        return []
    used = given.used_by(plan.model)
    return [name for name in given.used_by(plan.described) if name not in used]
