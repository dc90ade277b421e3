"""The decorator that compiles a function with Numba, and keeps its machine code for later runs."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from uniz_pipeline.errors import UniZError

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F, **options: Any) -> F:
    """Compile a function on its first call. It runs without the GIL, and divides as NumPy does.

    Numba watches only a function's own file, and would run stale code after a change to `simd` or
    to a file beside it. So a digest of those goes into the name under which it is cached.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    except RuntimeError as error:
        if "cannot cache" not in str(error):
            raise
        raise UniZError(
            "UniZ cannot store its compiled code: it may write neither to its own folder nor to "
            "your home. Set NUMBA_CACHE_DIR to a folder that it may write to."
        ) from None


@cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), Path(__file__).with_name("simd.py"), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
