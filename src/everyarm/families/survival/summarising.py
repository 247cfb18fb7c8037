"""The first of two stages: each arm's times as one estimate, which any model of a network can then take.

The codes of its notes begin with "times_", by which `as_read` takes them off again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.selection import leave_out_studies
from everyarm.families.catalogue import choose_measure, measure_named
from everyarm.families.measures import HR, RMST, Measure
from everyarm.families.survival.cox import Cox, comparable, fit_cox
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
from everyarm.families.survival.horizons import horizon_note, known_until, longest_horizon, rounded_down
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.families.survival.proportionality import NOT_PROPORTIONAL, verdict_of
from everyarm.families.survival.shared_shape import SharedShape
from everyarm.families.survival.ties import with_ties_spread

NO_TIMES = Caution("option_unused", "`horizon` was not used, since these data have no patients' times to an event.")
NO_HORIZON = Note("times_option_unused", "`horizon` was not used, since a Cox hazard ratio is of all the follow-up.")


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


def _as_log_hazards(data: Data, with_single_arms: bool) -> Data:
    """A trial's arms differ by its own Cox model, with that model's variance. Their mean is on the shared scale."""
    data = without_incomparable_arms(data)
    if not (patients := patients_of(data)):
        return data
    estimate, variance = np.full(len(data.study), np.nan), 1 / np.fmax(data["events"], 0.5)
    untied = with_ties_spread(data)
    shape = SharedShape.of(list(patients_of(untied).values()))
    estimate[list(patients)] = shape.levels
    if with_single_arms:
        data = replace(data, notes=untied.notes).noting(*shape.notes())
    covariances, models = dict(data.covariances), dict[str, Cox]()
    for study, by_arm in patients_by_study(data).items():
        if not data.randomised[arms := list(by_arm)].all():
            continue
        cox = models[data.studies[study]] = fit_cox(list(by_arm.values()))
        estimate[arms] = cox.log_hazard + np.average(estimate[arms] - cox.log_hazard, weights=1 / variance[arms])
        centring = np.eye(len(arms)) - 1 / len(arms)
        variance[arms] *= np.trace(centring @ cox.covariance) / (centring.diagonal() @ variance[arms])
        if len(arms) > 2:  # the same differences, with no arm held at zero
            covariances[data.studies[study]] = centring @ cox.covariance @ centring + variance[arms].mean() / len(arms)
    data = data.noting(*_cox_notes(data, models))
    return replace(_having(data, LOG_HAZARD.name, estimate=estimate, se=np.sqrt(variance)), covariances=covariances)


def _cox_notes(data: Data, models: Mapping[str, Cox]) -> Iterator[Note]:
    """`models` are the trials', by name."""
    if tests := {study: cox.proportionality() for study, cox in models.items() if len(cox.arms) > 1}:
        yield (verdict := verdict_of(tests))
        if verdict.code == NOT_PROPORTIONAL:
            text = "A Cox hazard ratio that changes over time is an average, which depends on how long each trial ran."
            advice = (
                "Use `bayes`, whose hazard ratios can change; or set `measure` to RMST, for which higher is better if "
                "the event is harmful."
            )
            yield Caution("times_averaged", text, verdict.studies).advising(advice)
    if penalised := [study for study, cox in models.items() if cox.is_penalised]:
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
    ends = {arm: known_until(one) for arm, one in patients.items()}
    longest = longest_horizon([one for arm, one in patients.items() if is_used[arm]] or patients.values())
    notes = [horizon_note(longest)] if horizon is None else []
    horizon = horizon or longest
    refuse_any(
        Problem(
            f'"{data.treatments[data.treatment[arm]]}" was followed only to time {rounded_down(end):g}',
            f"Set `horizon` to {longest:g} or less, or `exclude` the study. `bayes` can go beyond a curve's end.",
            data.studies[data.study[arm]],
            choices=[{"horizon": longest}],
        )
        for arm, end in ends.items()
        if is_used[arm] and end < horizon
    )
    mean, variance = np.full((2, len(data.study)), np.nan)
    for arm, one in patients.items():
        if ends[arm] >= horizon:
            mean[arm], variance[arm] = KaplanMeier.of(one).restricted_mean(horizon)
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
