"""Rows that compare two treatments, turned into rows for arms."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from everyarm.arrays import Floats
from everyarm.data.errors import InputError, Problem, in_words
from everyarm.data.numbers import rounding_of
from everyarm.data.rows import Cells, Rows, texts


def contrasts_as_arms(rows: Rows) -> tuple[Rows, list[Problem]]:
    first, second = rows.text("treatment1"), rows.text("treatment2")
    itself = (first == second) & (first != "")
    problems = list(
        rows.problems(itself, "treatment2", lambda row: f'"{first[row]}" is compared with itself', "Correct a label.")
    )
    rows = rows.take(~itself & (first != "") & (second != ""))
    first, second, effect, se = rows.text("treatment1"), rows.text("treatment2"), rows["effect"], rows["se"]
    arms: list[tuple[int, str, float, float]] = []
    covariances = {}
    for study in rows.grouped("study"):
        row = study[0]
        if len(study) == 1:
            arms += [
                (row, first[row], effect[row], se[row] / 2**0.5),
                (row, second[row], 0 * effect[row], se[row] / 2**0.5),
            ]
            continue
        try:
            labels, estimates, covariance = _multi_arm_study(rows, study)
        except InputError as refused:
            problems += refused.problems
            continue
        covariances[rows.text("study")[row]] = covariance
        arms += zip([row] * len(labels), labels, estimates, np.sqrt(np.diag(covariance)))
    source, label, estimate, error = (list(column) for column in zip(*arms)) if arms else ([], [], [], [])
    taken = rows.take(np.array(source, dtype=int))
    cells = {role: cell for role, cell in taken.cells.items() if role not in ("treatment1", "treatment2", "effect")}
    cells["treatment"] = Cells(texts(label), taken.cells["treatment1"].header, taken["treatment1"])
    cells["estimate"] = taken.cells["effect"].holding(np.array(estimate, dtype=float))
    cells["se"] = taken.cells["se"].holding(np.array(error, dtype=float))
    return replace(taken, cells=cells, covariances=covariances), problems


def _multi_arm_study(rows: Rows, study: list[int]) -> tuple[list[str], Floats, Floats]:
    """The arms' labels, with centred estimates and a covariance that give back every contrast."""
    pairs = list(zip(rows.text("treatment1")[study], rows.text("treatment2")[study]))
    labels = list(dict.fromkeys(label for pair in pairs for label in pair))
    _require_each_pair_once(rows, study, labels, pairs)
    size = len(labels)
    first, second = np.array([[labels.index(label) for label in pair] for pair in pairs]).T
    se, effect = rows["se"][study], rows.cells["effect"].take(np.array(study))
    rounding = np.array([rounding_of(text) for text in effect.text]) if effect.rounding is None else effect.rounding
    difference, variance, slack = np.zeros((3, size, size))
    difference[first, second], variance[first, second] = effect.number, se**2
    slack[first, second] = np.clip(rounding, 0.002 * se, 0.25 * se)
    difference, variance, slack = difference - difference.T, variance + variance.T, slack + slack.T

    gap = np.abs(difference[:, :, None] + difference[None] - difference[:, None])
    excess = gap - 1.001 * (slack[:, :, None] + slack[None] + slack[:, None])
    if excess.max() > 0 and (se > 0).all():
        a, b, c = np.unravel_index(excess.argmax(), excess.shape)
        found = (
            f'the effects do not add up: "{labels[a]}" against "{labels[c]}" is {difference[a, c]:.3g}, '
            f'but by way of "{labels[b]}" it is {difference[a, b] + difference[b, c]:.3g}'
        )
        raise InputError(
            rows.problem(study, "effect", found, "Check each sign: an effect is the first minus the second.")
        )
    centre = np.eye(size) - 1 / size
    covariance = -centre @ variance @ centre / 2
    if not (se > 0).all() or not (se < 1e100).all():  # reported with the other faulty values
        return labels, difference.mean(axis=1), np.eye(size)
    if np.linalg.eigvalsh(covariance)[1] <= 1e-9 * variance.max():
        found = "no trial can have these standard errors together"
        raise InputError(
            rows.problem(study, "se", found, "Check them: none can reach the sum of two others in a loop.")
        )
    return labels, difference.mean(axis=1), covariance


def _require_each_pair_once(rows: Rows, study: list[int], labels: list[str], pairs: list[tuple[str, str]]) -> None:
    given = {frozenset(pair) for pair in pairs}
    if len(given) < len(pairs):
        remedy = "Keep one row for each pair of arms, and give separate studies separate names."
        raise InputError(rows.problem(study, "study", "a comparison is listed more than once", remedy))
    present = {
        frozenset(pair) for pair, row in zip(pairs, study) if not np.isnan(rows["effect"][row] + rows["se"][row])
    }
    if len(present) < len(labels) * (len(labels) - 1) // 2:
        absent = (f'"{a}" against "{b}"' for a, b in combinations(labels[:100], 2) if frozenset((a, b)) not in present)
        raise InputError(
            rows.problem(
                study,
                "effect",
                f"the covariance of its {len(labels)} arms' effects is unknown without {in_words(absent, most=6)}",
                "Add those rows, or give each arm against a baseline arm together with that arm's standard error.",
            )
        )
