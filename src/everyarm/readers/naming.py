"""The names of a table's studies and treatments."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from everyarm.core.arrays import Array
from everyarm.core.errors import refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.numbers import is_missing
from everyarm.core.words import quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.layouts import Layout
from everyarm.readers.rows import is_among, texts, varies_within

YEAR_KEYS = "year", "studyyear", "pubyear", "publicationyear", "yearofpublication", "yr"
CALENDAR_YEAR = re.compile(r"(19|20)\d\d[a-z]?")


def filled_down(found: Found, studies: Array, at: int) -> Array:
    """With a row for each arm, a study's own value is often typed on its first row alone."""
    values = found.cells[:, at].copy()
    for row in (
        np.flatnonzero((values[1:] == "") & (studies[1:] == studies[:-1])) if found.layout.row_is == "arm" else ()
    ):
        values[row + 1] = values[row]
    return values


def with_authors_years(found: Found, excluded: Sequence[str]) -> Found:
    """Where authors stand for studies, one author's trials are told apart by their years, as in a citation."""
    at, keys = found.layout.shared.get("study"), found.header.keys
    year_key = next((key for key in YEAR_KEYS if key in keys), None)
    if at is None or year_key is None or found.layout.is_revman or found.layout.is_of_patients:
        return found
    authors = found.cells[:, at]
    years = filled_down(found, authors, keys.index(year_key))
    if not varies_within(authors, years):
        return found
    arms: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for author, year, labels in zip(authors, years, found.cells[:, found.layout.treatment_columns].tolist()):
        arms[author][year].update(labels)
    is_headed_author = "author" in words.key_of(found.header.cells[at])
    shared = [
        author
        for author, by_year in arms.items()
        if author not in ("", *excluded) and _are_separate_studies(by_year, found.layout)
    ]
    if shared and not is_headed_author:
        shared = list(filter(is_surname, _resized(found, authors, years).intersection(shared)))
    if not shared:
        return found
    cells, rows = found.cells.copy(), is_among(authors, shared)
    cells[rows, at] = authors[rows] + " " + years[rows]
    studies = dict.fromkeys(cells[rows, at])
    note = Note(
        "studies_split_by_year", f"Years tell apart the studies of one author: {quoted(studies, most=12)}.", studies
    )
    if not is_headed_author:
        note = Caution(note.code, note, studies).advising(
            "If some are reports of one trial, `exclude` all but one of those."
        )
    return replace(found.noting(note), cells=cells)


def is_surname(label: str) -> bool:
    """Unlike a trial's acronym or number, whose years would be those of its reports."""
    return label not in (label.upper(), label.lower()) and not any(map(str.isdigit, label))


def _resized(found: Found, authors: Array, years: Array) -> set[str]:
    """The authors whose arms differ in size from year to year: the same sizes are more likely the same patients."""
    columns = [arm["n"] for arm in found.layout.arms if "n" in arm]
    sizes: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for author, year, own in zip(authors, years, found.cells[:, columns].tolist()):
        sizes[author][year].update(own or [year])
    return {author for author, by_year in sizes.items() if len(set(map(frozenset, by_year.values()))) == len(by_year)}


def split_study_notes(found: Found) -> Iterator[Note]:
    """One name over two whole trials would pass for a multi-arm trial, if they share no treatment."""
    layout = found.layout
    others = [
        at
        for at, key in enumerate(found.header.keys)
        if key in (*words.OF_STUDY["study"], *YEAR_KEYS) and at != layout.shared.get("study")
    ]
    for at in others if layout.row_is == "arm" and not layout.is_of_patients else ():
        if not varies_within(found.studies, found.cells[:, at]):
            continue
        arms = set(zip(found.studies, found.cells[:, at], found.cells[:, layout.arms[0]["treatment"]]))
        sizes = Counter((study, value) for study, value, _ in arms if value)
        trials = Counter(study for (study, _), size in sizes.items() if size > 1)
        if split := sorted(study for study, count in trials.items() if count > 1):
            yield Caution(
                "study_may_be_several",
                f'The rows of {quoted(split, most=12)} differ in "{found.header.cells[at]}", and were read as one '
                "trial.",
                split,
            ).advising("If they are separate studies, give them separate names.")


def _are_separate_studies(treatments_by_year: dict[str, set[str]], layout: Layout) -> bool:
    if len(treatments_by_year) < 2 or not all(map(CALENDAR_YEAR.fullmatch, treatments_by_year)):
        return False
    # An arm alone in its year is more likely a mistyped year than a study.
    designs = list(treatments_by_year.values())
    return layout.row_is != "arm" or min(map(len, designs)) > 1 or len(set().union(*designs)) == 1


def _study_labels(found: Found, source: str, before: int) -> Array:
    """A file with a row for each study need not name them, and nor need one study's patients."""
    at, numbers = found.layout.shared.get("study"), range(before + 1, before + len(found.lines) + 1)
    if at is None and found.layout.is_of_patients:
        return texts([Path(source).stem if source != "DataFrame" else "Study 1"] * len(found.lines))
    if at is None:
        if found.layout.row_is == "comparison" and found.layout.treatment_columns:
            raise refusal(
                'no column was found for "study"',
                "Add one, or name it with `column`: rows of one multi-arm trial must be known.",
            )
        return texts([f"Study {number}" for number in numbers])
    if found.header.keys[at] != "#":
        return found.cells[:, at]
    labels = [label.lstrip("# ") for label in found.cells[:, at]]
    uses = Counter(labels)
    return texts(
        [
            label if label and uses[label] == 1 else f"Study {number} {label}".strip()
            for label, number in zip(labels, numbers)
        ]
    )


def _with_one_spelling(labels: Array, first: dict[str, str]) -> tuple[Array, dict[str, str]]:
    """Labels that differ only in typography take the first one's spelling. Also gives each change."""
    typed = labels.ravel().tolist()
    spelling = {label: label for label in typed}
    changes = {
        label: usual
        for label in spelling
        if (usual := first.setdefault(words.plain_form(label), label)) != label and not is_missing(label)
    }
    # One object for each label also makes every later comparison quick.
    return texts(list(map((spelling | changes).__getitem__, typed))).reshape(labels.shape), changes


def with_names(found: Found, spellings: dict[str, str], source: str, studies_before: int) -> Found:
    cells, columns = found.cells.copy(), found.layout.treatment_columns
    studies, of_studies = _with_one_spelling(_study_labels(found, source, studies_before), {})
    cells[:, columns], of_treatments = _with_one_spelling(cells[:, columns], spellings)
    named = replace(found, cells=cells, studies=studies)
    notes = [Note("label_respelt", f'"{label}" was read as "{usual}".', [usual]) for label, usual in of_studies.items()]
    for label, usual in of_treatments.items():
        concerned = named.studies_of((found.cells[:, columns] == label).any(axis=1))
        notes.append(Note("label_respelt", f'"{label}" was read as "{usual}".', concerned, [label, usual]))
    return named.noting(*notes)
