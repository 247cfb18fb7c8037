"""A source's table: its rows of data, without the titles, remarks and totals around them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats, Ints
from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.numbers import ERROR, decimal_marks_shown, is_missing, parse_numbers
from everyarm.core.words import in_words, quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.layouts import Layout
from everyarm.readers.locating import locate
from everyarm.readers.rows import is_among
from everyarm.readers.sheets import Line, Opened, Row, Sheet
from everyarm.readers.spec import ReadSpec

TOTAL = re.compile(
    r"(grand |sub-?)?totals?\b.{0,12}|(overall|pooled|summary)( effect| estimate| \(.*\))?|sum|all studies"
    r"|(random|fixed|common)[ -]effects?( model)?|[rfe]e model",
    re.IGNORECASE,
)
SURELY_TOTAL = re.compile(r"(?i)sub-?totals?\b.*|total events|total \(.*CI\)")  # as in RevMan's forest plots
WORDED = re.compile(r"[^\W\d_]{2}")
ESCAPED_FORMULA = re.compile(r"'+[=+\-@]")


@dataclass(frozen=True, eq=False)
class Found:
    sheet: Sheet
    header: Header
    layout: Layout
    lines: Ints
    cells: Array  # rows by columns
    notes: Notes = ()
    studies: Array = field(default_factory=partial(np.empty, 0, dtype=object))  # by row, once they are named
    measure: str | None = None  # which an export states
    level: float | None = None  # of the limits, as the user or the lines above the header state it
    outcome: str | None = None  # its name, where a column gives one
    has_outcome: bool = False  # its columns are those of the one that was asked for
    prescribed: frozenset[str] = frozenset()  # the roles of the values, where an export says which it analyses

    def keep(self, rows: Flags, *notes: Note) -> "Found":
        studies = self.studies[rows] if len(self.studies) else self.studies
        return replace(self.noting(*notes), lines=self.lines[rows], cells=self.cells[rows], studies=studies)

    def is_a_covariate(self, role: str, columns: list[int]) -> bool:
        """A header that can play a role, over values that plainly do not: "12 weeks", or the number randomised."""
        if role not in ("randomised", "follow_up", "time"):
            return False
        cells = self.cells[:, columns].ravel().tolist()
        if role == "randomised":
            return any(text.isdigit() and len(text) > 1 for text in cells)
        return any(not is_missing(text) and "#" not in text for text in filter(WORDED.search, cells))

    @cached_property
    def demoted(self) -> list[int]:
        """The covariates whose headers offered them a role."""
        return [at for role, at in self.layout.offered if self.is_a_covariate(role, [at])]

    @property
    def covariates(self) -> list[int]:
        claimed = {at for _, at in self.layout.offered}.difference(self.demoted).union(self.layout.outcome)
        claimed |= {at for role, at in self.layout.declared.items() if role == "keep_apart"}
        return [
            at
            for at, header in enumerate(self.header.cells)
            if at not in claimed and header not in ("", "#") and (self.cells[:, at] != "").any()
        ]

    def with_column(self, header: str, cells: Array, key: str | None = None) -> "Found":
        wider = self.header.with_column(header, words.key_of(header) if key is None else key)
        return replace(self, header=wider, cells=np.column_stack([self.cells, cells]))

    def noting(self, *notes: Note) -> "Found":
        return replace(self, notes=self.notes + notes)

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that its cells show."""
        return decimal_marks_shown(set(self.cells.ravel().tolist()), whole=False)

    def numbers(self, at: int) -> Floats:
        """A column as it will probably be read, for choosing among columns before any is checked."""
        return parse_numbers(self.cells[:, at], "," if self.decimal_marks == {","} else ".")[0]

    def is_filled(self, at: int) -> Flags:
        texts = self.cells[:, at].tolist()
        missing = set(filter(is_missing, set(texts)))
        return np.array([text not in missing for text in texts], dtype=bool)

    def studies_of(self, rows: Array) -> list[str]:
        """Each once."""
        return list(dict.fromkeys(self.studies[rows].tolist()))

    def typed_studies(self, rows: Array) -> list[str]:
        """As `studies_of`, before they are named."""
        if "study" not in self.layout.shared:
            return []
        return list(filter(None, dict.fromkeys(self.cells[rows, self.layout.shared["study"]].tolist())))

    def column(self, key: str) -> Array:
        if key not in self.header.keys:
            return np.full(len(self.lines), "", dtype=object)
        return self.cells[:, self.header.keys.index(key)]


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if ESCAPED_FORMULA.match(text) else text


