"""Compiled code is kept until a source that it depends on changes, in a place that it may write."""

import importlib.util
import shutil
from pathlib import Path

import numba
import pytest

from uniz_pipeline import jit
from uniz_pipeline.errors import UniZError

KERNEL = "from uniz_pipeline.jit import compiled\n@compiled\ndef one():\n    return 1\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel as a new process would, with a copy of `simd.py` that a test may change."""
    for name in ("jit.py", "simd.py"):
        shutil.copy(Path(jit.__file__).with_name(name), tmp_path)
    monkeypatch.setattr(jit, "__file__", str(tmp_path / "jit.py"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "one.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path / "kernels")

    def load():
        jit._digest.cache_clear()
        return importlib.reload(importlib.import_module("one")).one

    yield load
    jit._digest.cache_clear()


@pytest.mark.parametrize("source", ["simd.py", "kernels/helper.py"])
def test_only_a_change_to_a_source_compiles_a_kernel_again(load, source, tmp_path):
    def compiles():
        kernel = load()
        assert kernel() == 1
        return len(kernel.stats.cache_misses)

    assert [compiles(), compiles()] == [1, 0]
    with (tmp_path / source).open("a") as file:
        file.write("# A new release.\n")
    assert compiles() == 1


def test_with_nowhere_to_write_the_variable_to_set_is_named(load, tmp_path, monkeypatch):
    # A file in place of a folder stops root too, which a folder's mode does not.
    blocked = tmp_path / "kernels" / "__pycache__"
    blocked.touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    with pytest.raises(UniZError, match="Set NUMBA_CACHE_DIR"):
        load()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    assert load()() == 1
    assert any(tmp_path.glob("cache/**/*.nbc"))
