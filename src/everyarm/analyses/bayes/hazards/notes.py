"""What a model of hazards must say of itself."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from everyarm.analyses.bayes.hazards.powers import about_tails, least_certain, tail_times
from everyarm.analyses.bayes.hazards.running import Run
from everyarm.analyses.bayes.hazards.sides import changes_of_side
from everyarm.analyses.bayes.poor_fit import POOR_BELOW
from everyarm.analyses.bayes.prior_sensitivity import prior_conflict, prior_sensitivity
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.selection import NO_LOOP, has_loop
from everyarm.families.measures import HR
from everyarm.families.survival.family import timed_arms
from everyarm.families.survival.proportionality import NOT_PROPORTIONAL, proportionality_tests, verdict_of
from everyarm.terms.covariates import unadjusted_notes

MUCH_LONGER = 1.5  # than the horizon


def _about_proportionality(run: Run) -> Iterator[Note]:
    yield (verdict := verdict_of(proportionality_tests(run.plan.data)))
    if verdict.code == NOT_PROPORTIONAL and run.plan.shape.kind == "proportional":
        text = "This model holds hazard ratios constant, which the trials contradict."
        yield Caution("assumes_proportional", text, verdict.studies).advising(
            "Leave `hazards` out, so they can change."
        )
    effects = run.effects
    yield from changes_of_side(effects, run.curves, ((one, effects.reference) for one in effects.others))


def _about_horizon(run: Run) -> Note:
    """Where it was not given."""
    names, ends = run.plan.data.treatments, run.evidence[run.plan.reference]
    advice = "Fix a `horizon` in your protocol."
    if not (longer := [name for name, end in zip(names, ends) if MUCH_LONGER * run.horizon < end < np.inf]):
        text = f"The horizon is time {run.horizon:g}, the longest for which all the curves have evidence."
        return Note("horizon_chosen", text).advising(advice)
    first = [name for name, end in zip(names, ends) if 0 < end < 1.01 * run.horizon]
    limit = f"the evidence on {quoted(first, most=6)}" if first else f'"{run.population.name}"'
    text = (
        f"The horizon is time {run.horizon:g}, when {limit} ends. The evidence on {quoted(longer, most=6)} lasts "
        "much longer, and the effects and ranks say nothing of the later times."
    )
    return Caution("horizon_short", text, treatments=longer).advising(advice)


def _about_time(run: Run) -> Iterator[Note]:
    plan, data = run.plan, run.plan.data
    if run.spec.horizon is None:
        yield _about_horizon(run)
    if plan.shape.kind == "proportional":
        return
    if plan.wanted == HR:
        yield Note("about_average", "An average hazard ratio weighs each time's log by all the trials' events then.")
    if studies := data.study_names(~timed_arms(data)):
        text = (
            f"{studies_in_words(studies, 'has', 'have')} no curves. Each hazard ratio there was taken as the average "
            "over the other trials' events, up to its `follow_up` if it has one."
        )
        yield Note("without_curves", text, studies)
    if alone := sorted(set(data.treatments) - set(data.keep(timed_arms(data)).treatments)):
        text = f"No curve shows how the effect of {quoted(alone, most=12)} changes, so it follows the others' shape."
        yield Caution("shape_borrowed", text, treatments=alone).advising('`hazards` "proportional" holds it constant.')
    if (is_beyond := run.effects.marks.get("extrapolated")) is not None and is_beyond.any():
        names = [name for name, beyond in zip(data.treatments, is_beyond) if beyond]
        text = (
            f'The curves that link {quoted(names, most=12)} to "{run.effects.reference}" do not reach the horizon. '
            "Those effects rest in part on the model's shape, and are marked as extrapolated."
        )
        yield Caution("extrapolated", text, treatments=names)


def _about_fit(run: Run) -> Iterator[Note]:
    deviance, points = (run.posterior.statistics[name] for name in ("residual_deviance", "data_points"))
    # A polynomial's empty intervals would leave the deviance far from χ².
    if run.model.has_free_baselines and chdtrc(points, deviance) < POOR_BELOW and deviance > 1.3 * points:
        yield Caution(
            "poor_fit",
            f"The model fits poorly, with a residual deviance of {deviance:.0f} on {points} data points. "
            "A hazard ratio that changes more than it allows can cause that, as can events that come in bunches.",
        )
    if run.polynomials:
        text = f"The powers have the lowest AIC of {len(run.polynomials)}, and no interval allows for that choice."
        yield Note("powers_chosen", text)
        times = tail_times(run.curves)
        treatment = least_certain(run.polynomials, times[-1])
        yield about_tails(run.polynomials, run.effects.treatments, run.effects.reference, treatment, times)


def hazard_notes(run: Run) -> Iterator[Note]:
    spec, network, data = run.spec, run.plan.in_two_stages, run.plan.untied
    yield from run.posterior.notes()
    yield from data.notes
    yield from _about_proportionality(run)
    yield from _about_time(run)
    yield from run.population.notes
    yield from _about_fit(run)
    if len(data.treatments) > 2 and not has_loop(data):
        yield NO_LOOP
    yield from unadjusted_notes(data, spec.covariates, spec.slopes)
    yield from spec.about_tau(network.empirical_tau)
    yield from prior_conflict(network, run.posterior)
    yield from prior_sensitivity(network, run.posterior, run.refit_under, spec.level)
