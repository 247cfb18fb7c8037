"""From a model's description to the kernel's arrays."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.engines.sampler.bundling import bundle, indices
from everyarm.engines.sampler.distributions import LogDensity, Support
from everyarm.engines.sampler.kernel import structures
from everyarm.engines.sampler.kernel.structures import LANES, Chain, Plan, Workspace
from everyarm.engines.sampler.likelihoods import Observations, chance_table
from everyarm.engines.sampler.model import Correlated, Model, Role, Unknown, Value

TRANSFORMS: dict[Support, int] = {
    "real": structures.REAL,
    "positive": structures.POSITIVE,
    "fraction": structures.FRACTION,
}
LOG_SD_RANGE = -14, 10  # about its unit: beyond this the collapse loses precision
LOGIT_RANGE = -25, 25
POINTS = 3  # the current one, the sweep's, and a trial
VERSIONS = 2  # current and proposed
CACHE_LINE = 8  # numbers


class Layout(NamedTuple):
    plan: Plan
    row_at: Ints  # the kernel's row for each of the model's
    coefficient_at: Ints  # and likewise its coefficient
    seen: Observations  # of the kernel's rows, with the prior means in their offsets. Empty ones repeat the first


def _role_row(role: Role, position: dict[Value, int]) -> list[int]:
    variation = role.variation
    if isinstance(variation, Correlated):
        form = structures.CORRELATED
        values = [variation.sd, variation.correlation, *[role.power] * 3]  # the last are never read
    else:
        form = structures.REFERENCE_ARM if variation.is_reference else structures.OTHER_ARM
        values = [variation.baseline_sd, variation.tau, variation.gain, variation.slope, variation.slope_unit]
    return [form, position[role.power], *(position[value] for value in values)]


@lru_cache(maxsize=256)
def log_prior_of(unknown: Unknown) -> LogDensity:
    density = unknown.prior.log_density.of_root(unknown.power)
    if unknown.prior.support == "real":
        return density
    low, high = np.log(unknown.unit) + LOG_SD_RANGE if unknown.prior.support == "positive" else LOGIT_RANGE
    low, high = max(density.low, low), min(density.high, high, np.log(unknown.highest))
    return density._replace(low=min(low, high - 10) if density.low == -np.inf else low, high=high)


def _ordered_parts(seen: Observations) -> dict[str, Any]:
    if (ordered := seen.ordered) is None:
        empty = np.empty((0, 0))
        return dict.fromkeys(("chances", "category_patients", "category_upper", "follows"), empty) | {
            "crude_cuts": np.empty(0)
        }
    return {
        "chances": chance_table(seen.link),
        "category_patients": np.array(ordered.categories.patients.T, dtype=float, order="C"),
        "category_upper": np.array(ordered.categories.upper.T + 1, dtype=float, order="C"),
        "follows": np.array(ordered.follows.T, order="C"),
        "crude_cuts": ordered.crude_cuts,
    }


def lay_out(model: Model) -> Layout:
    curves = np.array([curve.coefficient for curve in model.curves], dtype=int)
    row_at, coefficient_at, arrays = bundle(model.study, model.design, curves)
    count = int(arrays["slot_start"][-1]) * LANES
    source, role = np.zeros(count, dtype=int), np.full(count, len(model.roles))
    source[row_at], role[row_at] = np.arange(len(row_at)), model.role

    means = np.array([*(0.0 for _ in model.curves), *(one.mean for one in model.coefficients)])
    seen = replace(model.observations, offset=model.observations.offset + model.design.dot(means)).take(source)
    position = {value: at for at, value in enumerate(model.values)}
    log_prior = np.array([log_prior_of(unknown) for unknown in model.unknowns], dtype=float)
    f_table, g_table = seen.table
    plan = Plan(
        rows=np.array([role, seen.counted, seen.offset, *seen.weights], dtype=float),
        curve_dose=np.array([curve.dose for curve in model.curves], dtype=float),
        curve_half=indices([position[curve.half] for curve in model.curves]),
        roles=indices([_role_row(role, position) for role in model.roles]),
        coefficient_sd=indices([position[model.coefficients[at].sd] for at in np.argsort(coefficient_at).tolist()]),
        values=np.array([np.nan if isinstance(value, Unknown) else float(value) for value in model.values]),
        transform=indices([TRANSFORMS[unknown.prior.support] for unknown in model.unknowns]),
        lowest=np.array([unknown.lowest for unknown in model.unknowns], dtype=float),
        log_prior=log_prior.reshape(-1, len(LogDensity._fields)),
        f_table=f_table,
        g_table=g_table,
        gaps=len(model.gaps),
        **arrays,
        **_ordered_parts(seen),
    )
    return Layout(plan, row_at, coefficient_at, seen)


def new_workspace(plan: Plan) -> Workspace:
    rows, studies = plan.rows.shape[1], (len(plan.slot_start) - 1) * LANES
    size, count = len(plan.coefficient_sd), len(plan.transform)
    arrays = _unshared(
        coordinates=(POINTS, count),
        values=(POINTS, len(plan.values)),
        log_prior=(POINTS, count),
        factor=(POINTS, size + 1, (size // LANES + 1) * LANES),
        log_marginal=(POINTS,),
        roles=(len(plan.roles) + 1, LANES),
        shapes=(len(plan.curve_dose) + 1,),
        terms=(int(plan.term_start[-1]) * LANES,),
        factor_mean=(studies,),
        by_row=(structures.LOGLIK_PROPOSED + 1, rows),
        coefficients=(VERSIONS, size),
        coefficient_z=(VERSIONS, size),
        cuts=(VERSIONS, len(plan.crude_cuts) + 2, LANES),
        sites=(VERSIONS, structures.MOVED + 1, rows),
        eta=(VERSIONS, rows),
        z=(VERSIONS, rows),
        residual=(VERSIONS, studies),
    )
    return Workspace(**arrays)


def new_chain(plan: Plan) -> Chain:
    rows = plan.rows.shape[1]
    arrays = _unshared(
        coordinates=(len(plan.transform),),
        coefficients=(len(plan.coefficient_sd),),
        eta=(rows,),
        tally=(structures.FITTED + max(len(plan.crude_cuts), 1), rows),
        status=(structures.STOP + 1,),
    )
    return Chain(**arrays)


def _unshared(**shapes: tuple[int, ...]) -> dict[str, Floats]:
    """Zeros, each from the start of a cache line, so that no set of lanes lies across two and no thread shares one."""
    lines = [math.prod(shape) // CACHE_LINE + 1 for shape in shapes.values()]
    block = np.zeros((sum(lines) + 4) * CACHE_LINE)
    first = 2 * CACHE_LINE - block.ctypes.data // block.itemsize % CACHE_LINE
    starts = accumulate((count * CACHE_LINE for count in lines), initial=first)
    return {
        name: np.ndarray(shape, buffer=block, offset=start * block.itemsize)
        for (name, shape), start in zip(shapes.items(), starts)
    }
