"""The reviewer's judgements over the proposed ones, and whether the evidence under them has changed."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from everyarm.checks.certainty.domains import Proposed
from everyarm.core.errors import refuse_any, unknown
from everyarm.core.notes import Caution, Note
from everyarm.readers.finding import lines_in_words
from everyarm.readers.judgements import NOT_ASSESSED, Judgement


class Evidence(NamedTuple):
    """What the rules made of a cell."""

    judgement: str
    reason: str
    numbers: list[float]


class Cell(NamedTuple):
    """One domain of one comparison, or its overall rating."""

    proposed: Proposed
    own: Judgement | None = None
    earlier: str | None = None  # the evidence when the reviewer judged it, if that has changed

    @property
    def judgement(self) -> str:
        return (self.own or self.proposed).judgement

    @property
    def reason(self) -> str:
        if self.own is None:
            return self.proposed.reason
        given = self.own.reason or "No reason was given."
        sentences = [f"The reviewers' judgement: {given if given[-1] in '.!?' else given + '.'}"]
        if self.proposed.judgement not in (NOT_ASSESSED, self.own.judgement):
            sentences.append(f'The rule gave "{self.proposed.judgement}".')
        if self.earlier is None:
            return " ".join([*sentences, self.proposed.reason])
        changed = f"The evidence has changed since. Then: {self.earlier} Now: {self.proposed.reason}"
        return " ".join([*sentences, changed])


def require_known_treatments(judgements: Iterable[Judgement], known: Collection[str]) -> None:
    refuse_any(
        one.locating(unknown("treatment", name, list(known)))
        for one in judgements
        for name in sorted(one.names.difference(known))
    )


@dataclass(frozen=True, eq=False)
class Reviewer:
    """Of one outcome."""

    judgements: Collection[Judgement] = ()
    evidence: dict[str, Evidence] = field(default_factory=dict)  # under each cell when it was first judged
    used: set[Judgement] = field(default_factory=set)

    @cached_property
    def _by_cell(self) -> dict[tuple[frozenset[str], str], list[Judgement]]:
        by_cell: dict[tuple[frozenset[str], str], list[Judgement]] = {}
        for one in self.judgements:
            by_cell.setdefault((one.names, one.domain), []).append(one)
        return by_cell

    def _judgement_of(self, pair: tuple[str, str], domain: str) -> Judgement | None:
        """The one that names most treatments; and of those, one that names the outcome."""
        for named in [pair], [pair[:1], pair[1:]], [()]:
            found = [one for names in named for one in self._by_cell.get((frozenset(names), domain), ())]
            if found := [one for one in found if one.outcome] or found:
                first = found[0]
                text = f'the {domain} of "{pair[0]}" against "{pair[1]}" is judged otherwise on line {first.line}'
                remedy = "Keep one, or add a row that names both treatments."
                refuse_any(one.problem(text, remedy) for one in found if one.judgement != first.judgement)
                self.used.update(found)
                return first
        return None

    def cell(self, pair: tuple[str, str], domain: str, proposed: Proposed) -> Cell:
        if not self.judgements or (own := self._judgement_of(pair, domain)) is None:
            return Cell(proposed)
        key = json.dumps([*sorted(pair), domain, own.judgement, own.reason], ensure_ascii=False)
        now = Evidence(proposed.judgement, proposed.reason, np.clip(proposed.numbers, -1e300, 1e300).tolist())
        then = self.evidence.setdefault(key, now)
        is_alike = then.judgement == now.judgement and len(then.numbers) == len(now.numbers)
        is_same = is_alike and np.allclose(then.numbers, now.numbers, rtol=0, atol=proposed.slack)
        return Cell(proposed, own, None if is_same else then.reason)


def unused_notes(judgements: Sequence[Judgement], used: Collection[Judgement]) -> Iterator[Note]:
    if idle := [one for one in judgements if one not in used]:
        lines = lines_in_words([one.line for one in idle])
        yield Caution("option_unused", f'{lines} of "{idle[0].file}" reached no comparison that was rated.')
