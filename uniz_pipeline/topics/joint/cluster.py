"""The joint model's shards on a Dask cluster: one on each worker, which keeps it in memory.

Every step is noted, and from time to time the shards save themselves. If one is lost with its
worker, all go back to that checkpoint and take the noted steps again, which give the same bits.
"""

import pickle
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.joint.graph import JointGraph
from uniz_pipeline.topics.joint.shard import Shard
from uniz_pipeline.topics.memory import Room
from uniz_pipeline.topics.segment import Floats, Indices
from uniz_pipeline.workers import LostWork, Workers, packed, unpacked

T = TypeVar("T")
CHECKPOINT_SECONDS = 60.0  # at least, between two
CHECKPOINT_SHARE = 0.1  # of the time, at most
MAX_LOSSES = 3  # in a row, with no new step between them
MAX_RESULT = 2**26  # bytes; a larger array comes back through a file


@contextmanager
def on_cluster(
    workers: Workers, say: Callable[[str], None], graph: JointGraph
) -> Iterator["ClusterShards"]:
    with TemporaryDirectory(dir=workers.folder, ignore_cleanup_errors=True) as folder:
        yield ClusterShards(workers, graph, Path(folder), say)


class ClusterShards:
    """The `Shards` of a cluster. The process that has this object holds no edges and no beliefs."""

    def __init__(
        self, workers: Workers, graph: JointGraph, folder: Path, say: Callable[[str], None]
    ) -> None:
        self._workers, self._folder, self._say = workers, folder, say
        self._count = min(len(workers.threads()), int(graph.heights.max()))  # so none is empty
        _save(graph, folder / "graph")
        self._checkpoint: Path | None = None
        self._since: list[Callable[[], Any]] = []  # the steps since the checkpoint
        self._places: list[str] = []  # none while the shards are not loaded
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def each(self, step: Callable[..., Any], *arguments: Any) -> list[Any]:
        call = packed((step, arguments), self._folder)
        results = self._take(partial(self._step, _call, [(call, self._folder)] * self._count))
        return [unpacked(result, is_last_use=True) for result in results]

    def sum_evidence(self, entities: int) -> None:
        if entities:
            self._take(partial(self._exchange, entities))

    def allocate(self, rows: int, topics: int) -> Floats:
        """Return zeros that are in a file, which goes when they do."""
        file = self._folder / uuid.uuid4().hex
        zeros = np.memmap(file, np.float32, "w+", shape=(rows, topics))
        file.unlink()
        return np.asarray(zeros)

    def memory(self) -> Room:
        return Room(sum(self._workers.memory().values()), "the Dask cluster")

    def _take(self, step: Callable[[], T]) -> T:
        """Take a step, after whatever it takes to have all shards where the last one left them."""
        for _ in range(MAX_LOSSES):
            try:
                if not self._places:
                    self._load()
                if time.monotonic() > self._due:
                    self._save()
                result = step()
            except LostWork:
                self._say(
                    f"a Dask worker was lost; taking the last {len(self._since):,} steps again"
                )
                self._places = []
            else:
                self._since.append(step)
                return result
        raise UniZError(
            "Dask workers keep dying while they train. Give them more memory, or add more."
        )

    def _load(self) -> None:
        threads = self._workers.threads()
        self._places, self._steps = list(islice(cycle(sorted(threads)), self._count)), 0
        self._slots = [self._workers.submit(_new_slot, on=place) for place in self._places]
        if self._checkpoint:
            self._step(_restore, [(self._checkpoint / str(n),) for n in range(self._count)])
        else:
            graph = self._folder / "graph"
            self._step(
                _read, [(graph, n, self._count, threads[at]) for n, at in enumerate(self._places)]
            )
        for step in self._since:
            step()

    def _save(self) -> None:
        start, new = time.monotonic(), self._folder / uuid.uuid4().hex
        new.mkdir()
        self._step(_save_shard, [(new / str(n),) for n in range(self._count)])
        if self._checkpoint:
            shutil.rmtree(self._checkpoint, ignore_errors=True)
        self._checkpoint, self._since, now = new, [], time.monotonic()
        self._due = now + max(CHECKPOINT_SECONDS, (now - start) / CHECKPOINT_SHARE)

    def _step(self, work: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> list[Any]:
        """Run a task that changes the shard on each worker."""
        sent = [
            self._workers.submit(_change, slot, self._steps, work, *own, on=place)
            for slot, place, own in zip(self._slots, self._places, arguments, strict=True)
        ]
        self._steps += 1
        return self._workers.results_on(self._places, sent)

    def _exchange(self, entities: int) -> None:
        """Have each worker sum a range of the shared entities, and hand all sums to every shard."""
        submit, totals = self._workers.submit, []
        cuts = [entities * n // self._count for n in range(self._count + 1)]
        for (start, end), summing in zip(pairwise(cuts), self._places, strict=True):
            parts = [
                submit(_shared_evidence, slot, self._steps, start, end, on=place)
                for slot, place in zip(self._slots, self._places, strict=True)
            ]
            totals.append(submit(_total, end - start, *parts, on=summing))
        self._step(_set_shared_evidence, [totals] * self._count)


@dataclass
class _Slot:
    """A worker's shard, and how many steps it has taken."""

    shard: Any = None
    steps: int = 0


# By the key of the task that made each. As that task's result, Dask would spill it to disk while it
# changes.
_SLOTS: dict[str, _Slot] = {}


def _new_slot() -> str:
    """Make an empty slot, which goes when Dask forgets this task, as it does if the run dies."""
    from distributed import get_worker

    worker = get_worker()
    key = str(worker.get_current_task())

    def free() -> None:
        while key in worker.state.tasks:
            time.sleep(0.2)
        _SLOTS.pop(key, None)

    _SLOTS[key] = _Slot()
    threading.Thread(target=free, daemon=True).start()
    return key


def _slot(key: str, steps: int) -> _Slot:
    """Return a slot. One that Dask has made anew, after its worker died, lacks its steps."""
    if key not in _SLOTS or _SLOTS[key].steps != steps:
        raise LostWork
    return _SLOTS[key]


def _change(key: str, steps: int, work: Callable[..., T], *arguments: Any) -> T:
    slot = _slot(key, steps)
    slot.steps = -1  # so that a step that was cut short is never built on
    result = work(slot, *arguments)
    slot.steps = steps + 1
    return result


def _read(slot: _Slot, graph: Path, number: int, shards: int, threads: int) -> None:
    slot.shard = Shard(_load(graph), number, shards, threads)


def _restore(slot: _Slot, file: Path) -> None:
    slot.shard = _load(file)


def _save_shard(slot: _Slot, file: Path) -> None:
    _save(slot.shard, file)


def _call(slot: _Slot, call: bytes, folder: Path) -> bytes:
    step, arguments = unpacked(call)
    return packed(step(slot.shard, *arguments), folder, MAX_RESULT)


def _shared_evidence(key: str, steps: int, start: int, end: int) -> Any:
    return _slot(key, steps).shard.shared_evidence(start, end)


def _total(rows: int, *parts: tuple[Indices, NDArray[np.int32]]) -> NDArray[np.int32]:
    total = np.zeros((rows, parts[0][1].shape[1]), np.int32)
    for places, evidence in parts:
        total[places if len(places) < rows else slice(None)] += evidence
    return total


def _set_shared_evidence(slot: _Slot, *totals: NDArray[np.int32]) -> None:
    slot.shard.set_shared_evidence(*totals)


def _save(value: Any, file: Path) -> None:
    with file.open("wb") as stream:
        pickle.dump(value, stream, 5)


def _load(file: Path) -> Any:
    with file.open("rb") as stream:
        return pickle.load(stream)
