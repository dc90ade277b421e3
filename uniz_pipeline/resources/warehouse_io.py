"""The IO manager `uniz`, through which assets write to and read from a project's warehouse."""

import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import dagster as dg
import polars as pl

from uniz_pipeline.errors import UniZError
from uniz_pipeline.resources.failures import failing_clearly
from uniz_pipeline.store.manifest import SPACE, published
from uniz_pipeline.store.versions import Stored, scan
from uniz_pipeline.store.warehouse import VERSIONED, Warehouse

PROJECT = "uniz/project"  # the metadata in which an asset names its project's folder
# Dagster gives one of these tags to each run that no person has asked for.
AUTOMATIC = {"dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize"}


class WarehouseIOManager(dg.IOManager):
    """Stores and loads assets. Each asset names its project, so one manager serves them all."""

    def handle_output(self, context: dg.OutputContext, obj: Stored) -> None:
        with failing_clearly(obj.entry.key, context.step_context.previous_attempt_count):
            inputs = context.asset_spec.deps
            keys = {"/".join(dep.asset_key.path[-2:]) for dep in inputs} & obj.entry.lineage.keys()
            asked_at = _asked_at(context) if obj.name == SPACE else None
            _warehouse(context).install(obj, keys, asked_at)

    def load_input(self, context: dg.InputContext) -> Stored | pl.DataFrame | pl.LazyFrame:
        """Give UniZ's own assets the stored version, and any other asset a Polars frame."""
        assert context.upstream_output
        warehouse, wanted = _warehouse(context.upstream_output), context.dagster_type.typing_type
        section, name = context.asset_key.path[-2:]
        # `Definitions.load_asset_value` calls this outside a run, where nothing can be retried.
        reader, attempt, by_day = name, None, context.has_asset_partitions
        if context.has_input_name:
            step = context.step_context
            reader, attempt = step.op.name, step.previous_attempt_count
            # A reader with no partitions gets all rows, also of days since the last reload.
            by_day = by_day and step.entity_partitions_def is not None
        with failing_clearly(reader, attempt):
            if wanted is Stored:
                assets = _section(warehouse.root, section, warehouse.stamp())
                return stored_input(assets, section, name)
            rows = read_frame(warehouse, section, name)
            if by_day:
                rows = rows.filter(
                    pl.col("day").cast(pl.String).is_in(context.asset_partition_keys)
                )
            return rows if wanted is pl.LazyFrame else rows.collect()


def stored_input(assets: Mapping[str, Stored], section: str, name: str) -> Stored:
    """Return one of a section's stored `assets`, if it is fit to build on."""
    stored = assets.get(name)
    if stored is None or not stored.entry.version or not stored.is_whole():
        raise UniZError(f"It needs {section}/{name}. Materialize that first.")
    return stored


def read_frame(warehouse: Warehouse, section: str, name: str) -> pl.LazyFrame:
    """Return the published table of that name, or else the first table of that asset."""
    assets = warehouse.section(section)
    by_key = {stored.entry.key: stored for stored in assets.values()}
    visible = published({key: stored.entry for key, stored in by_key.items()})
    paths = [path for entry in visible for path in by_key[entry.key].paths(name)]
    if not paths:
        stored = stored_input(assets, section, name)
        first = stored.entry.tables[0]
        paths = stored.paths(stored.entry.views.get(first, first)) or [stored.path(first)]
    rows = pl.concat(map(scan, paths), how="diagonal_relaxed")
    if name in VERSIONED and SPACE in assets:
        return rows.with_columns(version=pl.lit(assets[SPACE].entry.version))
    return rows


@lru_cache(maxsize=1)
def _section(root: Path, name: str, _stamp: bytes) -> Mapping[str, Stored]:
    """Read the manifest once for all the inputs of a step, which has one for each edge type."""
    return Warehouse(root).section(name)


def _asked_at(context: dg.OutputContext) -> float | None:
    """Return when the run started, if a person has asked for it."""
    step = context.step_context
    if AUTOMATIC & step.dagster_run.tags.keys():
        return None
    record = step.instance.get_run_record_by_id(step.run_id)
    return (record and record.start_time) or time.time()


def _warehouse(context: dg.OutputContext) -> Warehouse:
    return Warehouse(Path(context.definition_metadata[PROJECT]))
