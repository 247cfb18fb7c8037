"""The first of two stages: each arm's times as one estimate, which any model of a network can then take.

The codes of its notes begin with "times_", by which `as_read` takes them off again.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.patients import Patients
from everyarm.data.selection import leave_out_studies
from everyarm.families.catalogue import choose_measure, measure_named
from everyarm.families.measures import HR, RMST, Measure
from everyarm.families.survival.cox import comparable, fit_cox
from everyarm.families.survival.family import (
    LOG_HAZARD,
    RESTRICTED_MEAN,
    SURVIVAL,
    as_read,
    has_times,
    horizon_of,
    patients_by_study,
    patients_of,
    timed_arms,
)
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.families.survival.proportionality import NOT_PROPORTIONAL, proportionality_tests, verdict_of
from everyarm.families.survival.ties import with_ties_spread

SHAPE_INTERVALS, MOST_STEPS, SETTLED = 50, 500, 1e-8
NO_TIMES = Caution("option_unused", "`horizon` was not used, since these data have no patients' times to an event.")
SHARED_SHAPE = "times_shared_shape"
NO_HORIZON = Note("times_option_unused", "`horizon` was not used, since a Cox hazard ratio is of all the follow-up.")


def rounded_down(time: float) -> float:
    """To three significant digits."""
    decimals = 2 - math.floor(math.log10(time))
    return round(math.floor(time * 10**decimals + 1e-9) / 10**decimals, decimals)


def _as_adjusted(data: Data, horizon: float | None) -> float | None:
    """The restricted means of an adjusted study have their horizon already, and any curves must share it."""
    if (one := next((one for one in data.adjusted if one.horizon), None)) is None:
        return horizon
    if horizon not in (None, one.horizon):
        found = f"the restricted means of {one.label} end at time {one.horizon:g}, and not {horizon:g}"
        raise refusal(found, "Leave `horizon` out, or adjust with the same one.")
    return one.horizon if has_times(data) else None


def summarised(data: Data, measure: str | None, horizon: float | None, *, with_single_arms: bool = False) -> Data:
    """Other data are given back as they are. The horizon need suit the single-arm studies only if they will be used."""
    horizon = _as_adjusted(data, horizon)
    made = next((one.usual_measure for one in (LOG_HAZARD, RESTRICTED_MEAN) if one.is_in(data)), None)
    if made is None and not SURVIVAL.is_in(data):
        return data if horizon is None or NO_TIMES in data.notes else data.noting(NO_TIMES)
    if made is not None:
        is_same = made == measure_named(measure or made.name) and (made == HR or horizon in (None, horizon_of(data)))
        if is_same and not (with_single_arms and np.isnan(data["estimate"][timed_arms(data)]).any()):
            return data
        data = as_read(data)
    if choose_measure(data, measure) == RMST:
        return _as_restricted_means(data, data.randomised | with_single_arms, horizon)
    return _as_log_hazards(data, with_single_arms).noting(*([] if horizon is None else [NO_HORIZON]))


def _having(data: Data, kind: str, **values: Floats) -> Data:
    arms = SURVIVAL.arms(data)
    columns = {name: np.where(arms, column, data[name]) for name, column in values.items()}
    return replace(data, kind=np.where(arms, kind, data.kind), values={**data.values, **columns})


def without_incomparable_arms(data: Data) -> Data:
    """Less those of trials in which nobody was at risk at any event."""
    idle = np.zeros(len(data.study), dtype=bool)
    for arms in patients_by_study(data).values():
        idle[list(arms)] = ~comparable(list(arms.values()))
    if not (studies := data.study_names(idle & data.randomised)):
        return data
    text = f"{studies_in_words(studies, 'has', 'have')} arms with nobody at risk at any event, which were left out."
    notes: list[Note] = [Caution("arms_without_information", text, studies)]
    return leave_out_studies(data, idle & data.randomised, notes, "nobody who had it was at risk at an event")


def _levels(arms: list[Patients]) -> tuple[Floats, float]:
    """Each arm's log cumulative hazard at a typical time, and that time, if the hazards of all are proportional.

    They are found by iterative proportional fitting.
    """
    events = np.array([one.event.sum() or 0.5 for one in arms])
    everyone = Patients.pooled(arms)
    if not everyone.event.any():
        raise refusal("no patient had the event", "Check the column that marks it.")
    cuts = np.unique(np.quantile(everyone.event_times, np.arange(1, SHAPE_INTERVALS) / SHAPE_INTERVALS))
    ends = np.r_[cuts[(cuts > 0) & (cuts < everyone.event_times[-1])], everyone.end]
    exposure = np.diff([one.exposure_by(ends) for one in arms], prepend=0)
    in_interval, level = np.diff(everyone.events_by(ends), prepend=0), np.ones(len(arms))
    in_interval = in_interval * events.sum() / in_interval.sum()  # with any halves, or the levels would drift
    for _ in range(MOST_STEPS):
        shape = in_interval / (level @ exposure)
        before, level = level, events / np.maximum(exposure @ shape, 1e-300)
        if np.abs(np.log(level / before)).max() < SETTLED:
            break
    time = rounded_down(float(np.median(everyone.event_times)) or everyone.end)
    return np.log(level * np.interp(time, np.r_[0, ends], np.r_[0, np.cumsum(shape * np.diff(ends, prepend=0))])), time


def _as_log_hazards(data: Data, with_single_arms: bool) -> Data:
    """A trial's arms differ by its own Cox model, with that model's variance. Their mean is on the shared scale."""
    data = without_incomparable_arms(data)
    if not (patients := patients_of(data)):
        return data
    estimate, variance = np.full(len(data.study), np.nan), 1 / np.fmax(data["events"], 0.5)
    untied = with_ties_spread(data)
    estimate[list(patients)], time = _levels(list(patients_of(untied).values()))
    if with_single_arms:
        data = replace(data, notes=untied.notes)
        text = (
            "Arms of different studies are compared as if all their hazards were proportional. An arm's own result is "
            f"its risk by time {time:g} as that assumption fits it to its events, and not its Kaplan-Meier estimate."
        )
        data = data.noting(Note(SHARED_SHAPE, text).advising("RMST as the `measure` does not assume that."))
    covariances, penalised = dict(data.covariances), []
    for study, by_arm in patients_by_study(data).items():
        if not data.randomised[arms := list(by_arm)].all():
            continue
        cox = fit_cox(list(by_arm.values()))
        estimate[arms] = cox.log_hazard + np.average(estimate[arms] - cox.log_hazard, weights=1 / variance[arms])
        centring = np.eye(len(arms)) - 1 / len(arms)
        variance[arms] *= np.trace(centring @ cox.covariance) / (centring.diagonal() @ variance[arms])
        if len(arms) > 2:  # the same differences, with no arm held at zero
            covariances[data.studies[study]] = centring @ cox.covariance @ centring + variance[arms].mean() / len(arms)
        penalised += [data.studies[study]] if cox.is_penalised else []
    data = data.noting(*_cox_notes(data, penalised))
    return replace(_having(data, LOG_HAZARD.name, estimate=estimate, se=np.sqrt(variance)), covariances=covariances)


def _cox_notes(data: Data, penalised: list[str]) -> Iterator[Note]:
    if tests := proportionality_tests(data.keep(data.randomised)):
        yield (verdict := verdict_of(tests))
        if verdict.code == NOT_PROPORTIONAL:
            text = "A Cox hazard ratio that changes over time is an average, which depends on how long each trial ran."
            advice = (
                "Use `bayes`, whose hazard ratios can change; or set `measure` to RMST, for which higher is better if "
                "the event is harmful."
            )
            yield Caution("times_averaged", text, verdict.studies).advising(advice)
    if penalised:
        text = (
            f"The events in {quoted(penalised, most=12)} would put a hazard ratio at zero or infinity, so Firth's "
            "penalty was used."
        )
        yield Caution("times_penalised", text, penalised)
    if studies := data.study_names(SURVIVAL.arms(data) & ~data.randomised & (data["events"] == 0)):
        text = f"Half an event stands for none in {quoted(studies, most=12)}, wherever single arms are used."
        yield Caution("times_half_event", text, studies)


def _as_restricted_means(data: Data, is_used: Flags, horizon: float | None) -> Data:
    patients = patients_of(data)
    curves = {arm: KaplanMeier.of(one) for arm, one in patients.items()}
    # A curve that has reached zero is known for ever.
    ends = {arm: one.end for arm, one in patients.items() if curves[arm].survival.min(initial=1) > 0}
    limits = {arm: end for arm, end in ends.items() if is_used[arm]}
    longest = rounded_down(min(limits.values(), default=max(one.end for one in patients.values())))
    notes = []
    if horizon is None:
        text = f"The restricted means end at time {longest:g}, the longest to which every arm's curve is known."
        notes.append(Note("times_horizon", text).advising("Fix a `horizon` in your protocol."))
    horizon = horizon or longest
    refuse_any(
        Problem(
            f'"{data.treatments[data.treatment[arm]]}" was followed only to time {rounded_down(end):g}',
            f"Set `horizon` to {longest:g} or less, or `exclude` the study. `bayes` can go beyond a curve's end.",
            data.studies[data.study[arm]],
            choices=[{"horizon": longest}],
        )
        for arm, end in limits.items()
        if end < horizon
    )
    mean, variance = np.full((2, len(data.study)), np.nan)
    for arm, curve in curves.items():
        if ends.get(arm, np.inf) >= horizon:
            mean[arm], variance[arm] = curve.restricted_mean(horizon)
    if studies := data.study_names((variance == 0) & is_used):
        text = (
            f"Some arms of {quoted(studies, most=12)} show no variation before the horizon, and were given the "
            "variance of half an event, half-way to it."
        )
        notes.append(Caution("times_half_event", text, studies))
    se = np.sqrt(np.where(variance == 0, 0.5 * (horizon / 2 / data["n"]) ** 2, variance))
    return _having(data.noting(*notes), RESTRICTED_MEAN.name, estimate=mean, se=se, follow_up=np.full(len(se), horizon))


def each_trials_own(data: Data, measure: Measure) -> Data:
    """To show beside a model of the hazards. A restricted mean is left out where the curves do not give it."""
    if not SURVIVAL.is_in(data):
        return data
    if measure == HR:
        return summarised(data, HR.name, None)
    curves = data.keep(timed_arms(data))
    means = _as_restricted_means(curves, np.zeros(len(curves.study), dtype=bool), measure.horizon)
    is_short = np.isin(means.study, means.study[np.isnan(means["estimate"])])
    if is_short.all():
        raise refusal("no trial's curves reach the horizon", "Give a shorter `horizon`.")
    return means.keep(~is_short)


def about_levels(data: Data) -> Notes:
    """What a table of the arms' own results must say, if they are of times."""
    return tuple(note for note in data.notes if note.code == SHARED_SHAPE)
