"""uniz.yaml -> Dagster Definitions."""

import os
from contextlib import suppress
from pathlib import Path

import dagster as dg

from uniz_pipeline.assets.automation import file_watcher, job, new_files_sensor, schedule
from uniz_pipeline.assets.factory import files_asset, step_asset
from uniz_pipeline.assets.logs.daily import daily_asset
from uniz_pipeline.assets.logs.ledger import ledgers
from uniz_pipeline.assets.plan import inspect, is_inspected, project_steps
from uniz_pipeline.assets.step import Step
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.demo import write_demo
from uniz_pipeline.project.loading import Project, load_project
from uniz_pipeline.project.yaml_file import FILE
from uniz_pipeline.resources import ProjectResource, RunOptions


def build_defs(project_dir: Path | str, *, seed: int | None = None) -> dg.Definitions:
    """The project's assets, jobs, schedules and sensors, ready for `Definitions.merge`."""
    project = load_project(project_dir, seed)
    for name in project.settings.sections:
        if not is_inspected(project, name):
            with suppress(UniZError):  # a bad file fails its own asset, not the code location
                inspect(project, name, warn=lambda _: None)
    return definitions(project, project_steps(project))


def definitions(project: Project, steps: list[Step]) -> dg.Definitions:
    settings = project.settings
    assets: list[dg.AssetsDefinition | dg.AssetSpec] = [files_asset(s) for s in steps if s.files]
    jobs, schedules, sensors = [], [], [file_watcher(project, steps)]
    for name, section in settings.sections.items():
        own = [step for step in steps if step.section == name]
        main = [step for step in own if not step.experiment]
        jobs.append(
            job(project, f"{name}_job", f"Builds {name}, from its files to its evaluation.", main)
        )
        daily = []
        if log := settings.logs.get(name):
            daily = [ledger for ledger in ledgers(name, log) if ledger.source.dated]
            assets += [
                daily_asset(ledger, own[0], ledger.span(project.warehouse)) for ledger in daily
            ]
            sensors.append(new_files_sensor(project, name, log.sensor, jobs[-1], main))
        assets += [step_asset(step, steps, [ledger.name for ledger in daily]) for step in own]
        if section.schedule or log:
            timezone = log.timezone if log else "UTC"
            schedules.append(schedule(project, name, section.schedule, timezone, jobs[-1], main))
    return dg.Definitions(
        assets=assets,
        jobs=jobs,
        schedules=schedules,
        sensors=sensors,
        resources={
            "uniz_run": RunOptions(allow_shrink=project.allow_shrink),
            "uniz": ProjectResource(
                root=str(project.root),
                threads=settings.threads,
                grace_hours=settings.grace_hours,
                **(settings.dask.model_dump() if settings.dask else {}),
            ),
        },
    )


@dg.definitions
def defs() -> dg.Definitions:
    """The project in $UNIZ_PROJECT or the working directory; with neither, the demo in ./demo."""
    root = Path(os.environ.get("UNIZ_PROJECT", "."))
    if "UNIZ_PROJECT" not in os.environ and not (root / FILE).exists():
        root = write_demo(root / "demo")
    return dg.Definitions.merge(build_defs(root), dg.Definitions(executor=dg.in_process_executor))
