"""A log's raw table as a daily partitioned asset, for backfills and for re-running a day."""

from collections.abc import Sequence
from datetime import date, timedelta

import dagster as dg

from uniz_pipeline.assets.execute import step_context
from uniz_pipeline.assets.factory import daily_key, files_key
from uniz_pipeline.assets.logs.ledger import Ledger, sync
from uniz_pipeline.assets.step import Step
from uniz_pipeline.errors import UniZError
from uniz_pipeline.resources import ProjectResource, RunOptions

STILL_GROWING = timedelta(days=31)


def partitions(ledger: Ledger, span: Sequence[str] | None) -> dg.DailyPartitionsDefinition:
    """From the log's first day to today; or to its last, if it ended long ago."""
    today = ledger.today()
    first, last = map(date.fromisoformat, span) if span else (today, today)
    ended = today - last > STILL_GROWING
    return dg.DailyPartitionsDefinition(
        start_date=str(min(first, today)),
        end_date=str(last + timedelta(1)) if ended else None,
        end_offset=0 if ended else 1,
        timezone=ledger.settings.timezone,
    )


def daily_asset(ledger: Ledger, ingest: Step, span: Sequence[str] | None) -> dg.AssetsDefinition:
    columns = [dg.TableColumn(name, str(kind)) for name, kind in ledger.schema.items()]

    @dg.asset(
        key=daily_key(ingest, ledger.name),
        deps=[files_key(ingest)],
        description=f"Every usable row of the {ledger.kind} log. Running a day replaces it.",
        group_name=ledger.section,
        kinds={"duckdb"},
        metadata={"dagster/column_schema": dg.TableSchema(columns)},
        partitions_def=partitions(ledger, span),
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def materialize(
        context: dg.AssetExecutionContext, uniz: ProjectResource, uniz_run: RunOptions
    ) -> None:
        project = uniz.load(uniz_run)
        try:
            with step_context(project, ledger.section, ledger.files, context.log.info) as running:
                checks, _ = sync([ledger], running, only=context.partition_keys)
            if broken := [check.message for check in checks if check.broken]:
                raise UniZError(" ".join(broken))
        except (UniZError, OSError) as error:
            raise dg.Failure(f"{ledger.key}: {error}", allow_retries=False) from None
        stored = project.warehouse.snapshot()[ledger.key]
        for day in context.partition_keys:
            rows = stored.info["days"].get(day, {}).get("rows", 0)
            context.add_asset_metadata({"dagster/partition_row_count": rows}, partition_key=day)

    return materialize
