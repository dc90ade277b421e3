"""`uniz run`: materialize what is missing or stale, as runs in the project's Dagster instance."""

import logging
import shutil
import traceback
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from typing import TYPE_CHECKING

from uniz_pipeline.assets.execute import drop_unknown
from uniz_pipeline.assets.graph import ingest_steps
from uniz_pipeline.assets.plan import note_densities, project_steps
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.atomic import is_locked, locked
from uniz_pipeline.errors import FULL_DISK, UniZError, disk_is_full
from uniz_pipeline.project.file import Project

if TYPE_CHECKING:
    from dagster import ExecuteInProcessResult

LOW_DISK = 2**20
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run(project: Project, only: str | None = None, *, experiments: bool = False) -> int:
    """Return how many assets were materialized. One section's failure does not stop the others."""
    names = project.names(only)
    project.warehouse.refresh()
    done, failures = 0, []
    for name in names:
        try:
            with _turn(project, name):
                done += _run_section(project, name, experiments)
        except UniZError as error:
            failures.append(str(error))
        except Exception:
            if not _is_full(project):
                raise
            failures.append(FULL_DISK)
    if failures:
        raise UniZError("\n".join(failures))
    if only is None:
        project.warehouse.drop(lambda entry: entry.section not in names)
    project.warehouse.collect()
    return done


def _is_full(project: Project) -> bool:
    """For errors that do not say so, as SQLite's "disk I/O error"."""
    return disk_is_full(traceback.format_exc()) or shutil.disk_usage(project.root).free < LOW_DISK


def _turn(project: Project, name: str) -> AbstractContextManager[object]:
    """A second `uniz run` waits, and then finds the work done."""
    lock = project.warehouse.state / f"run_{name}.lock"
    if is_locked(lock):
        logging.getLogger("uniz").info("Waiting for another run of %s.", name)
    return locked(lock)


def _run_section(project: Project, name: str, experiments: bool) -> int:
    done = 0
    if name in project.settings.graphs:  # in a run of their own, since densities decide the order
        done = _materialize(project, ingest_steps(name, project.settings.graphs[name]))
        note_densities(project, name, project.warehouse)
    steps = [step for step in project_steps(project) if step.section == name]
    done += _materialize(project, [step for step in steps if experiments or not step.experiment])
    drop_unknown(project, name, steps)
    return done


def _materialize(project: Project, steps: Sequence[Step]) -> int:
    work = stale(project, steps)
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
