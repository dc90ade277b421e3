"""The place where one piece of a section's work is done: its folders, cores and cluster."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from uniz_pipeline.machine import cores
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.loading import Project
from uniz_pipeline.sources.location import Location, Part
from uniz_pipeline.sources.opening import OpenSources
from uniz_pipeline.sql import spilling_to
from uniz_pipeline.store.access import EVERYONE
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.tables.files import find_files, present_files
from uniz_pipeline.tables.notes import noting_to
from uniz_pipeline.topics.incorporate import Sampler
from uniz_pipeline.workers import Workers

S = TypeVar("S", bound=Section, covariant=True)
AnySection = TypeVar("AnySection", bound=Section)
T = TypeVar("T")
PROGRESS_SECONDS = 3
REPORTS = "reports"


@dataclass
class Workspace(Generic[S]):
    """What a step needs to do its work, without knowing Dagster."""

    project: Project
    section: str
    settings: S
    scratch: Path  # files that are written here are stored by a link, with no copy
    say: Callable[[str], None]
    workers: Workers | None
    last_progress: float
    sources: OpenSources
    _fetched: dict[Location, dict[Part, Path]] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.project.root

    @property
    def warehouse(self) -> Warehouse:
        return self.project.warehouse

    @property
    def allow_shrink(self) -> bool:
        return self.project.allow_shrink

    @property
    def threads(self) -> int:
        return self.project.settings.threads or cores()

    def files(self, patterns: Sequence[str], optional: bool = False) -> list[Path]:
        """Return the files that match. Unless they are `optional`, each pattern must match one."""
        return (present_files if optional else find_files)(self.root, patterns)

    def fetch(self, location: Location, optional: bool = False) -> dict[Part, Path]:
        """Return a local file for each part of an input. A step reads each source only once."""
        if location not in self._fetched:
            parts = (source := self.sources.at(location, optional)).parts()
            files = source.fetch(parts, self.scratch)
            self._fetched[location] = dict(zip(parts, files, strict=True))
        return self._fetched[location]

    def save_report(self, name: str, content: bytes) -> None:
        """Write a file to the section's folder in reports/, as readable as the section is."""
        (folder := self.root / REPORTS / self.section).mkdir(parents=True, exist_ok=True)
        with replacing(folder / name, self.scratch, self.warehouse.access(self.section)) as file:
            file.write_bytes(content)

    def progress(self, message: str) -> None:
        """Like `say`, but at most once in a few seconds."""
        if time.monotonic() - self.last_progress >= PROGRESS_SECONDS:
            self.last_progress = time.monotonic()
            self.say(message)

    def map(self, task: Callable[[int, Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Yield `task(threads, item)` for each item in order, on the cluster if there is one."""
        if self.workers is None:
            return (task(self.threads, item) for item in items)
        return self.workers.map(partial(task, 1), items)

    def cluster_for(self, edges: int) -> Workers | None:
        """Return the cluster if there is one and these are more than `shard_edges`, else None."""
        dask = self.project.settings.dask
        if not (dask and self.workers) or edges <= dask.shard_edges:
            return None
        self.say(f"{edges:,} edges, in shards on {self.workers.address}")
        return self.workers

    def sampler(self, edges: int) -> Sampler | None:
        """Return the Gibbs sampler on the cluster, if a segment of this size goes there."""
        workers, dask = self.cluster_for(edges), self.project.settings.dask
        if not (workers and dask):
            return None
        from uniz_pipeline.topics.sharded.fit_sharded import fit_sharded  # Numba is slow to import

        return partial(fit_sharded, workers, dask.shard_edges)


@contextmanager
def open_workspace(
    project: Project,
    section: str,
    settings: AnySection,
    patterns: Sequence[str] = (),
    say: Callable[[str], None] = lambda _: None,
) -> Iterator[Workspace[AnySection]]:
    """Open a workspace, having made the section no more readable than the files to be read."""
    warehouse, dask = project.warehouse, project.settings.dask
    if (most := project.most_access(section)) != EVERYONE or patterns:
        warehouse.follow_sources(section, present_files(project.root, patterns), most=most)
    with warehouse.scratch(section) as scratch, spilling_to(scratch), ExitStack() as stack:
        stack.enter_context(noting_to(say))
        workers = stack.enter_context(closing(Workers(dask.scheduler, scratch))) if dask else None
        sources = stack.enter_context(closing(OpenSources(project.root)))
        yield Workspace(
            project, section, settings, scratch, say, workers, time.monotonic(), sources
        )
