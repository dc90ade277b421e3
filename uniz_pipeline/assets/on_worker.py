"""Running a step that needs all edges in memory on a Dask worker, in place of this machine."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyarrow.parquet import read_metadata

from uniz_pipeline.assets.metadata import Materialized
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.sql import spilling_to
from uniz_pipeline.store.manifest import Provenance
from uniz_pipeline.store.warehouse import Stored, stage
from uniz_pipeline.workers import LostWork, PausedWorker

Step = Callable[[Workspace[Any]], Materialized]
MEMORY_A_ROW = 120  # bytes, about, that the most demanding step needs for a row of its inputs
FILE_BYTES_A_ROW = 8  # about, between those of Parquet and of CSV


def input_rows(inputs: Iterable[Stored], files: Iterable[Path]) -> int:
    """Estimate the rows of a step's stored inputs and of the user's files."""
    tables = (each.path(table) for each in inputs for table in each.entry.tables)
    stored = sum(int(read_metadata(table).num_rows) for table in tables)
    return stored + sum(file.stat().st_size for file in files) // FILE_BYTES_A_ROW


def on_worker(work: Workspace[Any], step: Step, rows: int) -> Materialized:
    """Run a large step on the worker with the most memory, or here if that is not enough."""
    dask, workers = work.project.settings.dask, work.workers
    if not (dask and workers) or rows <= dask.shard_edges:
        return step(work)
    memory, threads = workers.memory(), workers.threads()
    place = max(sorted(memory.keys() & threads), key=memory.__getitem__, default=None)
    if place is None or memory[place] < MEMORY_A_ROW * rows:
        work.say("no Dask worker has the memory for this step, so it runs here")
        return step(work)
    work.say(f"on the Dask worker {place}")
    settings = work.project.settings.model_copy(update={"threads": threads[place]})
    theirs = replace(
        work, project=replace(work.project, settings=settings), workers=None, say=print
    )
    try:
        task = workers.submit(_run, step, theirs, on=place)
        done: list[tuple[Materialized, list[str]]] = workers.results_on([place], [task])
    except (LostWork, PausedWorker):
        work.say("the Dask worker was lost or is short of memory, so the step runs here")
        return step(work)
    result, said = done[0]
    for message in said:
        work.say(message)
    return result


def _run(step: Step, work: Workspace[Any]) -> tuple[Materialized, list[str]]:
    """Return the step's result, with its tables and arrays as files, and all that it has said."""
    said: list[str] = []
    with spilling_to(work.scratch):
        result = step(replace(work, say=said.append))
    files = stage("", result.content, Provenance(), work.scratch).files()
    return replace(result, content=replace(result.content, tables={}, arrays={}, links=files)), said
