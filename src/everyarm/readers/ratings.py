"""The data's ratings: those of the outcome that was read, with every word known and every gap named."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Array
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted, studies_in_words
from everyarm.data.dataset import Data
from everyarm.data.rating_names import LEVELS, TOPICS, UNRATED, Meaning, Topic, level_of, meaning_of, names_a_domain
from everyarm.data.ratings import ratings_of, studies_at
from everyarm.readers.rating_columns import is_mostly_ratings, rating_columns
from everyarm.readers.rows import Rows
from everyarm.readers.spec import ReadSpec
from everyarm.readers.vocabulary import are_alike, key_of

NOTE_CODES = "ratings_read", "study_unrated", "not_ratings", "domain_assumed", "like_the_outcome"
REMEDY = "Enter low, some concerns or high, or 1, 2 or 3, and leave it blank if it is not known."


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
    labels = {
        key_of(one.domain): name for name in columns if (one := meaning_of(name)) and one.topic == topic and one.is_sure
    }
    if labels.keys() == {"rob2"} and topic not in columns:  # the tool, and not the second of several domains
        return labels["rob2"]
    return next((labels[name] for name in sorted(outcomes) if name in labels), None)


def _set_aside(parts: Sequence[Rows], spec: ReadSpec) -> set[str]:
    """The keys of the columns that are said to be covariates alone."""
    names = [spec.column.get("covariate", ""), *spec.column.get("covariate", "").split(","), *spec.distinct]
    names += [name.partition(": ")[2] for rows in parts for name in rows.covariates if name.startswith("covariate: ")]
    return set(map(key_of, names))


def _as_overall(data: Data, header: str, topic: Topic, *, falls_back: bool) -> Data:
    """With this column under the topic's name. A study that it leaves blank may fall back on the one that had it."""
    own = data.covariates[header]
    if falls_back and topic in data.covariates:
        is_rated = data.study_total(np.array([not is_missing(text) for text in own])) > 0
        own = np.where(is_rated, own, data.covariates[topic])
    renamed = {topic: f"shared {topic}", header: topic}
    return replace(
        data, covariates={renamed.get(name, name): cells for name, cells in data.covariates.items()} | {topic: own}
    )


def with_ratings(data: Data, parts: Sequence[Rows], spec: ReadSpec) -> Data:
    set_aside = _set_aside(parts, spec)
    offered = {header: cells for header, cells in data.covariates.items() if key_of(header) not in set_aside}
    names = spec.outcome, spec.sheet, *(origin.outcome for origin in data.origins)
    outcomes, passed_over = {key_of(name) for name in names if name} - {""}, list[Note]()
    meanings = rating_columns(offered, data.study)
    doubtful = [header for header, cells in offered.items() if header not in meanings and _is_doubtful(header, cells)]
    for topic in TOPICS:
        if header := _named_for(topic, offered, spec, outcomes):
            data = _as_overall(data, header, topic, falls_back=topic not in spec.column and topic in meanings)
            kept = {
                name: one
                for name, one in meanings.items()
                if one.topic != topic or (one.domain and names_a_domain(one.domain))
            }
            meanings = {name: one for name, one in kept.items() if name != header} | {topic: Meaning(topic)}
            doubtful = [name for name in doubtful if name not in (header, topic)]
        else:
            passed_over += _like_the_outcome(topic, meanings, outcomes)
    if not meanings and not doubtful:
        return data
    notes = tuple(note for note in data.notes if note.code not in NOTE_CODES)
    rated = replace(data, ratings=tuple(meanings), notes=notes)
    refuse_any(_problems(rated, meanings, parts))
    return rated.noting(*_notes(rated, meanings), *map(_not_ratings, doubtful), *passed_over)


def _like_the_outcome(topic: Topic, meanings: Mapping[str, Meaning], outcomes: set[str]) -> Iterator[Note]:
    for header, one in meanings.items():
        if one.topic == topic and not names_a_domain(one.domain) and are_alike(one.domain, outcomes):
            text = f'"{header}" was not taken for this outcome\'s {TOPICS[topic]}, since their names differ.'
            yield Caution("like_the_outcome", text).advising(f"If it is, say so with `column`: {topic}={header}.")


def _is_doubtful(header: str, cells: Array) -> bool:
    if (meaning := meaning_of(header)) is None or meaning.domain:
        return False
    return not all(map(is_missing, set(cells))) if meaning.is_sure else is_mostly_ratings(cells, in_words=True)


def _not_ratings(header: str) -> Note:
    text = f'The column "{header}" is not plainly a rating of bias or indirectness, and so rates no study.'
    return Caution("not_ratings", text).advising(f"If it is one, head it rob or indirectness. {REMEDY}")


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
            advice = (
                f"If one column has this outcome's, name it with `column`: {topic}=HEADER." if ratings.domains else ""
            )
            yield Caution("study_unrated", f"{subject} no overall rating of {words}.", unrated).advising(advice)
    if assumed := [header for header in meanings if meaning_of(header) is None]:
        text = f"Since it has their words, {quoted(assumed)} was counted among the domains of bias."
        yield Caution("domain_assumed", text).advising("If it is none, say so with `column`: covariate=HEADER.")
