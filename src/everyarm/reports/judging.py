"""The reviewers' table of judgements: where it is, and the record beside it of the evidence under each judgement."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from everyarm.checks.certainty.overruling import Evidence, Reviewer, require_known_treatments, unused_notes
from everyarm.core.errors import InputError, as_note, refusal, refuse_any, unknown
from everyarm.core.files import as_csv, content_of, read_toml, require_format, write_together
from everyarm.core.notes import Caution, Notes
from everyarm.core.words import quoted
from everyarm.readers.judgements import COLUMNS, OVERALL, Judgement, read_judgements
from everyarm.reports.outcome import Outcome
from everyarm.reports.settings import JUDGEMENTS_FILE, SETTINGS_FILE, SETTINGS_FORMAT, evidence_record
from everyarm.results.full_fit import FullFit

COPY = "judgements-used"
RECORD_FORMAT = 1
WITH_SINGLE_ARMS = ", with single-arm studies"
Record = dict[str, dict[str, Evidence]]  # by outcome, and then by judged cell


def _filled_in(folders: Iterable[Path]) -> Iterator[Path]:
    return (path for folder in folders if (path := folder / JUDGEMENTS_FILE).is_file() and read_judgements(path))


def _used_in(report: Path) -> Path | None:
    """The table that the report in this folder used. A report of fits has no settings, and keeps a copy."""
    try:
        name = read_toml(report / SETTINGS_FILE, SETTINGS_FORMAT)[1].get("judgements")
    except InputError:
        copies = [] if any(_filled_in([report])) else report.glob(f"{COPY}.*")
        return next(iter(copies), None)
    return report / name if isinstance(name, str) else None


class Located(NamedTuple):
    table: str | None
    earlier: Sequence[Path]  # tables, whose records may hold the evidence under the same judgements
    notes: Notes = ()


def find_judgements(named: str | None, settings: str | None, *reports: str | None) -> Located:
    """The table that is named; or else the one beside the settings, or that these reports hold or used."""
    folders = [Path(one).parent if Path(one).is_file() else Path(one) for one in reports if one is not None]
    found = list(_filled_in([*([Path(settings).parent] if settings else []), *folders]))
    used = {folder: table for folder in folders if (table := _used_in(folder))}
    earlier = [*found, *used.values()]
    if named is not None:
        own = content_of(Path(named))
        others = {path.resolve(): path for path in found if content_of(path) != own}.values()
        advice = f'Move its rows to "{named}", or name it with `judgements`.'
        text = f'A filled "{JUDGEMENTS_FILE}" was not read, since the plan names another table.'
        notes = tuple(Caution("option_unused", text).advising(f'It is "{path}". {advice}') for path in others)
        return Located(named, earlier, notes)
    for folder, table in used.items():
        if not table.is_file():
            problem = f'the report in "{folder}" used the judgements in "{table.name}", which is no longer there'
            raise refusal(problem, f"Name the table with `judgements`, or remove that line from its {SETTINGS_FILE}.")
    distinct = {content_of(path): str(path) for path in reversed(earlier) if read_judgements(path)}
    if len(distinct) > 1:
        raise refusal(f"{quoted(distinct.values())} hold different judgements", "Name one with `judgements`.")
    return Located(next(iter(distinct.values()), None), earlier)


def _read_record(path: Path) -> Record:
    if (content := content_of(path)) is None:
        return {}
    try:
        stored = json.loads(content)
        require_format(path, stored["format"], RECORD_FORMAT)
        return {
            name: {key: Evidence(**one) for key, one in cells.items()} for name, cells in stored["evidence"].items()
        }
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise refusal(f'"{path}" is damaged', "Remove it, and review the judgements beside it.") from error


def _joined(tables: Iterable[Path]) -> Record:
    """Their records, of which a later one prevails."""
    record: Record = {}
    for table in tables:
        for name, cells in _read_record(evidence_record(table)).items():
            record[name] = record.get(name, {}) | cells
    return record


def _with_renamed(record: Record, outcomes: Sequence[str], others: Collection[str]) -> Record:
    """An outcome that the record lacks may be one that it has under an earlier name, and so starts from those."""
    for ending in "", WITH_SINGLE_ARMS:
        alike = [name for name in record if name.endswith(WITH_SINGLE_ARMS) == bool(ending)]
        gone = [name for name in alike if name.removesuffix(WITH_SINGLE_ARMS) not in (*outcomes, *others)]
        for outcome in outcomes:
            record.setdefault(outcome + ending, {key: one for name in gone for key, one in record[name].items()})
    return record


def _names_of(outcome: Outcome) -> list[str]:
    return list(dict.fromkeys(filter(None, (outcome.name, outcome.heading, outcome.title))))


def _is_for(judgement: Judgement, outcome: Outcome) -> bool:
    return judgement.outcome.casefold() in ("", *map(str.casefold, _names_of(outcome)))


@dataclass(frozen=True, eq=False)
class Judged:
    table: Path | None = None
    judgements: Sequence[Judgement] = ()
    record: Record = field(default_factory=dict)
    notes: Notes = ()
    used: set[Judgement] = field(default_factory=set)

    @classmethod
    def in_table(
        cls, located: Located, outcomes: Sequence[Outcome], in_data: Callable[[], Collection[str]] = tuple
    ) -> Self:
        """The data may have other outcomes than these, which share the table."""
        if located.table is None:
            return cls()
        table, others = Path(located.table), in_data()
        judgements = read_judgements(table)
        known = list(dict.fromkeys([*(name for outcome in outcomes for name in _names_of(outcome)), *others]))
        strays = (one for one in judgements if one.outcome.casefold() not in ("", *map(str.casefold, known)))
        refuse_any(one.locating(unknown("outcome", one.outcome, known)) for one in strays)
        own = [one for one in judgements if any(_is_for(one, outcome) for outcome in outcomes)]
        require_known_treatments(own, dict.fromkeys(name for one in outcomes for name in one.data.treatments))
        record = _with_renamed(_joined([*located.earlier, table]), [outcome.name for outcome in outcomes], others)
        return cls(table, own, record, located.notes)

    def reviewer(self, outcome: Outcome, fit: FullFit) -> Reviewer:
        """An overall rating of the primary estimate says nothing of the one that adds single-arm studies."""
        own, name = [one for one in self.judgements if _is_for(one, outcome)], outcome.name
        if outcome.primary and fit is not outcome.primary:
            own = [one for one in own if one.domain != OVERALL or one.names - set(outcome.primary.treatments)]
            name += WITH_SINGLE_ARMS
        return Reviewer(own, self.record.setdefault(name, {}), self.used)

    def _write_record(self, tables: Iterable[Path]) -> Notes:
        """Beside each of these."""
        cells = {name: {key: one._asdict() for key, one in own.items()} for name, own in self.record.items() if own}
        content = json.dumps({"format": RECORD_FORMAT, "evidence": cells}, indent=1, ensure_ascii=False)
        try:
            write_together(dict.fromkeys(map(evidence_record, tables), content.encode()))
        except InputError as refused:
            text = "The evidence under the reviewers' judgements could not be recorded, so a change will not show."
            return (Caution("evidence_not_recorded", text).advising(str(as_note(refused))),)
        return ()

    def finished(self, outcomes: Mapping[str, Outcome], *copies: Path, is_kept: bool) -> dict[str, Outcome]:
        """If the report `is_kept`, record the evidence beside the table and its copies. Note what went unused."""
        advice = "An outcome is rated only if it has `important`."
        notes = (*self.notes, *(note.advising(advice) for note in unused_notes(self.judgements, self.used)))
        if self.table and self.used and is_kept:
            notes += self._write_record([self.table, *copies])
        return {name: replace(outcome, notes=(*outcome.notes, *notes)) for name, outcome in outcomes.items()}


def blank_judgements(outcomes: Sequence[Outcome]) -> dict[str, bytes]:
    """A table to fill in, with a row for the one domain that no rule can judge."""
    names = [one.name if len(outcomes) > 1 else "" for one in outcomes if "important" in one.options]
    rows = [(name, "", "", "reporting_bias", "", "") for name in names]
    return {JUDGEMENTS_FILE: as_csv([COLUMNS, *rows])} if rows else {}
