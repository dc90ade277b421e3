"""A project's steps. Their order and their days follow notes that were taken beforehand.

Dagster loads the definitions again for every run, and must find the same lineage each time, so
the order changes only when `uniz run`, `uniz check` or `uniz dev` takes new notes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from uniz_pipeline.assets.execute import execute
from uniz_pipeline.assets.graph import graph_steps, ingest_steps
from uniz_pipeline.assets.logs.steps import log_steps
from uniz_pipeline.assets.logs.window import INGEST, row_steps
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.errors import UniZError
from uniz_pipeline.logs.days import UNDATED
from uniz_pipeline.project.file import Project
from uniz_pipeline.store.atomic import read_cache, write_json
from uniz_pipeline.store.warehouse import Warehouse


def project_steps(project: Project) -> list[Step]:
    """Every step, each after its inputs."""
    steps = []
    for name, graph in project.settings.graphs.items():
        steps += graph_steps(
            name, graph, {} if lacks_notes(project, name) else notes(project, name)
        )
    for name, log in project.settings.logs.items():
        steps += log_steps(name, log)
    return steps


def reading_steps(project: Project, section: str) -> list[Step]:
    """The steps whose results the definitions depend on."""
    if section in project.settings.logs:
        return row_steps(section, project.settings.logs[section])[:1]
    return ingest_steps(section, project.settings.graphs[section])


def notes(project: Project, section: str) -> dict[str, Any]:
    """Of a graph, each segment's density. Of a log, the first and last day of each raw table."""
    return read_cache(_note(project, section))


def lacks_notes(project: Project, section: str) -> bool:
    graph, log = project.settings.graphs.get(section), project.settings.logs.get(section)
    return (
        notes(project, section).keys()
        != (graph.edges if graph else log.sources if log else {}).keys()
    )


def take_notes(project: Project, section: str, source: Warehouse) -> None:
    stored = source.snapshot()
    if graph := project.settings.graphs.get(section):
        found = {name: stored[f"{section}/segment_{name}"].info["density"] for name in graph.edges}
    else:
        by_kind = stored[f"{section}/{INGEST}"].info["days"]
        dated = {kind: sorted(days.keys() - {UNDATED}) for kind, days in by_kind.items()}
        found = {kind: days[:1] + days[-1:] for kind, days in dated.items()}
    if found != notes(project, section):
        write_json(_note(project, section), found)


def inspect(project: Project, section: str, warn: Callable[[str], None]) -> None:
    """Read a section's files and take notes, without changing what the warehouse shows."""
    steps = reading_steps(project, section)
    if not stale(project, steps):
        take_notes(project, section, project.warehouse)
        return
    with TemporaryDirectory(prefix="uniz-") as scratch:
        trial = _Trial(project.root, project.settings, Path(scratch))
        for step in steps:
            for check in execute(trial, step, steps, None, lambda _: None)[0].checks:
                if check.broken:
                    raise UniZError(f"{step.key()}: {check.message}")
                if not check.passed:
                    warn(f"{step.key()}: {check.message}")
        take_notes(project, section, trial.warehouse)


@dataclass(frozen=True)
class _Trial(Project):
    scratch: Path

    @property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.scratch)


def _note(project: Project, section: str) -> Path:
    return project.warehouse.state / "notes" / f"{section}.json"
