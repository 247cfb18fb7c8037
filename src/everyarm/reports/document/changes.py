"""The section on what has changed since an earlier report."""

from collections.abc import Iterator

from everyarm.core.words import quoted
from everyarm.render.blocks import Block, Bullets, Paragraph
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.changes import Changes
from everyarm.reports.comparing import capitalised
from everyarm.reports.document.parts import explained

GUIDE = (
    "Each comparison in the earlier report and in this one. Where the method has changed, the column between them "
    "refits the earlier method to the present data: the step to it is the effect of the data, and the step from it "
    "that of the method. A dash marks what could not be estimated."
)


def changes_in_full(changes: Changes) -> Iterator[Block]:
    yield from map(Paragraph, changes.notes)
    if changes.is_new:
        yield Paragraph("The earlier report did not have this outcome.")
        return
    kinds = {"Added": changes.added, "Removed": changes.removed, "With other values than before": changes.altered}
    studies = [f"{title}: {quoted(names)}." for title, names in kinds.items() if names]
    studies += [f'The setting "{one.what}" was {one.before}, and is now {one.now}.' for one in changes.reading]
    yield Bullets("Changes in the studies", tuple(studies or ["None."]))
    methods = [f"{capitalised(one.what)}: was {one.before}, and is now {one.now}." for one in changes.methods]
    yield Bullets("Changes in the methods", tuple(methods or ["None."]))
    if changes.regraded:
        yield Bullets(
            "Changes in certainty",
            tuple(f"{one.what}: was {one.before}, and is now {one.now}." for one in changes.regraded),
        )
    yield from (explained(table, GUIDE) for table in changes.estimates)


def changes_of_adjustments(adjustments: Adjustments) -> Iterator[Block]:
    yield from (Bullets(f'Changes in "{one.heading}"', one.changes) for one in adjustments.each if one.changes)
