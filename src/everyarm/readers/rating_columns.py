"""Which of a table's columns rate the studies, by their headers, their cells and their neighbours."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping

from everyarm.core.numbers import is_missing
from everyarm.data.rating_names import NUMBERED_DOMAIN, REMARK, Meaning, Topic, level_of, meaning_of

FEWEST_DOMAINS, FEWEST_IN_NUMBERS = 3, 5  # from which headers such as D1 are taken for those of a tool
TELLING_WORD = re.compile(r"(?i)concern|risk|unclear")
TELLING_HEADER = re.compile(r"(?i)\d|bias|sequence|conceal|blind|random|deviation|outcome.data|confound")
NEARLY_A_RATING = re.compile(r"(?i).{0,20}\b(low|high|unclear|concerns|serious|critical)\b")
SYMBOLS = "+", "!", "x", "X"  # they show that a column rates, though tools differ in what they mean
Columns = Mapping[str, Collection[str]]


def _filled(cells: Collection[str]) -> dict[str, int]:
    return {text: count for text, count in Counter(cells).items() if not is_missing(text)}


def is_mostly_ratings(cells: Collection[str], topic: Topic = "rob", *, in_words: bool = False) -> bool:
    filled = _filled(cells)
    known = [text for text in filled if level_of(text, topic) is not None or text in SYMBOLS]
    counted = sum(filled[text] for text in known if not (in_words and text[0].isdigit()))
    return 2 * counted >= sum(filled.values()) > 0


def _has_telling_word(header: str, cells: Collection[str]) -> bool:
    """Under "overall risk", a "high risk" may well be the patients'."""
    words = {found[0].casefold() for text in set(cells) if (found := TELLING_WORD.search(text))}
    return any(word not in header.casefold() or "bias" in header.casefold() for word in words)


def _evident(columns: Columns, meanings: Mapping[str, Meaning]) -> set[str]:
    found = {name for name, one in meanings.items() if one.is_sure and is_mostly_ratings(columns[name], one.topic)}
    unsure = [name for name, one in meanings.items() if not one.is_sure]
    in_words = {name for name in unsure if is_mostly_ratings(columns[name], in_words=True)}
    in_numbers = {name for name in unsure if (texts := _filled(columns[name])) and texts.keys() <= {"1", "2", "3"}}
    found |= in_numbers if len(in_numbers) >= FEWEST_IN_NUMBERS else set()
    domains = {name for name in found | in_words if meanings[name].domain and meanings[name].topic == "rob"}
    telling = {name for name in in_words if _has_telling_word(name, columns[name])}
    if domains & found or (len(domains) >= FEWEST_DOMAINS and (telling or any(map(TELLING_HEADER.search, domains)))):
        return found | in_words
    return found | (telling - domains)


def _is_a_tools(header: str, meaning: Meaning) -> bool:
    return bool(NUMBERED_DOMAIN.fullmatch(header)) or meaning.is_overall_bias


def _by_study(cells: Collection[str], studies: Collection[Hashable]) -> list[tuple[Hashable, str]]:
    return [(study, text) for study, text in set(zip(studies, cells)) if not is_missing(text)]


def _may_be_a_domain(header: str, cells: Collection[str], studies: Collection[Hashable]) -> bool:
    is_nearly_one = any(map(NEARLY_A_RATING.match, set(cells)))
    if meaning := meaning_of(header):
        is_failed = TELLING_HEADER.search(header) and "no" in map(str.casefold, set(cells))  # as RoB 1 first had it
        return bool(is_nearly_one or is_failed) or (
            meaning.is_sure and any(level_of(text, "rob") for text in set(cells))
        )
    if "algorithm" in header.casefold() or not (is_nearly_one and is_mostly_ratings(cells, in_words=True)):
        return False
    if REMARK.search(header) and any(level_of(text, "rob") is None for text in set(cells)):
        return False
    return len(filled := _by_study(cells, studies)) == len(dict(filled))  # unlike a dose, it is the same in each arm


def rating_columns(columns: Columns, studies: Collection[Hashable]) -> dict[str, Meaning]:
    """Where the worst domain must stand for a study, any column that may be one counts: it could be the worst.

    `studies` tells whose each row is.
    """
    meanings = {header: meaning for header in columns if (meaning := meaning_of(header))}
    found = _evident(columns, meanings)
    domains = [name for name in found if meanings[name].topic == "rob" and meanings[name].domain]
    if len(domains) >= FEWEST_DOMAINS:
        found |= {name for name, one in meanings.items() if _is_a_tools(name, one) and any(columns[name])}
    if domains:
        overall = (name for name in found if meanings[name].is_overall_bias)
        if {study for name in overall for study, _ in _by_study(columns[name], studies)} != set(studies):
            found |= {name for name in columns if _may_be_a_domain(name, columns[name], studies)}
    return {name: meanings.get(name, Meaning("rob", name, is_sure=False)) for name in columns if name in found}
