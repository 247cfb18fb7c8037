"""Rows that compare two treatments, turned into rows for arms."""

from collections import Counter
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import Problem
from everyarm.core.notes import Note
from everyarm.core.words import in_words
from everyarm.readers.gaps import gaps_in, judged_gap, nearest_that_add_up
from everyarm.readers.rows import Rows, texts
from everyarm.readers.shared_control import EQUAL_ARMS, REMEDY, covariance_notes, shared_covariance


def contrasts_as_arms(rows: Rows, correlation: float | None) -> tuple[Rows, list[Problem], list[Note]]:
    first, second = rows.text("treatment1"), rows.text("treatment2")
    itself = (first == second) & (first != "")
    problems = list(
        rows.problems(itself, "treatment2", lambda row: f'"{first[row]}" is compared with itself', "Correct a label.")
    )
    rows = rows.take(~itself & (first != "") & (second != ""))
    by_size, faults = _studies_by_size(rows)
    notes: list[Note] = []
    if faults:
        rows, notes = _with_implied_pairs(rows, correlation)
        by_size, faults = _studies_by_size(rows)
    problems += faults

    source, label, estimate, se = np.empty(0, dtype=int), texts([]), np.empty(0), np.empty(0)
    covariances: dict[str, Floats] = {}
    for members, names in by_size:
        size = names.shape[1]
        centred, covariance, faults, gaps = _from_all_pairs(rows, members, names)
        problems += faults
        notes += gaps
        if size > 2:
            covariances.update(zip(rows.text("study")[members[:, 0]], covariance))
        source, label = np.r_[source, np.repeat(members[:, 0], size)], np.r_[label, names.ravel()]
        estimate, se = np.r_[estimate, centred.ravel()], np.r_[se, centred_errors(np.abs(covariance)).ravel()]
    order = np.argsort(source, kind="stable")
    taken = rows.take(source[order])
    cells = {role: cell for role, cell in taken.cells.items() if role not in ("treatment1", "treatment2", "effect")}
    cells["treatment"] = replace(taken.cells["treatment1"], text=label[order])
    cells["estimate"] = taken.cells["effect"].holding(estimate[order])
    cells["se"] = taken.cells["se"].holding(se[order])
    return replace(taken, cells=cells, covariances=covariances), problems, notes


def centred_errors(covariances: Floats) -> Floats:
    """Of arms about their study's mean. Two arms keep no covariance, so each has half their difference's variance."""
    return np.sqrt(np.einsum("sii->si", covariances) * (2 if covariances.shape[1] == 2 else 1))


def _with_implied_pairs(rows: Rows, correlation: float | None) -> tuple[Rows, list[Note]]:
    """For each study whose rows all share one arm, a row for every pair of its other arms."""
    first, second = rows.text("treatment1"), rows.text("treatment2")
    sizes = np.stack([rows.given("size1"), rows.given("size2")])
    implied, from_sizes, assumed = [], list[str](), list[str]()
    for study in rows.repeated("study"):
        shared = set.intersection(*({first[row], second[row]} for row in study))
        if not shared or np.isnan(rows["effect"][study] + rows["se"][study]).any():
            continue
        is_first = first[study] == shared.pop()
        labels = np.where(is_first, second[study], first[study])
        effect = np.where(is_first, -1, 1) * rows["effect"][study]
        own, of_control = np.where(is_first, sizes[::-1, study], sizes[:, study])
        covariance = shared_covariance(rows["se"][study], own, of_control.mean(), correlation)
        if covariance is None:
            continue
        (assumed if np.isnan(own + of_control).any() else from_sizes).append(rows.text("study")[study[0]])
        for a, b in combinations(range(len(study)), 2):
            variance = covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]
            implied.append((study[a], labels[a], labels[b], effect[a] - effect[b], np.sqrt(variance)))
    if not implied:
        return rows, []
    source, *columns = zip(*implied)
    longer = rows.take(np.r_[np.arange(len(rows)), source])
    labelled = {
        role: replace(longer.cells[role], text=np.r_[rows.text(role), texts(new)])
        for role, new in zip(("treatment1", "treatment2"), columns)
    }
    numbers = {
        role: longer.cells[role].holding(np.r_[rows[role], new]) for role, new in zip(("effect", "se"), columns[2:])
    }
    return longer.having(**labelled, **numbers), list(covariance_notes(from_sizes, assumed, correlation))


