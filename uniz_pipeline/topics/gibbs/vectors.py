"""A float32 vector for Numba code, with `+`, `*` and the few operations that a draw needs.

It is LLVM's generic vector type, which LLVM maps to whatever the processor has. No operation is
reordered or fused, so every processor gives the same bits.
"""

import hashlib
import operator
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

# Numba's own annotations count the typing context as an argument of the intrinsic.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_declare: Callable[..., Any] = cgutils.get_or_insert_function

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_Function = TypeVar("_Function", bound=Callable[..., Any])

# How many draws `pick_lanes` makes at once.
DRAWS = 16
_FLOATS, _INTEGERS = ir.VectorType(_FLOAT, DRAWS), ir.VectorType(_INT, DRAWS)


def uses_vectors(function: _Function) -> _Function:
    """Put a digest of this file in a function's name, under which Numba caches it.

    Numba watches only the function's own file, and would run stale code after a change here.
    """
    function.__qualname__ += "_" + hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    return function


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
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    return _shuffle(builder, builder.insert_element(empty, value, _INT(0)), empty, [0] * lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    return builder.bitcast(_address(context, builder, array_type, array, offset), to.as_pointer())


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
def uniforms(_: Any, key: Any, position: Any) -> Any:
    """`DRAWS` numbers in (0, 1): SplitMix64 from `position` on, so no thread holds any state."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, golden = args[0].type, 0x9E3779B97F4A7C15
        words = ir.VectorType(word, DRAWS)

        def each(value: int) -> Any:
            return ir.Constant(words, [value] * DRAWS)

        first = _spread(builder, builder.add(args[0], builder.mul(args[1], word(golden))), DRAWS)
        x = builder.add(first, ir.Constant(words, [n * golden % 2**64 for n in range(DRAWS)]))
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            x = builder.mul(builder.xor(x, builder.lshr(x, each(shift))), each(factor))
        odd = builder.trunc(builder.or_(builder.lshr(x, each(40)), each(1)), _INTEGERS)
        numbers = builder.sitofp(odd, _FLOATS)
        return builder.fmul(numbers, _spread(builder, _FLOAT(2.0**-24), DRAWS))

    return Vector(DRAWS)(types.uint64, types.intp), emit


@intrinsic
def pick_lanes(
    _: Any, totals: Any, row: Any, lanes: Any, shares: Any, picks: Any, rests: Any
) -> Any:
    """For `DRAWS` rows of `totals` from `row` on, find where a share of the row's sum falls.

    `picks` gets the lane, and `rests` how far into it. The rows are transposed first, so that each
    instruction serves every draw.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = args[1].type
        first = builder.mul(args[1], number(len(lanes)))
        places = (builder.add(first, number(n * DRAWS)) for n in range(len(lanes)))
        pointers = (_pointer(context, builder, totals, args[0], at, _FLOATS) for at in places)
        columns = [builder.load(pointer, align=4, typ=_FLOATS) for pointer in pointers]
        for _ in range(len(lanes).bit_length() - 1):
            columns = [
                _shuffle(builder, left, right, list(range(odd, 2 * DRAWS, 2)))
                for odd in (0, 1)
                for left, right in zip(columns[::2], columns[1::2], strict=True)
            ]
        sums = list(accumulate(columns, builder.fadd))
        target = builder.fmul(sums.pop(), args[3])
        lane, below = ir.Constant(_INTEGERS, None), ir.Constant(_FLOATS, None)
        for n, running in enumerate(sums, 1):
            beyond = builder.fcmp_ordered("<", running, target)
            lane = builder.select(beyond, ir.Constant(_INTEGERS, [n] * DRAWS), lane)
            below = builder.select(beyond, running, below)
        builder.store(lane, _pointer(context, builder, picks, args[4], args[1], _INTEGERS), align=4)
        at_rests = _pointer(context, builder, rests, args[5], args[1], _FLOATS)
        builder.store(builder.fsub(target, below), at_rests, align=4)
        return context.get_dummy_value()

    fits = (
        _holds(totals, types.float32)
        and _holds(picks, types.uint32)
        and _holds(rests, types.float32)
    )
    return (types.none(totals, types.intp, lanes, shares, picks, rests), emit) if fits else None


@intrinsic
def advance(_: Any, running: Any, row: Any, skip: Any, step: Any, picks: Any, rests: Any) -> Any:
    """One step of a bisection, for `DRAWS` rows of `running` from `row` on.

    A pick moves on by `skip` columns if the sum that is `step` short of there is below its rest.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = context.make_array(running)(context, builder, args[0])
        width = builder.extract_value(table.shape, 1)
        at_picks = _pointer(context, builder, picks, args[4], args[1], _INTEGERS)
        at_rests = _pointer(context, builder, rests, args[5], args[1], _FLOATS)
        columns = builder.load(at_picks, align=4, typ=_INTEGERS)
        widths, skips = (_spread(builder, builder.trunc(n, _INT), DRAWS) for n in (width, args[2]))
        cells = builder.add(
            builder.mul(widths, ir.Constant(_INTEGERS, list(range(DRAWS)))), columns
        )
        base = builder.gep(
            table.data, [builder.add(builder.mul(args[1], width), builder.sub(args[2], args[3]))]
        )
        addresses = builder.gep(base, [cells], source_etype=_FLOAT)
        addresses.type = ir.VectorType(base.type, DRAWS)  # llvmlite types it as one pointer
        every = ir.Constant(ir.VectorType(ir.IntType(1), DRAWS), [1] * DRAWS)
        arguments = [addresses, _INT(4), every, ir.Constant(_FLOATS, None)]
        kind = ir.FunctionType(_FLOATS, [argument.type for argument in arguments])
        gather = _declare(builder.module, kind, f"llvm.masked.gather.v{DRAWS}f32.v{DRAWS}p0")
        sums = builder.call(gather, arguments)
        beyond = builder.fcmp_ordered("<", sums, builder.load(at_rests, align=4, typ=_FLOATS))
        builder.store(
            builder.select(beyond, builder.add(columns, skips), columns), at_picks, align=4
        )
        return context.get_dummy_value()

    return types.none(running, types.intp, types.intp, types.intp, picks, rests), emit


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
