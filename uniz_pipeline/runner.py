"""`uniz run`: materialize what is missing or stale, as runs in the project's Dagster instance."""

import logging
import shutil
import traceback
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from typing import TYPE_CHECKING

from uniz_pipeline.assets.execute import drop_unknown
from uniz_pipeline.assets.graph import ingest_steps
from uniz_pipeline.assets.plan import note_densities, project_steps
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.errors import FULL_DISK, UniZError, disk_is_full
from uniz_pipeline.project.loading import Project
from uniz_pipeline.store.atomic import is_locked, locked
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Warehouse

if TYPE_CHECKING:
    from dagster import ExecuteInProcessResult

LOW_DISK = 2**20
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run(project: Project, only: str | None = None, *, experiments: bool = False) -> int:
    """Return how many assets were materialized. One section's failure does not stop the others."""
    names, warehouse = project.names(only), project.warehouse
    warehouse.refresh()
    vanished = _vanished(project, only)
    if vanished and not project.allow_shrink:
        raise UniZError(
            f"uniz.yaml no longer has {' or '.join(vanished)}, which an earlier run built. Nothing "
            "was changed. Put it back, or drop all that is stored of it: `uniz run --allow-shrink`."
        )
    done, failures = 0, []
    for name in names:
        try:
            with turn(warehouse, name), _explaining_a_full_disk(project):
                done += _run_section(project, name, experiments)
        except UniZError as error:
            failures.append(str(error))
    if failures:
        raise UniZError("\n".join(failures))
    if only is None:
        warehouse.drop(lambda entry: entry.section not in names)
        for name in vanished:
            logging.getLogger("uniz").warning("Dropped the %s.", name)
    warehouse.collect()
    return done


def refit(project: Project, name: str) -> None:
    """Bring a section up to date with its stored rows, reading no file. Take its `turn` first."""
    steps = [s for s in project_steps(project) if s.section == name and not s.experiment]
    with _explaining_a_full_disk(project):
        _materialize(project, steps, read_files=False)


def turn(warehouse: Warehouse, name: str) -> AbstractContextManager[object]:
    """A second `uniz run` waits, and then finds the work done."""
    lock = warehouse.state / f"run_{name}.lock"
    if is_locked(lock):
        logging.getLogger("uniz").info("Waiting for another run of %s.", name)
    return locked(lock)


def _vanished(project: Project, only: str | None) -> list[str]:
    """The built sections that this run would drop, or replace by one of another kind."""
    stored, found = project.warehouse.snapshot(), []
    for name in sorted({each.entry.section for each in stored.values()}):
        if f"{name}/ingest" in stored:
            kind, declared = "log", name in project.settings.logs
        elif f"{name}/documents" in stored:
            kind, declared = "library", name in project.settings.libraries
        else:
            kind, declared = "graph", name in project.settings.graphs
        was_built = kind == "log" or f"{name}/{SPACE}" in stored
        if was_built and not declared and only in (None, name):
            found.append(f"{kind} {name}")
    return found


@contextmanager
def _explaining_a_full_disk(project: Project) -> Iterator[None]:
    try:
        yield
    except UniZError:
        raise
    except Exception:
        if not _is_full(project):
            raise
        raise UniZError(FULL_DISK) from None


def _is_full(project: Project) -> bool:
    """For errors that do not say so, as SQLite's "disk I/O error"."""
    return disk_is_full(traceback.format_exc()) or shutil.disk_usage(project.root).free < LOW_DISK


def _run_section(project: Project, name: str, experiments: bool) -> int:
    done = 0
    project.warehouse.follow_sources(name, project.sources(name))
    # Store format 1 may hold personal details, in its tables and in Dagster's history.
    space = project.warehouse.snapshot().get(f"{name}/{SPACE}")
    is_upgrade = space is not None and space.info.get("privacy", {}) is None
    if is_upgrade:
        from uniz_pipeline.resources.instance import purge_log_items  # Dagster is slow to import

        purge_log_items(project.warehouse.state, name)
    if name in project.settings.graphs:  # in a run of their own, since densities decide the order
        done = _materialize(project, ingest_steps(name, project.settings.graphs[name]))
        note_densities(project, name, project.warehouse)
    steps = [step for step in project_steps(project) if step.section == name]
    done += _materialize(project, [step for step in steps if experiments or not step.experiment])
    drop_unknown(project, name, steps)
    if is_upgrade:
        project.warehouse.collect(at_once=True)
    log = project.settings.logs.get(name)
    # The days that a log keeps may come from files that were more private than those it has now.
    widen = not (log and log.keep_ingested)
    project.warehouse.follow_sources(name, project.sources(name), widen=widen)
    return done


def _materialize(project: Project, steps: Sequence[Step], *, read_files: bool = True) -> int:
    try:
        work = stale(project, steps, read_files=read_files)
    except UniZError:  # files are missing, so not even the first step can start
        steps[0].after_failure(project.warehouse)
        raise
    if not work and not any(project.warehouse.state.glob("running/*")):
        return 0

    from uniz_pipeline.assets.automation import all_partitions  # Dagster is slow to import
    from uniz_pipeline.assets.factory import asset_key, observe_files
    from uniz_pipeline.definitions import definitions
    from uniz_pipeline.resources.history import alive, tidy
    from uniz_pipeline.resources.instance import open_instance

    with open_instance(project.warehouse.state) as instance:
        tidy(project, instance)
        observe_files(project, steps, instance)
        defs = definitions(project, project_steps(project))
        everything = defs.resolve_implicit_global_asset_job_def()
        for partition, group in groupby(work, key=lambda item: item[0].experiment and item[1]):
            selected = list({step.name: step for step, _ in group}.values())
            with alive(project.warehouse, run_id := str(uuid.uuid4())):
                result = everything.execute_in_process(
                    run_config=QUIET,
                    instance=instance,
                    partition_key=partition or None,
                    tags={} if partition else all_partitions(selected),
                    asset_selection=list(map(asset_key, selected)),
                    raise_on_error=False,
                    run_id=run_id,
                )
            if not result.success:
                raise _why(result)
    return len(work)


def _why(result: "ExecuteInProcessResult") -> BaseException:
    """A known failure is its message; any other is a fault of ours, and keeps its traceback."""
    reasons = []
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.error_source and failure.error_source.name == "INTERRUPT":
            return KeyboardInterrupt()
        known = failure.user_failure_data and failure.user_failure_data.description
        reasons.append(known or str(failure.error))
    if not reasons:
        reasons = [
            str(event.event_specific_data) for event in result.all_events if event.is_failure
        ]
    if "InterruptedError" in "".join(reasons):
        return KeyboardInterrupt()
    return UniZError(FULL_DISK if any(map(disk_is_full, reasons)) else "\n".join(reasons))
