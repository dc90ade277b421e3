"""Jobs, schedules and sensors."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from uniz_pipeline.assets.factory import asset_key, observe_files
from uniz_pipeline.assets.step import Step, fingerprint, stale
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.loading import Project
from uniz_pipeline.resources.history import fail_dead_runs, project_tags, tidy


def job(project: Project, name: str, description: str, steps: Sequence[Step]) -> Any:
    # A step costs a tenth of a second in process and seconds in a new one; kernels use threads.
    return dg.define_asset_job(
        name,
        selection=dg.AssetSelection.assets(*map(asset_key, steps)),
        description=description,
        run_tags=project_tags(project.warehouse),
        executor_def=dg.in_process_executor,
    )


def schedule(
    project: Project, name: str, cron: str | None, timezone: str, target: Any, steps: Sequence[Step]
) -> dg.ScheduleDefinition:
    """With no `cron`, a nightly one that waits to be switched on."""

    @dg.schedule(
        name=f"{name}_schedule",
        job=target,
        cron_schedule=cron or "0 3 * * *",
        execution_timezone=timezone,
        default_status=dg.DefaultScheduleStatus("RUNNING" if cron else "STOPPED"),
        description=f"Materializes whatever is missing or stale in {name}.",
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        return _request(project, steps, target.name, context.instance)

    return tick


def new_files_sensor(
    project: Project, name: str, on: bool, target: Any, steps: Sequence[Step]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{name}_new_files",
        job=target,
        default_status=dg.DefaultSensorStatus("RUNNING" if on else "STOPPED"),
        description=f"Updates {name} once its files have changed and then stopped changing.",
    )
    def sense(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            version = fingerprint([step.files_version(project.root) for step in steps])
        except UniZError as error:
            return dg.SkipReason(str(error))
        if context.cursor == f"done {version}":
            return dg.SkipReason("No file is new.")
        if context.cursor != f"seen {version}":
            context.update_cursor(f"seen {version}")
            return dg.SkipReason("Files have changed. Waiting, in case they are still arriving.")
        request = _request(project, steps, target.name, context.instance)
        if isinstance(request, dg.RunRequest):  # once only, so that a bad file fails one run
            context.update_cursor(f"done {version}")
        return request

    return sense


def _request(
    project: Project, steps: Sequence[Step], job_name: str, instance: dg.DagsterInstance
) -> dg.RunRequest | dg.SkipReason:
    fail_dead_runs(project.warehouse, instance)
    busy = [dg.DagsterRunStatus(status) for status in ("QUEUED", "STARTING", "STARTED")]
    if instance.get_runs_count(dg.RunsFilter(job_name=job_name, statuses=busy)):
        return dg.SkipReason("The last run has not finished.")
    observe_files(project, steps, instance)
    try:
        work = [step for step, _ in stale(project, steps)]
    except UniZError:  # let a run fail and say why, since a failed tick is easy to miss
        work = list(steps)
    if not work:
        return dg.SkipReason("Nothing is stale.")
    keys = list(dict.fromkeys(map(asset_key, work)))
    return dg.RunRequest(asset_selection=keys, tags=all_partitions(work))


def all_partitions(steps: Sequence[Step]) -> dict[str, str]:
    """The tags that make one run take every partition of the steps' partitioned asset."""
    keys = next((step.partitions for step in steps if step.partitions), ())
    ends = zip(("start", "end"), (*keys[:1], *keys[-1:]), strict=False)
    return {f"dagster/asset_partition_range_{end}": key for end, key in ends}


def file_watcher(project: Project, steps: Sequence[Step]) -> dg.SensorDefinition:
    @dg.sensor(
        name="uniz_file_watcher",
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Notes changed input files, so that the UI shows what is stale, and ends "
        "runs whose process was killed. Starts no run.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        tidy(project, context.instance)
        for name in project.names():
            project.warehouse.follow_sources(name, project.sources(name))
        return dg.SkipReason(f"{observe_files(project, steps, context.instance)} inputs changed.")

    return watch
