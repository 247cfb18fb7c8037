"""The conditions of `where`, and the rows that fail them."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from everyarm.core.arrays import Array, Flags, Ints
from everyarm.core.errors import Problem, refusal, unknown
from everyarm.core.notes import Note
from everyarm.core.numbers import parse_number, parse_numbers
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.rating_names import level_of, meaning_of
from everyarm.readers.rows import in_every_row_of_study

Conditions = Sequence[str] | Mapping[str, Sequence[str]]
ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _conditions(where: Conditions) -> Iterator[tuple[str, str, list[str]]]:
    """Equalities on one column are alternatives; all else must hold together."""
    if isinstance(where, Mapping):
        yield from ((name, "=", list(values)) for name, values in where.items())
        return
    equal: dict[str, list[str]] = {}
    for text in where:
        if (found := re.fullmatch(r"\s*(.+?)\s*(==?|!=|<=?|>=?)\s*(.*?)\s*", text)) is None:
            raise refusal(f'the condition "{text}" cannot be read', 'Write it as in "region=Europe" or "year>=2000".')
        if found[2] in ("=", "=="):
            equal.setdefault(found[1], []).append(found[3])
        else:
            yield found[1], found[2], [found[3]]
    yield from ((name, "=", values) for name, values in equal.items())


def condition_problems(where: Conditions, tables: list[dict[str, Array]]) -> Iterator[Problem]:
    """Conditions that do not suit these tables' columns, taken together."""
    names = list(dict.fromkeys(name for columns in tables for name in columns))
    for name, relation, values in _conditions(where):
        if name not in names:
            yield unknown("covariate", name, names)
            continue
        texts = np.concatenate([columns[name] for columns in tables if name in columns])
        if relation not in ORDERINGS:
            known = sorted(set(texts.tolist()) - {""})
            yield from (
                unknown(f'value of "{name}" called', one, known)
                for one in values
                if not _equals(name, texts, one).any()
            )
        elif parse_numbers(texts)[1].any() or np.isnan(parse_number(values[0], ".")):
            found = f'"{name} {relation} {values[0]}" compares what are not all numbers'
            yield Problem(found, "Use = or != for text.")


def _equals(name: str, texts: Array, value: str) -> Flags:
    """A rating is the same however it is spelt."""
    if (meaning := meaning_of(name)) and meaning.is_sure and (level := level_of(value, meaning.topic)):
        return np.array([level_of(text, meaning.topic) == level for text in texts.tolist()], dtype=bool)
    return (texts == value) | (parse_numbers(texts)[0] == parse_number(value, "."))


def _meets(name: str, texts: Array, study: Ints, relation: str, values: list[str]) -> Flags:
    # A study's one value is often typed on its first row alone. Where its arms differ, a blank does not apply.
    given: list[set[str]] = [set() for _ in range(study.max() + 1)]
    for at, text in zip(study[texts != ""].tolist(), texts[texts != ""]):
        given[at].add(text)
    texts = np.array(
        [text or (min(given[at]) if len(given[at]) == 1 else "") for at, text in zip(study, texts)], dtype=object
    )
    exempt = (texts == "") & np.array([len(values) > 1 for values in given])[study]
    if relation in ORDERINGS:
        return ORDERINGS[relation](parse_numbers(texts)[0], parse_number(values[0], ".")) | exempt
    return (np.any([_equals(name, texts, value) for value in values], axis=0) == (relation == "=")) | exempt


def columns_tested(where: Conditions) -> list[str]:
    return list(dict.fromkeys(name for name, _, _ in _conditions(where)))


def failures(where: Conditions, columns: Mapping[str, Array], studies: Array) -> tuple[Flags, list[Note]]:
    """The rows that fail a condition on one of these columns. `studies` names each row's."""
    failed, notes = np.zeros(len(studies), dtype=bool), []
    study = np.unique(studies.astype(str), return_inverse=True)[1]
    for name, relation, values in (one for one in _conditions(where) if one[0] in columns):
        fails = ~_meets(name, columns[name], study, relation, values)
        whole = in_every_row_of_study(studies, fails)
        purpose = f"to keep only {name} {relation} {' or '.join(values)}"
        if names := list(dict.fromkeys(studies[whole].tolist())):
            notes.append(
                Note("study_not_selected", f"{studies_in_words(names, 'was', 'were')} left out, {purpose}.", names)
            )
        if names := list(dict.fromkeys(studies[fails & ~whole].tolist())):
            notes.append(Note("arms_not_selected", f"Rows of {quoted(names)} were left out, {purpose}.", names))
        failed |= fails
    return failed, notes
