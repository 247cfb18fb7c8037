"""A treatment or a comparison that a study lists twice, and what can safely be done about it."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from everyarm.arrays import Array
from everyarm.data.dataset import KINDS
from everyarm.data.errors import Problem, quoted
from everyarm.data.input.rows import Rows
from everyarm.data.input.vocabulary import key_of
from everyarm.data.numbers import as_texts

# Rows that differ in one of these may well be the same patients, or not the same trial.
OCCASION = re.compile(r"subgroup$|time|week|month|day|visit|follow|period|year|outcome|scale|analysis|population")


def selectable_columns(rows: Rows) -> dict[str, Array]:
    """Those that `where` can test."""
    return rows.named_covariates() | ({"follow_up": as_texts(rows["follow_up"])} if "follow_up" in rows else {})


class Repeats:
    """Finds the column that tells repeated rows apart."""

    def __init__(self, rows: Rows) -> None:
        self.columns = selectable_columns(rows)
        # A time point has few values, where a weight has one for each row.
        self.in_order = sorted(
            self.columns, key=lambda name: (not OCCASION.search(key_of(name)), len(set(self.columns[name].tolist())))
        )

    def column(self, same: list[int]) -> str | None:
        return next((name for name in self.in_order if len(set(self.columns[name][same]) - {""}) == len(same)), None)

    def advice(self, same: list[int]) -> str:
        separate = "If they are separate studies, give them separate names."
        if (name := self.column(same)) is None:
            return f"If these are the same patients, remove a row. {separate}"
        values = self.columns[name][same]
        return (
            f'The rows differ in "{name}" ({quoted(values, most=6)}). If they are the same patients, keep one with '
            f'`where`, as in "{name}={values[0]}". {separate}'
        )


def repeated_arm_problems(rows: Rows, pooled: list[str]) -> Iterator[Problem]:
    """A treatment may be in a study twice only if the user has merged it with itself."""
    studies, labels = rows.text("study"), rows.text("treatment")
    arms = set(zip(studies.tolist(), labels.tolist()))
    if len(arms) == len(rows):
        return
    groups, repeats = [same for same in rows.grouped("study", "treatment") if len(same) > 1], Repeats(rows)
    treatments, repeated = Counter(study for study, _ in arms), Counter(studies[same[0]] for same in groups)
    values = np.nan_to_num(np.stack([rows[role] for role in KINDS[rows.kind]], axis=1))

    def could_be_arms(same: list[int]) -> bool:
        is_whole_study = repeated[studies[same[0]]] == treatments[studies[same[0]]]
        is_copy = len({values[row].tobytes() for row in same}) < len(same)
        return not (is_whole_study or is_copy or OCCASION.search(key_of(repeats.column(same) or "")))

    # A merge applies to every study, so it is offered only if it suits them all.
    unsuited = {labels[same[0]] for same in groups if not could_be_arms(same)}
    for same in groups:
        if (label := labels[same[0]]) in pooled:
            continue
        remedy = repeats.advice(same)
        if label not in unsuited:
            parts = f'"{label}"' if "," in label else label
            remedy += (
                " If they are separate arms of one trial, give each its own label, or pool them with `merge` as "
                f"{label}={parts}."
            )
        yield rows.problem(same, "treatment", f'"{label}" is listed {len(same)} times', remedy)


def repeated_comparisons(rows: Rows) -> list[list[int]]:
    """The rows of each comparison that a study lists more than once."""
    studies, first, second = (rows.text(role).tolist() for role in ("study", "treatment1", "treatment2"))
    listed = set(zip(studies, first, second))
    if len(listed) == len(rows) and listed.isdisjoint(zip(studies, second, first)):
        return []
    groups: dict[tuple[str, str, str], list[int]] = {}
    for row, (study, one, other) in enumerate(zip(studies, first, second)):
        groups.setdefault((study, one, other) if one < other else (study, other, one), []).append(row)
    return [same for labels, same in groups.items() if len(same) > 1 and all(labels)]
