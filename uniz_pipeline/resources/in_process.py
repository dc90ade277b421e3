"""Running a job in this process and in the project's own instance, for `uniz run`."""

import uuid
from collections.abc import Sequence

import dagster as dg

from uniz_pipeline.errors import FULL_DISK, UniZError, disk_is_full
from uniz_pipeline.project.loading import Project
from uniz_pipeline.resources import instance as instances
from uniz_pipeline.resources.history import alive, tidy


def execute(project: Project, job: dg.JobDefinition, keys: Sequence[dg.AssetKey] = ()) -> None:
    """Run a job, or only these of its assets. Raise the error that made it fail."""
    run_id = str(uuid.uuid4())
    config = {
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        "resources": {"uniz_run": {"config": {"allow_shrink": project.allow_shrink}}},
    }
    with instances.open_instance(project.warehouse.state) as instance:
        tidy(instance, project.settings.keep_runs)
        with alive(instance, run_id):
            result = job.execute_in_process(
                config, instance, asset_selection=keys or None, raise_on_error=False, run_id=run_id
            )
    if not result.success:
        raise _error_of(result)


def fail_killed_runs(project: Project) -> None:
    """Mark the runs whose process was killed as failed. With none, do not open the instance."""
    if any(project.warehouse.state.glob("running/*")):
        with instances.open_instance(project.warehouse.state) as instance:
            tidy(instance, project.settings.keep_runs)


def _error_of(result: dg.ExecuteInProcessResult) -> BaseException:
    """Return the error of a failed run. One that is a fault of ours keeps its traceback."""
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
