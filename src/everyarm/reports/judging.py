"""The reviewers' table of judgements: where it is, and the record beside it of the evidence under each judgement."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from everyarm.checks.certainty.overruling import Reviewer, require_known_treatments
from everyarm.core.errors import InputError, as_note, refusal, refuse_any, unknown
from everyarm.core.files import as_csv, content_of, require_format, write_together
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.readers.finding import lines_in_words
from everyarm.readers.judgements import COLUMNS, OVERALL, Judgement, read_judgements
from everyarm.reports.outcome import Outcome
from everyarm.results.full_fit import FullFit

JUDGEMENTS_FILE = "judgements.csv"
RECORD_FORMAT = 1
Record = dict[str, dict[str, str]]  # by outcome, the evidence under each judged cell


def find_judgements(folders: Iterable[str | Path | None]) -> str | None:
    """The one table in these folders that has been filled in."""
    places = (Path(folder, JUDGEMENTS_FILE) for folder in folders if folder is not None)
    tables = {path.resolve(): path for path in places if path.is_file()}.values()
    filled = {content_of(path): str(path) for path in reversed(tables) if read_judgements(path)}
    if len(filled) > 1:
        raise refusal(f"{quoted(filled.values())} hold different judgements", "Name one with `judgements`.")
    return next(iter(filled.values()), None)


def _record_of(table: Path) -> Path:
    return table.with_name(f"{table.stem}-evidence.json")


def _read_record(path: Path) -> Record:
    if (content := content_of(path)) is None:
        return {}
    try:
        stored = json.loads(content)
        require_format(path, stored["format"], RECORD_FORMAT)
        return {name: dict(cells) for name, cells in stored["evidence"].items()}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise refusal(f'"{path}" is damaged', "Remove it, and review the judgements beside it.") from error


def _names_of(outcome: Outcome) -> list[str]:
    return list(dict.fromkeys(filter(None, (outcome.name, outcome.heading, outcome.title))))


def _is_for(judgement: Judgement, outcome: Outcome) -> bool:
    return judgement.outcome.casefold() in ("", *map(str.casefold, _names_of(outcome)))


@dataclass(frozen=True, eq=False)
class Judged:
    table: Path | None = None
    judgements: Sequence[Judgement] = ()
    record: Record = field(default_factory=dict)
    used: set[Judgement] = field(default_factory=set)

    @classmethod
    def in_table(cls, table: str | None, outcomes: Sequence[Outcome]) -> Self:
        if table is None:
            return cls()
        judgements = read_judgements(table)
        known = list(dict.fromkeys(name for outcome in outcomes for name in _names_of(outcome)))
        strays = (one for one in judgements if not any(_is_for(one, outcome) for outcome in outcomes))
        refuse_any(one.locating(unknown("outcome", one.outcome, known)) for one in strays)
        require_known_treatments(judgements, dict.fromkeys(name for one in outcomes for name in one.data.treatments))
        return cls(Path(table), judgements, _read_record(_record_of(Path(table))))

    def reviewer(self, outcome: Outcome, fit: FullFit) -> Reviewer:
        """An overall rating of the primary estimate says nothing of the one that adds single-arm studies."""
        own, name = [one for one in self.judgements if _is_for(one, outcome)], outcome.name
        if outcome.primary and fit is not outcome.primary:
            own = [one for one in own if one.domain != OVERALL or one.names - set(outcome.primary.treatments)]
            name += ", with single-arm studies"
        return Reviewer(own, self.record.setdefault(name, {}), self.used)

    def _notes(self, *, is_kept: bool) -> Iterator[Note]:
        if idle := [one for one in self.judgements if one not in self.used]:
            lines = lines_in_words([one.line for one in idle])
            text = f'{lines} of "{idle[0].file}" reached no comparison that was rated.'
            yield Caution("option_unused", text).advising("An outcome is rated only if it has `important`.")
        if self.table and self.used and is_kept:
            content = json.dumps({"format": RECORD_FORMAT, "evidence": self.record}, indent=1, ensure_ascii=False)
            try:
                write_together({_record_of(self.table): content.encode()})
            except InputError as refused:
                text = "The evidence under the reviewers' judgements could not be recorded, so a change will not show."
                yield Caution("evidence_not_recorded", text).advising(str(as_note(refused)))

    def finished(self, outcomes: Mapping[str, Outcome], *, is_kept: bool) -> dict[str, Outcome]:
        """Record the evidence if the report `is_kept`, and note what went unused."""
        notes = tuple(self._notes(is_kept=is_kept))
        return {name: replace(outcome, notes=(*outcome.notes, *notes)) for name, outcome in outcomes.items()}


def blank_judgements(outcomes: Sequence[Outcome]) -> dict[str, bytes]:
    """A table to fill in, with a row for the one domain that no rule can judge."""
    names = [one.name if len(outcomes) > 1 else "" for one in outcomes if "important" in one.options]
    rows = [(name, "", "", "reporting_bias", "", "") for name in names]
    return {JUDGEMENTS_FILE: as_csv([COLUMNS, *rows])} if rows else {}
