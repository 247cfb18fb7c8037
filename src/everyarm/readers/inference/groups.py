"""Headers that come in sets, as x.e and n.e do beside x.c and n.c: each tag marks one group's columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from everyarm.readers.inference import rules
from everyarm.readers.inference.columns import ROLE_OF_WORD, Column, Words, folded
from everyarm.readers.vocabulary import CONTROL, TIME_POINT

MOST_GROUPS = 50


class Groups(NamedTuple):
    tags: tuple[Words, ...]  # in the order of their columns
    columns: list[Column]  # headed without the tags

    @property
    def are_numbered(self) -> bool:
        return all(tag[0].isdigit() and folded(tag[1:]) in ((), ("i",)) for tag in self.tags)

    @property
    def have_control(self) -> bool:
        return any(map(_is_control, self.tags))

    @property
    def has_control_first(self) -> bool:
        return _is_control(self.tags[0])

    @property
    def names(self) -> tuple[str, ...]:
        if self.are_numbered:
            return tuple(f"group {tag[0]}" for tag in self.tags)
        names = [" ".join(tag) for tag in self.tags]
        if len(names) == 2 and any(name.casefold() in rules.EXPERIMENTAL for name in names) and self.have_control:
            return tuple(_in_full(name) for name in names)
        return tuple(names)


def _in_full(name: str) -> str:
    if name.casefold() in rules.EXPERIMENTAL:
        return "experimental"
    return "control" if len(name) < 5 and name.casefold().startswith("c") else name


def _is_control(tag: Words) -> bool:
    return any(word == "ci" or CONTROL.fullmatch(word) for word in folded(tag))


def _splits(column: Column, run_in: frozenset[str]) -> Iterator[tuple[Words, Words]]:
    """Each way to take a tag out of its header, with what is left."""

    def is_a_tag(word: str) -> bool:
        return word.casefold() in run_in

    words = tuple(word for word in column.words if word.casefold() not in ("arm", "group")) or column.words
    for start in range(len(words)):
        for stop in range(start + 1, len(words) + 1):
            yield words[start:stop], words[:start] + words[stop:]
    if len(words) == 1 and len(words[0]) == 2:
        yield (words[0][1],), (words[0][0],)
    for tag in sorted(run_in) if words else ():
        first, last = words[0], words[-1]
        if last.casefold().endswith(tag) and not is_a_tag(last):
            yield (last[-len(tag) :],), (*words[:-1], last[: -len(tag)])
        if first.casefold().startswith(tag) and not is_a_tag(first):
            yield (first[: len(tag)],), (first[len(tag) :], *words[1:])


def _could_be_a_group(tag: Words) -> bool:
    lower = folded(tag)
    names_a_role = any(
        word in ROLE_OF_WORD and len(word) > 1 and word not in ("non", *rules.RUN_IN_TAGS, *rules.LOOSE_LIMITS)
        for word in lower
    )
    names_an_outcome = all(rules.CLINICAL_EVENT.fullmatch(word) or rules.ATTRITION.fullmatch(word) for word in lower)
    barred = (rules.TRAITS | rules.OCCASIONS | {"n", "%"}) - ({"dose"} if len(tag) > 1 else set())
    return not (names_a_role or names_an_outcome or TIME_POINT.fullmatch("".join(lower))) and barred.isdisjoint(lower)


def _stacked(stem: Words, columns: list[Column]) -> Column:
    return replace(
        columns[0],
        places=tuple(column.places[0] for column in columns),
        words=stem,
        cells=np.concatenate([column.cells for column in columns]),
        is_chosen=any(column.is_chosen for column in columns),
    )


def groups_among(columns: list[Column]) -> list[Groups]:
    """Each set of tags that could mark the groups. Numbers, or a word for a control, outweigh any other."""
    by_stem: defaultdict[Words, dict[Words, Column]] = defaultdict(dict)
    typed_stems: dict[Words, Words] = {}
    typed_tags: dict[Words, Words] = {}
    beside_totals = {
        "".join(word.partition("total")[::2]) for one in columns for word in folded(one.words) if "total" in word
    }
    for column in columns:
        for tag, stem in _splits(column, rules.RUN_IN_TAGS | beside_totals - {""}):
            if _could_be_a_group(tag):
                key = tuple(sorted(word for word in folded(stem) if word not in rules.FILLERS))
                if column not in by_stem[key].values():  # a whole word comes before a tag that is run into one
                    by_stem[key].setdefault(folded(tag), column)
                    typed_stems.setdefault(key, stem)
                    typed_tags.setdefault(folded(tag), tag)
    shared = {stem: by_tag for stem, by_tag in by_stem.items() if len(by_tag) > 1}

    candidates: dict[frozenset[Words], Groups] = {}
    for stem, by_tag in shared.items():
        anchor = _stacked(typed_stems[stem], list(by_tag.values()))
        if anchor.is_trait or not (
            anchor.role or anchor.speaks_of(rules.CLINICAL_EVENT) or by_tag.keys() == {("t",), ("c",)}
        ):
            continue
        # A column such as n_sites has a tag that nothing else has.
        tags = [
            tag
            for tag in by_tag
            if anchor.role == "fraction" or any(tag in other for key, other in shared.items() if key != stem)
        ]
        if 1 < len(tags) <= MOST_GROUPS and sum(map(_is_control, tags)) < 2 and frozenset(tags) not in candidates:
            sets = [
                _stacked(typed_stems[key], [one[tag] for tag in tags])
                for key, one in shared.items()
                if one.keys() >= set(tags)
            ]
            candidates[frozenset(tags)] = Groups(tuple(typed_tags[tag] for tag in tags), sets)
    found = list(candidates.values())
    return [one for one in found if one.have_control] or [one for one in found if one.are_numbered] or found
