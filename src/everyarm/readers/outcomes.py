"""Picking one outcome from a table that holds several."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Array
from everyarm.core.errors import InputError, Problem, each_of, refusal, refuse_any, unknown
from everyarm.core.notes import Note
from everyarm.core.numbers import ERROR
from everyarm.core.words import in_words, quoted, studies_in_words
from everyarm.readers.finding import Found
from everyarm.readers.rows import is_among
from everyarm.readers.selecting import stranded


def choose_outcome(found: Found, outcome: str | None) -> Found:
    columns = found.layout.outcome
    if not columns:
        if outcome is not None and not found.has_outcome:
            raise refusal(
                f'there is no column of outcomes in which to find "{outcome}"',
                "Leave `outcome` out, or say which column it is with `column`, as outcome=HEADER.",
            )
        return found
    codes = np.array([".".join(parts) for parts in found.cells[:, columns].tolist()], dtype=object)
    is_heading = found.column("datatype") != ""
    titles = {
        code: title
        for code, title in zip(codes, np.where(is_heading, found.column("name"), found.column("analysisname")))
        if title
    }
    known = [
        code for code in dict.fromkeys(codes) if not (found.layout.name == "RevMan 5" and code.endswith((".0", ".")))
    ]
    refuse_any(_unnamed_outcomes(found, codes) if len(known) > 1 else ())
    if len({code.casefold() for code in known}) < len(known):
        raise refusal(f"some of the outcomes {quoted(known, most=12)} differ only in case", "Spell each one way.")
    if outcome is None and len(known) > 1:
        listing = in_words((f'"{code}"' + (f" ({titles[code]})" if code in titles else "") for code in known), most=20)
        raise refusal(
            f"the file holds {len(known)} outcomes: {listing}", "Pick one with `outcome`.", each_of("outcome", known)
        )
    wanted = [code for code in known if outcome in (None, code, titles.get(code))]
    if len(wanted) != 1:
        raise InputError(unknown("single outcome called", outcome, [*known, *titles.values()]))
    found = replace(found, outcome=titles.get(wanted[0], wanted[0]) or None)
    if len(known) == 1:
        return found.keep(codes == wanted[0])
    kept = codes == wanted[0]
    notes = [Note("outcome_chosen", f'Only the outcome "{titles.get(wanted[0], wanted[0])}" was read.')]
    if found.layout.row_is == "arm" and "study" in found.layout.shared:
        study = found.cells[:, found.layout.shared["study"]]
        treatment = found.cells[:, found.layout.arms[0]["treatment"]]
        if names := stranded(study, treatment, kept):
            text = f"{studies_in_words(names, 'has', 'have')} this outcome for one arm only, and went unused."
            notes.append(Note("one_arm_left", text, names))
            kept &= ~is_among(study, names)
    return found.keep(kept, *notes)


def _unnamed_outcomes(found: Found, codes: Array) -> Iterator[Problem]:
    """Such a row may belong to the outcome that is wanted."""
    for code in dict.fromkeys(codes):
        if not code or ERROR.search(code):
            yield Problem(
                f"the outcome is {code or 'blank'}",
                "Give each row its outcome." if code else "Fill it down its rows.",
                column=found.header.cells[found.layout.outcome[0]],
                lines=tuple(found.lines[codes == code].tolist()),
            )