def _studies_by_size(rows: Rows) -> tuple[list[tuple[Ints, Array]], list[Problem]]:
    """For each number of arms, the rows and the treatments of its studies; and why others lack a pair."""
    studies, counts = rows.text("study"), Counter(rows.text("study").tolist())
    # Most studies have one row, and need no work of their own.
    is_alone = np.array([counts[study] == 1 for study in studies.tolist()], dtype=bool)
    alone, others = np.flatnonzero(is_alone & (studies != "")), np.flatnonzero(~is_alone)
    names = np.column_stack([rows.text("treatment1"), rows.text("treatment2")])
    found: list[tuple[Ints, Array]] = [(alone[:, None], names[alone])] if len(alone) else []

    pairs = dict(zip(others.tolist(), zip(*names[others].T.tolist())))
    has_values = (~np.isnan(rows["effect"] + rows["se"])).tolist()
    by_size: dict[int, list[tuple[list[int], list[str]]]] = {}
    problems = []
    for group in rows.take(others).grouped("study"):
        study = others[group].tolist()
        labels = list(dict.fromkeys(chain.from_iterable(map(pairs.__getitem__, study))))
        if sum(map(has_values.__getitem__, study)) < len(labels) * (len(labels) - 1) // 2:  # no pair is there twice
            problems.append(_pairing_problem(rows, study, labels, pairs, has_values))
        else:
            by_size.setdefault(len(labels), []).append((study, labels))
    for alike in by_size.values():
        found.append((np.array([study for study, _ in alike]), texts([labels for _, labels in alike])))
    return found, problems


def _from_all_pairs(rows: Rows, members: Ints, names: Array) -> tuple[Floats, Floats, list[Problem], list[Note]]:
    """For studies of one size, centred estimates and a covariance that give back every contrast."""
    size = names.shape[1]

    def position_of(role: str) -> Ints:
        return (rows.text(role)[members][:, :, None] == names[:, None]).argmax(axis=2)

    cell = np.arange(len(names))[:, None], position_of("treatment1"), position_of("treatment2")
    effect, se = rows.cells["effect"].take(members), rows["se"][members]
    difference, variance, slack = np.zeros((3, len(names), size, size))
    difference[cell], variance[cell] = effect.number, se**2
    difference, variance, centre = difference - difference.mT, variance + variance.mT, np.eye(size) - 1 / size
    covariance, problems, notes = -centre @ variance @ centre / 2, list[Problem](), list[Note]()
    estimates = difference.mean(axis=2)
    if size > 2:
        checked = (se > 0).all(axis=1)  # the others are reported with the faulty values
        rounding = np.zeros(se.shape)  # which is slow to find, and matters only where there is some gap
        has_gap = (gaps_in(difference, slack) > 1e-9 * se.max(axis=1)[:, None, None]).any(axis=(1, 2))
        rounding[has_gap] = effect.take(has_gap).slack()
        slack[cell] = np.clip(rounding, 0.002 * se, 0.25 * se)
        slack += slack.mT
        for study in np.flatnonzero(checked & (gaps_in(difference, slack) > 0).any(axis=(1, 2))):
            verdict = judged_gap(rows, members[study], names[study], difference[study], slack[study], variance[study])
            if isinstance(verdict, Problem):
                problems.append(verdict)
            else:
                notes.append(verdict)
                estimates[study] = nearest_that_add_up(difference[study], variance[study])
        for study in members[checked & (np.linalg.eigvalsh(covariance)[:, 1] <= 1e-9 * variance.max(axis=(1, 2)))]:
            remedy = "Check them: none can reach the sum of two others in a loop."
            problems.append(
                rows.problem(study.tolist(), "se", "no trial can have these standard errors together", remedy)
            )
    return estimates, covariance, problems, notes


def _pairing_problem(
    rows: Rows, study: list[int], labels: list[str], pairs: dict[int, tuple[str, ...]], has_values: list[bool]
) -> Problem:
    given = {frozenset(pairs[row]): has_values[row] for row in study}
    is_star = all(given.values()) and bool(frozenset.intersection(*given))
    absent = (f'"{a}" against "{b}"' for a, b in combinations(labels, 2) if not given.get(frozenset((a, b))))
    return rows.problem(
        study,
        "effect",
        f"the covariance of its {len(labels)} arms' effects is unknown without {in_words(absent, most=6)}",
        f"Add those rows, or {REMEDY}." if is_star else "Add those rows, or keep only those against one arm.",
        EQUAL_ARMS if is_star else (),
    )


def without_repeated_arms(rows: Rows) -> tuple[Rows, list[Problem]]:
    """With a row for each comparison, a multi-arm study gives each arm more than once."""
    kept, problems, labels = np.ones(len(rows), dtype=bool), [], rows.text("treatment")
    on_line: dict[int, list[int]] = {}
    for row, line in enumerate(rows.lines.tolist()):
        on_line.setdefault(line, []).append(row)
    for same in rows.grouped("study", "treatment"):
        partners = [next((labels[other] for other in on_line[rows.lines[row]] if other != row), "") for row in same]
        if len(same) == 1 or len(set(partners)) < len(same) or labels[same[0]] in partners:
            continue  # a comparison listed twice is reported as a repeated arm
        kept[same[1:]] = False
        for role in rows.family.columns:
            if len(set(np.nan_to_num(rows[role][same]).tolist())) > 1:
                found = f'the rows disagree about the "{labels[same[0]]}" arm'
                problems.append(rows.problem(same, role, found, "Give the whole arm in each, not a share of it."))
    return rows.take(kept), problems
