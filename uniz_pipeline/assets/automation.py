"""A section's job, its schedule and sensors, and how fresh its results should be."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import Any

import dagster as dg
from dagster._utils.schedules import cron_string_iterator

from uniz_pipeline.assets.section import SectionAssets
from uniz_pipeline.assets.staleness import stale_assets
from uniz_pipeline.logs.days import oldest_kept
from uniz_pipeline.logs.forgetting import expire
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.resources.history import SECTION_TAG, report_version, reported_version, tidy
from uniz_pipeline.resources.instance import purge_log_items
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.warehouse import held_back

Assets = SectionAssets[Any]
Tick = dg.ScheduleEvaluationContext | dg.SensorEvaluationContext
NIGHTLY = "0 3 * * *"
MOST_TICKS = 10_100  # a week of minutes
STILL_RUNNING = dg.SkipReason("The last run has not finished.")
BUSY = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


def automation(section: Assets) -> dg.Definitions:
    """Return NAME_job and what starts it. A log with no `schedule` has one that is switched off."""
    job = dg.define_asset_job(
        f"{section.label}_job",
        selection=dg.AssetSelection.tag(SECTION_TAG, section.tags[SECTION_TAG]),
        description=f"Builds {section.name}, from its files to its evaluation.",
        run_tags=section.tags,
        hooks=section.hooks,  # so that they also run if an asset of the user's fails
    )
    settings, sensors, schedules = section.settings, [_file_watcher(section)], []
    if isinstance(settings, LogSettings):
        sensors.append(_new_files_sensor(section, job))
    if settings.schedule or isinstance(settings, LogSettings):
        schedules.append(_schedule(section, job))
    jobs: list[Any] = [job, section.experiments] if section.experiments else [job]
    return dg.Definitions(jobs=jobs, schedules=schedules, sensors=sensors)


def freshness_policy(cron: str) -> dg.FreshnessPolicy:
    """Warn when the results have missed one tick of the schedule, and fail at two."""
    # A fixed start keeps the definitions the same. Unless days or months are named, weeks repeat.
    ticks = [start := datetime(2024, 1, 1, tzinfo=UTC)]
    period = timedelta(days=7 if cron.split()[2:4] == ["*", "*"] else 366)
    for tick in islice(cron_string_iterator(start.timestamp(), cron, "UTC"), MOST_TICKS):
        ticks.append(tick)
        if len(ticks) > 3 and tick - ticks[1] > period:
            break
    gap = max(later - earlier for earlier, later in pairwise(ticks[1:]))
    return dg.FreshnessPolicy.time_window(fail_window=2.5 * gap, warn_window=1.5 * gap)


def _schedule(section: Assets, job: Any) -> dg.ScheduleDefinition:
    cron = section.settings.schedule

    @dg.schedule(
        name=f"{section.label}_schedule",
        job=job,
        cron_schedule=cron or NIGHTLY,
        execution_timezone=getattr(section.settings, "timezone", "UTC"),
        default_status=dg.DefaultScheduleStatus("RUNNING" if cron else "STOPPED"),
        description=f"Materializes whatever is missing or stale in {section.name}.",
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        return _held(section) or _request(section, job.name, context)

    return tick


def _new_files_sensor(section: Assets, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{section.label}_new_files",
        job=job,
        default_status=dg.DefaultSensorStatus("RUNNING" if section.settings.sensor else "STOPPED"),
        description=f"Updates {section.name} once its files have changed and then settled.",
    )
    def sense(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if held := _held(section):
            return held
        root = section.project.root
        sources = section.sources.values()
        version = fingerprint([files.version(root, with_queries=False) for files in sources])
        if context.cursor == f"done {version}":
            return dg.SkipReason("No file is new.")
        if context.cursor != f"seen {version}":
            context.update_cursor(f"seen {version}")
            return dg.SkipReason("Files have changed. Waiting, in case they are still arriving.")
        request = _request(section, job.name, context, with_upstream=False)
        if request is not STILL_RUNNING:  # once only, so that a bad file fails one run
            context.update_cursor(f"done {version}")
        return request

    return sense


def _held(section: Assets) -> dg.SkipReason | None:
    """Skip a section that has been rolled back. A log's days expire all the same."""
    warehouse, log = section.project.warehouse, section.settings
    if not warehouse.releases(section.name).rolled_back:
        return None
    if isinstance(log, LogSettings) and log.retention_days:
        expire(warehouse, section.name, oldest_kept(log))
    return dg.SkipReason(held_back(section.name))


