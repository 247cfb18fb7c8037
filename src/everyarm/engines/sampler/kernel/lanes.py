"""Arithmetic on four studies at once, each in its own lane of a processor's vector.

A compiler makes such vectors by itself only from long loops, and a meta-analysis has few studies. So numba is taught
a type for them. Each function says with numpy what it means, and is given LLVM's instructions at the end of the file.
"""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.structures import LANES

Lanes = Any  # LANES numbers, which take + - * / < and >, with each other or with one number


def lanes_at(group: int | np.integer[Any]) -> slice:
    """The index at which a flat array holds its group'th set of lanes."""
    return slice(group * LANES, (group + 1) * LANES)


def filled(number: float) -> Lanes:
    return np.full(LANES, number)


def where(condition: Lanes, if_so: Lanes, if_not: Lanes) -> Lanes:
    return np.where(condition, if_so, if_not)


def root(x: Lanes) -> Lanes:
    return np.sqrt(x)


def floor(x: Lanes) -> Lanes:
    return np.floor(x)


def exp(x: Lanes) -> Lanes:
    return np.exp(x)


def log(x: Lanes) -> Lanes:
    return np.log(x)


def total(x: Lanes) -> float:
    return x.sum()


def product(x: Lanes) -> float:
    return x.prod()


def look_up(table: Floats, row: Lanes) -> tuple[Lanes, ...]:
    """The columns of a table that has LANES of them, at each lane's row."""
    return tuple(table[row.astype(int)].T)


def _new_type(name: str, stored_as: ir.Type) -> Any:
    kind = type(name, (types.Type,), {})
    register_model(kind)(lambda manager, instance: models.PrimitiveModel(manager, instance, stored_as))
    return kind(name)


_VECTOR, _POSITIONS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_LANES = _new_type("Lanes", _VECTOR)
_FLAGS = _new_type("LaneFlags", ir.VectorType(ir.IntType(1), LANES))
_INDEX = _new_type("LaneIndex", cgutils.intp_t)
_NUMBER, _FLAT, _TABLE = types.float64, types.float64[::1], types.float64[:, ::1]


def _compile_as(instructions: Callable[..., Any], function: Callable[..., Any], result: Any, *wanted: Any) -> None:
    """The instructions get a builder, and then each array's data, each number in every lane, and the rest as it is."""

    def typer(*given: Any) -> Any:
        fits = (
            one == kind or all(isinstance(t, types.Number) for t in (one, kind)) for one, kind in zip(given, wanted)
        )
        return result(*wanted) if all(fits) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return builder.bitcast(context.make_array(kind)(context, builder, value).data, _VECTOR.as_pointer())
            if kind == _NUMBER:
                first = builder.insert_element(_VECTOR(None), value, _POSITIONS.element(0))
                return builder.shuffle_vector(first, first, _POSITIONS(None))
            return value

        return instructions(builder, *map(operand, wanted, values))

    vars(typer)["pysig"] = inspect.signature(function)
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *wanted)(lower)


def _intrinsic(name: str, builder: Any, x: Any) -> Any:
    declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v4f64")
    return builder.call(declared, [x])


def _fold(combine: Callable[..., Any], builder: Any, x: Any) -> Any:
    for partners in [2, 3, 0, 1], [1, 0, 3, 2]:
        x = combine(builder, x, builder.shuffle_vector(x, x, _POSITIONS(partners)))
    return builder.extract_element(x, _POSITIONS.element(0))


def _load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(builder.gep(data, [index]), align=8)


def _store(builder: Any, data: Any, index: Any, x: Any) -> None:
    builder.store(x, builder.gep(data, [index]), align=8)


def _look_up(builder: Any, data: Any, row: Any) -> Any:
    def mixed(first: Any, second: Any, positions: list[int]) -> Any:
        return builder.shuffle_vector(first, second, _POSITIONS(positions))

    row = builder.fptosi(row, _POSITIONS)
    a, b, c, d = (_load(builder, data, builder.extract_element(row, _POSITIONS.element(at))) for at in range(LANES))
    pairs = [(mixed(a, b, picks), mixed(c, d, picks)) for picks in ([0, 4, 2, 6], [1, 5, 3, 7])]
    return cgutils.pack_array(builder, [mixed(*pair, half) for half in ([0, 1, 4, 5], [2, 3, 6, 7]) for pair in pairs])


def _teach_numba() -> None:
    build = ir.IRBuilder
    arithmetic = {"add": build.fadd, "sub": build.fsub, "mul": build.fmul, "truediv": build.fdiv}
    for operands in (_LANES, _LANES), (_LANES, _NUMBER), (_NUMBER, _LANES):
        for name, instruction in arithmetic.items():
            _compile_as(instruction, getattr(operator, name), _LANES, *operands)
            _compile_as(instruction, getattr(operator, f"i{name}"), _LANES, *operands)
        _compile_as(lambda builder, x, y: builder.fcmp_ordered(">", x, y), operator.gt, _FLAGS, *operands)
        _compile_as(lambda builder, x, y: builder.fcmp_ordered("<", x, y), operator.lt, _FLAGS, *operands)
        _compile_as(build.select, where, _LANES, _FLAGS, *operands)
    for function, name in (root, "sqrt"), (floor, "floor"), (exp, "exp"), (log, "log"):
        _compile_as(partial(_intrinsic, name), function, _LANES, _LANES)
    _compile_as(partial(_fold, build.fadd), total, _NUMBER, _LANES)
    _compile_as(partial(_fold, build.fmul), product, _NUMBER, _LANES)
    _compile_as(lambda builder, number: number, filled, _LANES, _NUMBER)
    _compile_as(lambda builder, group: group, lanes_at, _INDEX, types.intp)
    _compile_as(_load, operator.getitem, _LANES, _FLAT, _INDEX)
    _compile_as(_store, operator.setitem, types.none, _FLAT, _INDEX, _LANES)
    _compile_as(_look_up, look_up, types.UniTuple(_LANES, LANES), _TABLE, _LANES)


_teach_numba()
