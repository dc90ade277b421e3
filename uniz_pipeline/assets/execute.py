"""Running one step against the warehouse: load its inputs, compute, check, commit."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from uniz_pipeline.assets.step import Context, Result, Step, input_keys
from uniz_pipeline.atomic import replacing
from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import cores
from uniz_pipeline.project.file import Project
from uniz_pipeline.remote.workers import Workers
from uniz_pipeline.sql import spilling_to
from uniz_pipeline.store.manifest import SPACE, merge_lineage, published
from uniz_pipeline.store.warehouse import Content, Warehouse

PROGRESS_SECONDS = 3
REPORTS = "reports"


def execute(
    project: Project,
    step: Step,
    steps: Sequence[Step],
    partition: str | None,
    say: Callable[[str], None],
) -> tuple[Result, str]:
    """The result and its version. A result that fails a check as broken is not stored."""
    warehouse, key = project.warehouse, step.key(partition)
    with step_context(project, say) as context:  # first, so that the inputs outlast the step
        stored, keys = warehouse.snapshot(), input_keys(step, steps)
        if missing := [k for k in keys if k not in stored or not stored[k].entry.version]:
            raise UniZError(f"{step.key()} needs {', '.join(missing)}. Materialize that first.")
        lineage = merge_lineage(stored[k].entry for k in keys)
        version = step.version(project.root, {k: lineage[k] for k in keys}, partition)
        inputs = {k.partition("/")[2]: stored[k] for k in keys}
        earlier = {
            k.partition("/")[2]: found
            for k, found in stored.items()
            if found.entry.section == step.section and found.is_whole()
        }
        result = step.compute(
            replace(context, inputs=inputs, partition=partition, version=version, earlier=earlier)
        )
        views = {**step.views, **result.views}
        commit = partial(warehouse.commit, key, lineage=lineage, views=views, inputs=keys)
        if not any(check.broken for check in result.checks):
            if step.name == SPACE:  # before it is published, so that no table outlives its input
                drop_unknown(project, step.section, steps)
            if step.experiment and not step.partitions:
                _write_plots(project.root / REPORTS / step.section, result, context.scratch)
            commit(result, version=version)
            if step.name == SPACE:
                _drop_outdated(warehouse, step.section)
        elif "rejects" in result.tables:  # they say why; with no version, nothing builds on them
            commit(Content({"rejects": result.tables["rejects"]}), version="")
    warehouse.collect()
    return result, version


@contextmanager
def step_context(project: Project, say: Callable[[str], None]) -> Iterator[Context]:
    warehouse, dask = project.warehouse, project.settings.dask
    threads = project.settings.threads or cores()
    with warehouse.scratch() as scratch, spilling_to(scratch):
        context = Context(project.root, warehouse, scratch, {}, say, _throttled(say), threads)
        if dask is None:
            yield context
        else:
            with closing(Workers(dask.scheduler, scratch)) as workers:
                yield replace(context, workers=workers, shard_edges=dask.shard_edges)


def drop_unknown(project: Project, section: str, steps: Sequence[Step]) -> None:
    """Forget the assets that a section no longer defines."""
    known = {key for step in steps for key in step.keys}
    known |= {f"{step.section}/{name}" for step in steps for name in step.daily}
    project.warehouse.drop(lambda entry: entry.section == section and entry.key not in known)


def _drop_outdated(warehouse: Warehouse, section: str) -> None:
    """Experiments run only when asked for, so theirs would keep deleted rows for ever."""
    manifest = {key: stored.entry for key, stored in warehouse.snapshot().items()}
    outdated = manifest.keys() - {entry.key for entry in published(manifest)}
    warehouse.drop(
        lambda entry: entry.key.startswith(f"{section}/experiment") and entry.key in outdated
    )


def _write_plots(folder: Path, result: Result, scratch: Path) -> None:
    for name, plot in result.metadata.items():
        if hasattr(plot, "png"):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / f"{name}.png", scratch) as file:
                file.write_bytes(plot.png())


def _throttled(say: Callable[[str], None]) -> Callable[[str], None]:
    last = time.monotonic()

    def progress(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            say(message)

    return progress
