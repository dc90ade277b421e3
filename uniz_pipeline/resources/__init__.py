"""Dagster resources, and the Dagster instance that a project keeps."""
