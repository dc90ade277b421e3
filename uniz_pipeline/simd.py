"""A float32 vector for compiled code, and the other processor instructions that Numba lacks.

The vector is LLVM's generic one, which LLVM maps to whatever the processor has. No operation is
reordered or fused, so every processor gives the same bits. Nothing here checks an index.

In compiled code, call an operation without its first argument, `builder`. Offsets count elements
of the flattened array. `lanes` is a tuple as long as the vector, because Numba knows the length of
a tuple when it compiles.
"""

import math
import operator
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils as untyped_cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

Operation = Callable[..., Any]
cgutils: Any = untyped_cgutils
types: Any = numba.types

CACHE_LINE = 64  # bytes
DRAWS = 16  # random choices that `uniforms`, `pick_lanes` and `bisect` make at once
_FLOAT, _SHORT, _INT, _WORD = ir.FloatType(), ir.IntType(16), ir.IntType(32), ir.IntType(64)


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % CACHE_LINE
    return memory[skip : skip + size].view(dtype).reshape(shape)


class Vector(numba.types.Type):
    """The Numba type of some float32 values that one instruction works on together."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"Vector({lanes})")

    def __len__(self) -> int:
        return self.lanes


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))  # type: ignore[no-untyped-call]


def _operation(returns: Any) -> Callable[[Operation], Operation]:
    """Make a Numba intrinsic of a function that writes LLVM code with `builder`.

    That function gets an array as its address, an integer in 64 bits, a float in 32, and a tuple
    as its length. If `returns` is `Vector`, the result is as long as the first vector or tuple.
    """

    def wrap(emit: Operation) -> Operation:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            result = emit(builder, *(_argument(context, builder, *pair) for pair in pairs))
            return context.get_dummy_value() if returns is types.none else result

        def typer(context: Any, *kinds: Any) -> Any:
            if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
                return None
            lengths = (len(kind) for kind in kinds if isinstance(kind, Vector | types.BaseTuple))
            result = Vector(next(lengths)) if returns is Vector else returns
            return result(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return wrap


def _argument(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    if isinstance(kind, types.Integer | types.Float):
        wanted = types.int64 if isinstance(kind, types.Integer) else types.float32
        return context.cast(builder, value, kind, wanted)
    return len(kind) if isinstance(kind, types.BaseTuple) else value


def _constants(kind: Any, values: Any) -> Any:
    return ir.VectorType(kind, len(values))(list(values))


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, _constants(_INT, [0] * lanes))


def _call(builder: Any, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


def _pointer(builder: Any, array: Any, offset: Any, lanes: int) -> Any:
    vector = ir.VectorType(array.type.pointee, lanes)
    return builder.bitcast(builder.gep(array, [offset]), vector.as_pointer())


def _load(builder: Any, array: Any, offset: Any, lanes: int) -> Any:
    return builder.load(_pointer(builder, array, offset, lanes), align=4)


def _store(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _pointer(builder, array, offset, vector.type.count), align=4)


def _truncated(builder: Any, vector: Any) -> Any:
    return builder.fptosi(vector, ir.VectorType(_INT, vector.type.count))


store = _operation(types.none)(_store)  # store(array, offset, vector)


@_operation(Vector)
def load(builder: Any, array: Any, offset: Any, lanes: int) -> Any:
    """Return the vector that starts at `offset`, of an array of floats, of int32 or of uint16."""
    kind = array.type.pointee
    convert = {_INT: builder.sitofp, _SHORT: builder.uitofp}.get(kind, builder.fptrunc)
    return convert(_load(builder, array, offset, lanes), ir.VectorType(_FLOAT, lanes))


@_operation(types.none)
def store_whole(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    """Store whole numbers in an array of int32 or uint16."""
    kind = ir.VectorType(array.type.pointee, vector.type.count)
    _store(builder, array, offset, builder.trunc(_truncated(builder, vector), kind))


@_operation(types.none)
def add_rounded(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    """Round numbers from 0 to 2**31, and add them to an array of int32 or int64."""
    before = _load(builder, array, offset, vector.type.count)
    lanes = vector.type.count
    whole = _call(
        builder, f"llvm.lrint.v{lanes}i32.v{lanes}f32", ir.VectorType(_INT, lanes), vector
    )
    _store(builder, array, offset, builder.add(before, builder.zext(whole, before.type)))


@_operation(Vector)
def zeros(builder: Any, lanes: int) -> Any:
    return _constants(_FLOAT, [0] * lanes)


def _lane_by_lane(emit: Operation, symbol: Operation | None = None) -> Operation:
    """Make an operation on a vector and a vector or number, which `symbol` then also spells."""

    @_operation(Vector)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        return emit(builder, left, _broadcast(builder, right, left.type.count))

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    def choose(left: Any, right: Any) -> Any:
        return implementation if isinstance(left, Vector) else None

    if symbol:
        overload(symbol)(choose)
    return apply


def _extreme(name: str, builder: Any, left: Any, right: Any) -> Any:
    function = f"llvm.{name}.v{left.type.count}f32"
    return _call(builder, function, left.type, left, right, fastmath=("nnan",))


_lane_by_lane(ir.IRBuilder.fadd, operator.add)
_lane_by_lane(ir.IRBuilder.fsub, operator.sub)
_lane_by_lane(ir.IRBuilder.fmul, operator.mul)
minimum = _lane_by_lane(lambda *arguments: _extreme("minnum", *arguments))
maximum = _lane_by_lane(lambda *arguments: _extreme("maxnum", *arguments))


def _across_lanes(emit: Operation) -> Operation:
    """Make an operation that folds a vector into a number, by halves."""

    @_operation(types.float32)
    def fold(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            parts = (_constants(_INT, range(first, first + half)) for first in (0, half))
            vector = emit(builder, *(builder.shuffle_vector(vector, vector, p) for p in parts))
        return builder.extract_element(vector, _INT(0))

    return fold


lane_sum = _across_lanes(ir.IRBuilder.fadd)
lane_maximum = _across_lanes(lambda *arguments: _extreme("maxnum", *arguments))


@_operation(Vector)
def floor(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.floor.v{vector.type.count}f32", vector.type, vector)


@_operation(Vector)
def bits_as_number(builder: Any, vector: Any) -> Any:
    """Return each lane's bits, read as an integer. That is nearly 2**23 (127 + its log2)."""
    return builder.sitofp(
        builder.bitcast(vector, ir.VectorType(_INT, vector.type.count)), vector.type
    )


