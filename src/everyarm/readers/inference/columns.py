"""A column's header as words, and the role that they and the shape of its cells propose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from everyarm.core.arrays import Array, Floats
from everyarm.core.numbers import decimal_marks_shown, is_missing, parse_numbers
from everyarm.readers.headers import Header
from everyarm.readers.inference import rules
from everyarm.readers.layouts import FRACTION
from everyarm.readers.packed_cells import LIMITS, WITH_PERCENT, WITH_SPREAD
from everyarm.readers.rows import texts
from everyarm.readers.sheets import Row
from everyarm.readers.vocabulary import NOT_RESULTS

Words = tuple[str, ...]  # as typed
WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]|\d+|%")
LEVEL = re.compile(r"(?<![\d.,])[5-9]\d(?:[.,]\d+)?\s*%")
LONGEST_HEADER, LONGEST_NAME = 12, 3  # in words
LABELS = rules.STUDY_WORDS | rules.TREATMENT_WORDS
ROLE_OF_WORD = {word: role for role, words in reversed(rules.WORDS_OF_ROLE.items()) for word in words}


def folded(words: Sequence[str]) -> Words:
    return tuple(map(str.casefold, words))


def words_of(header: str) -> Words:
    header = re.sub(r"(?i)\bno\.|\bno(?= of\b)|#", " number ", LEVEL.sub(" ", header))
    return tuple(WORD.findall(re.sub(r"(?i)from[\W_]*baseline", "", header))[:LONGEST_HEADER])


def _named_runs(words: Words) -> Iterator[tuple[str, range]]:
    """The role of each run of words that names one, and its place. Longer runs come first, and use their words up."""
    lower, used = folded(words), set[int]()
    for length in range(LONGEST_NAME, 0, -1):
        for start in range(len(words) - length + 1):
            run, name = range(start, start + length), "".join(lower[start : start + length])
            is_conjunction = words[start] == "or" and 0 < start < len(words) - 1
            following = lower[start + 1] if start + 1 < len(words) else "events"
            is_of_events = ROLE_OF_WORD.get(following) in ("events", "n") or rules.CLINICAL_EVENT.fullmatch(following)
            if name in ("non", "not", "without") and not is_of_events:  # as in non-fatal
                continue
            is_unit = name in ("d", "m", "y") and start > 0 and words[start - 1].isdigit()
            is_stray_letter = is_unit or (len(name) == 1 and name != "n" and 0 < start < len(words) - 1)
            is_split_by_chance = length > 1 and len(name) < 4 and not name[-1].isdigit()
            if (
                name in ROLE_OF_WORD
                and used.isdisjoint(run)
                and not (is_conjunction or is_stray_letter or is_split_by_chance)
            ):
                used.update(run)
                yield ROLE_OF_WORD[name], run


@dataclass(frozen=True, eq=False)
class Column:
    """Or, where a row holds several groups, one column of each, with their cells one after another."""

    places: tuple[int, ...]
    words: Words
    cells: Array
    decimal: str
    is_chosen: bool  # by the user
    is_beside_r: bool = False  # as n_resp is beside r_resp, which makes it a size
    follows_a_trait: bool = False  # so that a bare "SD" is more likely that of the age

    @cached_property
    def given(self) -> list[str]:
        return [text for text in self.cells.tolist() if not is_missing(text)]

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        return 2 * sum(map(bool, map(pattern.fullmatch, self.given))) > len(self.given)

    @cached_property
    def numbers(self) -> Floats:
        firsts = [re.split(r"\s*(?:[(\[±/]|\+/?-)", text)[0] for text in self.cells.tolist()]
        return parse_numbers(texts(firsts), self.decimal)[0]

    @cached_property
    def is_numeric(self) -> bool:
        return 2 * (~np.isnan(self.numbers)).sum() > len(self.given)

    @cached_property
    def _runs(self) -> list[tuple[str, range]]:
        return list(_named_runs(self.words))

    @property
    def _numbers_rows(self) -> bool:
        return len(self.numbers) > 3 and bool((np.diff(self.numbers) == 1).all()) and self.numbers[0] <= 1

    @property
    def _could_be_counts(self) -> bool:
        return not self._numbers_rows and 2 * (np.nan_to_num(self.numbers) % 1 > 0).sum() <= len(self.given)

    @cached_property
    def role(self) -> str | None:
        named = {role for role, _ in self._runs}
        if self.is_beside_r:
            return "n"
        if self.mostly(FRACTION):
            return None if NOT_RESULTS.search("".join(folded(self.words))) else "fraction"
        if self.mostly(WITH_SPREAD) and "mean" in named and len(spread := named & {"sd", "se"}) == 1:
            return f"mean_and_{spread.pop()}"
        if self.mostly(LIMITS) and "median" in named:
            is_of_quartiles = not named.isdisjoint(("iqr", "lower_quartile"))
            is_of_range = not named.isdisjoint(("range", "minimum"))
            return "median_and_iqr" if is_of_quartiles else "median_and_range" if is_of_range else None
        if self.has(rules.DOUBTFUL) or {"sd", "se"} <= named:
            return None
        if named == {"events"} and all(len(name) == 1 for name in self.named_by) and not self._could_be_counts:
            return None  # Cohen's d, or the X over R's row numbers
        return next((role for role in rules.WORDS_OF_ROLE if role in named), None)

    @cached_property
    def outcome(self) -> Words:
        """The words that are left once the role's are taken. They say what is measured."""
        of_events = [run for role, run in self._runs if role == "events"]
        kept = of_events[:-1] if self.role == "events" else []  # in d.x, the d is for deaths
        used = {at for _, run in self._runs if run not in kept for at in run}
        is_limit = self.role in ("lower", "upper", "interval") or any(role == "interval" for role, _ in self._runs)
        return tuple(
            word
            for at, word in enumerate(self.words)
            if at not in used and word.casefold() not in rules.FILLERS and not (is_limit and word in ("90", "95", "99"))
        )

    @cached_property
    def subject(self) -> frozenset[str]:
        """The outcome's words, in any order and case."""
        return frozenset(folded(self.outcome))

    @cached_property
    def named_by(self) -> list[str]:
        """The names of roles that its header has."""
        return ["".join(folded(self.words[run.start : run.stop])) for _, run in self._runs]

    def has(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(folded(self.words))

    def is_headed_as(self, label: frozenset[str]) -> bool:
        return self.has(label) and set(folded(self.words)) <= label | rules.LABEL_WORDS

    def speaks_of(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, folded(self.words)))

    @cached_property
    def is_trait(self) -> bool:
        if self.is_chosen:
            return False
        header = " ".join(folded(self.words))
        has_count_first = self.role == "fraction" or (self.mostly(WITH_PERCENT) and not re.search(r"%.*\bn\b", header))
        return self.has(rules.TRAITS) or ("%" in header and not has_count_first) or bool(re.search(r"\bper \d", header))

    @cached_property
    def names_an_event(self) -> bool:
        """Such as "deaths" or "n with major bleeding", and nothing more."""
        others = [word for word in folded(self.outcome) if not rules.CLINICAL_EVENT.fullmatch(word)]
        return len(others) < len(self.outcome) and all(
            word in rules.OF_CLINICAL_EVENTS or word.isdigit() for word in others
        )

    @cached_property
    def could_be_anything(self) -> bool:
        """Numbers under a header that says nothing against their being a result."""
        numbers = self.numbers[~np.isnan(self.numbers)]
        if not self.is_numeric or self.is_trait or self.has(rules.FACTS) or self.is_headed_as(LABELS):
            return False
        are_years = rules.CALENDAR_YEARS[0] <= numbers.min() and numbers.max() <= rules.CALENDAR_YEARS[1]
        return not are_years and not self._numbers_rows


