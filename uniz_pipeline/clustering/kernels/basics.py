"""How kernels are compiled, and the few operations that Numba lacks.

These are in LLVM's portable terms: it splits a vector into whatever the processor has.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils as untyped_cgutils
from numba.extending import intrinsic

from uniz_pipeline.clustering.flow import LANES

F = TypeVar("F", bound=Callable[..., Any])
Operation = Callable[..., Any]
cgutils: Any = untyped_cgutils
types: Any = numba.types

ONE = np.uint64(1)
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INT = ir.IntType(32)
OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


def kernel(function: F) -> F:
    return cast(F, numba.njit(**OPTIONS, fastmath=False)(function))


def summing(function: F) -> F:
    """A kernel that may add in any order, so that its sums are vectorised."""
    return cast(F, numba.njit(**OPTIONS, fastmath={"reassoc", "nsz"})(function))


def _operation(returns: Any) -> Callable[[Operation], Operation]:
    """Make an intrinsic of `emit(builder, *arguments)`, which gets an array as its address."""

    def wrap(emit: Operation) -> Operation:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args[0], values, strict=True)
            ]
            result = emit(builder, *arguments)
            return context.get_dummy_value() if returns is types.none else result

        def typer(context: Any, *arguments: Any) -> Any:
            return returns(types.StarArgTuple.from_types(arguments)), generate

        typer.__name__ = emit.__name__
        return cast(Operation, intrinsic(typer))

    return wrap


def _vector(builder: Any, array: Any, slot: Any) -> Any:
    return builder.gep(builder.bitcast(array, VECTOR.as_pointer()), [slot])


def _load(builder: Any, array: Any, slot: Any) -> Any:
    return builder.load(_vector(builder, array, slot), align=4)


@_operation(types.uint32)
def bits_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, INT)


@_operation(types.float32)
def from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, INT), ir.FloatType())


@_operation(types.int64)
def claim(builder: Any, counters: Any, which: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and return what it was."""
    return builder.atomic_rmw("add", builder.gep(counters, [which]), amount, "monotonic")


@_operation(types.none)
def prefetch(builder: Any, array: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(array, [at]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, INT(0), INT(3), INT(1)])


@_operation(types.int64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, cgutils.true_bit)


@_operation(types.uint64)
def word_at(builder: Any, text: Any, at: Any) -> Any:
    """Eight bytes, the first of them lowest."""
    address = builder.bitcast(builder.gep(text, [at]), ir.IntType(64).as_pointer())
    word = builder.load(address, align=1)
    return word if sys.byteorder == "little" else builder.bswap(word)


@_operation(types.none)
def add_scaled(builder: Any, totals: Any, slot: Any, weights: Any, place: Any, by: Any) -> None:
    """totals[slot] += weights[place] * by, in each lane."""
    one = builder.insert_element(VECTOR(None), by, INT(0))
    each = builder.shuffle_vector(one, one, ir.VectorType(INT, LANES)(None))
    scaled = builder.fmul(_load(builder, weights, place), each)
    added = builder.fadd(_load(builder, totals, slot), scaled)
    builder.store(added, _vector(builder, totals, slot), align=4)


@_operation(types.none)
def clear(builder: Any, array: Any, slot: Any) -> None:
    builder.store(VECTOR(None), _vector(builder, array, slot), align=4)


@_operation(types.int64)
def reaching(builder: Any, totals: Any, slot: Any, lanes: Any, bars: Any) -> Any:
    """A bit for each lane in which totals[slot] >= lanes[bars]."""
    over = builder.fcmp_ordered(">=", _load(builder, totals, slot), _load(builder, lanes, bars))
    return builder.zext(builder.bitcast(over, ir.IntType(LANES)), ir.IntType(64))


@_operation(types.none)
def survey(builder: Any, totals: Any, slots: Any, lanes: Any) -> None:
    """Given bars in lanes[0], put each lane's largest value, its sum, and the count and the sum
    of the values that reach its bar, in lanes[1] to lanes[4]."""
    zero, bars = VECTOR(None), _load(builder, lanes, INT(0))
    figures = [cgutils.alloca_once_value(builder, zero) for _ in range(4)]
    with cgutils.for_range(builder, slots) as loop:
        value = _load(builder, totals, loop.index)
        top, total, count, mass = map(builder.load, figures)
        over = builder.fcmp_ordered(">=", value, bars)
        updated = (
            builder.select(builder.fcmp_ordered(">", value, top), value, top),
            builder.fadd(total, value),
            builder.fadd(count, builder.select(over, VECTOR([1.0] * LANES), zero)),
            builder.fadd(mass, builder.select(over, value, zero)),
        )
        for figure, new in zip(figures, updated, strict=True):
            builder.store(new, figure)
    for at, figure in enumerate(figures, 1):
        builder.store(builder.load(figure), _vector(builder, lanes, INT(at)), align=4)


@kernel
def entry_of(row: Any, value: Any) -> Any:
    return np.uint64(bits_of(np.float32(value))) << np.uint64(32) | np.uint64(row)


@kernel
def row_of(entry: Any) -> Any:
    return np.uint32(entry)


@kernel
def value_of(entry: Any) -> Any:
    return from_bits(entry >> np.uint64(32))