@_operation(Vector)
def number_as_bits(builder: Any, vector: Any) -> Any:
    """The inverse of `bits_as_number`."""
    return builder.bitcast(_truncated(builder, vector), vector.type)


@_lane_by_lane
def reciprocal(builder: Any, vector: Any, floor: Any) -> Any:
    """Return 1 / vector, with 0 in each lane that is not above `floor`."""
    inverse = builder.fdiv(_constants(_FLOAT, [1] * vector.type.count), vector)
    return builder.select(builder.fcmp_ordered(">", vector, floor), inverse, vector.type(None))


@_operation(Vector)
def where_at_least(builder: Any, vector: Any, thresholds: Any, values: Any) -> Any:
    """Return `values` in each lane where `vector` reaches its threshold, and 0 in the others."""
    reached = builder.fcmp_ordered(">=", vector, thresholds)
    chosen = _broadcast(builder, values, vector.type.count)
    return builder.select(reached, chosen, vector.type(None))


@_operation(Vector)
def where_equal(builder: Any, vector: Any, number: Any, values: Any) -> Any:
    """Return `values` in each lane where `vector` is that number, and 0 in the others."""
    equal = builder.fcmp_ordered("==", vector, _broadcast(builder, number, vector.type.count))
    return builder.select(equal, values, vector.type(None))


@_operation(types.int64)
def lanes_at_least(builder: Any, vector: Any, thresholds: Any) -> Any:
    """Return an integer with a bit set for each lane where `vector` reaches its threshold."""
    reached = builder.fcmp_ordered(">=", vector, thresholds)
    return builder.zext(builder.bitcast(reached, ir.IntType(vector.type.count)), _WORD)


@_operation(types.int64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, cgutils.true_bit)


@_operation(types.uint32)
def bits_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, _INT)


@_operation(types.float32)
def from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, _INT), _FLOAT)


