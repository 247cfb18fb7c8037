"""Where a source's table begins, and how its columns are laid out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile, islice, pairwise, takewhile
from typing import NamedTuple

from everyarm.core.errors import InputError, each_of, refusal, unknown
from everyarm.core.limits import require_within
from everyarm.core.notes import Note
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.inference.doubts import has_doubtful_role
from everyarm.readers.inference.settling import Settled, has_reading, settle
from everyarm.readers.layouts import Layout, is_complete, recognise
from everyarm.readers.missing_columns import unrecognised
from everyarm.readers.ordered.bugs import bugs_layout, has_bugs_categories
from everyarm.readers.ordered.columns import could_have_thresholds, named_columns, ordered_layout, passed_over_notes
from everyarm.readers.patients.columns import has_patients, patients_layout
from everyarm.readers.populations.recognising import has_patients_with_covariates
from everyarm.readers.rows import texts, varies_within
from everyarm.readers.sheets import HEADER_WITHIN_LINES, TOO_BIG, Line, Opened, Row, Sheet
from everyarm.readers.spec import ReadSpec

NUMBER_FIRST = re.compile(r"[-+−.,]?\d[\d.,]*(?![\d.,]*\s*%?\s*[^\W\d])")


class Start(NamedTuple):
    """A row that might be the header."""

    sheet: Sheet
    line: int
    header: Header
    rows: list[Row]  # some of those below it
    is_even: bool  # they all have a cell under each header, and nowhere else


class Located(NamedTuple):
    sheet: Sheet
    line: int
    below: list[Line]
    settled: Settled


class Top:
    """The first lines of a sheet."""

    def __init__(self, sheet: Sheet, spec: ReadSpec, mapping: Mapping[str, str]) -> None:
        self.sheet, self.mapping, self.has_one_treatment = sheet, mapping, len(spec.treatments or ()) == 1
        self.spec = spec

    @cached_property
    def lines(self) -> list[Line]:
        lines: list[Line] = []
        try:
            lines.extend(islice(self.sheet.filled_lines(), HEADER_WITHIN_LINES + 3))
        except InputError:  # it is raised again when the table is read, if this is the right separator
            if self.sheet.separator is None:
                raise
        return lines

    def _start(self, at: int, cells: Row) -> Start:
        line = self.lines[at][0]
        block = takewhile(lambda pair: pair[1][0] - pair[0][0] == 1, pairwise(self.lines[at:]))
        unbroken = [row for _, (_, row) in block]
        if row_names := _header_of_row_names(self.sheet, cells, unbroken):
            cells = (*row_names, *cells)
        is_even = all(
            len(row) == len(cells) and all(map(any, zip(cells, (not cell for cell in row)))) for row in unbroken
        )
        return Start(self.sheet, line, Header(cells, self.mapping), [row for _, row in self.lines[at + 1 :]], is_even)

    def starts(self) -> Iterator[Start]:
        for at, (_, cells) in enumerate(self.lines[:HEADER_WITHIN_LINES]):
            require_within("columns", len(cells), TOO_BIG)
            if self.sheet.separator == " ":
                if len(re.findall(r"(?<!\[)[,;](?!\d+\])", "".join(cells).replace(" ", ""))) > 2:
                    continue  # a line of CSV, cut at its spaces
            elif any((cell.count("[") > 1 and "[," in cell) or cell.endswith("[") for cell in cells):
                return  # BUGS text, cut at its commas
            if not any(_is_subheading(row) for _, row in self.lines[at + 1 : at + 2]) or _has_repeats(cells):
                yield self._start(at, self._with_headings(at))

    def _with_headings(self, at: int) -> Row:
        """Headers that repeat are told apart by the one or two rows above them."""
        joined = cells = self.lines[at][1]
        for _, upper in reversed(self.lines[max(at - 2, 0) : at]):
            if _has_repeats(joined) and not _has_numbers(cells) and not _has_numbers(upper):
                joined = _under(upper, joined)
        return cells if _has_repeats(joined) else joined

    def known(self) -> Start | None:
        """The first row that heads a known layout."""
        fitting = (one for one in self.starts() if not one.header.unmatched)
        return next(filter(self._is_known, fitting), None)

    def _is_known(self, start: Start) -> bool:
        header = start.header
        if (
            has_patients(header, start.rows)
            or has_patients_with_covariates(header, start.rows)
            or has_bugs_categories(header)
            or (named_columns(header, self.spec) and could_have_thresholds(header, self.spec))
        ):
            return True
        return bool(recognise(header, start.rows, has_one_treatment=self.has_one_treatment))

    def plausible(self) -> Start | None:
        """The first row of words, over numbers, that has some reading."""
        for one in self.starts():
            is_over_numbers = any(map(_has_numbers, one.rows[:2])) and not _has_numbers(one.header.cells)
            if is_over_numbers and not one.header.unmatched and has_reading(one.header, one.rows):
                return one
        return None

    def numbered(self) -> Start | None:
        """The first row that could head thresholds, though its table has no n, or no counts yet."""
        fitting = (one for one in self.starts() if not one.header.unmatched)
        return next((one for one in fitting if could_have_thresholds(one.header, self.spec)), None)


def _has_numbers(cells: Row) -> bool:
    return any(map(NUMBER_FIRST.match, cells))


def _has_repeats(cells: Row) -> bool:
    filled = list(filter(None, cells))
    return len(set(filled)) < len(filled)


def _is_subheading(cells: Row) -> bool:
    """Such as Events, Total, Events, Total; and unlike a row of units, or a first arm with no values."""
    roles = [cell for cell in cells if words.names_a_value(words.key_of(cell)) and not is_missing(cell)]
    return sum(count > 1 for count in Counter(roles).values()) > 1 and not _has_numbers(cells)


def _under(upper: Row, lower: Row) -> Row:
    """A header on two rows, where each group's name stands over its columns."""
    repeated = {cell for cell in lower if lower.count(cell) > 1}
    upper = (upper + ("",) * len(lower))[: len(lower)]
    spanning = [next(filter(None, upper[at::-1]), "") for at in range(len(upper))]
    first = next((cell for cell in lower if cell and cell in repeated), None)
    starts = [at for at, cell in enumerate(lower) if cell == first]
    if starts and not upper[starts[0]]:  # each name is centred over its columns
        for start, stop in pairwise([*starts, len(lower)]):
            spanning[start:stop] = [next(filter(None, upper[start:stop]), "")] * (stop - start)
    return tuple(
        f"{over} {cell}".strip() if cell and cell in repeated else cell or own
        for own, over, cell in zip(upper, spanning, lower)
    )


