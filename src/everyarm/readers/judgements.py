"""The reviewer's own judgements of certainty, from a small table."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from everyarm.core.errors import Problem, refusal, refuse_any, unknown
from everyarm.core.files import as_csv
from everyarm.readers.finding import unescaped
from everyarm.readers.sheets import Opened, Sheet, as_wide_as
from everyarm.readers.sources import Source, open_source
from everyarm.readers.vocabulary import key_of

DOMAINS = "within_study_bias", "reporting_bias", "indirectness", "imprecision", "heterogeneity", "incoherence"
OVERALL = "certainty"
CONCERNS = "no", "some", "major"  # in steps down
RATINGS = "high", "moderate", "low", "very low"  # likewise
NOT_ASSESSED = "not assessed"

COLUMNS = "outcome", "treatment", "versus", "domain", "judgement", "reason"
HEADERS = {name: name for name in COLUMNS} | {"judgment": "judgement", "reasons": "reason", "comparator": "versus"}
HEADERS |= {"vs": "versus", "treatment1": "treatment", "treatment2": "versus"}
NAMES = {key_of(name): name for name in (*DOMAINS, OVERALL)} | {"overall": OVERALL, "publicationbias": "reporting_bias"}
NAMES |= dict.fromkeys(("rob", "riskofbias"), "within_study_bias")
WORDS = {key_of(word + ending): word for word in CONCERNS for ending in ("", " concern", " concerns")}
WORDS |= {"none": "no", "lowrisk": "no", "undetected": "no", "suspected": "some", "highrisk": "major"}


class Judgement(NamedTuple):
    outcome: str  # these three are blank where it is for any
    treatment: str
    versus: str
    domain: str
    judgement: str
    reason: str
    line: int
    file: str

    @property
    def names(self) -> frozenset[str]:
        return frozenset({self.treatment, self.versus} - {""})

    def problem(self, found: str, remedy: str) -> Problem:
        return Problem(found, remedy, lines=(self.line,), file=self.file)

    def locating(self, problem: Problem) -> Problem:
        return self.problem(problem.found, problem.remedy)


def _table_in(opened: Opened) -> tuple[Sheet, int, list[str]]:
    """Its sheet, the line of its header, and the name of each column, which is blank for any of the user's own."""
    for sheet in opened.sheets:
        for line, cells in sheet.possible_headers():
            header = [HEADERS.get(key_of(cell), "") for cell in cells]
            if {"domain", "judgement"} <= set(header):
                _require_columns(opened.name, header)
                return sheet, line, header
    raise refusal(f'"{opened.name}" is no table of judgements', f"Give it the columns {', '.join(COLUMNS)}.")


def _rows(opened: Opened) -> Iterator[tuple[int, dict[str, str]]]:
    sheet, start, header = _table_in(opened)
    return ((line, _by_column(opened.name, header, line, row)) for line, row in sheet.filled_lines() if line > start)


def _require_columns(file: str, header: list[str]) -> None:
    """Were one that names treatments passed over, its judgements would go to every comparison."""
    for name in COLUMNS:
        if header.count(name) > 1 or (name not in header and name != "outcome"):
            found = f'"{file}" has {"several columns" if name in header else "no column"} headed "{name}"'
            raise refusal(found, f"Give it the columns {', '.join(COLUMNS)}.")


def _by_column(file: str, header: list[str], line: int, row: tuple[str, ...]) -> dict[str, str]:
    cells = {name: unescaped(text) for name, text in zip(header, as_wide_as(len(header), (line, row), file))}
    return {name: " ".join(cells.get(name, "").split()) for name in COLUMNS}


def _words_for(domain: str) -> Mapping[str, str]:
    words = {key_of(word): word for word in RATINGS} if domain == OVERALL else WORDS
    return {**words, key_of(NOT_ASSESSED): NOT_ASSESSED}


def checked_judgement(typed: Judgement) -> Judgement | Problem:
    if (domain := NAMES.get(key_of(typed.domain))) is None:
        wrong = unknown("domain", typed.domain, [*DOMAINS, OVERALL])
    elif (word := _words_for(domain).get(key_of(typed.judgement))) is None:
        wrong = unknown(f"judgement of {domain} called", typed.judgement, RATINGS if domain == OVERALL else CONCERNS)
    elif typed.treatment and typed.treatment == typed.versus:
        wrong = Problem(f'"{typed.treatment}" is set against itself', "Name two treatments, or leave one blank.")
    else:
        return typed._replace(domain=domain, judgement=word)
    return typed.locating(wrong)


def read_judgements(source: Source) -> tuple[Judgement, ...]:
    """A row with no judgement is one that has yet to be filled in."""
    opened = open_source(source, None)[0]
    rows = [Judgement(**cells, line=line, file=opened.name) for line, cells in _rows(opened)]
    read = [checked_judgement(row) for row in rows if row.judgement]
    unfinished = (row for row in rows if row.reason and not row.judgement)
    refuse_any(
        (one for one in read if isinstance(one, Problem)),
        (row.problem("there is a reason, and no judgement", "Give one, or remove the row.") for row in unfinished),
    )
    return tuple(one for one in read if isinstance(one, Judgement))


def with_judgements(source: Source | None, judgements: Iterable[Judgement]) -> bytes:
    """As CSV: the table with these in place of those that were read from it, and all else that it holds.

    A judgement that has no line in it is added.
    """
    rows, start, header = {1: list(COLUMNS)}, 1, list(COLUMNS)
    read = set() if source is None else {one.line for one in read_judgements(source)}
    if source is not None:
        sheet, start, header = _table_in(open_source(source, None)[0])
        rows = {line: list(map(unescaped, cells)) for line, cells in sheet.filled_lines()}
    if "outcome" not in header:
        header, rows[start] = [*header, "outcome"], [*rows[start], "outcome"]
    kept = {line: row for line, row in rows.items() if line not in read}
    for at, one in enumerate(judgements, max(rows) + 1):
        line, row = (one.line, rows[one.line]) if one.line in read else (at, [])
        kept[line] = [getattr(one, name) if name else text for name, text in zip(header, row + [""] * len(header))]
    return as_csv(kept[line] for line in sorted(kept))
