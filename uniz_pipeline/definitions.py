"""uniz.yaml -> Dagster Definitions."""

import os
from contextlib import suppress
from pathlib import Path

import dagster as dg

from uniz_pipeline.assets.automation import file_watcher, job, schedule
from uniz_pipeline.assets.factory import files_asset, step_asset
from uniz_pipeline.assets.plan import densities, inspect, project_steps
from uniz_pipeline.assets.step import Step
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.demo import write_demo
from uniz_pipeline.project.file import FILE, Project, load_project
from uniz_pipeline.resources import ProjectResource


def build_defs(project_dir: Path | str, *, seed: int | None = None) -> dg.Definitions:
    """The project's assets, jobs, schedules and sensors, ready for `Definitions.merge`."""
    project = load_project(project_dir, seed)
    for name, graph in project.settings.graphs.items():
        if densities(project, name).keys() != graph.edges.keys():
            with suppress(UniZError):  # a bad file fails its own asset, not the code location
                inspect(project, name, warn=lambda _: None)
    return definitions(project, project_steps(project))


def definitions(project: Project, steps: list[Step]) -> dg.Definitions:
    jobs, schedules = [], []
    for name, section in project.settings.sections.items():
        main = [step for step in steps if step.section == name and not step.experiment]
        jobs.append(job(f"{name}_job", f"Builds {name}, from its files to its evaluation.", main))
        if section.schedule:
            schedules.append(schedule(project, name, section.schedule, jobs[-1], main))
    settings = project.settings
    return dg.Definitions(
        assets=[
            *(step_asset(s, steps) for s in steps),
            *(files_asset(s) for s in steps if s.files),
        ],
        jobs=jobs,
        schedules=schedules,
        sensors=[file_watcher(project, steps)],
        resources={
            "uniz": ProjectResource(
                root=str(project.root), threads=settings.threads, grace_hours=settings.grace_hours
            )
        },
    )


@dg.definitions
def defs() -> dg.Definitions:
    """The project in $UNIZ_PROJECT or the working directory; with neither, the demo in ./demo."""
    root = Path(os.environ.get("UNIZ_PROJECT", "."))
    if "UNIZ_PROJECT" not in os.environ and not (root / FILE).exists():
        root = write_demo(root / "demo")
    return dg.Definitions.merge(build_defs(root), dg.Definitions(executor=dg.in_process_executor))
