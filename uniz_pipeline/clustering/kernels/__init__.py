"""The inner loops of MCL, compiled by Numba.

A kernel allocates nothing and checks no index, so it is compiled without reference counts. Indices
in hot loops are unsigned, which spares Numba a test for negative ones.
"""

from typing import Any, cast

import numba

from uniz_pipeline.jit import F, compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls."""
    return compiled(function, _nrt=False)


def inlined(function: F, fastmath: bool | set[str] = False) -> F:
    """Compile a function that only kernels call, as a part of each of them."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    jit = numba.njit(error_model="numpy", forceinline=True, fastmath=fastmath, **options)
    return cast(F, jit(function))


def summing(function: F) -> F:
    """Compile an inlined function that may add in any order, so that its sums are vectorised."""
    return inlined(function, fastmath={"reassoc", "nsz"})
