"""Real processes that are forked from one which has imported Dagster, to save seconds each."""

import atexit
import gc
import os
import runpy
import signal
import sys
import tempfile
from contextlib import contextmanager
from multiprocessing import forkserver, get_context

from instances import reuse_what_dagster_makes_anew

# Not DuckDB or Polars, whose threads would not survive a fork.
PRELOADED = [
    "dagster",
    "dagster._core.execution.execute_in_process",
    "dagster._core.storage.event_log",
    "dagster._core.storage.runs",
    "dagster._core.storage.schedules",
    "dagster._core.storage.migration.utils",
    "numba",
    "numba.np.arraymath",
    "numba.np.linalg",
    "scipy.linalg",
    "scipy.optimize",
    "scipy.sparse",
    "scipy.special",
]
CONTEXT = get_context("forkserver")


@contextmanager
def fork_server():
    CONTEXT.set_forkserver_preload(PRELOADED)
    try:
        yield
    finally:
        forkserver._forkserver._stop()


class Python:
    """As a Popen of `python -m MODULE ...` or `python -c CODE ...`, in a session of its own."""

    def __init__(self, *arguments, **environment):
        readers, writers = zip(*(CONTEXT.Pipe(duplex=False) for _ in range(2)), strict=True)
        given = list(map(str, arguments)), environment, writers
        self._process = CONTEXT.Process(target=_main, args=given)
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        self.stdout, self.stderr = (os.fdopen(os.dup(end.fileno())) for end in readers)
        for end in (*readers, *writers):
            end.close()

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self.poll()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error:
            self.kill()
        with self.stdout, self.stderr:
            self.wait()


def _main(arguments, environment, writers):
    os.setsid()
    for number, end in enumerate(writers, 1):
        os.dup2(end.fileno(), number)
        end.close()
    os.environ.update(environment)
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    reuse_what_dagster_makes_anew()
    gc.freeze()
    option, program, *rest = arguments
    sys.argv = [option, *rest]
    try:
        if option == "-m":
            runpy.run_module(program, run_name="__main__")
        else:
            exec(program, {})
    finally:
        atexit._run_exitfuncs()  # which a forked process would skip