@_operation(types.int64)
def fetch_add(builder: Any, counters: Any, offset: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and return what it was."""
    return builder.atomic_rmw("add", builder.gep(counters, [offset]), amount, "monotonic")


def _prefetching(to_write: bool) -> Operation:
    @_operation(types.none)
    def prefetch(builder: Any, array: Any, offset: Any) -> None:
        """Ask for an element's cache line, without waiting for it."""
        address = builder.bitcast(builder.gep(array, [offset]), cgutils.voidptr_t)
        keep, data = _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(int(to_write)), keep, data)

    return prefetch


prefetch, prefetch_to_write = _prefetching(False), _prefetching(True)


@_operation(Vector(DRAWS))
def uniforms(builder: Any, key: Any, position: Any) -> Any:
    """Return `DRAWS` numbers in (0, 1): SplitMix64 from `position` on, which needs no state."""
    golden = 0x9E3779B97F4A7C15

    def each(value: int) -> Any:
        return _constants(_WORD, [value] * DRAWS)

    first = _broadcast(builder, builder.add(key, builder.mul(position, _WORD(golden))), DRAWS)
    x = builder.add(first, _constants(_WORD, [n * golden % 2**64 for n in range(DRAWS)]))
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x = builder.mul(builder.xor(x, builder.lshr(x, each(shift))), each(factor))
    odd = builder.trunc(builder.or_(builder.lshr(x, each(40)), each(1)), ir.VectorType(_INT, DRAWS))
    scale = _constants(_FLOAT, [2.0**-24] * DRAWS)
    return builder.fmul(builder.sitofp(odd, scale.type), scale)


@_operation(types.none)
def pick_lanes(
    builder: Any, totals: Any, row: Any, lanes: int, shares: Any, picks: Any, rests: Any
) -> None:
    """For `DRAWS` rows of `totals` from `row` on, find where a share of the row's sum falls.

    `picks` gets the lane, and `rests` how far into it. The rows are transposed first, so that each
    instruction serves every draw.
    """
    first = builder.mul(row, _WORD(lanes))
    offsets = (builder.add(first, _WORD(n * DRAWS)) for n in range(lanes))
    columns = [_load(builder, totals, offset, DRAWS) for offset in offsets]
    for _ in range(lanes.bit_length() - 1):
        columns = [
            builder.shuffle_vector(left, right, _constants(_INT, range(odd, 2 * DRAWS, 2)))
            for odd in (0, 1)
            for left, right in zip(columns[::2], columns[1::2], strict=True)
        ]
    sums = list(accumulate(columns, builder.fadd))
    target = builder.fmul(sums.pop(), shares)
    lane, below = _constants(_INT, [0] * DRAWS), target.type(None)
    for n, running in enumerate(sums, 1):
        beyond = builder.fcmp_ordered("<", running, target)
        lane = builder.select(beyond, _constants(_INT, [n] * DRAWS), lane)
        below = builder.select(beyond, running, below)
    _store(builder, picks, row, lane)
    _store(builder, rests, row, builder.fsub(target, below))


@_operation(types.none)
def bisect(
    builder: Any, running: Any, width: Any, row: Any, skip: Any, step: Any, picks: Any, rests: Any
) -> None:
    """Take one step of a bisection in `DRAWS` rows of `running`, from `row` on.

    A pick moves on by `skip` columns if the sum that is `step` short of there is below its rest.
    """
    columns, targets = (_load(builder, array, row, DRAWS) for array in (picks, rests))
    widths, skips = (_broadcast(builder, builder.trunc(n, _INT), DRAWS) for n in (width, skip))
    cells = builder.add(builder.mul(widths, _constants(_INT, range(DRAWS))), columns)
    base = builder.gep(running, [builder.add(builder.mul(row, width), builder.sub(skip, step))])
    addresses = builder.gep(base, [cells], source_etype=_FLOAT)
    addresses.type = ir.VectorType(base.type, DRAWS)  # llvmlite types it as one pointer
    gather = f"llvm.masked.gather.v{DRAWS}f32.v{DRAWS}p0"
    every = _constants(ir.IntType(1), [1] * DRAWS)
    sums = _call(builder, gather, targets.type, addresses, _INT(4), every, targets.type(None))
    beyond = builder.fcmp_ordered("<", sums, targets)
    _store(builder, picks, row, builder.select(beyond, builder.add(columns, skips), columns))
