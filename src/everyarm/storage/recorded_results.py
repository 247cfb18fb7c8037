"""The results of the verbs that give more than one fit or table, from JSON."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.methods import METHODS
from everyarm.analyses.historical.mixture import Mixture
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.analyses.reconstruct.result import Reconstruction
from everyarm.analyses.tipping.finding import Finding
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table, columns_of
from everyarm.results.result import primed
from everyarm.simulation.result import PERFORMANCE_TYPES, Simulated
from everyarm.storage.recorded_fit import fit_from, labels_from
from everyarm.storage.recorded_tables import notes_from, table_from, with_nan

BIASED_AT_FIRST = {"IRR": "rate", "MD": "mean"}  # by measure, or else the odds: 0.1.0 did not record it


def methods_from(document: Mapping[str, Any]) -> MethodsCompared:
    fits = {label: fit_from(fit) for label, fit in document["fits"].items()}
    for method in (method for method in METHODS.values() if method.label in fits):
        fits[method.label] = replace(fits[method.label], trials_fit=fits[method.trials_label])
    table = table_from("methods", document["table"], document.get("table_details"), next(iter(fits.values())).relative)
    return MethodsCompared(fits, table, notes_from(document, converged=all(fit.converged for fit in fits.values())))


def _finding_from(stored: Mapping[str, Any], method: str) -> Finding:
    model = METHODS[{"weight": "hpp", "bias": "bglmm1"}.get(stored["range"], method)].label
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    values.setdefault("model", model)
    return Finding(**values)


def tipping_from(document: Mapping[str, Any]) -> TippingPoints:
    labels, details = labels_from(document, ()), document.get("table_details", {})
    converged = document["diagnostics"]["converged"]
    points = TippingPoints(
        estimand=labels.estimand,
        reference=labels.reference,
        threshold=document["threshold"],
        biased=document.get("biased") or BIASED_AT_FIRST.get(document["measure"], "odds"),
        model=document["model"],
        tables={name: table_from(name, rows, details.get(name), labels) for name, rows in document["ranges"].items()},
        findings=tuple(_finding_from(stored, document["model"]["method"]) for stored in document["findings"]),
        converged=converged,
        notes=notes_from(document, converged=converged),
    )
    return primed(points, conclusions=document["conclusions"])


def historical_from(document: Mapping[str, Any]) -> HistoricalPrior:
    return HistoricalPrior(
        treatment=document["treatment"],
        studies=tuple(document["studies"]),
        pooled=Summary(**document["pooled"]),
        predictive=Summary(**document["predictive"]),
        tau=Summary(**document["tau"]),
        mixture=Mixture.from_dict(document["mixture"]),
        model=document["model"],
        diagnostics=document["diagnostics"],
        notes=notes_from(document),
    )


def reconstruction_from(document: Mapping[str, Any]) -> Reconstruction:
    arms = tuple(map(ReconstructedArm.from_dict, document["curves"]))
    return Reconstruction(arms=arms, default_study=document["default_study"], notes=notes_from(document))


def simulation_from(document: Mapping[str, Any]) -> Simulated:
    columns = with_nan(columns_of(document["summary"]), PERFORMANCE_TYPES)
    return Simulated(Table("Performance", columns, PERFORMANCE_TYPES), document["settings"], notes_from(document))
