"""What a header says: in "Age (years), mean (SD)", a name, a unit and two statistics."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from everyarm.readers.vocabulary import plain_form


def _by_word(**meanings: str) -> dict[str, str]:
    return {word: meaning for meaning, spellings in meanings.items() for word in spellings.split()}


STATISTICS = _by_word(
    mean="mean avg average",
    sd="sd std stdev stddev",
    se="se sem stderr",
    median="median",
    proportion="prop proportion fraction share",
    percent="% pct perc percent percentage",
    count="n no count number",
    extremes="iqr range min max minimum maximum q1 q3",
)
UNITS = _by_word(
    years="years year yrs yr y",
    months="months month mo mos mths",
    weeks="weeks week wk wks",
    days="days day",
    hours="hours hrs",
    kg="kg",
    lb="lb lbs",
    cm="cm",
    mm="mm",
    mmHg="mmhg",
)
QUALIFIERS = {*STATISTICS, *UNITS, "in", "of"}
COMPOUND_UNIT = re.compile(r"(?i)[(\[](?!n/n\b)([^()\[\]+]+/[^()\[\]]+)[)\]]")  # as in (mg/dL)
# These tell "age > 65" from "age < 65", and "ER+" from "ER-".
SIGNS = {">=|≥": "ge", "<=|≤": "le", ">": "gt", "<": "lt", r"\+": "plus", r"(?<!\s)-(?=$|[\s_,(])|^-": "minus"}
SIGN = re.compile("|".join(f"(?P<{word}>{pattern})" for pattern, word in SIGNS.items()))


class Heading(NamedTuple):
    key: str
    statistics: frozenset[str]
    unit: str | None


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|±|\+/-", " ", plain_form(text))
    return re.findall(r"[^\W_]+|%", SIGN.sub(lambda sign: f" {sign.lastgroup} ", spaced).casefold())


def key_for(text: str) -> str:
    return "".join(words_of(text))


def readings(header: str) -> Iterator[Heading]:
    """From the longest name, since a covariate can itself be called "mean_bp"."""
    compound = COMPOUND_UNIT.search(header)
    parts = words_of(COMPOUND_UNIT.sub(" ", header))
    spans = [(start, stop) for start in range(min(len(parts), 4)) for stop in range(start + 1, len(parts) + 1)]
    for start, stop in sorted(spans, key=lambda span: span[0] - span[1]):
        if QUALIFIERS.issuperset(around := parts[:start] + parts[stop:]):
            unit = compound[1].casefold().replace(" ", "") if compound else None
            unit = next((UNITS[word] for word in around if word in UNITS), unit)
            statistics = frozenset(STATISTICS[word] for word in around if word in STATISTICS)
            yield Heading("".join(parts[start:stop]), statistics, unit)


def shortest_reading(header: str) -> Heading:
    return min(
        (one for one in readings(header) if one.key not in QUALIFIERS),
        key=lambda one: len(one.key),
        default=Heading(key_for(header), frozenset(), None),
    )
