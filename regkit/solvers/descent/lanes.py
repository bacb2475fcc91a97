"""`Lanes`: WIDTH numbers that compiled code treats as one, and keeps in SIMD registers.

Numba's own loops over so few numbers spend most of their time starting and ending. With this type,
one kernel serves a lone trial, whose weights are (terms,), and a pack, whose are (terms, WIDTH).
These functions work only inside a kernel. They take C-contiguous arrays, and check no index.
Numba's cache notices a change only to a kernel's own file, so after one here, touch steps.py.
"""

# Numba's extension API has no types.
# mypy: disable-error-code="import-untyped, misc, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Four of the widest registers, so that four sums are under way while each waits for its last term.
# LLVM splits them to suit any processor.
WIDTH = 32
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """array[row]: a number, or Lanes if the array has two dimensions."""
    value = Lanes() if array.ndim == 2 else types.float64

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row_address(context, builder, array, value, *values), align=8)

    return value(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """array[row] = value, for an array that is taken as rows of such values."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _row_address(context, builder, array, value, *values[:2]), align=8)

    return types.void(array, types.intp, value), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array.flat[index] into the cache, without waiting for it."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, soon, as data

    return types.void(array, types.intp), build


def _row_address(context: Any, builder: Any, kind: Any, value: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    rows = builder.bitcast(data, context.get_value_type(value).as_pointer())
    return builder.gep(rows, [row])


def _as_vector(builder: Any, value: Any) -> Any:
    """A number stands for itself in every lane."""
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))


def _define(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Make a function of two numbers work lane by lane."""

    @type_callable(function)
    def _(_: Any) -> Any:
        return lambda a, b: Lanes() if (a, b) in _OPERANDS else None

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return instruction(builder, *(_as_vector(builder, value) for value in values))

    for operands in _OPERANDS:
        lower_builtin(function, *operands)(build)


_OPERANDS = (Lanes(), Lanes()), (Lanes(), types.float64), (types.float64, Lanes())
_FUSED = ("contract",)  # a product and a sum may be one instruction
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
