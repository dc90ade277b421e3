"""The resource through which assets reach a project's files and warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
from pydantic import Field

from uniz_pipeline.project.loading import Dask, Project, ProjectSettings
from uniz_pipeline.resources.history import alive


class RunOptions(dg.ConfigurableResource):  # type: ignore[type-arg]
    """What the Launchpad can say of one run."""

    allow_shrink: bool = Field(
        default=False, description="Accept that much data has gone, or that a day looks damaged."
    )


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where the project is, and what it runs on."""

    root: str
    threads: int | None = None
    grace_hours: float = 1.0
    scheduler: str | None = None
    shard_edges: int | None = None

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with alive(self.load().warehouse, context.run.run_id if context.run else ""):
            yield self

    def load(self, options: RunOptions | None = None) -> Project:
        dask = {"scheduler": self.scheduler, "shard_edges": self.shard_edges}
        settings = ProjectSettings.model_construct(
            threads=self.threads,
            grace_hours=self.grace_hours,
            dask=Dask.model_validate(dask) if self.scheduler else None,
        )
        return Project(Path(self.root), settings, bool(options and options.allow_shrink))
