"""From studies to a MAIC or an STC."""

from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.analyses.adjust.overlap import overlap_notes, overlap_table
from everyarm.analyses.adjust.pair.as_study import AsStudy
from everyarm.analyses.adjust.pair.choosing import choose_pair
from everyarm.analyses.adjust.pair.constants import without_constants
from everyarm.analyses.adjust.pair.fit import IndirectComparison, MatchedComparison, SimulatedComparison, Weights
from everyarm.analyses.adjust.pair.maic import Maic
from everyarm.analyses.adjust.pair.methods import Method
from everyarm.analyses.adjust.pair.results import Indirect
from everyarm.analyses.adjust.pair.stc import Stc
from everyarm.analyses.adjust.pair.target import with_target
from everyarm.analyses.adjust.pair.unadjusted import Unadjusted, choose_measure
from everyarm.analyses.adjust.pair.unmeasured import Unmeasured
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.errors import refusal
from everyarm.core.version import __version__
from everyarm.data.populations import Studies


def _record(method: Method) -> dict[str, Any]:
    pair, measure, studies = method.pair, method.unadjusted.measure, method.pair.studies
    return {
        "analysis": "adjust",
        **method.spec.in_force(),
        "kind": studies.kind,
        "outcome": studies.outcome,
        "measure": measure.name,
        "horizon": measure.horizon,
        "covariates": studies.covariates,
        "modifiers": studies.modifiers,
        "index_study": pair.own[0].study,
        "index_treatment": pair.treatment,
        "target": pair.target,
        "reference": pair.comparator,
        "anchor": pair.anchor,
        "is_anchored": pair.is_anchored,
        "version": __version__,
    }


def _weights(method: Maic) -> Weights:
    arms = method.pair.own
    lines = np.concatenate([arm.lines for arm in arms])
    treatments = np.repeat(np.array([arm.treatment for arm in arms], dtype=object), list(map(len, arms)))
    order = np.argsort(lines)
    return Weights(lines[order], treatments[order], method.matching.weights[order])


def method_for(studies: Studies, spec: AdjustSpec) -> Method:
    pair = without_constants(with_target(choose_pair(studies, spec)))
    measure, about_measure = choose_measure(pair, spec.measure, spec.horizon)
    unadjusted = Unadjusted(replace(pair, notes=pair.notes + about_measure), measure)
    unadjusted.require_outcomes_that_vary(in_each_arm=spec.method == "stc")
    return (Maic if spec.method == "maic" else Stc)(unadjusted, spec)


def fit_pair(studies: Studies, spec: AdjustSpec) -> IndirectComparison:
    method = method_for(studies, spec)
    pair, unadjusted, indirect = method.pair, method.unadjusted, Indirect(method)
    if not np.isfinite(np.array([indirect.unadjusted, indirect.effect])).all():
        raise refusal(
            f"the patients who resemble the target give no finite {unadjusted.measure.noun}",
            "Too few of them had the event, or too few did not. Try another `measure`, or fewer covariates.",
        )
    overlap = overlap_table(pair.studies, pair.covariates, method.target, pair.target)
    tables = {
        "effects": indirect.effects(),
        **indirect.parts(),
        **method.tables(),
        "overlap": overlap,
        "steps": indirect.steps(),
    }
    findings = list(indirect.findings())
    if not pair.is_anchored:
        unmeasured = Unmeasured(method, indirect.effect)
        tables |= unmeasured.tables()
        findings += unmeasured.findings()
    notes = (
        *(*studies.notes, *pair.notes, *indirect.assumptions(), *method.notes()),
        *(*overlap_notes(overlap.take(method.used)), *unadjusted.notes()),
    )
    parts: dict[str, Any] = {
        "estimand": indirect.labels.estimand,
        "model": _record(method),
        "tables": tables,
        "findings": tuple(findings),
        "diagnostics": {"converged": True},
        "notes": notes,
        "origins": studies.origins,
        "for_networks": AsStudy(method, notes).data(),
    }
    if isinstance(method, Maic):
        return MatchedComparison(**parts, by_patient=_weights(method))
    return SimulatedComparison(**parts)