def lines_in_words(lines: list[int]) -> str:
    return ("Line " if len(lines) == 1 else "Lines ") + in_words(map(str, lines), most=12)


def find_table(opened: Opened, spec: ReadSpec, mapping: Mapping[str, str]) -> Found:
    sheet, header_line, below, settled = locate(opened, spec, mapping)
    above = list(takewhile(lambda line: line[0] < header_line, sheet.lines()))
    found = _without_totals(table_below(sheet, settled.header, settled.layout, below))
    found = replace(
        found,
        notes=settled.notes + found.notes,
        measure=settled.measure,
        level=spec.ci_level,
        has_outcome=settled.is_inferred,
    )
    return _with_level(found, above, below)


def _with_level(found: Found, above: list[Line], below: list[Line]) -> Found:
    """A title's level is that of the whole table. A footnote or a remark may speak of one study, or of a conversion."""
    slots = *found.layout.arms, found.layout.contrast
    has_limits = any({"lower", "interval"} & slot.keys() for slot in slots)
    if not has_limits and ")" not in "".join(found.cells[:, list(found.layout.value_columns)].ravel().tolist()):
        return found
    in_title = {level for _, cells in above for cell in cells for level in words.levels_in(cell)}
    if (
        found.level is None
        and len(in_title) == 1
        and not any("conver" in cell.casefold() for _, cells in above for cell in cells)
    ):
        found = replace(found, level=min(in_title))
    known = {found.level or words.USUAL_LEVEL, *words.levels_in(" ".join(found.header.cells))}
    values, read = found.layout.value_columns, set(found.lines.tolist())
    remarks = {
        line: cell
        for line, cells in (*above, *below)
        for at, cell in enumerate(cells)
        if "%" in cell
        and words.levels_in(cell) - known
        and not (line in read and (at in values or words.STATED_LEVEL.fullmatch(cell)))
    }
    if not remarks:
        return found
    text = (
        f"{lines_in_words(list(remarks))} spoke of a confidence level, which was not applied: "
        f"{quoted((text[:60] for text in dict.fromkeys(remarks.values())), most=3)}."
    )
    return found.noting(
        Caution("level_not_applied", text, found.typed_studies(np.isin(found.lines, list(remarks)))).advising(
            "If any limits are at that level, say so in a column headed ci_level."
        )
    )


def _is_remark(cells: Row, values: list[int], width: int, *, set_apart: bool) -> bool:
    filled = [cells[at] for at in values if at < len(cells) and not is_missing(cells[at])]
    has_values = any(re.match(r"[-+−.,]?\d[\d.,/\s]*$", text) or ERROR.fullmatch(text) for text in filled)
    if has_values and not (set_apart and len(cells) != width):
        return False
    return (
        set_apart
        or len(cells) != width
        or (not any(cells[: values[0]]) and values[0] > 0)
        or cells[0].startswith("#")
        or sum(map(bool, cells)) == 1
    )


def _continues_a_study(cells: Row, rows: list[Row]) -> bool:
    return bool(rows) and cells[0] == rows[-1][0] != "" and sum(map(bool, cells)) > 1


