"""The resource through which assets reach a project's files and warehouse."""

from pathlib import Path

import dagster as dg

from uniz_pipeline.project.file import Project, ProjectSettings


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where the project is, and the settings that change no result."""

    root: str
    threads: int | None = None
    grace_hours: float = 1.0

    def load(self) -> Project:
        settings = ProjectSettings.model_construct(
            threads=self.threads, grace_hours=self.grace_hours
        )
        return Project(Path(self.root), settings)
