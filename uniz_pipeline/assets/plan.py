"""A project's steps. Their order follows densities that were measured beforehand and noted.

Dagster loads the definitions again for every run, and must find the same lineage each time, so
the order changes only when `uniz run`, `uniz check` or `uniz dev` notes new densities.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from uniz_pipeline.assets.execute import execute
from uniz_pipeline.assets.graph import graph_steps, ingest_steps
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.file import Project
from uniz_pipeline.store.atomic import read_cache, write_json
from uniz_pipeline.store.warehouse import Warehouse


def project_steps(project: Project) -> list[Step]:
    """Every step, each after its inputs."""
    graphs = project.settings.graphs
    return [s for name, g in graphs.items() for s in graph_steps(name, g, densities(project, name))]


def densities(project: Project, section: str) -> dict[str, float]:
    return read_cache(_note(project, section))


def note_densities(project: Project, section: str, source: Warehouse) -> None:
    stored = source.snapshot()
    edges = project.settings.graphs[section].edges
    found = {name: stored[f"{section}/segment_{name}"].info["density"] for name in edges}
    if found != densities(project, section):
        write_json(_note(project, section), found)


def inspect(project: Project, section: str, warn: Callable[[str], None]) -> None:
    """Read a graph's files and note the densities, without changing what the warehouse shows."""
    steps = ingest_steps(section, project.settings.graphs[section])
    if not stale(project, steps):
        note_densities(project, section, project.warehouse)
        return
    with TemporaryDirectory(prefix="uniz-") as scratch:
        trial = _Trial(project.root, project.settings, Path(scratch))
        for step in steps:
            for check in execute(trial, step, steps, None, warn)[0].checks:
                if check.broken:
                    raise UniZError(f"{step.key()}: {check.message}")
                if not check.passed:
                    warn(f"{step.key()}: {check.message}")
        note_densities(project, section, trial.warehouse)


@dataclass(frozen=True)
class _Trial(Project):
    scratch: Path

    @property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.scratch)


def _note(project: Project, section: str) -> Path:
    return project.warehouse.state / "densities" / f"{section}.json"
