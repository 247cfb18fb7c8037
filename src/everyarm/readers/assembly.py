"""Checked rows, joined into one `Data`."""

import re
from collections.abc import Iterator

import numpy as np

from everyarm.core.arrays import Array, Flags, Ints, by_size
from everyarm.core.errors import Problem
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.data.selection import leave_out
from everyarm.families.catalogue import VALUES
from everyarm.families.categories import reached_column, thresholds_among
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import lines_in_words
from everyarm.readers.rows import Rows, texts

YES = words.YES | {"rct", "randomised", "randomized"}
NO = words.NO | {"non-randomised", "non-randomized", "observational"}


def randomised_problems(rows: Rows) -> Iterator[Problem]:
    if "randomised" not in rows:
        return
    answers = [text.casefold() for text in rows.text("randomised")]
    for study in rows.grouped("study"):
        given = {answers[row] for row in study} - {""}
        if len(study) == 1 and not given:
            continue
        if not given or not (given <= YES or given <= NO):
            found = "it is unclear whether the study was randomised"
            yield rows.problem(study, "randomised", found, 'Enter "yes" for all of its arms, or "no".')


def assemble(files: list[Rows], notes: Notes) -> Data:
    """With the number "missing" from each arm among its values, for the conversion that uses it up."""
    studies, study = _coded(np.concatenate([rows.text("study") for rows in files]), in_order=False)
    treatments, treatment = _coded(np.concatenate([rows.text("treatment") for rows in files]), in_order=True)
    as_typed = [rows.text("as_typed" if "as_typed" in rows else "treatment") for rows in files]
    typed, typed_code = _coded(np.concatenate(as_typed), in_order=False)
    order = np.lexsort((treatment, study))

    def joined(columns: Iterator[Array]) -> Array:
        return np.concatenate(list(columns))[order]

    marked = np.bincount(study, np.concatenate([_marked_not_randomised(rows) for rows in files]))
    covariances = {name: matrix for rows in files for name, matrix in rows.covariances.items()}
    covariates = [rows.named_covariates() for rows in files]
    sizes = np.bincount(study)
    # Before merging, a study's treatments tell whether it compared any.
    arms_as_typed = np.sort(study * len(typed) + typed_code)
    compared = np.bincount(arms_as_typed // len(typed), np.diff(arms_as_typed, prepend=-1) > 0)
    for arms in by_size(sizes) if covariances else ():
        held = [
            (at, studies[index])
            for at, index in enumerate(study[order[arms[:, 0]]].tolist())
            if studies[index] in covariances
        ]
        if held:
            positions, names = zip(*held)
            as_entered = order[arms[list(positions)]].argsort(axis=1).argsort(axis=1)
            matrices = np.array([covariances[name] for name in names])
            covariances |= dict(
                zip(names, matrices[np.arange(len(names))[:, None, None], as_entered[:, :, None], as_entered[:, None]])
            )
    thresholds = map(reached_column, thresholds_among(files[0].cells))  # which all have, or none
    data = Data(
        studies=studies,
        treatments=treatments,
        study=study[order],
        treatment=treatment[order],
        kind=joined(np.full(len(rows), rows.kind) for rows in files),
        randomised=((compared > 1) & (marked == 0))[study[order]],
        values={name: joined(_values(rows, name) for rows in files) for name in (*VALUES, *thresholds, "missing")},
        covariates={
            name: joined(own.get(name, texts([""] * len(rows))) for rows, own in zip(files, covariates))
            for name in dict.fromkeys(name for own in covariates for name in own)
        },
        covariances=covariances,
        notes=notes,
        patients=tuple(joined(map(_patients, files))) if any(rows.patients is not None for rows in files) else (),
    )
    unreported = [_unreported(rows) for rows in files]
    return leave_out(data, joined(arms for arms, _ in unreported), *(note for _, notes in unreported for note in notes))


def _values(rows: Rows, name: str) -> Array:
    wanted = name in rows.family.columns_among([name]) or name in ("n", "follow_up", "missing")
    return rows[name] if wanted and name in rows else np.full(len(rows), np.nan)


def _patients(rows: Rows) -> Array:
    return np.full(len(rows), None) if rows.patients is None else rows.patients


def _marked_not_randomised(rows: Rows) -> Flags:
    if "randomised" not in rows:
        return np.zeros(len(rows), dtype=bool)
    return np.array([text.casefold() in NO for text in rows.text("randomised")], dtype=bool)


def _unreported(rows: Rows) -> tuple[Flags, list[Note]]:
    """The arms that lack a value, with any that they would leave alone in a trial; and one note for each study."""
    blank = {role: np.isnan(rows[role]) for role in rows.family.columns_among(rows.cells)}
    if thresholds := [role for role in blank if role not in rows.family.columns]:  # any one of which is a result
        has_none = np.isnan([rows[role] for role in thresholds]).all(axis=0)
        blank |= dict.fromkeys(thresholds, np.asarray(has_none))
    left_out, notes = np.any(list(blank.values()), axis=0), list[Note]()
    if not left_out.any():
        return left_out, notes
    is_randomised, labels = ~_marked_not_randomised(rows), rows.text("treatment")
    for study in rows.grouped("study"):
        if not (arms := [row for row in study if left_out[row]]):
            continue
        remaining, name = set(labels[study][~left_out[study]]), rows.text("study")[study[0]]
        is_whole = len(remaining) < (2 if is_randomised[study].all() else 1)
        left_out[study] |= is_whole
        roles = [role for role in blank if blank[role][arms].any()]
        headers = dict.fromkeys(rows.cells[role].header[row] for role in roles for row in arms if blank[role][row])
        what = (
            "the results were"
            if len(roles) == len(blank)
            else f"{quoted(headers)} {'was' if len(headers) == 1 else 'were'}"
        )
        lines = sorted(set(rows.lines[arms].tolist()) - {0})
        place = f" ({lines_in_words(lines).lower()})" if lines else ""
        if is_whole:
            whose = "" if len(arms) == len(study) else f" for {quoted(labels[arms])}"
            text = f'Study "{name}" was left out, since {what} not reported{whose}{place}.'
        else:
            subject = "arm was" if len(arms) == 1 else "arms were"
            text = (
                f'In study "{name}", the {quoted(labels[arms])} {subject} left out, since {what} not reported{place}.'
            )
        notes.append(Caution("arm_incomplete", text, [name], labels[study if is_whole else arms]))
    return left_out, notes


def _coded(labels: Array, *, in_order: bool) -> tuple[tuple[str, ...], Ints]:
    names = list(dict.fromkeys(labels.tolist()))
    if in_order:
        names.sort(key=natural_order)
    code = dict(zip(names, range(len(names))))
    return tuple(names), np.fromiter(map(code.__getitem__, labels.tolist()), int, len(labels))


def natural_order(label: str) -> tuple[str, str]:
    """Sorts "Dose 2" before "dose 10"."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label.casefold()), label
