"""Where a known header's values speak against its role."""

from collections.abc import Iterable

import numpy as np

from everyarm.core.arrays import Array, Floats
from everyarm.readers.headers import Header
from everyarm.readers.inference import rules
from everyarm.readers.inference.columns import Column, columns_of
from everyarm.readers.layouts import Layout
from everyarm.readers.rows import varies_within
from everyarm.readers.sheets import Row

MOST_ROWS = 200


def is_study_total(studies: Array, numbers: Floats, others: Iterable[Floats]) -> bool:
    """Whether each study's rows all hold the sum of another column over its arms."""
    study = np.unique(studies.astype(str), return_inverse=True)[1]
    if len(set(study)) == len(study) or varies_within(studies, numbers):
        return False
    return any((np.bincount(study, other)[study] == numbers).mean() > 0.8 for other in others)


def numbers_the_arms(studies: Column, labels: Column, columns: list[Column]) -> bool:
    """Whether "Arm" only counts each study's arms, while another column has names that do not go with the numbers."""
    if labels.is_chosen or "".join(labels.words).casefold() not in rules.LIKE_POSITIONS or not labels.is_numeric:
        return False
    by_study: dict[str, set[float]] = {}
    for study, number in zip(studies.cells, labels.numbers.tolist()):
        by_study.setdefault(study, set()).add(number)
    if not all(own in (set(range(len(own))), set(range(1, len(own) + 1))) for own in by_study.values()):
        return False
    return any(
        not one.is_numeric
        and one.role is None
        and not (one.is_trait or one.has(rules.FACTS))
        and len(set(zip(studies.cells, one.cells))) == len(set(zip(studies.cells, labels.cells))) > len(by_study)
        and varies_within(labels.cells, one.cells)
        for one in columns
    )


def has_doubtful_role(header: Header, layout: Layout, body: list[Row]) -> bool:
    """For a table with a row for each arm."""
    [arm], of_study = layout.arms, layout.shared["study"]
    rows = [row for row in body[:MOST_ROWS] if len(row) == len(header.cells)]
    has_one_size = "n" in arm and len({(row[of_study], row[arm["n"]]) for row in rows}) == len(
        {row[of_study] for row in rows}
    )
    if not has_one_size and header.keys[arm["treatment"]] not in rules.LIKE_POSITIONS:
        return False
    columns = columns_of(header, rows)
    at = {one.places[0]: one for one in columns}
    study, labels, n = at.get(of_study), at.get(arm["treatment"]), at.get(arm.get("n", -1))
    if study is None or labels is None:
        return False
    others = (one.numbers for one in columns if one.places[0] not in arm.values() and not one.is_trait)
    is_total = n is not None and not n.is_chosen and is_study_total(study.cells, n.numbers, others)
    return is_total or numbers_the_arms(study, labels, columns)
