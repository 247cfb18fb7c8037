"""The result of `analyze` and of `report`."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.notes import Note, note_details
from everyarm.core.tables import plain, tables_as_json
from everyarm.core.version import __version__
from everyarm.data.identity import study_records
from everyarm.render.blocks import Block, Bullets, Paragraph
from everyarm.render.summary import describe
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.cautions import grouped, unconverged, warnings_of
from everyarm.reports.changes import Changes
from everyarm.reports.concluding import findings_of
from everyarm.reports.document.changes import changes_in_full, changes_of_adjustments
from everyarm.reports.findings import ReportFinding
from everyarm.reports.outcome import Outcome
from everyarm.reports.settings import Settings
from everyarm.reports.wording import sentences_of, worded
from everyarm.results.result import FORMAT, Displayed

MOST_OF_A_KIND = 3  # of warnings that are printed


def _finding_as_json(finding: ReportFinding) -> dict[str, Any]:
    values = {"code": finding.code} if isinstance(finding, Note) else asdict(finding)
    return plain({"kind": type(finding).__name__, **values, "text": worded(finding)})


def _changes_as_json(changes: Changes) -> dict[str, Any]:
    options = {name: [one._asdict() for one in getattr(changes, name)] for name in ("reading", "methods", "regraded")}
    estimates = {table.title: table.records() for table in changes.estimates}
    return plain(vars(changes) | options | {"reversals": list(map(asdict, changes.reversals)), "estimates": estimates})


def _outcome_as_json(outcome: Outcome) -> dict[str, Any]:
    warnings = [*unconverged(outcome), *warnings_of(outcome)]
    return {
        "better": outcome.better,
        "title": outcome.title,
        "primary": outcome.primary and outcome.primary.analysis,
        "data": outcome.data.to_dict(),
        "study_records": study_records(outcome.data),
        "findings": [_finding_as_json(finding) for finding in findings_of(outcome)],
        "warnings": note_details(warnings),
        **{name: fit.to_dict() for name, fit in outcome.fits.items()},
        "methods": outcome.methods and outcome.methods.to_dict(),
        "tipping": outcome.tipping and outcome.tipping.to_dict(),
        **({"extrapolation": outcome.extrapolation.to_dict()} if outcome.extrapolation else {}),
        "pooled": {treatment: prior.to_dict() for treatment, prior in outcome.pooled.items()},
        **tables_as_json(outcome.tables),
        "scenarios": {
            name: {kind: fit.to_dict() for kind, fit in fits.items()} for name, fits in outcome.scenarios.items()
        },
        "scenario_primaries": {name: case.primary and case.primary.analysis for name, case in outcome.cases.items()},
        "variants": {name: fit.to_dict() for name, fit in outcome.variants.items()},
        "changes": outcome.changes and _changes_as_json(outcome.changes),
        "notes": plain(outcome.notes),
        "note_details": note_details(outcome.notes),
        "omitted": plain(outcome.all_omitted),
    }


def _adjustments_as_json(adjusted: Adjustments) -> dict[str, Any]:
    each = {
        one.heading: one.fit.to_dict() | {"joins": one.joins, "changes": list(one.changes)} for one in adjusted.each
    }
    warnings = note_details([*adjusted.unconverged, *adjusted.warnings])
    return {"adjustments": each, "adjustment_warnings": warnings} if each or warnings else {}


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayed):
    """The result of `analyze` and of `report`. Each of its `outcomes` holds its `fits` and `tables`."""

    settings: Settings
    outcomes: Mapping[str, Outcome]
    adjusted: Adjustments = field(default_factory=Adjustments)
    folder: Path | None = None
    font_warning: str | None = None  # where no installed font could draw a label

    @property
    def adjustments(self) -> dict[str, Adjustment]:
        """Its population-adjusted comparisons, by name."""
        return {one.heading: one.fit for one in self.adjusted.each}

    @property
    def unconverged(self) -> list[Note]:
        """The warning of each fit that did not converge."""
        return [*(note for one in self.outcomes.values() for note in unconverged(one)), *self.adjusted.unconverged]

    @property
    def converged(self) -> bool:
        """Whether every fit in it did."""
        return not self.unconverged

    @property
    def failed(self) -> list[str]:
        """The parts that are missing through a fault in everyarm."""
        return [part for outcome in self.outcomes.values() for part in outcome.failed] + self.adjusted.failed

    def to_dict(self) -> dict[str, Any]:
        """The results as results.json holds them: unrounded, with ratios on the log scale.

        Returns:
            The `settings`, and for each of the `outcomes` its findings, fits and tables; and any `adjustments`.

        Example:
            >>> outcome = ea.analyze("example:antiplatelet", better="lower").to_dict()["outcomes"]["Outcome"]
            >>> [one["verdict"] for one in outcome["findings"] if one["kind"] == "Comparison"]
            ['better', 'better']
        """
        outcomes = {name: _outcome_as_json(outcome) for name, outcome in self.outcomes.items()}
        document = {"format": FORMAT, "version": __version__, "settings": plain(self.settings.given)}
        return document | {"outcomes": outcomes} | _adjustments_as_json(self.adjusted)


@describe.register
def _describe(report: Report) -> Iterator[Block]:
    yield from (Paragraph(warning, is_warning=True) for warning in report.unconverged)
    for name, outcome in report.outcomes.items():
        yield Bullets(f"Findings: {name}" if len(report.outcomes) > 1 else "Findings", sentences_of(outcome))
        if outcome.changes:
            yield from changes_in_full(outcome.changes)
    for one in report.adjusted.each:
        yield Bullets(f"Findings: {one.heading}", one.findings)
    yield from changes_of_adjustments(report.adjusted)
    warnings = grouped({name: warnings_of(outcome) for name, outcome in report.outcomes.items()}, MOST_OF_A_KIND)
    of_outcomes = (f"{note} (And {more} more like it.)" if more else note for note, more in warnings)
    if items := tuple(dict.fromkeys([*of_outcomes, *report.adjusted.warnings])):
        yield Bullets("Warnings", items, is_warning=True)
    if report.font_warning:
        yield Paragraph(report.font_warning, is_warning=True)
    if report.folder:
        yield Paragraph(f"The report is {report.folder / 'report.html'}, with Word, Excel and JSON versions beside it.")
