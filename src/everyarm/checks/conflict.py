"""Whether the single-arm studies agree with the trials, by a model that keeps the two apart."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.fit import BorrowingFit
from everyarm.analyses.borrow.methods import SEPARATE_MEANS
from everyarm.analyses.borrow.paper.model import PaperPlan, variance_of
from everyarm.analyses.borrow.prediction.model import PredictionPlan
from everyarm.checks.check import SIGNIFICANT, Check
from everyarm.checks.single_arm import without_single_arms
from everyarm.core.arrays import Floats
from everyarm.core.notes import Caution, Note, Notes, has_note
from everyarm.core.summaries import summarise, tail_share
from everyarm.core.tables import Table, Types, columns_of
from everyarm.core.words import in_words, quoted
from everyarm.engines.sampler.posterior import Draws, Reported
from everyarm.engines.sampler.sampling import sample
from everyarm.families.events import bounded_by_totals
from everyarm.families.links import LINKS
from everyarm.families.survival.shared_shape import about_levels
from everyarm.results.effects import effect_name

PARTS = "randomised", "single_arm", "estimate"
CONFLICT_TYPES: Types = {
    "treatment": "label",
    "single_arm_studies": "count",
    "randomised": "absolute",
    "single_arm": "absolute",
    "p": "p",
}


def _by_levels(apart: PredictionPlan, at: int, draws: Draws) -> tuple[Floats, Floats, Floats]:
    """At the covariates' values in the trials."""
    name, scale = apart.data.treatments[at], LINKS[apart.link].scale
    mean = draws["baseline"] + draws.get(effect_name(name), 0.0) + np.log(apart.period or 1)
    return scale.inverse(mean), scale.inverse(mean + draws[f"bias[{name}]"]), draws[f"bias[{name}]"]


def _by_averages(apart: PaperPlan, at: int, draws: Draws) -> tuple[Floats, Floats, Floats]:
    name, mean = apart.data.treatments[at], apart.mean_of(at, draws)
    trials, trials_scaled = apart.averaged(mean, variance_of(apart.trial_variations[at], draws) + 0 * mean)
    single, single_scaled = apart.averaged(mean + draws[f"bias[{name}]"], draws[f"single_arm_sd[{name}]"] ** 2)
    return trials, single, single_scaled - trials_scaled


def _kept_apart(plan: BorrowingPlan) -> tuple[BorrowingPlan, Callable[[int, Draws], tuple[Floats, Floats, Floats]]]:
    """The model with free biases, and how it gives a treatment's PARTS."""
    plan = replace(plan, alpha=None, user_priors=plan.user_priors.without("bias"))
    if isinstance(plan, PredictionPlan):
        plan = replace(plan, has_free_biases=True)
        return plan, partial(_by_levels, plan)
    plan = replace(cast(PaperPlan, plan), method=SEPARATE_MEANS)
    return plan, partial(_by_averages, plan)


def _report(
    parts_of: Callable[[int, Draws], tuple[Floats, ...]], compared: Mapping[int, str], draws: Draws
) -> Reported:
    found = {f"{part}[{name}]": one for at, name in compared.items() for part, one in zip(PARTS, parts_of(at, draws))}
    return Reported(found, tuple(f"estimate[{name}]" for name in compared.values()), ())


def conflict(fit: BorrowingFit) -> Table:
    """For each treatment, its single-arm studies against its randomised arms.

    Returns:
        A row for each treatment that has both, with the two averages, the effect between them and its p.

    Example:
        >>> ea.borrow("example:spondylitis").conflict()["single_arm_studies"].tolist()
        [8]
    """
    plan, own = fit.plan, fit.on_link_scale
    apart, parts_of = _kept_apart(plan)
    bounded = bounded_by_totals(plan.data, arms=plan.single) & bounded_by_totals(plan.data, arms=~plan.single)
    if isinstance(plan, PredictionPlan):  # the level of trials that no other links is what places their treatments
        bounded &= plan.is_linked
    compared = {at: name for at, name in apart.borrowed.items() if bounded[at]}
    skipped: Notes = ()
    if unbounded := [name for at, name in apart.borrowed.items() if apart.in_trials[at] and not bounded[at]]:
        text = (
            f"Conflict cannot be estimated for {quoted(unbounded)}: one side has no events, or only events, or no link "
            "to the reference."
        )
        skipped = (Note("conflict_not_estimable", text),)
    if not compared:
        none = Note("conflict_not_estimable", "No treatment has both randomised and single-arm studies.")
        return Table("Conflict", {"treatment": []}, CONFLICT_TYPES, skipped or (none,))

    posterior, rows = sample(apart.model, fit.spec.sampling, partial(_report, parts_of, compared)), []
    for at, name in compared.items():
        row = {"treatment": name, "single_arm_studies": int(plan.data.treatment_total(plan.single)[at])}
        for part in PARTS:
            row |= summarise(posterior.draws[f"{part}[{name}]"].ravel(), fit.level).columns(part)
        rows.append(row | {"p": tail_share(posterior.draws[f"estimate[{name}]"])})
    text = (
        f"The {own.measure.words} compares a treatment's single-arm studies with its randomised arms. A wide "
        "interval does not show agreement."
    )
    text += f' Risks are those of reaching "{cuts.thresholds[0]}".' if (cuts := fit.relative.cuts) else ""
    notes = *posterior.notes(), Note("about_conflict", text), *skipped, *about_levels(plan.data)
    if plan.known_bias:
        notes += (plan.known_bias.note, Note("conflict_corrected", "The single-arm averages are the corrected ones."))
    table = own.relative.table(CONFLICT.title, columns_of(rows), CONFLICT_TYPES, ["estimate"], notes)
    return table.marked_unless(posterior.converged)


def _warning(table: Table) -> Note | None:
    if clashing := [row["treatment"] for row in table.rows() if row["p"] < SIGNIFICANT]:
        lead = "After the correction for the assumed bias, the" if has_note(table.notes, "assumed_bias") else "The"
        return Caution(
            "conflict", f"{lead} single-arm studies of {in_words(clashing, most=8)} conflict with the randomised arms."
        )
    return None


CONFLICT: Check = Check(
    name="conflict",
    analysis="borrow",
    title="Conflict between single-arm and randomised arms",
    run=conflict,
    why_not=without_single_arms,
    section="borrowing",
    warning=_warning,
    guide=(
        "Each row sets a treatment's outcome in its single-arm studies beside that in its randomised arms. A small "
        "p shows that they conflict."
    ),
    method=lambda fit, table: (
        "Conflict between the two kinds of study was tested in a model that keeps them apart." if len(table) else None
    ),
)
