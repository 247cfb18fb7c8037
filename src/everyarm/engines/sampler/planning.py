"""From a model's description to the kernel's arrays."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from everyarm.core.arrays import Array, Design, Floats, Ints, pairs_within
from everyarm.engines.sampler.distributions import LogDensity, Support
from everyarm.engines.sampler.kernel import structures
from everyarm.engines.sampler.kernel.structures import Chain, Plan, Workspace
from everyarm.engines.sampler.likelihoods import Observations, chance_table
from everyarm.engines.sampler.model import Correlated, Model, Role, Unknown, Value
from everyarm.engines.sampler.ordered_rows import OrderedRows

TRANSFORMS: dict[Support, int] = {
    "real": structures.REAL,
    "positive": structures.POSITIVE,
    "fraction": structures.FRACTION,
}
LOG_SD_RANGE = -14, 10  # about its unit: beyond this the collapse loses precision
LOGIT_RANGE = -25, 25
POINTS = 3  # the current one, the sweep's, and a trial
VERSIONS = 2  # current and proposed


class Layout(NamedTuple):
    plan: Plan
    rows: Ints  # the model's row at each of the kernel's
    offset: Floats  # of each of the kernel's rows, prior means included


def _indices(values: object) -> Ints:
    return np.ascontiguousarray(values, dtype=np.uint32)  # unsigned, so that the kernel tests for no negative index


def _starts(sizes: Array) -> Ints:
    return _indices(np.concatenate([[0], np.cumsum(sizes)]))


def _blocks(model: Model) -> list[Ints]:
    """The model's rows, as an (arms, studies) array for each set of studies that are alike."""
    design = model.design
    entries = list(zip(design.column.tolist(), design.value.tolist()))
    edges = _starts(design.row_sizes).tolist()
    signature = [(role, *entries[start:end]) for role, start, end in zip(model.role.tolist(), edges, edges[1:])]
    alike: dict[tuple[object, ...], list[range]] = {}
    edges = _starts(np.bincount(model.study)).tolist()
    for start, end in pairwise(edges):
        alike.setdefault(tuple(signature[start:end]), []).append(range(start, end))
    return [np.array(studies).T for studies in alike.values()]


def _role_row(role: Role, position: dict[Value, int]) -> list[int]:
    variation = role.variation
    if isinstance(variation, Correlated):
        form = structures.CORRELATED
        unread = [role.power] * 3  # to fill the row with values on which the role depends anyway
        values = [variation.sd, variation.correlation, *unread]
    else:
        form = structures.REFERENCE_ARM if variation.is_reference else structures.OTHER_ARM
        values = [variation.baseline_sd, variation.tau, variation.gain, variation.slope, variation.slope_unit]
    return [form, position[role.power], *(position[value] for value in values)]


def log_prior_of(unknown: Unknown) -> LogDensity:
    density = unknown.prior.log_density.of_root(unknown.power)
    if unknown.prior.support == "real":
        return density
    low, high = np.log(unknown.unit) + LOG_SD_RANGE if unknown.prior.support == "positive" else LOGIT_RANGE
    low, high = max(density.low, low), min(density.high, high, np.log(unknown.highest))
    return density._replace(low=min(low, high - 10) if density.low == -np.inf else low, high=high)


def _columns(model: Model) -> tuple[Ints, Ints]:
    """For each column of the design, and a last that carries the shifts: its coefficient, and its shape."""
    size, curves = len(model.coefficients), len(model.curves)
    coefficient = np.array([*(curve.coefficient for curve in model.curves), *range(size), size])
    return coefficient, np.r_[1 + np.arange(curves), np.zeros(size + 1, dtype=int)]