def table_below(sheet: Sheet, header: Header, layout: Layout, below: list[Line]) -> Found:
    """The rows of data. Headings among them and notes below them are named, and anything misshapen is refused."""
    width, values = len(header.cells), sorted(layout.value_columns)
    needed = max(values) + 1
    filled = [(at, line, cells) for at, (line, cells) in enumerate(below) if any(cells) and cells != header.cells]
    # Notes follow the last gap that has no full row of data after it.
    last_full = next(
        (
            at
            for at, _, cells in reversed(filled)
            if len(cells) == width and not _is_remark(cells, values, width, set_apart=True)
        ),
        len(below),
    )
    gap = next((at for at in range(last_full, len(below)) if not any(below[at][1])), len(below))
    rows: list[Row] = []
    lines, remarks, short, problems = [], [], [], []
    for at, line, cells in filled:
        is_odd = len(cells) != width or at > gap or not (cells[0] and cells[values[0]])
        if (
            is_odd
            and not (at < gap and _continues_a_study(cells, rows))
            and _is_remark(cells, values, width, set_apart=at > gap)
        ):
            remarks.append((line, next(filter(None, cells))))
            continue
        if len(cells) != width:
            padded = (
                len(cells) < width
                and sheet.separator != " "
                and layout.name != "event/total cells"
                and (len(cells) >= needed or _ends_with_an_arm(layout, len(cells)))
            )
            if not padded and (len(cells) < width or any(cells[width:])):
                remedy = (
                    "Keep a cell, even a blank one, for every column, and quote any value that holds the separator."
                )
                problems.append(
                    Problem(
                        f"the row has {len(cells)} cells, but the header has {width}",
                        remedy,
                        None if layout.is_of_patients else cells[0][:40],
                        lines=(line,),
                    )
                )
                continue
            if padded and any(header.cells[len(cells) :]) and layout.row_is == "arm":
                short.append(line)
            cells = (cells + ("",) * width)[:width]
        rows.append(cells)
        lines.append(line)
    refuse_any(problems)
    if not rows:
        raise refusal("there are no rows of data under the header", "Give a row for each arm.")
    table = np.array(rows, dtype=object)
    for column in range(width):
        if "'" in "".join(table[:, column].tolist()):
            table[:, column] = list(map(unescaped, table[:, column]))
    found = Found(sheet, header, layout, np.array(lines), table)
    return found.noting(*_misshapen_line_notes(found, remarks, short))


def _misshapen_line_notes(found: Found, remarks: list[tuple[int, str]], short: list[int]) -> Iterator[Note]:
    if remarks:
        # Among patients, what looks like a remark may be one of them.
        held = "" if found.layout.is_of_patients else f": {quoted((text[:40] for _, text in remarks), most=12)}"
        lines = lines_in_words([line for line, _ in remarks])
        yield Note("lines_unread", f"{lines} held no data, and went unread{held}.")
    if short:
        yield Caution(
            "lines_short",
            f"{lines_in_words(short)} had too few cells. The last columns were taken as blank.",
            found.typed_studies(np.isin(found.lines, short)),
        )


def _ends_with_an_arm(layout: Layout, cells: int) -> bool:
    """Whether only whole arms, which name their own treatments, are missing from the end of a wide row."""
    return layout.row_is == "study" and all(
        "treatment" in arm and (max(arm.values()) < cells or min(arm.values()) >= cells) for arm in layout.arms
    )


def _without_totals(found: Found) -> Found:
    """A trial can be called TOTAL, so a row must also lack a treatment or add the others up."""
    layout = found.layout
    if "study" not in layout.shared:
        return found
    labels = found.cells[:, layout.shared["study"]]
    called = set(filter(TOTAL.fullmatch, set(labels.tolist())))
    if not called:
        return found
    is_called = is_among(labels, called)
    treatments = layout.treatment_columns
    is_total = is_called & (found.cells[:, treatments] == "").all(axis=1) & bool(treatments)
    is_total |= is_among(labels, filter(SURELY_TOTAL.fullmatch, called))
    if not layout.arms:  # effects have no sum, but their pooled value comes after them, and is no acronym
        is_last = np.logical_and.accumulate(is_called[::-1])[::-1]
        is_total |= is_last & ((~is_called).sum() > 1) & ~np.array([label.isupper() for label in labels])
    for column in {
        at for arm in layout.arms for role, at in arm.items() if role in ("n", "exposure", "non_events", "fraction")
    }:
        numbers = parse_numbers(
            np.array([text.rpartition("/")[2].strip() for text in found.cells[:, column]], dtype=object)
        )[0]
        is_total |= is_called & ((~is_called).sum() > 1) & np.isclose(numbers, np.nansum(numbers[~is_called]))
    notes = []
    if is_total.any():
        text = f"{lines_in_words(found.lines[is_total].tolist())} held totals, and went unread."
        notes.append(Note("totals_unread", text))
    if studies := found.typed_studies(is_called & ~is_total):
        text = f"{quoted(studies)} was read as a study."
        notes.append(Caution("study_like_total", text, studies).advising("If it is a total, `exclude` it."))
    return found.keep(~is_total, *notes)
