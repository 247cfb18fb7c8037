"""Where a model's rows, design and coefficients go in the kernel's arrays. None of it depends on the observations."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from everyarm.core.arrays import Array, Design, Floats, Ints, pairs_within, totals
from everyarm.engines.sampler.kernel.structures import LANES

MOST_ENTRIES_REMEMBERED = 2000  # of a design. A larger one takes far longer to sample than to lay out


class Bundled(NamedTuple):
    row_at: Ints  # the kernel's row for each of the model's
    coefficient_at: Ints  # and likewise its coefficient
    arrays: dict[str, Any]  # fields of the plan


def indices(values: object) -> Ints:
    return np.ascontiguousarray(values, dtype=np.uint32)  # unsigned, so that the kernel tests for no negative index


def _starts(sizes: Array) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])


def _starts_of(group: Ints, groups: int) -> Ints:
    return indices(_starts(np.bincount(group, minlength=groups)))


def _in_lanes(key: tuple[Ints, ...], lane: Ints, value: Floats) -> tuple[tuple[Ints, ...], Floats]:
    """The distinct keys in order, and each one's values, added up in their lanes."""
    shape = tuple(int(part.max(initial=0)) + 1 for part in key)
    distinct, which = np.unique(np.ravel_multi_index(key, shape), return_inverse=True)
    return np.unravel_index(distinct, shape), totals(which * LANES + lane, value, len(distinct) * LANES).astype(float)


def _elimination(row: Ints, column: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """For a precision with these cells: each coefficient's turn, and the rows and columns of the cells then in use.

    Those with the fewest neighbours go first, which keeps most other cells at 0. A last one stands for the shifts.
    """
    is_used = np.eye(size + 1, dtype=bool)
    is_used[row, column] = is_used[:, size] = True
    order = np.append(np.argsort(is_used[:size].sum(axis=1), kind="stable"), size)
    is_used = np.triu(is_used[order][:, order])
    for pivot in range(size):
        parent = pivot + 1 + is_used[pivot, pivot + 1 :].argmax()  # which inherits the neighbours that are left
        is_used[parent, parent:] |= is_used[pivot, parent:]
    rows, columns = np.nonzero(is_used)
    return np.argsort(order), rows, columns


@dataclass(frozen=True)
class _Request:
    content: tuple[object, ...]  # of the arguments
    arguments: tuple[Ints, Design, Ints] = field(compare=False)


@lru_cache(maxsize=32)
def _remembered(request: _Request) -> Bundled:
    return _bundle(*request.arguments)


def bundle(study: Ints, design: Design, curves: Ints) -> Bundled:
    """The design's first columns belong to curves, each of which takes the coefficient that `curves` gives it.

    Replicates and refits have the same studies and design, and so share the result, which must not be changed.
    """
    if len(design.row) > MOST_ENTRIES_REMEMBERED:
        return _bundle(study, design, curves)
    content = (part.tobytes() for part in (study, design.row, design.column, design.value, curves))
    return _remembered(_Request((design.shape, *content), (study, design, curves)))


def _bundle(study: Ints, design: Design, curves: Ints) -> Bundled:
    sizes, size = np.bincount(study), design.shape[1] - len(curves)
    # Studies with the same design go side by side, and so share its entries.
    likeness = totals(study, design.dot(np.sqrt(2 + np.arange(design.shape[1]))))
    order = np.lexsort((likeness, -sizes))
    arms = sizes[order[::LANES]]
    slot_start, term_start = _starts(arms), _starts(arms * (arms + 3) // 2)
    of_bundle, lane = np.divmod(np.argsort(order)[study], LANES)
    arm = np.arange(len(study)) - _starts(sizes)[study]
    slot = slot_start[of_bundle] + arm

    # For each column of the design, and a last that carries the shifts: its coefficient, and its shape.
    coefficient = np.concatenate([curves, np.arange(size + 1)])
    shape = np.concatenate([1 + np.arange(len(curves)), np.zeros(size + 1, dtype=int)])
    first, second = pairs_within(study)
    pair, left, right, value = design.cross_terms(first, second)
    turn, cell_row, cell_column = _elimination(coefficient[left], coefficient[right], size)
    coefficient = turn[coefficient]

    # A study's shifts follow its triangle, as if they were the row of one more arm.
    upper = coefficient[left] <= coefficient[right]
    owner = np.concatenate([first[pair[upper]], design.row])
    other_arm = np.concatenate([arm[second[pair[upper]]], arms[of_bundle[design.row]]])
    left = np.concatenate([left[upper], design.column])
    right = np.concatenate([right[upper], np.full(len(design.row), design.shape[1])])
    high, low = np.maximum(arm[owner], other_arm), np.minimum(arm[owner], other_arm)
    term = term_start[of_bundle[owner]] + high * (high + 1) // 2 + low
    cell = np.searchsorted(cell_row * (size + 1) + cell_column, coefficient[left] * (size + 1) + coefficient[right])
    (cell, *parts), part_value = _in_lanes(
        (cell, term, shape[left], shape[right]), lane[owner], np.concatenate([value[upper], design.value])
    )

    entries, design_value = _in_lanes(
        (slot[design.row], coefficient[design.column], shape[design.column]), lane[design.row], design.value
    )
    arrays = {
        "slot_start": indices(slot_start),
        "term_start": indices(term_start),
        "design_start": _starts_of(entries[0], slot_start[-1]),
        "design": indices(np.stack(entries, axis=1)),
        "design_value": design_value,
        "column_start": _starts_of(entries[1], size),
        "column_entry": indices(np.argsort(entries[1], kind="stable")),
        "cell_start": _starts_of(cell_row, size + 1),
        "cell_column": indices(cell_column),
        "part_start": _starts_of(cell, len(cell_row)),
        "parts": indices(np.stack(parts, axis=1)),
        "part_value": part_value,
    }
    return Bundled(slot * LANES + lane, turn[:size], arrays)
