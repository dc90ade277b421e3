"""Running one step against the warehouse: load its inputs, compute, check, commit."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from uniz_pipeline.assets.shrink import NOT_SHRUNK
from uniz_pipeline.assets.step import Context, Files, Result, Step, input_keys
from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import cores
from uniz_pipeline.project.loading import Project
from uniz_pipeline.sql import spilling_to
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.store.manifest import SPACE, merge_lineage, published
from uniz_pipeline.store.warehouse import Content, Warehouse
from uniz_pipeline.tables.files import present_files
from uniz_pipeline.workers import Workers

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
    # First, so that the inputs outlast the step.
    with (
        _cleaning_up(project, step),
        step_context(project, step.section, step.files, say) as context,
    ):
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
        broken = {check.name for check in result.checks if check.broken}
        if not broken:
            if step.name == SPACE:  # before it is published, so that no table outlives its input
                drop_unknown(project, step.section, steps)
            if step.experiment and not step.partitions:
                _write_plots(step.section, result, context)
            commit(result, version=version)
            if step.name == SPACE:
                _drop_outdated(warehouse, step.section)
        elif "rejects" in result.tables and NOT_SHRUNK not in broken:
            # They say why. With no version, nothing builds on them.
            held = {"held": stored[key].info.get("held")} if key in stored else {}
            commit(Content({"rejects": result.tables["rejects"]}, info=held), version="")
    if broken:
        step.after_failure(warehouse)
    warehouse.collect()
    return result, version


@contextmanager
def _cleaning_up(project: Project, step: Step) -> Iterator[None]:
    try:
        yield
    except (UniZError, OSError):
        step.after_failure(project.warehouse)
        raise


@contextmanager
def step_context(
    project: Project, section: str, files: Sequence[Files], say: Callable[[str], None]
) -> Iterator[Context]:
    """Before anything is read from `files`, the section is made no more readable than they are."""
    warehouse, dask = project.warehouse, project.settings.dask
    if files:
        patterns = [pattern for each in files for pattern in each.patterns]
        warehouse.follow_sources(section, present_files(project.root, patterns))
    threads = project.settings.threads or cores()
    with warehouse.scratch(section) as scratch, spilling_to(scratch):
        context = Context(project.root, warehouse, scratch, {}, say, _throttled(say), threads)
        context = replace(context, allow_shrink=project.allow_shrink)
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


def _write_plots(section: str, result: Result, context: Context) -> None:
    folder, access = context.root / REPORTS / section, context.warehouse.access(section)
    for name, plot in result.metadata.items():
        if hasattr(plot, "png"):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / f"{name}.png", context.scratch, access) as file:
                file.write_bytes(plot.png())


def _throttled(say: Callable[[str], None]) -> Callable[[str], None]:
    last = time.monotonic()

    def progress(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            say(message)

    return progress
