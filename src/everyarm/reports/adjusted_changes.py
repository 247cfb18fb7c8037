"""A report's population adjustments beside those of an earlier one."""

from collections.abc import Iterator
from dataclasses import replace

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.adjust.spec import AdjustSpec, applies_to_method
from everyarm.core.notes import Note
from everyarm.core.spec import options_of
from everyarm.core.words import quoted
from everyarm.reports.adjusted import Adjustments
from everyarm.reports.differing import changed_options
from everyarm.reports.document.adjusted import effects_in_words
from everyarm.reports.updating import Earlier


def _changes(before: Adjustment, now: Adjustment) -> Iterator[str]:
    earlier_files = {origin.sha256 for origin in before.origins}
    if altered := [origin.name for origin in now.origins if origin.sha256 not in earlier_files]:
        yield f"The data in {quoted(altered)} are not those of the earlier report."
    methods = before.model["method"], now.model["method"]
    shared = [name for name in options_of(AdjustSpec) if all(applies_to_method(name, one) for one in methods)]
    for one in changed_options(before.model, now.model, [*shared, "version"]).values():
        yield f'The setting "{one.what}" was {one.before}, and is now {one.now}.'
    was, is_now = effects_in_words(before), effects_in_words(now)
    for pair in was | is_now:
        old, new = (texts.get(pair, "not estimated") for texts in (was, is_now))
        yield f"{pair} is unchanged, at {new}." if old == new else f"{pair} was {old}, and is now {new}."


def with_changes(adjustments: Adjustments, earlier: Earlier, *, has_network: bool) -> Adjustments:
    """They go by their names, unless each report has only one."""
    before = dict(earlier.adjustments)
    if len(before) == len(adjustments.each) == 1:
        before = {adjustments.each[0].heading: before.popitem()[1]}
    each = [
        replace(one, changes=tuple(_changes(before.pop(one.heading), one.fit)))
        if one.heading in before
        else replace(one, changes=("The earlier report did not have this adjustment.",))
        for one in adjustments.each
    ]
    gone = [f'adjustment "{name}"' for name in before]
    gone += [f'outcome "{name}"' for name in earlier.outcomes if not has_network]
    notes = (Note("part_removed", f"The earlier report also had the {part}.") for part in gone)
    return replace(adjustments, each=each, notes=(*adjustments.notes, *notes))
