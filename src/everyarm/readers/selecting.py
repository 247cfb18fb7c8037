"""The rows of a table that are wanted, chosen before any is checked."""

from collections import Counter
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Array, Flags
from everyarm.core.numbers import GROUPED, as_texts, parse_numbers
from everyarm.data.selection import one_arm_left
from everyarm.readers.conditions import failures
from everyarm.readers.finding import Found
from everyarm.readers.numerals import mark_among, with_decimal_points
from everyarm.readers.rows import covariate_name, in_every_row_of_study, is_among
from everyarm.readers.spec import ReadSpec


def stranded(studies: Array, treatments: Array, kept: Flags) -> list[str]:
    """The trials that would be left with one treatment, and must not pass for single-arm studies."""

    def arms(rows: Flags | slice) -> Counter[str]:
        return Counter(study for study, _ in set(zip(studies[rows], treatments[rows])))

    before = arms(slice(None))
    return sorted(study for study, count in arms(kept).items() if count == 1 < before[study])


def columns_to_test(found: Found, decimal: str | None) -> dict[str, Array]:
    """Those that `where` can, less any whose numbers must wait until the decimal mark is known."""
    decimal = decimal or mark_among(found.decimal_marks, found.sheet.separator, has_comma=False)
    places = {covariate_name(found.header.cells[at]): at for at in found.covariates}
    follow_up = found.layout.shared.get("follow_up")
    if follow_up is not None and follow_up not in places.values():
        places["follow_up"] = follow_up
    columns = {
        name: with_decimal_points(found.cells[:, at], decimal)
        for name, at in places.items()
        if decimal or not any(map(GROUPED.fullmatch, set(found.cells[:, at].tolist())))
    }
    if "follow_up" in columns and follow_up not in found.demoted:
        numbers, is_wrong = parse_numbers(columns.pop("follow_up"))
        columns |= {} if is_wrong.any() else {"follow_up": as_texts(numbers)}
    return columns


def selected(found: Found, spec: ReadSpec) -> Found:
    layout, studies = found.layout, found.studies
    failed, notes = failures(spec.where, columns_to_test(found, spec.decimal), studies)
    failed &= studies != ""  # which is refused later, since the row may belong to a study that is kept
    if layout.row_is == "arm" and failed.any():
        treatments = found.cells[:, layout.arms[0]["treatment"]]
        if layout.contrast or {"difference", "y"} & layout.arms[0].keys():
            # Differences need their baseline's row, so single arms can go only once they have their own estimates.
            repeated = {study for (study, _), rows in Counter(zip(studies, treatments)).items() if rows > 1}
            failed &= in_every_row_of_study(studies, failed) | is_among(studies, repeated)
            notes = [note for note in notes if not set(note.studies).isdisjoint(studies[failed].tolist())]
        if names := stranded(studies, treatments, ~failed):
            notes.append(one_arm_left(names))
            failed |= is_among(studies, names)
    return found.keep(~failed, *notes)


def without_empty_studies(found: Found) -> Found:
    """A study with no patients and no events in any arm stands in the table for one that did not report them."""
    values = [at for arm in found.layout.arms for role, at in arm.items() if role in ("events", "n", "mean", "sd")]
    if not any("n" in arm for arm in found.layout.arms):
        return found
    is_zero = found.cells[:, values] == "0"
    if not is_zero.all(axis=1).any():
        return found
    cells = found.cells.copy()
    cells[np.flatnonzero(in_every_row_of_study(found.studies, is_zero.all(axis=1)))[:, None], values] = ""
    return replace(found, cells=cells)
