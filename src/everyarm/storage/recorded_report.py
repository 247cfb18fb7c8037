"""A report, from its results.json."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, cast

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.methods import METHODS
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.core.notes import Notes
from everyarm.core.tables import Table
from everyarm.render.blocks import Block, Bullets, Heading
from everyarm.render.grids import grid
from everyarm.render.summary import describe, failure_blocks
from everyarm.results.result import Displayed
from everyarm.results.spec import Better
from everyarm.storage.recorded_adjustment import adjustment_from
from everyarm.storage.recorded_fit import WHOLE_FITS, RecordedFit, fit_from
from everyarm.storage.recorded_results import historical_from, methods_from, tipping_from
from everyarm.storage.recorded_tables import described_table, notes_from, table_from
from everyarm.storage.refusals import NotInJson, not_in_json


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
