"""Jobs, schedules and sensors."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from uniz_pipeline.assets.factory import asset_key, observe_files
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.project.file import Project


def job(name: str, description: str, steps: Sequence[Step]) -> Any:
    # A step costs a tenth of a second in process and seconds in a new one; kernels use threads.
    return dg.define_asset_job(
        name,
        selection=dg.AssetSelection.assets(*map(asset_key, steps)),
        description=description,
        executor_def=dg.in_process_executor,
    )


def schedule(
    project: Project, name: str, cron: str, target: Any, steps: Sequence[Step]
) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"{name}_schedule",
        job=target,
        cron_schedule=cron,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=f"Materializes whatever is missing or stale in {name}.",
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        observe_files(project, steps, context.instance)
        keys = [asset_key(step) for step, _ in stale(project, steps)]
        return dg.RunRequest(asset_selection=keys) if keys else dg.SkipReason("Nothing is stale.")

    return tick


def file_watcher(project: Project, steps: Sequence[Step]) -> dg.SensorDefinition:
    @dg.sensor(
        name="uniz_file_watcher",
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Notes changed input files, so that the UI shows what is stale. Starts no run.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        return dg.SkipReason(f"{observe_files(project, steps, context.instance)} inputs changed.")

    return watch
