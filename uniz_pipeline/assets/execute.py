"""Running one step against the warehouse: load its inputs, compute, check, commit."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from uniz_pipeline.assets.step import Context, Result, Step, input_keys
from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import cores
from uniz_pipeline.project.file import Project
from uniz_pipeline.remote.workers import Workers
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.store.manifest import SPACE, merge_lineage
from uniz_pipeline.store.warehouse import Content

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
    warehouse = project.warehouse
    stored = warehouse.snapshot()
    keys = input_keys(step, steps)
    missing = [key for key in keys if key not in stored or not stored[key].entry.version]
    if missing:
        raise UniZError(f"{step.key()} needs {', '.join(missing)}. Materialize that first.")
    lineage = merge_lineage(stored[key].entry for key in keys)
    version = step.version(project.root, {key: lineage[key] for key in keys}, partition)
    inputs = {key.partition("/")[2]: stored[key] for key in keys}
    earlier = {
        key.partition("/")[2]: found
        for key, found in stored.items()
        if found.entry.section == step.section and found.is_whole()
    }
    key = step.key(partition)
    with step_context(project, say) as context:
        result = step.compute(
            replace(context, inputs=inputs, partition=partition, version=version, earlier=earlier)
        )
        views = {**step.views, **result.views}
        if not any(check.broken for check in result.checks):
            if step.name == SPACE:  # before it is published, so that no table outlives its input
                drop_unknown(project, step.section, steps)
            warehouse.commit(key, result, version=version, lineage=lineage, views=views)
        elif "rejects" in result.tables:  # they say why; with no version, nothing builds on them
            rejects = Content({"rejects": result.tables["rejects"]})
            warehouse.commit(key, rejects, version="", lineage=lineage, views=views)
    if step.experiment and not step.partitions:
        _write_plots(project.root / REPORTS / step.section, result)
    warehouse.collect()
    return result, version


@contextmanager
def step_context(project: Project, say: Callable[[str], None]) -> Iterator[Context]:
    warehouse, dask = project.warehouse, project.settings.dask
    threads = project.settings.threads or cores()
    with warehouse.scratch() as scratch:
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


def _write_plots(folder: Path, result: Result) -> None:
    for name, plot in result.metadata.items():
        if hasattr(plot, "png"):
            with replacing(folder / f"{name}.png") as partial:
                partial.write_bytes(plot.png())


def _throttled(say: Callable[[str], None]) -> Callable[[str], None]:
    last = time.monotonic()

    def progress(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            say(message)

    return progress
