import gc
import os
import shutil
import signal
from pathlib import Path
from unittest.mock import patch

# Before NumPy loads. OpenBLAS's idle threads would spin for a tenth of a second after each call.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

import instances
import logs
import projects
import pytest
from filelock import FileLock
from hypothesis import settings
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from servers import bucket, postgres, postgres_server, s3_server  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the servers that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)
instances.reuse_what_dagster_makes_anew()


def pytest_make_parametrize_id(val):
    """An archive holds the time, and xdist stops if its workers' names for tests differ."""
    return "binary" if isinstance(val, bytes) and b"\0" in val else None


def pytest_collection_finish():
    """Spare the garbage collector its many walks over the modules, which never die."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def compile_each_kernel_once(tmp_path_factory):
    """A process that needs a kernel which another is compiling waits, and loads it from the cache.

    The lock is always taken inside Numba's own, so threads cannot deadlock on the two.
    """
    lock = FileLock(projects.common_folder(tmp_path_factory) / "numba.lock")

    def compile_in_turn(kernel, signature, real=Dispatcher.compile):
        with global_compiler_lock, lock:
            return real(kernel, signature)

    with patch.object(Dispatcher, "compile", compile_in_turn):
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Real public data, kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def built_shop(tmp_path_factory):
    """Not to be changed: take `shop` for that."""

    def make(root):
        projects.build(projects.shop(root, preset="paper", alpha=0.1, beta=0.1), history=True)

    return projects.once(tmp_path_factory, "shop", make)


@pytest.fixture
def shop(built_shop, tmp_path):
    """A built project of its own, which has also been moved."""
    return shutil.copytree(built_shop, tmp_path / "it's [a] café=1")


@pytest.fixture(scope="session")
def built_site(tmp_path_factory):
    """Not to be changed: take `site` for that."""
    return projects.once(
        tmp_path_factory, "site", lambda root: projects.build(logs.site(root), history=True)
    )


@pytest.fixture
def site(built_site, tmp_path):
    return shutil.copytree(built_site, tmp_path / "it's [a] log")