def _header_of_row_names(sheet: Sheet, header: Row, rows: list[Row]) -> Row:
    """R's write.table gives each row a name, under no header."""
    if not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return ()
    names = [row[0] for row in rows]
    if not all(map(str.isdecimal, names)):
        return ("row.names",) if sheet.has_quotes and len(set(names)) == len(names) else ()
    is_counting = all(int(one) < int(other) for one, other in pairwise(name[:9] for name in names))
    return ("",) if sheet.has_quotes or (is_counting and sheet.separator in (" ", "\t")) else ()


def _best_split(starts: Iterator[Start]) -> list[Start]:
    """Of a text. Runs of tabs can align its columns, but a tab is never passed over for a single space."""
    first = next(starts, None)
    if first is None or first.is_even or first.sheet.separator not in ("\t", " "):
        return [first] if first else []
    for other in starts:
        is_same = list(filter(None, other.header.cells)) == list(filter(None, first.header.cells))
        if first.sheet.separator == "\t" and not (is_same and other.sheet.is_aligned):
            continue
        if other.is_even or (other.sheet.separator == " " == first.sheet.separator and not other.sheet.is_aligned):
            return [other]
    return [first]


def likeliest_start(tops: Iterable[Top]) -> Start | None:
    """Where no row heads a table that can be read: the one with most roles, and then most cells between separators."""

    def likeness(start: Start) -> tuple[int, int]:
        cells = 0 if start.sheet.separator == " " else sum(map(bool, start.header.cells))
        return len(start.header.roles(words.ROLES)), cells

    return max((start for top in tops for start in top.starts()), key=likeness, default=None)


def _require_ordered_columns(header: Header, spec: ReadSpec) -> None:
    """Of a table that cannot be read otherwise."""
    if spec.ordered and not named_columns(header, spec):
        raise InputError(*(unknown("column", name, header.cells) for name in spec.ordered))
    if spec.counts and not could_have_thresholds(header, spec):
        raise refusal("it is unclear which columns `counts` is about", "Name them with `ordered`, from the worst.")


