"""Running a section's jobs in this process and in the project's own instance, for `uniz run`."""

import uuid
from collections.abc import Sequence
from typing import Any

import dagster as dg

from uniz_pipeline.assets.project_assets import section_definitions
from uniz_pipeline.assets.section import SectionAssets
from uniz_pipeline.errors import FULL_DISK, UniZError, disk_is_full
from uniz_pipeline.resources import instance as instances
from uniz_pipeline.resources.history import alive, tidy


def materialize(section: SectionAssets[Any], names: Sequence[str]) -> int:
    """Materialize these assets, and return their number. With none, only fail killed runs."""
    if names or any(section.project.warehouse.state.glob("running/*")):
        execute(section, f"{section.label}_job" if names else None, names)
    return len(names)


def execute(section: SectionAssets[Any], job: str | None, names: Sequence[str] = ()) -> None:
    """Tidy the project's Dagster instance, and run a job in it, if one is named."""
    project, run_id = section.project, str(uuid.uuid4())
    keys = list(map(section.key, names))
    config = {
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        "resources": {"uniz_run": {"config": {"allow_shrink": project.allow_shrink}}},
    }
    with instances.open_instance(project.warehouse.state) as instance:
        tidy(instance, project.settings.keep_runs)
        if job is None:
            return
        with alive(instance, run_id):
            result = (
                section_definitions(section)
                .resolve_job_def(job)
                .execute_in_process(
                    config,
                    instance,
                    asset_selection=keys or None,
                    raise_on_error=False,
                    run_id=run_id,
                )
            )
    if not result.success:
        raise _why(result)


def _why(result: dg.ExecuteInProcessResult) -> BaseException:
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
