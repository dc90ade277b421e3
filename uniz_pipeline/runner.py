"""`uniz run`: materialize what is missing or stale, as runs in the project's Dagster instance."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from uniz_pipeline.assets.execute import drop_unknown
from uniz_pipeline.assets.graph import ingest_steps
from uniz_pipeline.assets.plan import note_densities, project_steps
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.file import Project

if TYPE_CHECKING:
    from dagster import ExecuteInProcessResult

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run(project: Project, only: str | None = None, *, experiments: bool = False) -> int:
    """Return how many assets were materialized. One section's failure does not stop the others."""
    names = project.names(only)
    project.warehouse.refresh()
    done, failures = 0, []
    for name in names:
        try:
            done += _run_section(project, name, experiments)
        except UniZError as error:
            failures.append(str(error))
    if failures:
        raise UniZError("\n".join(failures))
    if only is None:
        project.warehouse.drop(lambda entry: entry.section not in names)
    project.warehouse.collect()
    return done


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
    if not work:
        return 0

    from uniz_pipeline.assets.automation import all_partitions  # Dagster is slow to import
    from uniz_pipeline.assets.factory import asset_key, observe_files
    from uniz_pipeline.definitions import definitions
    from uniz_pipeline.resources.instance import open_instance

    with open_instance(project.warehouse.state) as instance:
        observe_files(project, steps, instance)
        defs = definitions(project, project_steps(project))
        everything = defs.resolve_implicit_global_asset_job_def()
        for partition, group in groupby(work, key=lambda item: item[0].experiment and item[1]):
            selected = list({step.name: step for step, _ in group}.values())
            result = everything.execute_in_process(
                run_config=QUIET,
                instance=instance,
                partition_key=partition or None,
                tags={} if partition else all_partitions(selected),
                asset_selection=list(map(asset_key, selected)),
                raise_on_error=False,
            )
            if not result.success:
                raise UniZError(_why(result))
    return len(work)


def _why(result: "ExecuteInProcessResult") -> str:
    """A known failure is its message; any other is a fault of ours, and keeps its traceback."""
    reasons = []
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        known = failure.user_failure_data and failure.user_failure_data.description
        reasons.append(known or str(failure.error))
    return "\n".join(reasons) or "The run was interrupted."