def _request(
    section: Assets, job: str, context: Tick, *, with_upstream: bool = True
) -> dg.RunRequest | dg.SkipReason:
    """Ask for the stale assets, and for the user's own that have joined the job."""
    tidy(context.instance, section.project.settings.keep_runs)
    if context.instance.get_runs_count(dg.RunsFilter(job_name=job, statuses=BUSY)):
        return STILL_RUNNING
    own = {key for asset in section.assets for key in asset.keys}
    joined: set[dg.AssetKey] = set()
    checks = {check for asset in section.assets for check in asset.check_keys}
    with suppress(dg.DagsterInvariantViolationError):  # a tick that is called with no repository
        if repository := context.repository_def:
            assets = repository.get_job(job).asset_layer
            # The run names no day, which a partitioned asset of the user's would need.
            keys = set(assets.executable_asset_keys) - own
            joined = {key for key in keys if not assets.get(key).is_partitioned}
            checks |= assets.asset_graph.asset_check_keys
    upstream = {key for files in section.sources.values() for key in files.upstream_keys}
    if with_upstream and joined & upstream:  # they may write any of the files
        wanted = sorted(own | joined)
    else:
        # A database may take longer to answer than a tick is given.
        stale = list(map(section.key, stale_assets(section, with_queries=False)))
        stale = stale or _outdated_tables(section, context.instance)
        if not stale and not isinstance(section.settings, LogSettings):  # a log is due new rows
            _confirm_fresh(section, context.instance)
        wanted = [*stale, *sorted(joined - upstream)] if stale or with_upstream else []
    if not wanted:
        return dg.SkipReason("Nothing is stale.")
    # The UI launches a previewed tick with only the checks that are named.
    named = sorted(check for check in checks if check.asset_key in wanted)
    return dg.RunRequest(asset_selection=wanted, asset_check_keys=named)


def _outdated_tables(section: Assets, instance: dg.DagsterInstance) -> list[dg.AssetKey]:
    """Return the tables that a partial run has published without materializing their assets."""
    stored = section.project.warehouse.section(section.name)
    return [
        key
        for publisher, tables in section.published.items()
        for key in map(section.key, tables)
        if reported_version(instance, key) not in (None, stored[publisher].entry.version)
    ]


def _confirm_fresh(section: Assets, instance: dg.DagsterInstance) -> None:
    """Report the results again, since a freshness policy knows only when they were last built."""
    keys = [spec.key for asset in section.assets for spec in asset.specs if spec.freshness_policy]
    for event in instance.get_latest_materialization_events(keys).values():
        if event and event.asset_materialization:
            instance.report_runless_asset_event(event.asset_materialization)


def _file_watcher(section: Assets) -> dg.SensorDefinition:
    project = section.project

    @dg.sensor(
        name=f"{section.label}_file_watcher",
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Notes changed input files, so that the UI shows what is stale. Starts no run.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        tidy(context.instance, project.settings.keep_runs)
        if isinstance(section.settings, LogSettings):
            purge_log_items(project.warehouse.state, section.name)
        project.follow_sources(section.name)
        changed = sum(
            report_version(context.instance, section.key(name), files.version(project.root))
            for name, files in section.sources.items()
            if files.is_local
        )
        return dg.SkipReason(f"{changed} inputs changed.")

    return watch
