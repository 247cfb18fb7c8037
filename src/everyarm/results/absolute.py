"""Absolute risks, rates or means: a baseline for the reference, moved by each treatment's effect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, refusal
from everyarm.core.notes import Caution, Note, Notes, failures
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table, Types
from everyarm.core.words import quoted
from everyarm.families.scales import Scale
from everyarm.results.cut_points import Anchor, CutPoints
from everyarm.results.effects import Effects, about_marks
from everyarm.results.estimand import Estimand
from everyarm.results.spec import GivenBaseline
from everyarm.terms.baseline_arms import Scope
from everyarm.terms.covariates import values_in_words

CUT_OFF = Caution("risks_cut_off", "Some risks were cut off at 0 or 1, which this measure does not respect.")
ABSOLUTE_TYPES: Types = {"treatment": "label", "threshold": "label", "estimate": "absolute", "per_1000": "per_1000"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline:
    """The reference's outcome, on the scale of some effects."""

    estimand: Estimand  # of the effects that may be added to it
    scope: Scope
    mean: float
    se: float = 0.0
    notes: Notes
    draws: Floats | None = None  # of a baseline model, where there is one
    new_setting: Floats | None = None
    anchor: Anchor | None = None  # for an ordered outcome, unless it was sampled together with the cut points

    @property
    def converged(self) -> bool:
        return not failures(self.notes)

    def level_for(self, effects: Effects) -> Floats | float:
        """Its draws, or else its estimate, provided that these effects are for its patients and on its scale."""
        if not self.estimand.agrees_with(effects.estimand):
            raise ValueError(f"a baseline for {self.estimand} cannot take effects of {effects.estimand}")
        return self.mean if self.draws is None else self.draws


def given_scope(estimand: Estimand, scale: Scale) -> Scope:
    population = "the patients of the given baseline"
    if estimand.at:
        population += f", who must be those with {values_in_words(estimand.at)}"
    return Scope(population, "in its own unit of exposure" if scale.noun == "rate" else "at its own follow-up")


def given_baseline(effects: Effects, scale: Scale, given: GivenBaseline) -> Baseline:
    mean, se = scale.mean_and_se(given, "baseline_risk")
    of_what = f' of reaching "{effects.cuts.first}"' if effects.cuts else ""
    text = (
        f'The {scale.noun}{of_what} under "{effects.reference}" is as given, and each '
        f"{effects.estimand.measure.words} is taken to hold at it."
    )
    return Baseline(
        estimand=effects.estimand,
        scope=given_scope(effects.estimand, scale),
        mean=mean,
        se=se,
        notes=(Note("baseline_source", text),),
        anchor=effects.cuts.at_first if effects.cuts else None,
    )


def no_baseline(effects: Effects, notes: Notes) -> InputError:
    remedy = "Give one with `baseline_risk`." if effects.has_estimates else "Choose another `reference`."
    reasons = [note for note in notes if note.code == "no_baseline"]
    return refusal(f'these data give no baseline for "{effects.reference}"', " ".join([remedy, *reasons]))


def absolute_table(effects: Effects, scale: Scale, baseline: Baseline) -> Table:
    """An ordered outcome has a row for each treatment and threshold."""
    if (cuts := effects.cuts) is None:
        return _at_one_level(effects, scale, baseline)
    tables = [_at_one_level(effects, scale, _at_threshold(effects, baseline, at)) for at in range(len(cuts.thresholds))]
    columns = {name: np.stack([table[name] for table in tables], axis=1).ravel() for name in tables[0].columns}
    notes = [*tables[0].notes, *unplaced_notes(cuts)]
    if not (is_placed := np.tile(cuts.is_placed, len(effects.treatments))).all():
        columns |= {name: np.where(is_placed, one, np.nan) for name, one in columns.items() if one.dtype == float}
        columns["not_estimable"] = columns.get("not_estimable", False) | ~is_placed
    labels = {"treatment": columns["treatment"].tolist(), "threshold": cuts.thresholds * len(effects.treatments)}
    return replace(tables[0], title="Response at each threshold", columns=labels | columns | labels, notes=tuple(notes))


def unplaced_notes(cuts: CutPoints) -> Notes:
    if not (names := [name for name, is_placed in zip(cuts.thresholds, cuts.is_placed) if not is_placed]):
        return ()
    text = (
        f"The response at {quoted(names, 'or')} is not estimable. That would take arms that report it beside "
        f'"{cuts.first}", with patients on either side of it.'
    )
    return (Caution("threshold_not_placed", text),)


def _at_threshold(effects: Effects, baseline: Baseline, at: int) -> Baseline:
    assert effects.cuts is not None
    below, draws = (part[at] for part in effects.cuts.below(baseline.anchor))
    mean = baseline.mean - below
    if effects.is_posterior:
        return replace(baseline, mean=mean, draws=baseline.level_for(effects) - draws)
    return replace(baseline, mean=mean, se=float(np.hypot(baseline.se, draws.std())))


def at_first_threshold(risks: Table) -> Table:
    """A row for each treatment, whatever the outcome."""
    if "threshold" not in risks.columns:
        return risks
    first = risks.columns["threshold"][int(np.isfinite(risks["estimate"]).argmax())]
    return (
        risks.take(np.flatnonzero(risks["threshold"] == first))
        .without("threshold")
        .noting(about_first_threshold(first))
    )


def about_first_threshold(name: str) -> Note:
    return Note("threshold", f'Risks are those of reaching "{name}".')


def _at_one_level(effects: Effects, scale: Scale, baseline: Baseline) -> Table:
    total = effects.joint.added_to(baseline.level_for(effects), baseline.se, effects.level)
    estimate, lower, upper = scale.inverse(np.array([total.estimate, total.lower, total.upper]))
    columns = Summary(estimate, (upper - lower) / (2 * ndtri((1 + effects.level) / 2)), lower, upper).columns()
    notes = [baseline.scope.sentence(scale.noun), *baseline.notes, *effects.estimand.bias_notes]
    if scale.counts_events:
        columns |= _per_1000(effects, scale, baseline)
        units = "patients" if scale.noun == "risk" else "units of exposure"
        text = f"Per 1,000: the difference from the reference in each 1,000 {units}, with the baseline at its estimate."
        notes.append(Note("per_1000", text))
    if scale.is_cut_off and ((upper >= 1) | (lower <= 0)).any():
        notes.append(CUT_OFF)
    marks = effects.marks
    notes += about_marks(marks)
    columns = {name: np.where(marks.get("not_estimable", False), np.nan, column) for name, column in columns.items()}
    table = effects.table(
        f"Absolute {scale.noun}s", {"treatment": effects.treatments, **columns, **marks}, ABSOLUTE_TYPES, notes=notes
    )
    return table.marked_unless(baseline.converged)


def _per_1000(effects: Effects, scale: Scale, baseline: Baseline) -> dict[str, Floats]:
    """As in GRADE's tables, the limits of a difference hold the baseline at its estimate."""
    total = effects.joint.added_to(baseline.mean, 0.0, effects.level)
    moved = scale.inverse(np.array([total.estimate, total.lower, total.upper])) - scale.inverse(np.array(baseline.mean))
    return dict(zip(("per_1000", "per_1000_lower", "per_1000_upper"), (1000 * moved).round(9)))
