"""Rows that compare two treatments, turned into rows for arms."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from everyarm.arrays import Floats
from everyarm.data.dataset import KINDS
from everyarm.data.errors import InputError, Problem, in_words
from everyarm.data.input.rows import Cells, Rows, texts
from everyarm.data.numbers import rounding_of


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


def differences_as_arms(rows: Rows) -> tuple[Rows, list[Problem]]:
    """Each arm's difference from a baseline arm, whose own variance is the covariance of those differences."""
    difference, se = rows["difference"], rows["se"]
    estimate, variance, problems = np.nan_to_num(difference), se**2, []
    for study in rows.grouped("study"):
        baselines = [row for row in study if np.isnan(difference[row])]
        others = [row for row in study if row not in baselines]
        if len(baselines) != 1 or not others:
            found = f"{len(baselines)} of its {len(study)} rows lack a difference"
            problems.append(
                rows.problem(study, "difference", found, "Give one baseline row, with NA, beside the other arms.")
            )
            continue
        shared = rows["baseline_variance"][baselines[0]] if "baseline_variance" in rows else variance[baselines[0]]
        if len(others) == 1:
            shared = variance[others[0]] / 2
        elif not shared > 0:
            found = "the baseline arm of a multi-arm study has no variance"
            problems.append(
                rows.problem(baselines, "se", found, "Enter that arm's own standard error, or in BUGS its variance V.")
            )
        elif (variance[others] <= shared).any():
            found = "the baseline arm's standard error reaches that of a difference"
            problems.append(rows.problem(study, "se", found, "Enter the baseline arm's own, which is the smaller."))
        variance[others], variance[baselines] = variance[others] - shared, shared
    cells = rows.cells
    return rows.having(
        estimate=cells["difference"].holding(estimate), se=cells["se"].holding(np.sqrt(np.abs(variance)))
    ), problems


def without_repeated_arms(rows: Rows) -> tuple[Rows, list[Problem]]:
    """With a row for each comparison, a multi-arm study gives each arm more than once."""
    kept, problems, labels = np.ones(len(rows), dtype=bool), [], rows.text("treatment")
    for same in rows.grouped("study", "treatment"):
        partners = [labels[row ^ 1] for row in same]
        if len(same) == 1 or len(set(partners)) < len(same) or labels[same[0]] in partners:
            continue  # a comparison listed twice is reported as a repeated arm
        kept[same[1:]] = False
        for role in KINDS[rows.kind]:
            if len(set(np.nan_to_num(rows[role][same]).tolist())) > 1:
                found = f'the rows disagree about the "{labels[same[0]]}" arm'
                problems.append(rows.problem(same, role, found, "Give the whole arm in each, not a share of it."))
    return rows.take(kept), problems
