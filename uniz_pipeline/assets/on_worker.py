"""Running a step that needs all edges in memory on a Dask worker, in place of this machine."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pyarrow.parquet import read_metadata

from uniz_pipeline.assets.metadata import Materialized
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.sources.opening import OpenSources
from uniz_pipeline.sql import spilling_to
from uniz_pipeline.store.manifest import Provenance
from uniz_pipeline.store.versions import Stored, stage
from uniz_pipeline.workers import LostWork, PausedWorker

Step = Callable[[Workspace[Any]], Materialized]
MEMORY_A_ROW = 140  # bytes, about, that the most demanding step needs for a row of its inputs
FILE_BYTES_A_ROW = 8  # about, between those of Parquet and of CSV


def on_worker(
    work: Workspace[Any], step: Step, inputs: Iterable[Stored], patterns: Sequence[str]
) -> Materialized:
    """Run a step on a worker if its inputs and files are large and one can, or else here."""
    dask, workers, files = work.project.settings.dask, work.workers, _sizes(work, patterns)
    tables = (each.path(table) for each in inputs for table in each.entry.tables)
    rows = sum(read_metadata(table).num_rows for table in tables)
    rows += sum(files.values()) // FILE_BYTES_A_ROW
    if not (dask and workers) or rows <= dask.shard_edges:
        return step(work)
    why = "no Dask worker has enough memory"
    if place := workers.idlest(MEMORY_A_ROW * rows):
        work.say(f"on the Dask worker {place}")
        threads = workers.threads().get(place, 1)
        project = replace(
            work.project, settings=work.project.settings.model_copy(update={"threads": threads})
        )
        unopened = OpenSources(work.root)  # a connection cannot be sent
        theirs = replace(work, project=project, workers=None, say=print, sources=unopened)
        try:
            task = workers.submit(partial(_run, step, theirs, patterns, files), on=place)
            result, said = workers.results_on([place], [task])[0]
        except (LostWork, PausedWorker):
            why = "the worker was lost, or is short of memory"
        else:
            for message in said:
                work.say(message)
            if isinstance(result, Materialized):
                return result
            why = "the worker does not see the same input files"
    work.say(f"{why}, so the step runs here")
    return step(work)


def _sizes(work: Workspace[Any], patterns: Sequence[str]) -> dict[Path, int]:
    return {file: file.stat().st_size for file in work.files(patterns, optional=True)}


def _run(
    step: Step, work: Workspace[Any], patterns: Sequence[str], files: dict[Path, int]
) -> tuple[Materialized | None, list[str]]:
    """Return the step's result, with its tables and arrays as files, and all that it has said.

    There is none if the patterns match other `files` here, since the result's version names those.
    """
    said: list[str] = []
    if _sizes(work, patterns) != files:
        return None, said
    with spilling_to(work.scratch), closing(work.sources):
        result = step(replace(work, say=said.append))
    links = stage("", result.content, Provenance(), work.scratch).files()
    return replace(result, content=replace(result.content, tables={}, arrays={}, links=links)), said
