"""Dagster resources, and the Dagster instance that a project keeps."""

from uniz_pipeline.resources.project import ProjectResource

__all__ = ["ProjectResource"]
