"""Dagster resources, and the Dagster instance that a project keeps."""

from uniz_pipeline.resources.project import ProjectResource, RunOptions

__all__ = ["ProjectResource", "RunOptions"]
