"""A step: one asset's inputs, settings and work, and the version that these give it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from uniz_pipeline.project.loading import Project
from uniz_pipeline.store.digests import digests
from uniz_pipeline.store.warehouse import Content, Stored, Warehouse
from uniz_pipeline.tables.files import find_files, present_files
from uniz_pipeline.topics.incorporate import Sampler
from uniz_pipeline.workers import Workers

# Raise this when the same inputs and settings give another result, so that projects rebuild.
REVISION = 3
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Check:
    """The outcome of an asset check. Only a broken result keeps an asset from being stored."""

    name: str
    passed: bool
    message: str
    broken: bool = False


@dataclass
class Result(Content):
    metadata: dict[str, Any] = field(default_factory=dict)  # numbers, text, frames and plots
    checks: list[Check] = field(default_factory=list)
    views: dict[str, str] = field(default_factory=dict)  # besides those that the step declares
    days: dict[str, dict[str, int]] = field(default_factory=dict)  # rows written, by daily asset


@dataclass(frozen=True)
class Context:
    """What a step may use while it runs."""

    root: Path
    warehouse: Warehouse
    scratch: Path  # for files that the result links
    inputs: Mapping[str, Stored]  # by asset name
    say: Callable[[str], None]
    progress: Callable[[str], None]  # like `say`, but at most once in a few seconds
    threads: int = 1
    workers: Workers | None = None
    shard_edges: int = 0
    partition: str | None = None
    version: str = ""
    allow_shrink: bool = False
    earlier: Mapping[str, Stored] = field(default_factory=dict)  # all that the section has stored

    def each(self, work: Callable[["Context", T], U], items: Iterable[T]) -> Iterator[U]:
        """`work(context, item)` for each item in order: as tasks, if the project has a cluster."""
        if self.workers is None:
            return (work(self, item) for item in items)
        there = Context(self.root, self.warehouse, self.scratch, self.inputs, _mute, _mute)
        return self.workers.map(partial(work, there), items)

    def sampler(self, edges: int) -> Sampler | None:
        """The one for a segment that is large enough to be shared out."""
        if self.workers is None or edges <= self.shard_edges:
            return None
        from uniz_pipeline.topics.sharded.fit_sharded import fit_sharded  # Numba is slow to import

        self.say(f"{edges:,} edges, in shards on {self.workers.address}")
        return partial(fit_sharded, self.workers, self.shard_edges)


def _mute(message: str) -> None:
    """A task has no line to the run's log."""


@dataclass(frozen=True)
class Files:
    patterns: Sequence[str]
    optional: bool = False

    def find(self, root: Path) -> list[Path]:
        return (present_files if self.optional else find_files)(root, self.patterns)


@dataclass(frozen=True)
class Step:
    section: str
    name: str
    description: str
    compute: Callable[[Context], Result]
    settings: Any = None  # JSON: all that the result depends on, apart from inputs and files
    inputs: Sequence[str] = ()  # names of assets in the same section
    files: Sequence[Files] = ()
    views: Mapping[str, str] = field(default_factory=dict)  # table -> name in the warehouse
    checks: Mapping[str, str] = field(default_factory=dict)  # name -> description
    kind: str = "duckdb"
    partitions: Sequence[str] = ()
    experiment: bool = False
    sharded: bool = False  # whether its result depends on `shard_edges`
    state: Callable[[Path], Any] = lambda root: None  # JSON, found afresh each time, like files
    daily: Sequence[str] = ()  # daily partitioned assets that this step brings up to date
    # What must be done even if the step fails, as the expiry of old rows must.
    after_failure: Callable[[Warehouse], None] = lambda warehouse: None

    def key(self, partition: str | None = None) -> str:
        return "/".join(filter(None, (self.section, self.name, partition)))

    @property
    def keys(self) -> list[str]:
        return [self.key(partition) for partition in self.partitions] or [self.key()]

    @property
    def code_version(self) -> str:
        return fingerprint([REVISION, self.settings])

    def files_version(self, root: Path) -> str:
        return fingerprint([[digests(root, f.find(root)) for f in self.files], self.state(root)])

    def version(self, root: Path, inputs: Mapping[str, str], partition: str | None) -> str:
        """Results are reproducible, so whatever goes into one can stand for its content."""
        return fingerprint([self.code_version, self.files_version(root), inputs, partition])


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def input_keys(step: Step, steps: Iterable[Step]) -> list[str]:
    """The stored keys that a step reads: of a partitioned input, every partition."""
    upstream = (s for s in steps if s.section == step.section and s.name in step.inputs)
    return [key for other in upstream for key in other.keys]


def stale(
    project: Project, steps: Sequence[Step], *, read_files: bool = True
) -> list[tuple[Step, str | None]]:
    """The steps and partitions whose stored version is not the one that they would give.

    Without `read_files`, whatever is stored of a step with files counts as up to date.
    """
    stored = project.warehouse.snapshot()
    expected: dict[str, str] = {}
    found: list[tuple[Step, str | None]] = []
    for step in steps:
        inputs = {key: expected[key] for key in input_keys(step, steps)}
        for partition in step.partitions or (None,):
            key = step.key(partition)
            now = stored.get(key)
            if now and step.files and not read_files:
                expected[key] = now.entry.version
                continue
            expected[key] = step.version(project.root, inputs, partition)
            if now is None or now.entry.version != expected[key] or not now.is_whole():
                found.append((step, partition))
    return found
