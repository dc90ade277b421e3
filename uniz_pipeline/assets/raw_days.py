"""A log's `raw_events` and `raw_clicks`, with a partition for each day."""

from collections.abc import Iterator
from datetime import date, timedelta

import dagster as dg

from uniz_pipeline import code_versions as code
from uniz_pipeline.assets.metadata import Materialized, materialized, table_metadata
from uniz_pipeline.assets.section import SectionAssets
from uniz_pipeline.assets.sources import SourceFiles
from uniz_pipeline.logs.days import oldest_kept, today
from uniz_pipeline.logs.parsing import log_location
from uniz_pipeline.logs.raw_table import RawTable, stored_span
from uniz_pipeline.project.log_settings import Kind, LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.resources.event_log import report_all
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.versions import Stored

STILL_GROWING = timedelta(days=31)
EARLIEST = date(2000, 1, 1)  # until a log has been read, its first day is not known
DAY_ROWS = "dagster/partition_row_count"
READING = {"actions", "timezone", "retention_days", "keep_ingested", "max_rejected"}


def daily_partitions(section: SectionAssets[LogSettings]) -> dg.DailyPartitionsDefinition:
    """Return the days from the log's first to today; or to its last, if it ended long ago."""
    now = today(section.settings)
    first, last = stored_span(section.project.warehouse, section.name) or (EARLIEST, now)
    ended = now - last > STILL_GROWING
    return dg.DailyPartitionsDefinition(
        start_date=str(min(first, now)),
        end_date=str(last + timedelta(1)) if ended else None,
        end_offset=0 if ended else 1,
        timezone=section.settings.timezone,
    )


def raw_asset(section: SectionAssets[LogSettings], kind: Kind) -> None:
    log, source = section.settings, section.settings.sources[kind]
    partitions = daily_partitions(section) if source.dated else None
    upstream = [*source.upstream, *(source.query_names.upstream if source.query_names else ())]
    lookups = source.query_names.locations if source.query_names else []

    def left_out() -> object:
        return Erased.read(section.project.root, section.name).hashes, oldest_kept(log)

    @section.asset(
        f"raw_{kind}",
        code_version=code.LOG_READER,
        uses={*log.sources, *READING},
        files=SourceFiles(lambda: [log_location(log, source), *lookups], upstream, left_out),
        checks=["not_shrunk", "few_rejects", "sound_days"],
        description=f"Every usable row of the {kind} log. Running a day replaces it. Running the "
        "newest day, or any together with `window`, brings every day up to date.",
        partitions=partitions,
    )
    def raw(
        work: Workspace[LogSettings], context: dg.AssetExecutionContext, last: Stored | None
    ) -> Iterator[Materialized]:
        has_days = partitions and (context.has_partition_key or context.has_partition_key_range)
        asked = list(context.partition_keys) if has_days else []
        newest = partitions.get_last_partition_key() if partitions else None
        with_window = section.key("window") in context.job_def.asset_layer.executable_asset_keys
        only_those = bool(asked) and not with_window and asked[-1] < str(newest)
        raw_table = RawTable(work, kind, last)
        content, findings = raw_table.update(asked, only_those=only_those)
        days, before = content.info.get("days", {}), last.info["days"] if last else {}
        rows = {day: table["rows"] for day, table in days.items()}
        changed = {day for day in days.keys() | before if days.get(day) != before.get(day)}
        work.say(f"{len(changed):,} of {len(days):,} days changed")
        yield materialized(
            content, *findings, **table_metadata(sum(rows.values()), raw_table.schema)
        )

        key, done = context.asset_key, set(asked)
        if partitions and not only_those:  # also the days with no rows
            every = set(daily_partitions(section).get_partition_keys())
            done |= (changed & every) | (every - context.instance.get_materialized_partitions(key))
        # Outside the run, each day has a version of its own, and outlasts the run's history.
        # Otherwise Dagster would show every day as stale after a change to any file.
        versions = {day: table["version"] for day, table in days.items()}
        events = [
            dg.AssetMaterialization(
                key,
                partition=day,
                metadata={DAY_ROWS: rows.get(day, 0)},
                tags={"dagster/data_version": versions.get(day, "empty")},
            )
            for day in sorted(done)
        ]
        report_all(context.instance, events)
