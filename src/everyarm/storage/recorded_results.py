"""The results that hold several fits, from JSON."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, cast

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.methods import METHODS
from everyarm.analyses.historical.mixture import Mixture
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.analyses.reconstruct.result import Reconstruction
from everyarm.analyses.tipping.finding import Finding
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.core.notes import Notes
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table, columns_of
from everyarm.render.blocks import Block, Bullets, Heading
from everyarm.render.grids import grid
from everyarm.render.summary import describe, failure_blocks
from everyarm.results.result import Displayed, primed
from everyarm.results.spec import Better
from everyarm.simulation.result import PERFORMANCE_TYPES, Simulated
from everyarm.storage.recorded_adjustment import adjustment_from
from everyarm.storage.recorded_fit import WHOLE_FITS, RecordedFit, fit_from, labels_from
from everyarm.storage.recorded_tables import described_table, notes_from, table_from, with_nan
from everyarm.storage.refusals import NotInJson, not_in_json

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


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedOutcome:
    """What results.json holds of one outcome, under the same names as in the report that wrote it."""

    name: str
    better: Better | None
    overview: Mapping[str, Any]  # of the data, as `everyarm check --json` gives it
    fits: Mapping[str, RecordedFit]
    methods: MethodsCompared | None
    tipping: TippingPoints | None
    pooled: Mapping[str, HistoricalPrior]
    scenarios: Mapping[str, Mapping[str, RecordedFit]]
    tables: Mapping[str, Table]
    notes: Notes
    omitted: Mapping[str, str]

    def __getattr__(self, name: str) -> Any:
        if name in ("data", "draws"):
            raise NotInJson(not_in_json(f"`{name}`"))
        raise AttributeError(f"'RecordedOutcome' object has no attribute {name!r}")


def _outcome_from(name: str, stored: Mapping[str, Any]) -> RecordedOutcome:
    fits = {
        analysis: fit_from(stored[analysis], stored, f"{analysis} ") for analysis in WHOLE_FITS if analysis in stored
    }
    methods = methods_from(stored["methods"]) if stored["methods"] else None
    if methods and "borrow" in fits:
        trials_fit = methods.fits[METHODS[fits["borrow"].model["method"]].trials_label]
        fits["borrow"] = replace(fits["borrow"], trials_fit=cast(RecordedFit, trials_fit))
    tables = {}
    for key, records in stored["tables"].items():
        analysis, _, table = key.partition(" ")
        if analysis in fits:
            own = fits[analysis].tables
            tables[key] = own.get(f"given_{table}", own[table])
        elif details := stored.get("table_details", {}).get(key):
            tables[key] = described_table(records, details)
        elif fits:
            kind = "pairwise_beside_network" if key == "pairwise" else key
            tables[key] = table_from(kind, records, None, next(iter(fits.values())).relative)
    return RecordedOutcome(
        name=name,
        better=stored["better"],
        overview=stored["data"],
        fits=fits,
        methods=methods,
        tipping=tipping_from(stored["tipping"]) if stored["tipping"] else None,
        pooled={treatment: historical_from(one) for treatment, one in stored.get("pooled", {}).items()},
        scenarios={
            title: {kind: fit_from(fit) for kind, fit in found.items()} for title, found in stored["scenarios"].items()
        },
        tables=tables,
        notes=notes_from(stored),
        omitted=stored["omitted"],
    )


@dataclass(frozen=True, eq=False, repr=False)
class RecordedReport(Displayed):
    """A report that was loaded from its results.json. Each of its `outcomes` holds its `fits` and `tables`."""

    document: Mapping[str, Any]
    outcomes: Mapping[str, RecordedOutcome]
    adjustments: Mapping[str, Adjustment]

    @property
    def settings(self) -> Mapping[str, Any]:
        """The options that it was made with."""
        return self.document["settings"]

    @property
    def converged(self) -> bool:
        """Whether every fit in it did."""
        results: list[Any] = [*self.adjustments.values()]
        for outcome in self.outcomes.values():
            results += [*outcome.fits.values(), *outcome.pooled.values(), outcome.methods, outcome.tipping]
            results += [fit for fits in outcome.scenarios.values() for fit in fits.values()]
        return all(result.converged for result in results if result is not None)

    def to_dict(self) -> dict[str, Any]:
        """All that the file holds.

        Returns:
            A copy of its JSON.

        Example:
            >>> _ = ea.report(ea.nma("example:antiplatelet"), out="report")
            >>> list(ea.load("report/results.json").to_dict()["outcomes"])
            ['Outcome']
        """
        return deepcopy(dict(self.document))


def report_from(document: Mapping[str, Any]) -> RecordedReport:
    return RecordedReport(
        document,
        {name: _outcome_from(name, stored) for name, stored in document["outcomes"].items()},
        {name: adjustment_from(stored) for name, stored in document.get("adjustments", {}).items()},
    )


@describe.register
def _describe(report: RecordedReport) -> Iterator[Block]:
    yield Heading(f"A report by everyarm {report.document['version']}, from JSON")
    for name, outcome in report.outcomes.items():
        stored = report.document["outcomes"][name]
        if findings := tuple(finding["text"] for finding in stored.get("findings", ())):
            yield Bullets(f"Findings: {name}", findings)
        if warnings := tuple(warning["text"] for warning in stored.get("warnings", ())):
            yield Bullets("Warnings", warnings, is_warning=True)
        for analysis, fit in outcome.fits.items():
            yield from failure_blocks(fit.notes)
            yield grid(fit.table("effects").titled(f"{name}: `{analysis}`, {fit.estimand.kind} effects"))
        if "scenarios" in outcome.tables:
            yield grid(outcome.tables["scenarios"])
    yield from (Bullets(f"Findings: {name}", one.findings) for name, one in report.adjustments.items())
    if warnings := tuple(warning["text"] for warning in report.document.get("adjustment_warnings", ())):
        yield Bullets("Warnings", warnings, is_warning=True)
