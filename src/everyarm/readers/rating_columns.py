"""Which of a table's columns rate the studies, by their headers, their cells and their neighbours."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from everyarm.core.numbers import is_missing
from everyarm.data.rating_names import REMARK, Meaning, Topic, level_of, meaning_of

FEWEST_DOMAINS, FEWEST_IN_NUMBERS = 3, 5  # from which headers such as D1 are taken for those of a tool
TELLING_WORD = re.compile(r"(?i)concern|risk|unclear")
NEARLY_A_RATING = re.compile(r"(?i).{0,20}\b(low|high|unclear|concerns)\b.{0,30}")
SYMBOLS = "+", "!", "x", "X"  # they show that a column rates, though tools differ in what they mean
Columns = Mapping[str, Collection[str]]


def _filled(cells: Collection[str]) -> dict[str, int]:
    return {text: count for text, count in Counter(cells).items() if not is_missing(text)}


def is_mostly_ratings(cells: Collection[str], topic: Topic = "rob", *, in_words: bool = False) -> bool:
    filled = _filled(cells)
    known = [text for text in filled if level_of(text, topic) is not None or text in SYMBOLS]
    counted = sum(filled[text] for text in known if not (in_words and text[0].isdigit()))
    return 2 * counted >= sum(filled.values()) > 0


def _evident(columns: Columns, meanings: Mapping[str, Meaning]) -> set[str]:
    found = {name for name, one in meanings.items() if one.is_sure and is_mostly_ratings(columns[name], one.topic)}
    unsure = [name for name, one in meanings.items() if not one.is_sure]
    in_words = {name for name in unsure if is_mostly_ratings(columns[name], in_words=True)}
    in_numbers = {name for name in unsure if (texts := _filled(columns[name])) and texts.keys() <= {"1", "2", "3"}}
    found |= in_numbers if len(in_numbers) >= FEWEST_IN_NUMBERS else set()
    domains = {name for name in found | in_words if meanings[name].domain and meanings[name].topic == "rob"}
    if len(domains) >= FEWEST_DOMAINS or domains & found:
        return found | in_words
    overall = (name for name in in_words if not meanings[name].domain)
    return found | {name for name in overall if any(map(TELLING_WORD.search, set(columns[name])))}


def _may_be_a_domain(cells: Collection[str], meaning: Meaning | None) -> bool:
    if meaning is None:
        return is_mostly_ratings(cells, in_words=True)
    return any(NEARLY_A_RATING.fullmatch(text) or (meaning.is_sure and level_of(text, "rob")) for text in set(cells))


def rating_columns(columns: Columns) -> dict[str, Meaning]:
    """Where the worst domain must stand for the study, any column that may be one counts: it could be the worst."""
    meanings = {header: meaning for header in columns if (meaning := meaning_of(header))}
    found = _evident(columns, meanings)
    of_bias = [meanings[name].domain for name in found if meanings[name].topic == "rob"]
    if of_bias and all(of_bias):
        others = (name for name in columns if not REMARK.search(name))
        found |= {name for name in others if _may_be_a_domain(columns[name], meanings.get(name))}
    return {name: meanings.get(name, Meaning("rob", name, is_sure=False)) for name in columns if name in found}
