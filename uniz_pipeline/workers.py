"""The connection to a Dask scheduler, and tasks on it that fail with a reason and never hang."""

import io
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uniz_pipeline import machine
from uniz_pipeline.errors import UniZError

T = TypeVar("T")
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120  # long enough for a cluster to start one, or to replace one
POLL_SECONDS = 5  # between two checks that the cluster still has a worker
LOSS_SECONDS = 1  # between two checks that it still has certain ones
PAUSED_SECONDS = 120  # Dask pauses a full worker, but lets it end the task that it is on
USABLE = 0.7  # of a worker's memory; Dask pauses one that holds over 0.8
MAX_SENT = 2**20  # bytes of an array that go through the scheduler
AHEAD = 3  # tasks for each thread; more would pile up results that nobody has taken


class LostWork(Exception):
    """A worker has gone, with state that Dask cannot make again by itself."""


class PausedWorker(UniZError):
    """Dask has paused a worker for long, since its memory is nearly full."""


class Workers:
    """A Dask cluster. It connects on first use, so a step that sends nothing needs no scheduler."""

    def __init__(self, address: str, folder: Path) -> None:
        self.address, self.folder = address, folder

    @cached_property
    def client(self) -> Any:
        try:
            import distributed
        except ImportError:
            raise UniZError("`dask` needs the extra: pip install '.[cluster]'.") from None
        library: Any = distributed  # it has few types
        try:
            return library.Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UniZError(
                f"No Dask scheduler answers at {self.address} ({error}). Start it, or remove "
                "`dask` from uniz.yaml to run on this machine."
            ) from None

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()

    def threads(self) -> dict[str, int]:
        """Return the number of threads of each worker, once there is at least one."""
        deadline = time.monotonic() + NO_WORKER_SECONDS
        while not (found := self.client.nthreads()):
            if time.monotonic() > deadline:
                raise UniZError(f"The Dask scheduler at {self.address} has no worker. Start one.")
            time.sleep(0.5)
        return dict(found)

    def memory(self) -> dict[str, int]:
        """Return the bytes that each worker may use. One with no limit has this machine's."""
        self.threads()
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return {
            at: int(USABLE * w["memory_limit"]) or machine.memory() for at, w in workers.items()
        }

    def idlest(self, needed: int) -> str | None:
        """Return the least loaded worker that may use so many bytes and has not paused, if any."""
        able = {at for at, memory in self.memory().items() if memory >= needed} - self._paused()
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        loads = {at: workers[at]["metrics"].get("memory", 0) for at in able & workers.keys()}
        return min(loads, key=loads.__getitem__, default=None)

    def submit(
        self, work: Callable[..., Any], *arguments: Any, near: Iterable[str] = (), on: str = ""
    ) -> Any:
        """Start a task, if possible `near` some workers, or else only `on` one.

        `work` must be safe to repeat, as Dask does if its worker dies.
        """
        place = (
            {"workers": [on] if on else list(near), "allow_other_workers": not on}
            if near or on
            else {}
        )
        # The version goes as a Path, because Dask may take a string for the key of another task.
        here = self.folder, Path(version("uniz-pipeline"))
        return self.client.submit(_checked, *here, work, *arguments, pure=False, **place)

    def result(self, future: Any) -> Any:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        while True:
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                # Either the wait ran out, or the task itself raised this.
                if future.status == "error" and isinstance(own := future.exception(), TimeoutError):
                    raise own from None
                self.threads()
            except KilledWorker:
                raise UniZError(
                    "Several Dask workers died on one task. See that they have UniZ installed, "
                    "and give them more memory or lower `shard_edges`."
                ) from None
            except FutureCancelledError:
                raise UniZError(f"The Dask scheduler at {self.address} has gone.") from None

    def results_on(self, places: Iterable[str], futures: list[Any]) -> list[Any]:
        """Return the results of tasks that need these workers. Raise LostWork if one has gone."""
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        results: list[Any] = []
        running = time.monotonic()
        while len(results) < len(futures):
            try:
                results.append((future := futures[len(results)]).result(timeout=LOSS_SECONDS))
            except TimeoutError:
                if future.status == "error":  # the task itself raised it
                    self.result(future)
                if not set(places) <= self.threads().keys():
                    raise LostWork from None
                if not (paused := self._paused() & set(places)):
                    running = time.monotonic()
                elif time.monotonic() - running > PAUSED_SECONDS:
                    raise PausedWorker(
                        f"The Dask worker {min(paused)} is short of memory, and has paused. Give "
                        "the workers more, add more of them, or lower `topics`."
                    ) from None
            except KilledWorker:
                raise LostWork from None
            except FutureCancelledError:
                raise UniZError(f"The Dask scheduler at {self.address} has gone.") from None
        return results

    def _paused(self) -> set[str]:
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        return {address for address, worker in workers.items() if worker["status"] == "paused"}

    def map(self, work: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Run `work` on each item, and yield the results in order."""
        window, sent = AHEAD * sum(self.threads().values()), deque[Any]()
        for item in items:
            sent.append(self.submit(work, item))
            if len(sent) >= window:
                yield self.result(sent.popleft())
        while sent:
            yield self.result(sent.popleft())


def _checked(folder: Path, release: Path, work: Callable[..., T], *arguments: Any) -> T:
    """Run a task on a worker, if that sees the project's folder and has the same UniZ."""
    if not folder.is_dir():
        raise UniZError(f"A Dask worker cannot see {folder}. Share the project at the same path.")
    if (own := version("uniz-pipeline")) != release.name:
        raise UniZError(f"A Dask worker has UniZ {own}, and this is {release}. Install the same.")
    return work(*arguments)


def packed(value: Any, folder: Path, most: int | None = None) -> bytes:
    """Pickle a value, with each array of over `most` bytes in a file of its own."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            if not isinstance(part, np.ndarray) or part.nbytes <= (most or MAX_SENT):
                return None
            np.save(file := folder / f"{uuid.uuid4().hex}.npy", part)
            return str(file)

    Pickler(stream := io.BytesIO(), 5).dump(value)
    return stream.getvalue()


def unpacked(pickled: bytes, *, is_last_use: bool = False) -> Any:
    """Return what was `packed`. Its large arrays are mapped from their files."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, file: str) -> Any:
            array = np.asarray(np.load(file, mmap_mode="r"))
            if is_last_use:
                Path(file).unlink()
            return array

    return Unpickler(io.BytesIO(pickled)).load()