def _start_of(opened: Opened, spec: ReadSpec, mapping: Mapping[str, str]) -> tuple[Start, list[Note]]:
    sheets = opened.sheets
    is_workbook = bool(sheets) and sheets[0].name is not None
    if spec.sheet is not None and is_workbook:
        names = [sheet.name or "" for sheet in sheets]
        if spec.sheet not in names:
            raise InputError(unknown("sheet", spec.sheet, names))
        sheets = [sheets[names.index(spec.sheet)]]
    elif is_workbook:
        sheets = [sheet for sheet in sheets if sheet.name != spec.study_sheet]
    tops = [Top(sheet, spec, mapping) for sheet in sheets]
    pick = list if is_workbook else _best_split
    starts = pick(filter(None, map(Top.known, tops))) or pick(filter(None, map(Top.plausible, tops)))
    starts = starts or pick(filter(None, map(Top.numbered, tops)))
    if not starts:
        if (best := likeliest_start(tops)) is None:
            raise refusal(f'"{opened.name}" holds no table', "Give a header, and a row for each arm.")
        _require_ordered_columns(best.header, spec)
        raise unrecognised(best.header, best.rows)
    shown = [start for start in starts if not start.sheet.is_hidden] or starts
    if len(shown) > 1:
        names = [start.sheet.name or "" for start in shown]
        raise refusal(f"several sheets hold data: {quoted(names)}", "Pick one with `sheet`.", each_of("sheet", names))
    hidden = [start.sheet.name or "" for start in starts if start is not shown[0]]
    text = f"Hidden sheets hold data too, and were not read: {quoted(hidden)}."
    return shown[0], [Note("hidden_sheet_unread", text)] if hidden else []


def _leaves_nothing_open(layout: Layout, header: Header, body: list[Row], spec: ReadSpec) -> bool:
    if layout.is_revman:
        return True
    if not is_complete(layout, body) or (spec.outcome is not None and not layout.outcome):
        return False
    if layout.row_is == "arm":
        return not has_doubtful_role(header, layout, body)
    if layout.treatment_columns:
        return "study" in layout.shared or layout.row_is != "comparison" or layout.name == "wide"
    if layout.name in ("wide", "WinBUGS") and spec.treatments is None:
        return False
    # If a study's rows are its treatments, then the groups of columns are its outcomes.
    keys = [key for key in header.keys if key in words.OF_ARM["treatment"] or words.LIKE_TREATMENT.fullmatch(key)]
    if layout.row_is != "study" or not keys or "study" not in layout.shared or spec.treatments is not None:
        return True
    places = layout.shared["study"], header.keys.index(keys[0])
    rows = [row for row in body if len(row) > max(places)]
    return places[1] in layout.value_columns or not varies_within(*(texts([row[at] for row in rows]) for at in places))


def _settled(header: Header, body: list[Row], spec: ReadSpec) -> Settled:
    layout = recognise(header, body, has_one_treatment=len(spec.treatments or ()) == 1)
    settled = None if layout and _leaves_nothing_open(layout, header, body, spec) else settle(header, body, spec)
    if settled is not None:
        return settled
    if layout is None:
        raise unrecognised(header, body[:HEADER_WITHIN_LINES])
    return Settled(header, layout)


def _ordered_or_other(header: Header, body: list[Row], spec: ReadSpec) -> Settled:
    """Unless the user speaks of thresholds, numbered headers are taken for them only if nothing else is a result."""
    if has_bugs_categories(header):
        return Settled(header, bugs_layout(header))
    is_asked_for = bool(spec.counts or spec.threshold or named_columns(header, spec))
    if is_asked_for and (settled := ordered_layout(header, body, spec, _settled)):
        return settled
    try:
        other = _settled(header, body, spec)
    except InputError:
        if not is_asked_for and (settled := ordered_layout(header, body, spec, _settled)):
            return settled
        _require_ordered_columns(header, spec)
        raise
    if is_asked_for or not _is_of_other_outcomes(other.layout, body, spec):
        return other
    return ordered_layout(header, body, replace(spec, counts="cumulative"), _settled) or other


def _is_of_other_outcomes(layout: Layout, body: list[Row], spec: ReadSpec) -> bool:
    """Whether the rows of the chosen outcome fill none of its columns of values, or only n."""
    if spec.outcome is None or len(layout.outcome) != 1:
        return False
    rows = [row for row in body if row[layout.outcome[0] : layout.outcome[0] + 1] == (spec.outcome,)]
    return bool(rows) and sum(any(any(row[one : one + 1]) for row in rows) for one in layout.value_columns) <= 1


def locate(opened: Opened, spec: ReadSpec, mapping: Mapping[str, str]) -> Located:
    (sheet, line, header, _, _), notes = _start_of(opened, spec, mapping)
    below = list(dropwhile(lambda one: one[0] <= line, sheet.lines()))
    body = [cells for _, cells in below if any(cells)]
    if has_patients(header, body):
        return Located(sheet, line, below, Settled(header, patients_layout(header, spec.treatments), tuple(notes)))
    if has_patients_with_covariates(header, body[:HEADER_WITHIN_LINES]):
        raise refusal(
            "the rows seem to be patients, with an outcome that is not a time to an event",
            "To compare them with published studies, use `adjust`. Otherwise give a row for each arm, with its `n`.",
        )
    settled = _ordered_or_other(header, body, spec)
    return Located(sheet, line, below, settled._replace(notes=(*notes, *settled.notes, *passed_over_notes(settled))))