def columns_of(header: Header, body: list[Row]) -> list[Column]:
    """Those that hold something, and that the user has not set aside. One that was given a role is headed by that."""
    width = len(header.cells)
    table = texts([(row + ("",) * width)[:width] for row in body if 2 * len(row) > width]).reshape(-1, width)
    decimal = "," if decimal_marks_shown(set(table.ravel().tolist()), whole=False) == {","} else "."
    columns = [
        Column((at,), words_of(key if at in header.chosen else cell), table[:, at], decimal, at in header.chosen)
        for at, (cell, key) in enumerate(zip(header.cells, header.keys))
        if key
    ]
    columns = [column for column in columns if column.given]
    columns = _with_stubs_parted(columns)
    if {("m",), ("f",)} <= {folded(one.words) for one in columns}:  # men and women
        columns = [one for one in columns if one.is_chosen or folded(one.words) not in (("m",), ("f",))]
    after_traits = {
        one.places[0] + 1 for one in columns if one.is_trait and (one.role == "mean" or one.has(rules.AVERAGED_TRAITS))
    }
    return _with_meanings_of_n([replace(one, follows_a_trait=one.places[0] in after_traits) for one in columns])


def _with_stubs_parted(columns: list[Column]) -> list[Column]:
    """rcure and ncure are "r cure" and "n cure"."""
    firsts = {one.words[0] for one in columns if one.words}
    paired = {word[1:] for word in firsts if len(word) > 3 and word[0] == "n" and f"r{word[1:]}" in firsts}
    return [
        replace(one, words=(one.words[0][0], one.words[0][1:], *one.words[1:]))
        if one.words and one.words[0][0] in "rn" and one.words[0][1:] in paired
        else one
        for one in columns
    ]


def _with_meanings_of_n(columns: list[Column]) -> list[Column]:
    """Beside N it counts the events, and beside r the patients. With means, n and N are more likely both sizes."""
    typed, has_means = {one.words for one in columns}, any(one.role == "mean" for one in columns)

    def swapped(words: Words, new: str) -> Words:
        return tuple(new if word == "n" else word for word in words)

    def settled(column: Column) -> Column:
        if "n" in column.words and swapped(column.words, "r") in typed:
            return replace(column, is_beside_r=True)
        if "n" in column.words and swapped(column.words, "N") in typed and not has_means:
            return replace(column, words=swapped(column.words, "events"))
        return column

    return list(map(settled, columns))
