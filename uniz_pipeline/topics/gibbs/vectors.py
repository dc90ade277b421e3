"""A float32 vector for Numba code, with `+`, `*` and the few operations that a draw needs.

It is LLVM's generic vector type, which LLVM maps to whatever the processor has. No operation is
reordered or fused, so every processor gives the same bits.

Numba's cache watches only the file of the cached function: after a change here, touch `kernel.py`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

# Numba's own annotations count the typing context as an argument of the intrinsic.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_declare: Callable[..., Any] = cgutils.get_or_insert_function

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))  # type: ignore[no-untyped-call]


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(picks)), picks)
    return builder.shuffle_vector(first, second, mask)


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(_FLOAT, lanes), None)
    return _shuffle(builder, builder.insert_element(empty, value, _INT(0)), empty, [0] * lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _holds(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in dtypes and array.layout == "C"


@intrinsic
def zeros(_: Any, lanes: Any) -> Any:
    """A vector as long as the tuple `lanes`, whose length Numba knows when it compiles."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(ir.VectorType(_FLOAT, len(lanes)), None)

    return Vector(len(lanes))(lanes), emit


@intrinsic
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """`array.flat[offset : offset + len(lanes)]`, rounded if the array is of float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), len(lanes))
        address = _address(context, builder, array, args[0], args[1])
        values = builder.load(builder.bitcast(address, stored.as_pointer()), align=4, typ=stored)
        return builder.fptrunc(values, ir.VectorType(_FLOAT, len(lanes)))

    signature = Vector(len(lanes))(array, types.intp, lanes)
    return (signature, emit) if _holds(array, types.float32, types.float64) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """`array.flat[offset : offset + lanes] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, vector), emit) if _holds(array, types.float32) else None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line of `array.flat[offset]`, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = _declare(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, keep, data])
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def reciprocal(_: Any, vector: Any, floor: Any) -> Any:
    """1 / vector, and 0 in each lane that is not above `floor`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], _spread(builder, args[1], vector.lanes))
        inverse = builder.fdiv(_spread(builder, _FLOAT(1), vector.lanes), args[0])
        return builder.select(above, inverse, ir.Constant(inverse.type, None))

    return vector(vector, types.float32), emit


@intrinsic
def at_most(_: Any, vector: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits = _spread(builder, args[1], vector.lanes)
        kind = ir.FunctionType(limits.type, [limits.type] * 2)
        name = f"llvm.minnum.v{vector.lanes}f32"
        function = _declare(builder.module, kind, name)
        return builder.call(function, [args[0], limits], fastmath=("nnan",))

    return vector(vector, types.float32), emit


@intrinsic
def cumulative_sum(_: Any, vector: Any) -> Any:
    """Each lane plus all the lanes before it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, lanes = args[0], vector.lanes
        empty = ir.Constant(sums.type, None)
        for step in range(lanes.bit_length() - 1):
            picks = [lanes + lane - 2**step for lane in range(lanes)]
            sums = builder.fadd(sums, _shuffle(builder, empty, sums, picks))
        return sums

    return vector(vector), emit


@intrinsic
def last(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], _INT(vector.lanes - 1))

    return types.float32(vector), emit


@intrinsic
def count_below(_: Any, vector: Any, limit: Any) -> Any:
    """How many lanes are less than `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = builder.fcmp_ordered("<", args[0], _spread(builder, args[1], vector.lanes))
        bits = builder.bitcast(below, ir.IntType(vector.lanes))
        return builder.ctpop(builder.zext(bits, context.get_value_type(types.intp)))

    return types.intp(vector, types.float32), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Give vectors an operator, whose right side is a vector or a number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(args[0], _spread(builder, args[1], left.lanes))

        return left(left, left if isinstance(right, Vector) else types.float32), emit

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        return implementation if isinstance(left, Vector) else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
