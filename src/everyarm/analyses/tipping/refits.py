"""Refit across ranges of assumptions, and find where each conclusion changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from everyarm.analyses.borrow.bias import link_for_bias, with_single_arms
from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.fitting import effects_of_plan, notes_of_plan
from everyarm.analyses.borrow.methods import METHODS, RBP
from everyarm.analyses.borrow.plan import plan_borrowing
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.analyses.tipping.curves import Curve, Point
from everyarm.analyses.tipping.finding import Finding, Range
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.analyses.tipping.spec import TippingSpec
from everyarm.core.errors import InputError, refusal
from everyarm.core.notes import Failure, Note
from everyarm.core.progress import task
from everyarm.core.summaries import Summary, side_of
from everyarm.core.tables import Table, Types, columns_of, marks_of
from everyarm.data.dataset import Data
from everyarm.engines.sampler.model import Unknown
from everyarm.engines.sampler.posterior import Sampling
from everyarm.families.links import LINKS
from everyarm.families.measures import PROBIT, Measure
from everyarm.priors.given import kind_of
from everyarm.results.effects import Effects
from everyarm.results.full_fit import record_of

WEIGHTS = 0.0, *np.logspace(-4, 0, 9).tolist()
BIASES = np.linspace(-1, 1, 13) * np.log(8)  # on the log scale; for means, in halves of the outcome's scale
STRETCHES = 0.25, 0.5, 1.0, 2.0, 4.0  # of the prior on an SD
LIMIT_ERROR = 5.4  # posterior SDs, over the root of the effective draws: two Monte Carlo errors of a 95% limit
RANGE_TYPES: Types = {
    "biased": "label",
    "weight": "number",
    "bias": "number",
    "omitted": "label",
    "prior_on": "label",
    "prior": "number",
    "treatment": "label",
    "excludes_threshold": "flag",
}
NO_BIASES = Note(
    "no_bias_range", "No bias was tried, since that is a factor on the odds, which the probit link does not have."
).advising("Leave `link` out for that.")
BIAS_REPLACED = Note(
    "bias_replaced", "Each row's bias replaces any that is assumed for the studies that it names. Others keep theirs."
)


class Refit(NamedTuple):
    range: Range
    setting: float | str | None
    plan: BorrowingPlan
    of: str | None = None  # whose single-arm studies are biased, or which SD's prior is stretched
    varied: tuple[str, ...] = ()  # the treatments whose bias it sets


Refitted = list[tuple[Refit, dict[str, Any]]]  # a row of effects for each refit and treatment


def find_tipping_points(source: Data, spec: TippingSpec) -> TippingPoints:
    if source.randomised.all():
        raise refusal("there are no single-arm studies whose weight could tip a conclusion", "Use `nma` or `bayes`.")
    source = spec.summarising(source, with_single_arms=True)
    base = plan_borrowing(source, spec)
    alike = OneMethodSpec.taking(
        vars(spec) | {"reference": base.reference_name, "measure": base.measure.name, "link": base.link}
    )
    by_weight, by_bias = (METHODS["hpp"], METHODS["bglmm1"]) if base.method.is_from_paper else (RBP, RBP)
    weighted = plan_borrowing(source, alike.by(by_weight, alpha=1.0))
    has_biases = base.measure != PROBIT  # whose effects would be on another scale under a link that has odds
    of_biases = alike.by(by_bias, link=link_for_bias(base.link, is_asked=False) if has_biases else base.link)
    biased = plan_borrowing(source, of_biases)
    base.user_priors.require_used(*(plan.described for plan in (base, weighted, biased)))
    threshold = _on_analysis_scale(spec.threshold, base.measure)

    refits = [Refit("weight", weight, replace(weighted, alpha=weight)) for weight in WEIGHTS]
    refits += _with_biases(source, of_biases, biased) if has_biases else ()
    refits += [Refit("omitted", None, base), *_with_omissions(base, alike)]
    if not base.method.is_from_paper:
        refits += _with_other_priors(base)
    found: Refitted = []
    whole, base_converged = effects_of_plan(base, spec.sampling, spec.level)
    failed = 0
    with task("Refitting") as show:
        for done, refit in enumerate(refits):
            show(done, len(refits))
            effects, converged = (
                (whole, base_converged)
                if refit.plan is base
                else effects_of_plan(refit.plan, spec.sampling, spec.level)
            )
            found += [(refit, row) for row in effects.against(effects.versus).rows()]
            failed += not converged
    # Even where `alpha` is 0, and the base has no single-arm studies to correct, the range of weights does.
    whole = replace(whole, estimand=replace(whole.estimand, bias=base.known_bias))
    notes = notes_of_plan(base, spec, whole)
    notes += tuple(note for note in whole.estimand.bias_notes if note not in notes)
    notes += () if has_biases else (NO_BIASES,)
    if failed:
        text = f"The sampler did not converge in {failed} of {len(refits)} refits. Do not use these results."
        notes = (Failure("not_converged", text), *notes)
    titles: dict[Range, str] = {
        "weight": f"By the weight on single-arm studies ({by_weight.label} with α fixed)",
        "bias": f"By an assumed bias in single-arm studies ({by_bias.label})",
        "omitted": f"Without each single-arm study ({base.method.label})",
        "prior": f"With the prior on each SD so many times as large ({base.method.label})",
    }
    return TippingPoints(
        source=source,
        estimand=whole.estimand,
        reference=whole.reference,
        threshold=base.measure.no_effect if spec.threshold is None else spec.threshold,
        biased=LINKS[biased.link].biased or "",
        model=record_of("tipping", spec, whole, link=base.link, prior=spec.user_priors.as_text()),
        tables={
            name: _table(name, title, whole, found, threshold).marked_unless(not failed)
            for name, title in titles.items()
            if any(refit.range == name for refit in refits)
        },
        findings=tuple(_findings(refits, found, threshold, base, spec.sampling)),
        converged=not failed,
        notes=notes,
    )


def _on_analysis_scale(threshold: float | None, measure: Measure) -> float:
    if threshold is None:
        return 0.0
    if measure.is_ratio and threshold <= 0:
        raise refusal(f"`threshold` is {threshold:g}", f"Give a {measure.words}, as it is read and not as its log.")
    return float(np.log(threshold)) if measure.is_ratio else threshold


def biases_tried(source: Data, spec: OneMethodSpec) -> list[float]:
    """As the option `bias` takes them, in rising order. They do not depend on the one that is given."""
    plan = plan_borrowing(source, replace(spec, bias=None))
    return (BIASES * (plan.outcome_scale / 2) if plan.link == "identity" else np.exp(BIASES)).tolist()


def bias_groups(plan: BorrowingPlan) -> dict[str, tuple[str, ...]]:
    """The treatments whose biases are varied together, by name: the reference, and then all the others."""
    own = tuple(name for name in plan.borrowed.values() if name == plan.reference_name)
    others = tuple(name for name in plan.borrowed.values() if name != plan.reference_name)
    return {group[0] if len(group) == 1 else "the other treatments": group for group in (own, others) if group}


def _with_biases(source: Data, spec: OneMethodSpec, plan: BorrowingPlan) -> Iterator[Refit]:
    """Each is planned as `borrow` would plan it."""
    biases = biases_tried(source, spec)
    for name, treatments in bias_groups(plan).items():
        for bias in biases:
            changed = replace(spec, bias={**plan.bias, **dict.fromkeys(treatments, bias)})
            yield Refit("bias", bias, plan_borrowing(source, changed), name, treatments)


def _with_other_priors(base: BorrowingPlan) -> Iterator[Refit]:
    alike: dict[str, list[Unknown]] = {}
    model = base.as_weighted().model
    for sd in (one for one in model.unknowns if one not in model.gaps):
        alike.setdefault(kind_of(sd.name).replace("single_arm_sd", "baseline_sd"), []).append(sd)
    for kind, sds in alike.items():
        for factor in STRETCHES:
            plan = base if factor == 1 else replace(base, user_priors=base.user_priors.stretching(sds, factor))
            yield Refit("prior", factor, plan, kind)


def _with_omissions(base: BorrowingPlan, spec: OneMethodSpec) -> Iterator[Refit]:
    data = base.data
    for study in np.unique(data.study[base.single]):
        rest = data.keep(data.study != study)
        bias = {name: base.bias[name] for name in with_single_arms(rest) if name in base.bias}
        try:
            yield Refit("omitted", data.studies[study], plan_borrowing(rest, replace(spec, bias=bias)))
        except InputError as error:
            raise refusal(f'without "{data.studies[study]}" the model cannot be fitted', error.causes) from error


def _table(name: Range, title: str, whole: Effects, found: Refitted, threshold: float) -> Table:
    rows = []
    for refit, effect in found:
        if refit.range == name:
            row: dict[str, Any] = {"biased" if name == "bias" else "prior_on": refit.of} if refit.of else {}
            row |= {name: refit.setting} | {column: effect[column] for column in ("treatment", *Summary._fields)}
            row |= marks_of(effect)
            rows.append(
                row | {"excludes_threshold": side_of(row["lower"], row["upper"], threshold) in ("above", "below")}
            )
    notes = [*whole.estimand.notes, *([BIAS_REPLACED] if name == "bias" and whole.estimand.bias else [])]
    return whole.table(title, columns_of(rows), RANGE_TYPES, ["estimate"], notes)


def _findings(
    refits: Sequence[Refit], found: Refitted, threshold: float, base: BorrowingPlan, sampling: Sampling
) -> Iterator[Finding]:
    error = LIMIT_ERROR / np.sqrt(sampling.draws * sampling.chains / 2 if sampling.draws else sampling.ess)
    points: dict[tuple[str, Range, str | None], list[Point]] = {}
    for refit, effect in found:
        if not effect.get("not_estimable"):
            unanchored = bool(effect.get("unanchored"))
            point = Point(refit.setting, effect["lower"], effect["upper"], unanchored, error * effect["se"])
            points.setdefault((effect["treatment"], refit.range, refit.of), []).append(point)
    order = "weight", "omitted", "bias", "prior"
    for treatment, name, of in sorted(points, key=lambda key: (key[0], order.index(key[1]))):
        own = [refit for refit in refits if (refit.range, refit.of) == (name, of)]
        settings = [refit.setting for refit in own]
        curve = Curve(name, treatment, own[0].plan.method.label, of, settings, points[treatment, name, of])
        logged, varied = name != "bias" or base.link != "identity", own[0].varied
        if finding := curve.by_omission(threshold) if name == "omitted" else curve.by_degree(threshold, logged=logged):
            holds, replaces = bool(base.bias.keys() - varied), bool(base.bias.keys() & varied)
            yield replace(finding, holds_bias=holds, replaces_bias=replaces)
