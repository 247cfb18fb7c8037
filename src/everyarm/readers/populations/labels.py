"""The names of studies and treatments, by which the tables are joined. A slip in one would change the analysis."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import combinations
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Flags
from everyarm.core.errors import Problem
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.patients.arms import numbered
from everyarm.readers.patients.statuses import SEVERAL
from everyarm.readers.populations.headings import key_for, words_of
from everyarm.readers.populations.tables import Table

WHOLE_STUDY = re.compile(
    r"(?i)(all|overall|total|pooled|combined|both|whole)([ _](arms|patients|study|population))?|[-–—]?"
)


def is_whole_study(summaries: Table) -> Flags:
    return np.array([bool(WHOLE_STUDY.fullmatch(label)) for label in summaries.treatments], dtype=bool)


def require_labels(patients: Table, summaries: Table) -> None:
    """From here on, a message may quote the patients' labels."""
    for table, role in (patients, "study"), (patients, "treatment"), (summaries, "study"):
        at = table.labels[role]
        blank = {label for label in set(table[at].tolist()) if is_missing(label) and label.casefold() != "none"}
        table.require(np.isin(table[at], list(blank)), "the name is blank", "Fill it down every row.", at)
    arm = numbered(patients.studies, patients.treatments)
    remedy = "Check the spelling of their study and treatment, or remove their rows."
    patients.require(np.bincount(arm)[arm] < SEVERAL, f"an arm has fewer than {SEVERAL} patients", remedy, None)


def require_arms_once(summaries: Table) -> None:
    arm = numbered(summaries.studies, np.where(is_whole_study(summaries), "", summaries.treatments))
    is_repeated = np.bincount(arm)[arm] > 1
    remedy = "Give each arm its own under the header treatment, or name that column with `column`."
    if not any(summaries.treatments):
        summaries.require(is_repeated, "a study has several rows, and no treatment is named", remedy, None)
    remedy = "Give one row to each arm, and one to the whole study if you wish, with the results of one outcome."
    summaries.require(is_repeated, "an arm has several rows", remedy, summaries.labels["treatment"])


def spelling_problems(role: str, by_file: Mapping[str, Collection[str]]) -> Iterator[Problem]:
    spellings: dict[tuple[str, ...], dict[str, str]] = {}
    for file, labels in by_file.items():
        for label in labels:  # 1.5 mg is not 15 mg
            spellings.setdefault((key_for(label), *re.findall(r"\d+", label)), {}).setdefault(label, file)
    for variants in (variants for variants in spellings.values() if len(variants) > 1):
        found = f"{quoted(variants)} differ only in case, spacing or punctuation"
        remedy = f"Spell one {role} one way in every table, or give different ones clearly different names."
        yield Problem(found, remedy, file=list(variants.values())[-1])


def _differing_words(one: str, other: str) -> tuple[str, str] | None:
    """If they differ in one word, which is long enough not to be a dose or a letter that tells drugs apart."""
    first, second = words_of(one), words_of(other)
    pairs = [pair for pair in zip(first, second) if pair[0] != pair[1]]
    is_one_word = len(first) == len(second) and len(pairs) == 1
    return pairs[0] if is_one_word and all(word.isalpha() and len(word) > 4 for word in pairs[0]) else None


def _is_a_slip(one: str, other: str) -> bool:
    """Of one letter: left out, mistyped, or swapped with its neighbour."""
    first, second = ({word, *(word[:at] + word[at + 1 :] for at in range(len(word)))} for word in (one, other))
    return not first.isdisjoint(second)


class Pair(NamedTuple):
    """Two treatments that may be one."""

    names: tuple[str, str]
    in_words: str
    is_unlinked: bool  # each is in one table, and not the other


def never_together(own: Sequence[str], published: Sequence[str], arms: Collection[tuple[str, str]]) -> Iterator[Pair]:
    """`arms` are studies and their treatments. Two of one study are surely different."""
    studies = {name: {study for study, treatment in arms if treatment == name} for name in (*own, *published)}
    for one, other in combinations(studies, 2):
        if studies[one].isdisjoint(studies[other]):
            both = (f'the patients\' "{name}"' if name in own else f'the published "{name}"' for name in (one, other))
            yield Pair((one, other), " and ".join(both), one not in published and other not in own)


def slip_problems(pairs: Sequence[Pair]) -> Iterator[Problem]:
    for pair in pairs:
        if pair.is_unlinked and (differing := _differing_words(*pair.names)) and _is_a_slip(*differing):
            found = f"{pair.in_words} differ by one letter, and so would not be linked"
            yield Problem(found, "Spell one treatment one way, or give different ones clearly different names.")


def likeness_notes(pairs: Sequence[Pair]) -> Iterator[Note]:
    for pair in pairs:
        differing = _differing_words(*pair.names)
        # Many drugs of one network have like names, so only a lost link makes mere likeness worth a warning.
        are_alike = differing and (
            SequenceMatcher(None, *differing).ratio() > 0.8 if pair.is_unlinked else _is_a_slip(*differing)
        )
        are_controls = all(len(key := key_for(label)) > 1 and words.CONTROL.fullmatch(key) for label in pair.names)
        if are_controls or are_alike:
            text = f"T{pair.in_words[1:]} were taken to be different treatments."
            advice = "If they are the same, give them one name, so that it can anchor the comparison."
            yield Caution("treatments_alike", text, treatments=pair.names).advising(advice)
