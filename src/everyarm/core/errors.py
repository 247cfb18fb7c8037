"""Refusals: what is wrong, where, and what to do about it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any

from everyarm.core.notes import Note
from everyarm.core.words import in_words, quoted

MOST_PROBLEMS_SHOWN = 200
MOST_CHOICES_SHOWN = 12

Settling = Mapping[str, Any]  # options to add, which say how to read what was ambiguous


@dataclass(frozen=True)
class Problem:
    found: str
    remedy: str
    study: str | None = None
    column: str | None = None
    lines: tuple[int, ...] = ()
    file: str | None = None
    choices: Sequence[Settling] = field(default=(), compare=False)

    def __str__(self) -> str:
        place = [f'file "{self.file}"'] if self.file else []
        if self.study:
            place.append(f'study "{self.study}"')
        if self.column:
            place.append(f'column "{self.column}"')
        if self.lines:
            lines = [str(line) for line in sorted(set(self.lines))]
            place.append(("line " if len(lines) == 1 else "lines ") + in_words(lines, most=12))
        text = f"{', '.join(place)}: {self.found}" if place else self.found
        return f"{text[0].upper()}{text[1:]}. {self.remedy}"


class InputError(ValueError):
    """Input that is impossible or ambiguous, or that the chosen analysis cannot fit. `problems` lists every cause."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    @property
    def choices(self) -> list[Settling]:
        """Each plausible reading of ambiguous input, as the options that would choose it."""
        distinct = {repr(choice): choice for problem in self.problems for choice in problem.choices}
        return list(distinct.values())[:MOST_CHOICES_SHOWN]

    def __str__(self) -> str:
        keywords = [", ".join(f"{name}={value!r}" for name, value in one.items()) for one in self.choices]
        return "\n    ".join([f"{self.causes}\nAdd whichever is right:", *keywords]) if keywords else self.causes

    @property
    def causes(self) -> str:
        """The problems and their remedies, in words."""
        if len(self.problems) == 1:
            return str(self.problems[0])
        lines = [f"- {problem}" for problem in self.problems[:MOST_PROBLEMS_SHOWN]]
        if len(self.problems) > MOST_PROBLEMS_SHOWN:
            lines.append(f"... and {len(self.problems) - MOST_PROBLEMS_SHOWN:,} more.")
        return "\n".join([f"{len(self.problems):,} problems:", *lines])


def refusal(found: str, remedy: str, choices: Iterable[Settling] = ()) -> InputError:
    return InputError(Problem(found, remedy, choices=tuple(choices)))


def as_note(refused: InputError, code: str = "refused", lead: str = "") -> Note:
    """With its remedies as advice, and each file by its name alone, since a report is for others to read."""
    bare = (replace(one, remedy="", file=one.file and Path(one.file).name) for one in refused.problems)
    remedies = dict.fromkeys(problem.remedy for problem in refused.problems)
    return Note(code, lead + " ".join(str(one).strip() for one in bare)).advising(" ".join(remedies))


def each_of(option: str, values: Iterable[Any]) -> tuple[Settling, ...]:
    """The choices that one option gives."""
    return tuple({option: value} for value in values)


def refuse_any(*groups: Iterable[Problem]) -> None:
    if problems := list(dict.fromkeys(chain(*groups))):
        raise InputError(*sorted(problems, key=lambda problem: (problem.file or "", min(problem.lines, default=0))))


def unknown(what: str, given: object, known: Sequence[str]) -> Problem:
    """A name that is not one of `known`, with the nearest that is."""
    by_lower_case = {name.casefold(): name for name in known}
    nearest = get_close_matches(str(given).casefold(), by_lower_case, n=1, cutoff=0.5)
    guess = f'Did you mean "{by_lower_case[nearest[0]]}"? ' if nearest else ""
    choices = f"Choose from {quoted(known, 'or', most=12)}." if known else "There is none to choose from."
    return Problem(f'there is no {what} "{given}"', guess + choices)


class Problems(list[Problem]):
    @contextmanager
    def gathered(self, file: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as refused:
            self.extend(replace(one, file=one.file or file) for one in refused.problems)
