"""The resource through which assets reach a project's files and warehouse."""

from pathlib import Path

import dagster as dg

from uniz_pipeline.project.file import Dask, Project, ProjectSettings


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where the project is, and what it runs on."""

    root: str
    threads: int | None = None
    grace_hours: float = 1.0
    scheduler: str | None = None
    shard_edges: int | None = None

    def load(self) -> Project:
        dask = {"scheduler": self.scheduler, "shard_edges": self.shard_edges}
        settings = ProjectSettings.model_construct(
            threads=self.threads,
            grace_hours=self.grace_hours,
            dask=Dask.model_validate(dask) if self.scheduler else None,
        )
        return Project(Path(self.root), settings)
