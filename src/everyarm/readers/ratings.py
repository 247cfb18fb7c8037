"""Which of the data's other columns rate the studies, and whether every rating can be read."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from everyarm.core.arrays import Array
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.rating_names import LEVELS, TOPICS, UNRATED, Meaning, Topic, level_of, meaning_of
from everyarm.data.ratings import ratings_of, studies_at
from everyarm.readers.rows import Rows
from everyarm.readers.spec import ReadSpec
from everyarm.readers.vocabulary import key_of

FEWEST_DOMAINS, FEWEST_IN_NUMBERS = 3, 5  # from which headers such as D1 are taken for those of a tool
TELLING_WORD = re.compile(r"(?i)concern|risk|unclear")
NOTE_CODES = "ratings_read", "study_unrated", "not_ratings"
REMEDY = "Enter low, some concerns or high, or 1, 2 or 3, and leave it blank if it is not known."


def _filled(cells: Collection[str]) -> list[str]:
    return [text for text in cells if not is_missing(text)]


def _is_mostly_ratings(cells: Collection[str], topic: Topic, *, in_words: bool = False) -> bool:
    known = {text for text in set(cells) if level_of(text, topic) is not None and not (in_words and text[:1].isdigit())}
    filled = _filled(cells)
    return 2 * sum(text in known for text in filled) >= len(filled) > 0


def rating_columns(columns: Mapping[str, Collection[str]]) -> dict[str, Meaning]:
    """Those whose headers and cells both say so. One that is blank counts beside others, as a domain not yet rated."""
    meanings = {header: meaning for header in columns if (meaning := meaning_of(header))}
    sure = {
        header for header, one in meanings.items() if one.is_sure and _is_mostly_ratings(columns[header], one.topic)
    }
    unsure = {header for header, one in meanings.items() if not one.is_sure}
    in_words = {header for header in unsure if _is_mostly_ratings(columns[header], "rob", in_words=True)}
    in_numbers = {header for header in unsure if {"1", "2", "3"} >= set(_filled(columns[header])) != set()}
    if len(in_numbers) >= FEWEST_IN_NUMBERS:
        sure |= in_numbers
    if sum(bool(meanings[header].domain) for header in sure | in_words) >= FEWEST_DOMAINS:
        sure |= in_words
    sure |= {one for one in in_words if not meanings[one].domain and any(map(TELLING_WORD.search, set(columns[one])))}
    return {header: meaning for header, meaning in meanings.items() if header in sure}


def unknown_word(text: str, topic: Topic, header: str) -> Problem:
    remedy = f"{REMEDY} If the column is no such rating, say so with `column`: covariate={header}."
    return Problem(f'"{text}" is no rating of {TOPICS[topic]}', remedy, column=header)


def _problems(data: Data, meanings: Mapping[str, Meaning], parts: Sequence[Rows]) -> Iterator[Problem]:
    given: dict[tuple[int, Topic, str], dict[int, str]] = {}
    for header, (topic, domain, _) in meanings.items():
        for study, text in dict.fromkeys(zip(data.study.tolist(), data.covariates[header].tolist())):
            if (level := level_of(text, topic)) is None:
                yield _located(unknown_word(text, topic, header), data.studies[study], parts)
            elif level != UNRATED:
                given.setdefault((study, topic, domain), {})[level] = header
    for (study, topic, _), headers in given.items():
        if len(headers) > 1:
            found = f"its {TOPICS[topic]} is both {quoted(LEVELS[level] for level in sorted(headers))}"
            column = " and ".join(dict.fromkeys(headers.values()))
            yield _located(Problem(found, "Give a study one rating.", column=column), data.studies[study], parts)


def _located(problem: Problem, study: str, parts: Sequence[Rows]) -> Problem:
    for rows in parts:
        if len(lines := rows.lines[rows.text("study") == study]):
            return replace(problem, study=study, lines=tuple(filter(None, lines.tolist())), file=rows.file)
    return replace(problem, study=study)


def _named_for(topic: Topic, columns: Mapping[str, Array], spec: ReadSpec, outcomes: set[str]) -> str | None:
    """The column that the user gives the role; or one such as rob_death, for the outcome that was read."""
    if given := spec.column.get(topic):
        return next((header for header in columns if key_of(header) == key_of(given)), None)
    suited = (header for header in columns if (one := meaning_of(header)) and one.topic == topic and one.is_sure)
    return next((header for header in suited if key_of(header).removeprefix(topic) in outcomes), None)


def _set_aside(parts: Sequence[Rows], spec: ReadSpec) -> set[str]:
    """The keys of the columns that are said to be covariates alone."""
    names = [spec.column.get("covariate", ""), *spec.column.get("covariate", "").split(",")]
    names += [name.partition(": ")[2] for rows in parts for name in rows.covariates if name.startswith("covariate: ")]
    return set(map(key_of, names))


def with_ratings(data: Data, parts: Sequence[Rows], spec: ReadSpec) -> Data:
    columns, set_aside = dict(data.covariates), _set_aside(parts, spec)
    offered = {header: cells for header, cells in columns.items() if key_of(header) not in set_aside}
    outcomes = {key_of(name) for name in (spec.outcome, *(origin.outcome for origin in data.origins)) if name}
    meanings = rating_columns({header: cells.tolist() for header, cells in offered.items() if meaning_of(header)})
    doubtful = [header for header, cells in offered.items() if _is_doubtful(header, cells) and header not in meanings]
    for topic in TOPICS:
        if header := _named_for(topic, offered, spec, outcomes):
            meanings = {name: one for name, one in meanings.items() if one.topic != topic} | {topic: Meaning(topic)}
            doubtful = [name for name in doubtful if name not in (header, topic)]
            renamed = {topic: f"other {topic}", header: topic}
            columns = {renamed.get(name, name): cells for name, cells in columns.items()}
    if not meanings and not doubtful:
        return data
    notes = tuple(note for note in data.notes if note.code not in NOTE_CODES)
    rated = replace(data, covariates=columns, ratings=tuple(meanings), notes=notes)
    refuse_any(_problems(rated, meanings, parts))
    return rated.noting(*_notes(rated, meanings), *map(_not_ratings, doubtful))


def _is_doubtful(header: str, cells: Array) -> bool:
    return meaning_of(header) in [Meaning(topic) for topic in TOPICS] and bool(_filled(set(cells.tolist())))


def _not_ratings(header: str) -> Note:
    text = f'The column "{header}" does not hold ratings from low to high, and so rates no study.'
    return Caution("not_ratings", text).advising(REMEDY)


def _notes(data: Data, meanings: Mapping[str, Meaning]) -> Iterator[Note]:
    for topic, words in TOPICS.items():
        if (ratings := ratings_of(data, topic)) is None:
            continue
        text = f"The {words} was read from {quoted((one for one in meanings if meanings[one].topic == topic), most=9)}."
        if ratings.is_derived:
            text += " A study with no overall rating takes that of its worst domain."
        yield Note("ratings_read", text)
        if unrated := studies_at(data, UNRATED, topic):
            subject = studies_in_words(unrated, "has", "have")
            yield Caution("study_unrated", f"{subject} no overall rating of {words}.", unrated)
