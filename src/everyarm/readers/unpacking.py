"""A table's cells as one row for each arm or contrast, whatever its layout."""

from collections.abc import Iterator

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats
from everyarm.core.errors import Problem, each_of
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import as_texts
from everyarm.core.words import quoted, studies_in_words
from everyarm.readers import vocabulary as words
from everyarm.readers.choosing import Part
from everyarm.readers.finding import Found
from everyarm.readers.headers import Roles
from everyarm.readers.packed_cells import split_cells
from everyarm.readers.rows import Cells, Rows, texts

PADDING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", ".", "-", "–", "—"})


def _is_padding(column: Array) -> Flags:
    """Unlike "NR", which says that an arm exists and was not reported."""
    padding = {text for text in set(column.tolist()) if text.casefold() in PADDING}
    return np.array([text in padding for text in column.tolist()], dtype=bool)


def _counts(numbers: Floats) -> Array:
    return as_texts(np.where((numbers >= 1) & (numbers % 1 == 0), numbers, np.nan))


def clash_problems(found: Found, used: set[int]) -> Iterator[Problem]:
    for first, second in found.layout.clashes:
        if first in used and (found.cells[:, first] != found.cells[:, second]).any():
            names = found.header.cells[first], found.header.cells[second]
            can_be_named = found.header.keys[first] != found.header.keys[second]
            yield Problem(
                f"the columns {quoted(names)} claim the same role",
                "Rename one, or set it aside with `column`, as covariate=HEADER." if can_be_named else "Rename one.",
                choices=each_of("column", ({"covariate": name} for name in reversed(names) if can_be_named)),
            )


def unpack(table: Found, part: Part, shared: Roles, covariates: list[int], file: str | None) -> tuple[Rows, list[Note]]:
    found = table if part.rows.all() else table.keep(part.rows)
    layout, slots, headers, height = found.layout, part.slots, found.header.cells, len(found.lines)
    nothing = np.full(height, "", dtype=object)

    def stacked(parts: list[tuple[Array, str]]) -> Cells:
        text = np.stack([column for column, _ in parts], axis=1).ravel()
        return Cells(text, np.tile(texts([header for _, header in parts]), height), np.full(len(text), np.nan))

    def gathered(role: str, among: list[Roles]) -> Cells:
        return stacked(
            [(found.cells[:, slot[role]], headers[slot[role]]) if role in slot else (nothing, role) for slot in among]
        )

    cells = {role: gathered(role, slots) for role in dict.fromkeys(role for slot in slots for role in slot)}
    own = list(cells)
    cells |= {role: gathered(role, [shared] * len(slots)) for role in shared if role not in ("study", *own)}
    for role, at in layout.declared.items():
        # A size only refines a conversion, so what is not a plain count is passed over.
        column = _counts(found.numbers(at)) if role in words.SIZES else found.cells[:, at]
        cells[role] = stacked([(column, headers[at])] * len(slots))
    cells["study"] = stacked([(found.studies, headers[shared["study"]] if "study" in shared else "study")] * len(slots))
    if not {"treatment", "treatment1"} & cells.keys():
        names = [(np.full(height, name, dtype=object), name) for name in layout.named_by_header]
        cells |= (
            {"treatment1": stacked(names[:1]), "treatment2": stacked(names[1:])}
            if part.is_contrast
            else {"treatment": stacked(names)}
        )
    rows = Rows(
        "",
        cells,
        np.repeat(found.lines, len(slots)),
        file,
        {headers[at]: np.repeat(found.cells[:, at], len(slots)) for at in covariates},
        measure=part.measure,
        level=found.level,
        chosen=frozenset(role for slot in slots for role, at in slot.items() if at in found.header.chosen),
    )
    notes: list[Note] = []
    if not part.is_contrast and (layout.row_is == "study" or layout.name == "wide"):
        padding = np.all([_is_padding(rows.text(role)) for role in own if role not in words.OF_TESTS], axis=0)
        if empty := found.studies[padding.reshape(height, -1).all(axis=1)].tolist():
            text = f"{studies_in_words(empty, 'was', 'were')} left out, since the results were not reported."
            notes.append(Caution("study_without_values", text, empty))
        rows = rows.take(~padding)
    return split_cells(rows), notes
