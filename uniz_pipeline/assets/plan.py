"""A project's steps. Their order follows densities that were measured beforehand and noted.

Dagster loads the definitions again for every run, and must find the same lineage each time, so
the order changes only when `uniz run`, `uniz check` or `uniz dev` notes new densities.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from uniz_pipeline.assets.execute import execute, step_context
from uniz_pipeline.assets.graph import graph_steps, ingest_steps
from uniz_pipeline.assets.libraries.steps import library_steps
from uniz_pipeline.assets.logs.ledger import ledgers, sync
from uniz_pipeline.assets.logs.steps import log_steps
from uniz_pipeline.assets.step import Check, Step, stale
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.loading import Project
from uniz_pipeline.store.atomic import read_cache, write_json
from uniz_pipeline.store.warehouse import Warehouse


def project_steps(project: Project) -> list[Step]:
    """Every step, each after its inputs."""
    steps = []
    for name, graph in project.settings.graphs.items():
        steps += graph_steps(name, graph, densities(project, name))
    for name, log in project.settings.logs.items():
        steps += log_steps(name, log)
    for name, library in project.settings.libraries.items():
        steps += library_steps(name, library)
    if dask := project.settings.dask:
        steps = [
            replace(step, settings=[step.settings, dask.shard_edges]) if step.sharded else step
            for step in steps
        ]
    return steps


def densities(project: Project, section: str) -> dict[str, float]:
    return read_cache(_note(project, section))


def note_densities(project: Project, section: str, source: Warehouse) -> None:
    stored = source.snapshot()
    edges = project.settings.graphs[section].edges
    found = {name: stored[f"{section}/segment_{name}"].info["density"] for name in edges}
    if found != densities(project, section):
        with project.warehouse.lock():
            write_json(_note(project, section), found)


def is_inspected(project: Project, section: str) -> bool:
    if log := project.settings.logs.get(section):
        return all(ledger.span(project.warehouse) is not None for ledger in ledgers(section, log))
    graph = project.settings.graphs.get(section)
    return graph is None or densities(project, section).keys() == graph.edges.keys()


def inspect(project: Project, section: str, warn: Callable[[str], None]) -> None:
    """Read a section's files for what the definitions need, and report what is wrong with them."""
    if section in project.settings.libraries:  # parsing is the run's work; files must be there
        for step in library_steps(section, project.settings.libraries[section]):
            step.files_version(project.root)
        return
    inspector = _inspect_log if section in project.settings.logs else _inspect_graph
    for key, check in inspector(project, section):
        if check.broken:
            raise UniZError(f"{key}: {check.message}")
        if not check.passed:
            warn(f"{key}: {check.message}")


def _inspect_graph(project: Project, section: str) -> Iterator[tuple[str, Check]]:
    """In a store of its own, so that the warehouse goes on showing what has been run."""
    steps = ingest_steps(section, project.settings.graphs[section])
    if not stale(project, steps):
        note_densities(project, section, project.warehouse)
        return
    project.warehouse.follow_sources(section, project.sources(section))
    with project.warehouse.scratch(section) as scratch:
        trial = _Trial(project.root, project.settings, scratch=scratch)
        for step in steps:
            for check in execute(trial, step, steps, None, lambda _: None)[0].checks:
                yield step.key(), check
        note_densities(project, section, trial.warehouse)


def _inspect_log(project: Project, section: str) -> Iterator[tuple[str, Check]]:
    """The parsed files are kept, so that a run need not read them again. No day is stored."""
    raw = ledgers(section, project.settings.logs[section])
    files = [each for ledger in raw for each in ledger.files]
    with step_context(project, section, files, lambda _: None) as context:
        checks, _ = sync(raw, context, dry=True)
    return ((section, check) for check in checks)


@dataclass(frozen=True, kw_only=True)
class _Trial(Project):
    scratch: Path

    @property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.scratch)


def _note(project: Project, section: str) -> Path:
    return project.warehouse.state / "densities" / f"{section}.json"
