"""A report's tables and draws, as the sheets of its workbook."""

from collections.abc import Iterator
from dataclasses import replace

from everyarm.core.notes import Note
from everyarm.core.tables import Table, columns_of
from everyarm.render.blocks import Grid
from everyarm.render.sheets import Sheet, sheets_of
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.document.adjusted import across_adjustments
from everyarm.reports.document.findings_table import findings_across, findings_table
from everyarm.reports.document.league import league_table
from everyarm.reports.document.summary import across_outcomes
from everyarm.reports.outcome import Outcome
from everyarm.reports.report import Report
from everyarm.reports.summary_of_findings import rated_fits, summary_key


def _as_table(grid: Grid) -> Table:
    """As it is printed, for pasting. The labels have no header, which could be a treatment's name."""
    columns = dict(zip(("", *grid.header[1:]), zip(*grid.rows)))
    notes = tuple(Note("about_table", text) for text in (grid.guide, *grid.notes))
    return Table(grid.title, columns, dict.fromkeys(columns, "label"), notes)


def _with_headers(grid: Grid) -> Table:
    columns = dict(zip(grid.header, zip(*grid.rows)))
    return replace(_as_table(grid), columns=columns, types=dict.fromkeys(columns, "label"))


def _saying_what_it_is(draws: Table, title: str) -> Table:
    """In a last column, since a model would take notes under the rows for draws."""
    lines = [f"{title}.", *(note.statement for note in draws.notes)]
    about = [*lines[: len(draws) - 1], " ".join(lines[len(draws) - 1 :]) or None]
    about += [None] * (len(draws) - len(about))
    return replace(
        draws, title=title, columns={**draws.columns, "about": about}, types={**draws.types, "about": "label"}, notes=()
    )


def _draws(outcome: Outcome, key: str, subject: str) -> Iterator[tuple[str, Table]]:
    if outcome.draws:
        yield key, _saying_what_it_is(outcome.draws, f"Draws for {subject}")
    if outcome.curve_draws:
        yield (
            f"{key}, curves",
            _saying_what_it_is(outcome.curve_draws, f"Draws for {subject}, from the Bayesian curves"),
        )
    if outcome.cycle_draws:
        yield f"{key}, cycles", _saying_what_it_is(outcome.cycle_draws, f"Extrapolated survival for {subject}")
    if outcome.borrowed_draws:
        yield (
            f"{key}, single arms",
            _saying_what_it_is(outcome.borrowed_draws, f"Draws for {subject}, with single-arm studies"),
        )


def draws_of(outcome: Outcome) -> Iterator[tuple[str, Table]]:
    """By the name of its sheet."""
    subject = outcome.title or "the outcome"
    yield from _draws(outcome, "draws", f"{subject}, in the base case")
    for at, (title, case) in enumerate(outcome.cases.items(), 1):
        yield from _draws(case, f"scenario {at} draws", f'{subject}, in the scenario "{title}"')


def _tables(outcome: Outcome) -> Iterator[tuple[str, Table]]:
    yield from draws_of(outcome)
    for at, (title, case) in enumerate(outcome.cases.items(), 1):
        if table := case.tables.get("comparisons"):
            yield f"scenario {at} comparisons", table.titled(f'{table.title}, in the scenario "{title}"')
    if league := league_table(outcome):
        yield "league table", _as_table(league)
    for fit in rated_fits(outcome):
        if findings := findings_table(outcome, fit):
            yield summary_key(outcome, fit), _with_headers(findings)
    yield from ((f"unrounded {key}" if key.startswith("summary") else key, one) for key, one in outcome.tables.items())
    yield from (
        (f"tipping {name}", table) for name, table in (outcome.tipping.tables if outcome.tipping else {}).items()
    )
    yield from (
        (f"changes {at}", table) for at, table in enumerate(outcome.changes.estimates if outcome.changes else (), 1)
    )


def _of_adjustments(adjustments: Adjustments) -> Iterator[tuple[str, Table]]:
    if across := across_adjustments(adjustments):
        yield "every adjustment", across
    for at, one in enumerate(adjustments.each, 1):
        prefix = f"adjusted {at}" if len(adjustments.each) > 1 else "adjusted"
        for name in one.fit.tables:
            table = one.fit.table(name)
            yield f"{prefix} {name.replace('_', ' ')}", table.titled(f"{one.heading}: {table.title}")


def sheets_of_report(report: Report) -> list[Sheet]:
    tables: dict[str, Table] = {}
    outcome_of: dict[str, str] = {}
    if across := across_outcomes(list(report.outcomes.values())):
        tables["every outcome"] = _as_table(across)
    if findings := findings_across(list(report.outcomes.values())):
        tables["summary of findings"] = _with_headers(findings)
    for at, outcome in enumerate(report.outcomes.values(), 1):
        prefix = f"{at} " if len(report.outcomes) > 1 else ""
        for name, table in _tables(outcome):
            key = prefix + name.replace("_", " ")
            tables[key], outcome_of[key] = table, outcome.name
    tables.update(_of_adjustments(report.adjusted))
    sheets = sheets_of(tables, captions=True)
    contents = columns_of(
        {"sheet": one.name, "outcome": outcome_of.get(one.table), "contents": one.title} for one in sheets
    )
    opening = {"contents": Table("Contents", contents, dict.fromkeys(contents, "label"))}
    if failed := report.unconverged:
        opening = {"WARNING": Table("Not converged", {"warning": failed}, {"warning": "label"})} | opening
    return sheets_of(opening) + sheets