def _scatter(slots: Design, arms: Ints, coefficient: Ints, shape: Ints) -> tuple[Ints, Floats, Ints]:
    """Where each block's terms go in the upper triangle of the coefficients' augmented precision, and times what."""
    count, last = slots.shape
    # A last slot for each block, whose design is the last column, carries its shifts and constant there.
    block = np.repeat(np.arange(len(arms)), arms + 1)
    within = np.arange(len(block)) - _starts(arms + 1)[block]
    augmented = Design(np.r_[slots.row, count], np.r_[slots.column, last], np.r_[slots.value, 1], (count + 1, last + 1))
    slot = np.where(within == arms[block], count, _starts(arms)[block] + within)
    first, second = pairs_within(block)
    high, low = np.maximum(within[first], within[second]), np.minimum(within[first], within[second])
    term = _starts((arms + 1) * (arms + 2) // 2)[block[first]] + high * (high + 1) // 2 + low
    pair, left, right, value = augmented.cross_terms(slot[first], slot[second])
    row, column = coefficient[left], coefficient[right]
    upper = row <= column
    cells = np.stack([row * (coefficient[last] + 1) + column, term[pair]], axis=1)
    return _indices(cells[upper]), value[upper], _indices(np.stack([shape[left], shape[right]], axis=1)[upper])


def _ordered_parts(seen: Observations) -> dict[str, Any]:
    rows, nothing = len(seen.counted), np.empty((len(seen.counted), 0))
    ordered = seen.ordered or OrderedRows(nothing, nothing, np.zeros(rows), np.empty(0), np.empty(0))
    row, category = np.nonzero(ordered.categories.patients)
    return {
        "chances": chance_table(seen.link) if seen.ordered else np.empty((0, 4)),
        "category_start": _starts(np.bincount(row, minlength=rows)),
        "category_cuts": _indices(np.stack([category, ordered.categories.upper[row, category] + 1], axis=1)),
        "category_patients": ordered.categories.patients[row, category],
        "follows": np.ascontiguousarray(ordered.follows),
        "crude_cuts": ordered.crude_cuts,
    }


def lay_out(model: Model) -> Layout:
    blocks = _blocks(model)
    rows = np.concatenate([block.ravel() for block in blocks])
    arms, studies = np.array([block.shape for block in blocks]).T
    slot_row = np.concatenate([block[:, 0] for block in blocks])
    slots = model.design.take(slot_row)
    slot_role = model.role[slot_row]
    slot_studies = np.repeat(studies, arms)
    coefficient, shape = _columns(model)
    by_column = np.argsort(coefficient[slots.column], kind="stable")

    position = {value: at for at, value in enumerate(model.values)}
    roles = np.array([_role_row(role, position) for role in model.roles])
    uses = np.zeros((len(model.values), len(blocks)), dtype=bool)
    uses[roles[slot_role, structures.POWER_AT :], np.repeat(np.arange(len(blocks)), arms)[:, None]] = True
    touches = np.vstack([uses[: len(model.unknowns)], np.ones(len(blocks), dtype=bool)])

    seen = model.observations.take(rows)
    means = np.array([*(0.0 for _ in model.curves), *(one.mean for one in model.coefficients)])
    offset = seen.offset + model.design.dot(means)[rows]
    normal = np.where(seen.counted, 0, [1 / seen.variance, (seen.estimate - offset) / seen.variance])
    sizes = arms * studies, studies, arms, (arms + 1) * (arms + 2) // 2
    scatter, scatter_value, scatter_shapes = _scatter(slots, arms, coefficient, shape)
    log_prior = np.array([log_prior_of(unknown) for unknown in model.unknowns], dtype=float)
    plan = Plan(
        blocks=_indices(np.stack([studies, arms, *(_starts(size)[:-1] for size in sizes)], axis=1)),
        slot_role=_indices(slot_role),
        slot_rows=_indices(np.stack([_starts(slot_studies)[:-1], slot_studies], axis=1)),
        design_start=_starts(slots.row_sizes),
        design_column=_indices(coefficient[slots.column]),
        design_value=slots.value,
        design_shape=_indices(shape[slots.column]),
        column_start=_starts(np.bincount(coefficient[slots.column], minlength=len(model.coefficients))),
        column_slot=_indices(slots.row[by_column]),
        column_value=slots.value[by_column],
        column_shape=_indices(shape[slots.column[by_column]]),
        curve_dose=np.array([curve.dose for curve in model.curves], dtype=float),
        curve_half=_indices([position[curve.half] for curve in model.curves]),
        roles=_indices(roles),
        coefficient_sd=_indices([position[one.sd] for one in model.coefficients]),
        values=np.array([np.nan if isinstance(value, Unknown) else float(value) for value in model.values]),
        transform=_indices([TRANSFORMS[unknown.prior.support] for unknown in model.unknowns]),
        lowest=np.array([unknown.lowest for unknown in model.unknowns], dtype=float),
        log_prior=log_prior.reshape(-1, len(LogDensity._fields)),
        touched_start=_starts(touches.sum(axis=1)),
        touched=_indices(np.nonzero(touches)[1]),
        scatter=scatter,
        scatter_value=scatter_value,
        scatter_shapes=scatter_shapes,
        counts=np.stack([offset, *seen.weights], axis=1),
        normal=normal,
        table=seen.table,
        gaps=len(model.gaps),
        **_ordered_parts(seen),
    )
    return Layout(plan, rows, offset)


def new_workspace(plan: Plan) -> Workspace:
    rows = len(plan.counts)
    size = len(plan.coefficient_sd)
    studies = int(plan.blocks[:, structures.STUDIES].sum())
    last_arms = int(plan.blocks[-1, structures.ARMS])
    first_term = int(plan.blocks[-1, structures.FIRST_TERM])
    return Workspace(
        coordinates=unshared(POINTS, len(plan.transform)),
        values=unshared(POINTS, len(plan.values)),
        terms=unshared(POINTS, first_term + (last_arms + 1) * (last_arms + 2) // 2),
        factor=unshared(POINTS, (size + 1) ** 2),
        log_marginal=unshared(POINTS),
        roles=unshared(len(plan.roles), structures.POWER + 1),
        shapes=unshared(len(plan.curve_dose) + 1),
        by_study=unshared(structures.FACTOR_MEAN + 1, studies),
        by_row=unshared(structures.GAIN + 1, rows),
        coefficients=unshared(VERSIONS, size),
        coefficient_z=unshared(VERSIONS, size),
        cuts=unshared(VERSIONS, len(plan.crude_cuts) + 2),
        sites=unshared(VERSIONS, structures.MOVED + 1, rows),
        eta=unshared(VERSIONS, rows),
        z=unshared(VERSIONS, rows),
        residual=unshared(VERSIONS, studies),
    )


def new_chain(plan: Plan) -> Chain:
    rows = len(plan.counts)
    return Chain(
        coordinates=unshared(len(plan.transform)),
        coefficients=unshared(len(plan.coefficient_sd)),
        eta=unshared(rows),
        tally=unshared(rows, structures.FITTED + max(len(plan.crude_cuts), 1)),
        status=unshared(structures.STOP + 1),
    )


def unshared(*shape: int) -> Floats:
    """Zeros on cache lines of their own, so that one thread's writes do not stall another's."""
    padding = 16
    return np.zeros(math.prod(shape) + 2 * padding)[padding:-padding].reshape(shape)
