"""Calls to the kernels that do not wait for Numba.

To import Numba and load its cache takes longer than to cluster most graphs. So a kernel is
compiled once to machine code that needs nothing of Numba's, and later runs only load that.
"""

import ctypes
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from uniz_pipeline.store.atomic import replacing

HERE = Path(__file__).parent
ENTRY = "uniz_kernel"
DIGEST = hashlib.sha256().digest_size

_lock = threading.Lock()
_loaded: dict[str, tuple[Any, Any]] = {}  # each function, and the engine that owns its code


def call(kernel: str, *arguments: Any) -> int:
    """Run `module.function` of `kernels`, without the GIL. It must return an integer.

    An argument is an int, a float, a flat array, or a named tuple of those.
    """
    kinds, words = zip(*_flatten(arguments), strict=True)
    key = f"{kernel} {''.join(kinds)}"
    with _lock:
        if key not in _loaded:
            _loaded[key] = _load(_machine_code(kernel, key, arguments))
    result, error = ctypes.c_int64(), ctypes.c_void_p()
    if _loaded[key][0](ctypes.byref(result), ctypes.byref(error), *words):
        raise RuntimeError(f"The kernel {kernel} raised an exception.")
    return result.value


def _flatten(value: Any) -> Iterator[tuple[str, Any]]:
    """Numba's calling convention: the members of tuples and arrays, one after another."""
    if isinstance(value, tuple):
        for member in value:
            yield from _flatten(member)
    elif isinstance(value, np.ndarray) and value.ndim == 1 and value.flags.c_contiguous:
        # Two owners, the size, the item's size, the data, the shape and the stride.
        for word in (0, 0, len(value), value.itemsize, value.ctypes.data, len(value)):
            yield "", ctypes.c_int64(word)
        yield value.dtype.str, ctypes.c_int64(value.itemsize)
    elif type(value) is float:
        yield "f", ctypes.c_double(value)
    elif type(value) is int:
        yield "i", ctypes.c_int64(value)
    else:
        raise TypeError(f"A kernel cannot take {value!r}.")


def _machine_code(kernel: str, key: str, arguments: tuple[Any, ...]) -> bytes:
    name = f"{kernel}-{hashlib.sha256(_version() + key.encode()).hexdigest()[:20]}.bin"
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(stored[DIGEST:]).digest() == stored[:DIGEST]:
                return stored[DIGEST:]
    code = _compile(kernel, arguments)
    for folder in _folders():
        with suppress(OSError):
            with replacing(folder / name) as partial:
                partial.write_bytes(hashlib.sha256(code).digest() + code)
            break
    return code


def _folders() -> list[Path]:
    """Where Numba would put its own cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "uniz")]
    own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [HERE / "__pycache__", Path(own, "numba", "uniz")]


@cache
def _version() -> bytes:
    """A hash of all that the machine code depends on."""
    import llvmlite
    import llvmlite.binding as llvm

    facts = [llvmlite.__version__, llvm.get_process_triple(), llvm.get_host_cpu_name()]
    with suppress(RuntimeError):  # not every system tells
        facts.append(llvm.get_host_cpu_features().flatten())
    settings = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "BOUNDSCHECK", "OPT")
    facts += [os.environ.get(f"NUMBA_{setting}") for setting in settings]
    sources = [HERE / "native.py", HERE / "flow.py", *sorted(HERE.glob("kernels/*.py"))]
    return hashlib.sha256(b"".join([repr(facts).encode(), *map(Path.read_bytes, sources)])).digest()


def _compile(kernel: str, arguments: tuple[Any, ...]) -> bytes:
    import llvmlite.binding as llvm
    import numba

    module, name = kernel.split(".")
    function = getattr(import_module(f"{__package__}.kernels.{module}"), name)
    signature = tuple(map(numba.typeof, arguments))
    function.compile(signature)
    compiled = function.overloads[signature]
    code = llvm.parse_assembly(function.inspect_llvm(signature))
    code.get_function(compiled.fndesc.llvm_func_name).name = ENTRY
    outside = [f.name for f in code.functions if f.is_declaration and "llvm." not in f.name]
    returned = compiled.signature.return_type
    if outside or getattr(returned, "literal_type", returned) != numba.int64:
        raise TypeError(f"{kernel} must return an int64 and call nothing outside: {outside}")
    _, processor, features = compiled.target_context.codegen().magic_tuple()
    return bytes(_machine(cpu=processor, features=features, opt=3).emit_object(code))


def _machine(**options: Any) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(jit=True, **options)


def _load(code: bytes) -> tuple[Any, Any]:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return ctypes.CFUNCTYPE(ctypes.c_int32)(engine.get_function_address(ENTRY)), engine
