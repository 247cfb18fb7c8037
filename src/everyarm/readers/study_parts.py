"""One name over several sets of patients: an author's separate trials, or a trial's subgroups."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Array
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.naming import YEAR_KEYS, filled_down, is_surname
from everyarm.readers.repeats import EACH_ROW, OCCASION
from everyarm.readers.rows import covariate_name, is_among, texts, varies_within

ID_KEYS = "studyid", "trialid", "sid", "studyn", "studynumber", "id", "refid", "nct", "nctid", "pmid"
Parts = dict[str, list[int]]  # a study's rows, by their value


def _parts(found: Found, values: Array) -> dict[str, Parts]:
    """Of each study that has several."""
    if not varies_within(found.studies, values):
        return {}
    by_study: defaultdict[str, Parts] = defaultdict(dict)
    for row, (study, value) in enumerate(zip(found.studies.tolist(), values.tolist())):
        by_study[study].setdefault(value, []).append(row)
    return {study: parts for study, parts in by_study.items() if study and len(parts) > 1}


def _designs(found: Found, rows: list[int]) -> list[frozenset[str]]:
    """What each row is about: its treatment, or those that it compares."""
    columns = found.layout.treatment_columns if found.layout.row_is != "study" else []
    return list(map(frozenset, found.cells[np.ix_(rows, columns)].tolist()))


def _has_repeats(found: Found, rows: list[int]) -> bool:
    return len(set(_designs(found, rows))) < len(rows)


def _strands_an_arm(found: Found, parts: Parts) -> bool:
    designs = [set(_designs(found, rows)) for rows in parts.values()]
    return found.layout.row_is == "arm" and min(map(len, designs)) == 1 < len(set().union(*designs))


def _share_an_arm(found: Found, parts: Parts) -> bool:
    """The same results in two parts are more likely the same patients."""
    arms = Counter(
        arm
        for rows in parts.values()
        for arm in {
            (number, *found.cells[row, list(slot.values())])
            for row in rows
            for number, slot in enumerate(found.layout.arms)
            if found.cells[row, list(slot.values())[-1]] not in ("", "NA")
        }
    )
    return max(arms.values(), default=0) > 1


def _split(found: Found, by_study: dict[str, Parts], prefix: str = "") -> tuple[Found, list[str]]:
    studies, names = found.studies.copy(), []
    for study, parts in by_study.items():
        for value, rows in parts.items():
            names.append(f"{study} ({prefix}{value})" if value else study)
            studies[rows] = names[-1]
    return replace(found, studies=studies), names


def with_distinct_parts(found: Found, names: Sequence[str]) -> Found:
    columns = [at for at in found.covariates if covariate_name(found.header.cells[at]) in names] if names else []
    is_by_row = (
        EACH_ROW in names and not columns and (found.layout.row_is == "study" or not found.layout.treatment_columns)
    )
    if is_by_row:
        found, columns = (
            found.with_column(EACH_ROW, texts([f"line {line}" for line in found.lines]), ""),
            [len(found.header.cells)],
        )
    if not columns:
        return found
    values = texts(
        [", ".join(filter(None, row)) for row in zip(*(filled_down(found, found.studies, at) for at in columns))]
    )
    by_study, headers = _parts(found, values), [found.header.cells[at] for at in columns]
    refuse_any(
        Problem(
            "`distinct` would part an arm from those that it was compared with",
            "Name a column whose every value has a whole comparison, such as one of subgroups.",
            study,
            headers[0],
        )
        for study, parts in by_study.items()
        if _strands_an_arm(found, parts)
    )
    if not by_study:
        return found
    split, parts = _split(found, by_study)
    text = (
        f"The rows of {quoted(by_study, most=12)} that differ in {quoted(headers, 'or')} were taken as different "
        "patients, and each part counts as a study."
    )
    notes = [Note("studies_split_by_column", text, parts)]
    if shared := [study for study, own in by_study.items() if _share_an_arm(found, own)]:
        text = (
            f"Parts of {quoted(shared, most=12)} have an arm with the same results. If they share a control group, "
            "its patients are counted twice."
        )
        notes.append(Caution("parts_share_an_arm", text, split.studies_of(is_among(found.studies, shared))))
    return split.noting(*notes)


def _are_separate_trials(found: Found, study: str, parts: Parts, *, is_headed_author: bool) -> bool:
    rows = [row for own in parts.values() for row in own]
    if "" in parts or any(_has_repeats(found, own) for own in parts.values()) or _strands_an_arm(found, parts):
        return False
    if not _has_repeats(found, rows) and not (is_headed_author and found.layout.row_is == "arm"):
        return False
    occasions = [at for at, key in enumerate(found.header.keys) if OCCASION.search(key) and key not in YEAR_KEYS]
    if any(len(set(found.cells[rows, at].tolist())) > 1 for at in occasions if at not in found.layout.value_columns):
        return False
    sizes = [arm["n"] for arm in found.layout.arms if "n" in arm]
    differ_in_size = len({frozenset(found.cells[np.ix_(own, sizes)].flat) for own in parts.values()}) == len(parts)
    is_author = is_headed_author or (is_surname(study) and bool(sizes))
    return is_author and (differ_in_size or not sizes) and not _share_an_arm(found, parts)


def with_authors_ids(found: Found) -> Found:
    """Where a year does not tell an author's trials apart, an id may, unless the rows look like the same patients."""
    label, keys = found.layout.shared.get("study"), found.header.keys
    at = next((keys.index(key) for key in ID_KEYS if key in keys and keys.index(key) != label), None)
    if label is None or at is None or found.layout.is_of_patients:  # whose ids are their own
        return found
    is_headed_author = "author" in words.key_of(found.header.cells[label])
    by_study = {
        study: parts
        for study, parts in _parts(found, filled_down(found, found.studies, at)).items()
        if _are_separate_trials(found, study, parts, is_headed_author=is_headed_author)
    }
    if not by_study:
        return found
    split, names = _split(found, by_study, f"{found.header.cells[at]} ")
    text = f'The column "{found.header.cells[at]}" tells apart the studies of one author: {quoted(names, most=12)}.'
    return split.noting(
        Caution("studies_split_by_id", text, names).advising(
            "If some are the same patients, `exclude` all but one of those."
        )
    )
