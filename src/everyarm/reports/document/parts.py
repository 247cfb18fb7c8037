"""What the sections are made of, and the ways in which they all show a table or a check."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from everyarm.checks.catalogue import CHECKS
from everyarm.checks.check import Plot, Section
from everyarm.core.notes import Note, reworded
from everyarm.core.tables import Table
from everyarm.render.blocks import Block, Grid, Paragraph
from everyarm.render.grids import grid, with_comparisons
from everyarm.reports.outcome import Outcome, part_of
from everyarm.results.full_fit import FullFit

OF_ORDER = "order_assumed", "order_given"  # notes that say nothing where there are two treatments


class ByReference(NamedTuple):
    """It becomes a `Switch`, once its plots are drawn."""

    parts: Mapping[str, Callable[[], tuple[Grid | Plot, ...]]]


Part = Block | Plot | ByReference


def explained(table: Table, guide: str) -> Grid:
    return replace(grid(with_comparisons(table)), guide=guide)


def shown(table: Table, guide: str) -> Iterator[Block]:
    if len(table):
        yield explained(table, guide)
    elif table.notes:
        yield Paragraph(
            reworded(table.notes[0], " ".join([f"{table.title}: none.", *(note.statement for note in table.notes)]))
        )


def not_included(title: str, reason: Note) -> Paragraph:
    return Paragraph(reworded(reason, f"{title}: not included. {reason}"))


def table_or_reason(outcome: Outcome, part: str, title: str, guide: str) -> Iterator[Block]:
    if part in outcome.tables:
        yield from shown(outcome.tables[part].titled(title), guide)
    elif part in outcome.omitted:
        yield not_included(title, outcome.omitted[part])


def leading_network(outcome: Outcome) -> FullFit | None:
    """The model of the trials whose checks are in the body: the primary one, or the one that it extends."""
    fits = outcome.network_fits
    return outcome.primary if outcome.primary in fits.values() else fits.get("Bayesian", fits.get("Frequentist"))


def checks(outcome: Outcome, section: Section, *fits: FullFit | None) -> Iterator[Part]:
    """Of these fits; or if none is named, of all."""
    for check in (check for check in CHECKS if check.section == section):
        if (fit := outcome.fits.get(check.analysis)) is None or (fits and fit not in fits):
            continue
        if (table := outcome.tables.get(part_of(fit, check.name))) is None:
            yield from table_or_reason(outcome, part_of(fit, check.name), check.title, check.guide)
            continue
        if len(fit.treatments) == 2:
            table = replace(table, notes=tuple(note for note in table.notes if note.code not in OF_ORDER))
        for exhibit in check.exhibits_of(fit, table, outcome.better):
            if isinstance(exhibit, Table):
                yield from shown(exhibit, check.guide)
            else:
                yield (
                    Paragraph(exhibit)
                    if isinstance(exhibit, str)
                    else exhibit._replace(guide=exhibit.guide or check.guide)
                )


def is_detail(part: Part) -> bool:
    return isinstance(part, Plot) and part.is_detail
