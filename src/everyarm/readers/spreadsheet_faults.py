"""Where a spreadsheet's cells are not what they seem: failed formulas, merged cells, hidden rows and columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import ERROR, UNCALCULATED, is_missing
from everyarm.core.words import in_words, quoted
from everyarm.readers.finding import Found, lines_in_words
from everyarm.readers.headers import Roles
from everyarm.readers.vocabulary import LABELS


def _error_in_words(text: str) -> str:
    return "a formula that was never calculated" if text == UNCALCULATED else f"the error {text}"


def without_failed_effects(found: Found) -> Found:
    """A sheet that works out effects from the counts fails at a zero cell, whose study the counts still give."""
    layout = found.layout
    counts = [at for arm in layout.arms for role, at in arm.items() if role in ("events", "non_events")]
    if not layout.contrast or not counts:
        return found
    failed = np.zeros(found.cells.shape, dtype=bool)
    for role, at in layout.contrast.items():
        failed[:, at] = [role not in LABELS and text in ("#DIV/0!", "#NUM!") for text in found.cells[:, at]]
    if failed.any():
        failed &= np.any([found.numbers(at) == 0 for at in counts], axis=0)[:, None]
    if not failed.any():
        return found
    rows = np.flatnonzero(failed.any(axis=1))
    lines, errors = found.lines[rows].tolist(), in_words(sorted(set(found.cells[failed])))
    text = f"{lines_in_words(lines)} had a zero cell, and {errors} for an effect, which was taken as blank."
    note = Note("effect_failed_at_zero_cell", text, found.studies_of(rows))
    return replace(found.noting(note), cells=np.where(failed, "", found.cells))


def header_error_notes(found: Found) -> Iterator[Note]:
    for at, header in enumerate(found.header.cells):
        if ERROR.fullmatch(header) and found.is_filled(at).any():
            text = f"The header of column {at + 1} is {_error_in_words(header)}, so the column has no role."
            yield Caution("error_in_header", text)


def without_errors(found: Found, used: set[int]) -> Found:
    """Errors are refused in the columns that are `used`. Elsewhere they are blanks.

    #N/A also marks a value as missing, and can stay so where that leaves an arm out.
    """
    errors = {
        at: sorted(filter(ERROR.fullmatch, set(column)))
        for at, column in enumerate(found.cells.T.tolist())
        if "#" in (joined := "".join(column)) or "Err:" in joined
    }
    if not any(errors.values()):
        return found
    cells, problems, notes = found.cells.copy(), list[Problem](), list[Note]()
    for at, text in ((at, text) for at, texts in errors.items() for text in texts):
        rows, header = np.flatnonzero(cells[:, at] == text), found.header.cells[at]
        can_be_missing = is_missing(text) and _can_be_missing(found, at)
        if at in used and not can_be_missing:
            remedy = (
                "Open the workbook in a spreadsheet program and save it, or type the value."
                if text == UNCALCULATED
                else "Mend the formula, or type the value."
            )
            problems += [
                Problem(f"the cell holds {_error_in_words(text)}", remedy, found.studies[row], header, (line,))
                for row, line in zip(rows, found.lines[rows].tolist())
            ]
        else:
            cells[rows, at] = ""
            lines = lines_in_words(found.lines[rows].tolist())
            wording = f'{lines} had {_error_in_words(text)} under "{header}", which was taken as blank.'
            notes.append(Caution("error_as_blank", wording, found.studies_of(rows)))
    refuse_any(problems)
    return replace(found.noting(*notes), cells=cells)


def _can_be_missing(found: Found, at: int) -> bool:
    """A missing design effect, say, would mean that there is none. A wide row's spare arm has no treatment."""
    layout = found.layout
    is_spare_arm = layout.row_is == "study" and any(arm.get("treatment") == at for arm in layout.arms)
    return at in layout.value_columns or is_spare_arm or at == layout.shared.get("follow_up")


def merged_value_problems(found: Found, slots: list[Roles]) -> Iterator[Problem]:
    """A number that is merged over several arms may be each one's, or their total."""
    merges, values = found.sheet.markup().merges, found.layout.value_columns
    slot_of = {at: slot for slot in slots for at in slot.values() if at in values}
    for (top, left), (bottom, right) in merges:
        headed = [at for at, header in enumerate(found.header.cells[: right + 1]) if at >= left and header]
        rows = np.arange(*np.searchsorted(found.lines, [top + 1, bottom + 2]))
        if left not in slot_of or not len(rows) or is_missing(text := found.cells[rows[0], left]):
            continue
        labels = [at for role, at in slot_of[left].items() if role.startswith("treatment")]
        arms = {(found.studies[row], *found.cells[row, labels]) for row in rows}
        if len(arms) > 1 or len(headed) > 1:
            yield Problem(
                f"one cell, holding {text}, is merged over several {'rows' if len(arms) > 1 else 'columns'}",
                "Unmerge it, and give each cell its own value: a total is not each arm's number.",
                found.studies[rows[0]],
                found.header.cells[left],
                tuple(found.lines[rows].tolist()),
            )


def hidden_notes(found: Found, used: list[str]) -> Iterator[Note]:
    markup = found.sheet.markup()
    if found.sheet.is_hidden:
        yield Caution("hidden_sheet", f'The sheet "{found.sheet.name}" is hidden, and is the one that was read.')
    is_hidden = np.zeros(len(found.lines), dtype=bool)
    for rows in markup.hidden_rows:
        is_hidden[slice(*np.searchsorted(found.lines, [rows.start + 1, rows.stop + 1]))] = True
    if is_hidden.any():
        studies = found.studies_of(is_hidden)
        is_whole = set(studies).isdisjoint(found.studies[~is_hidden])
        remedy = "delete them or use `exclude`" if is_whole else "delete them"
        yield Caution(
            "hidden_rows",
            f"{lines_in_words(found.lines[is_hidden].tolist())}, of {quoted(studies, most=12)}, had been hidden or "
            f"filtered out of view. Hidden rows are read like any others.",
            studies,
        ).advising(f"To leave them out, {remedy}.")
    headers = found.header.cells
    if columns := [
        header
        for at, header in enumerate(headers)
        if header in used and any(at in one for one in markup.hidden_columns)
    ]:
        yield Caution("hidden_columns", f"Hidden columns were used like any others: {quoted(columns)}.")
