"""Steps as Dagster assets, with their checks and the files that they read."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import dagster as dg

from uniz_pipeline.assets.execute import execute
from uniz_pipeline.assets.metadata import metadata
from uniz_pipeline.assets.step import Step
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.loading import Project
from uniz_pipeline.resources import ProjectResource, RunOptions

terminal = logging.getLogger("uniz")  # `uniz run` prints it
terminal.addHandler(logging.NullHandler())


def asset_key(step: Step) -> dg.AssetKey:
    return dg.AssetKey([step.section, step.name])


def daily_key(step: Step, name: str) -> dg.AssetKey:
    return dg.AssetKey([step.section, name])


def files_key(step: Step) -> dg.AssetKey:
    return dg.AssetKey([step.section, f"files_{step.name}"])


def files_asset(step: Step) -> dg.AssetSpec:
    return dg.AssetSpec(
        files_key(step),
        description="Your files. When their content changes, what is built on them is stale.",
        group_name=step.section,
        metadata={"paths": ", ".join(p for files in step.files for p in files.patterns)},
        kinds={"file"},
    )


def observe_files(project: Project, steps: Sequence[Step], instance: dg.DagsterInstance) -> int:
    """Tell Dagster which files have new content, and return how many."""
    changed = 0
    for step in (step for step in steps if step.files):
        try:
            version = step.files_version(project.root)
        except (UniZError, OSError):  # the asset that reads them says what is missing
            version = "missing"
        tags = {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}
        event = instance.get_latest_materialization_event(files_key(step))
        last = event and event.asset_materialization
        if not last or (last.tags or {}).get("dagster/data_version") != version:
            # Dagster's staleness heeds materializations of an external asset, not observations.
            instance.report_runless_asset_event(dg.AssetMaterialization(files_key(step), tags=tags))
            changed += 1
    return changed


def step_asset(
    step: Step, steps: Sequence[Step], daily: Collection[str] = ()
) -> dg.AssetsDefinition:
    """`daily` names the section's partitioned assets; a log with no dates has none."""
    key = asset_key(step)
    inputs = [
        other for other in steps if other.section == step.section and other.name in step.inputs
    ]
    deps = [
        *map(asset_key, inputs),
        *(daily_key(other, name) for other in inputs for name in other.daily if name in daily),
    ]
    together = bool(step.partitions) and not step.experiment  # what follows needs them all

    @dg.asset(
        key=key,
        deps=[*deps, files_key(step)] if step.files else deps,
        description=step.description,
        group_name=f"{step.section}_experiments" if step.experiment else step.section,
        kinds={step.kind},
        code_version=step.code_version,
        partitions_def=dg.StaticPartitionsDefinition(step.partitions) if step.partitions else None,
        backfill_policy=dg.BackfillPolicy.single_run() if together else None,
        check_specs=[
            dg.AssetCheckSpec(n, asset=key, description=d) for n, d in step.checks.items()
        ],
    )
    def materialize(
        context: dg.AssetExecutionContext, uniz: ProjectResource, uniz_run: RunOptions
    ) -> Iterator[Any]:
        if not together:
            partition = context.partition_key if step.partitions else None
            yield from _materialize(context, uniz.load(uniz_run), step, steps, partition)
            return
        for partition in context.partition_keys:
            *_, result = _materialize(context, uniz.load(uniz_run), step, steps, partition)
            context.add_asset_metadata(result.metadata, partition_key=partition)
        yield dg.MaterializeResult()

    return materialize


def _materialize(
    context: dg.AssetExecutionContext,
    project: Project,
    step: Step,
    steps: Sequence[Step],
    partition: str | None,
) -> Iterator[Any]:
    name, start = step.key(partition), time.monotonic()

    def say(message: str, level: int = logging.INFO) -> None:
        context.log.log(level, message)
        terminal.log(level, "%s: %s", name, message)

    try:
        result, version = execute(project, step, steps, partition, say)
    except (UniZError, OSError) as error:
        raise dg.Failure(f"{name}: {error}", allow_retries=False) from None
    for table, days in result.days.items():
        for day, rows in days.items():
            written = {"dagster/partition_row_count": rows}
            # Outside the run, so that the day stays known when the run is forgotten.
            context.instance.report_runless_asset_event(
                dg.AssetMaterialization(daily_key(step, table), partition=day, metadata=written)
            )
    checks = []
    for check in result.checks:
        if not check.passed and not check.broken:
            say(check.message, logging.WARNING)
        checks.append(
            dg.AssetCheckResult(
                check_name=check.name,
                passed=check.passed,
                severity=dg.AssetCheckSeverity("ERROR" if check.broken else "WARN"),
                metadata={"finding": check.message},
            )
        )
    if broken := [check.message for check in result.checks if check.broken]:
        yield from checks
        raise dg.Failure(f"{name}: {' '.join(broken)}", allow_retries=False)
    shown = metadata(result)
    say(f"{shown['dagster/row_count']:,} rows in {time.monotonic() - start:.1f} s")
    yield dg.MaterializeResult(
        metadata=shown, check_results=checks, data_version=dg.DataVersion(version)
    )
