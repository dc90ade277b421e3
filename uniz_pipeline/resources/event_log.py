"""Quicker ways to write Dagster's event log: in batches, and over connections that stay open."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.events import StepMaterializationData
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.schema import SqlEventLogStorageTable
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._serdes import ConfigurableClassData

MATERIALIZATION = dg.DagsterEventType.ASSET_MATERIALIZATION
BATCH = 500  # events; PostgreSQL takes each batch as one statement


def report_all(instance: dg.DagsterInstance, events: Sequence[dg.AssetMaterialization]) -> None:
    """Do as `report_runless_asset_event` would for each materialization of an asset, in batches."""

    def entry(event: dg.AssetMaterialization) -> dg.EventLogEntry:
        data = StepMaterializationData(event)
        return dg.EventLogEntry(  # type: ignore[no-untyped-call]
            error_info=None,
            level=logging.INFO,
            user_message="",
            run_id=RUNLESS_RUN_ID,
            timestamp=time.time(),
            job_name=RUNLESS_JOB_NAME,
            dagster_event=dg.DagsterEvent(
                MATERIALIZATION.value, RUNLESS_JOB_NAME, event_specific_data=data
            ),
        )

    for start in range(0, len(events), BATCH):
        instance.event_log_storage.store_event_batch(
            list(map(entry, events[start : start + BATCH]))
        )


class PooledEventLog(SqliteEventLogStorage):
    """Writes the same files as its parent, which opens them and compiles its SQL for every event.

    That takes a third of a small run, and most of the first run of a log of many days.
    """

    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        self._schema: set[str] = set()  # tables and columns; none is ever dropped
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData | None, config_value: Any
    ) -> "PooledEventLog":
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._db_lock, self._engine(shard).begin() as connection:
            yield connection

    def _engine(self, shard: str) -> sqlalchemy.Engine:
        if shard not in self._engines:
            waiting = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
            engine = sqlalchemy.create_engine(
                self.conn_string_for_shard(shard), connect_args=waiting
            )
            # With a write-ahead log, a power cut can then lose the last events but damage nothing.
            sqlalchemy.event.listen(
                engine, "connect", lambda con, _: con.execute("PRAGMA synchronous = NORMAL")
            )
            self._initdb(engine)
            self._engines[shard] = engine
        return self._engines[shard]

    def store_event_batch(self, events: Sequence[dg.EventLogEntry]) -> None:
        """Store one asset's runless materializations as `store_event` would, but all at once."""
        kinds = {(e.run_id, e.dagster_event_type, e.get_dagster_event().asset_key) for e in events}
        if len(kinds) != 1 or kinds.pop()[:2] != (RUNLESS_RUN_ID, MATERIALIZATION):
            super().store_event_batch(events)
            return
        rows, insert = list(map(self._event_to_row, events)), SqlEventLogStorageTable.insert()
        with self.run_connection(RUNLESS_RUN_ID) as connection:
            connection.execute(insert, rows)
        with self.index_transaction() as connection:
            ids = [connection.execute(insert, row).lastrowid for row in rows]
            self._store_asset_event_tags(connection, events, ids)
            self._store_asset_event(connection, events[-1], ids[-1])

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._schema and super().has_table(table_name):
            self._schema.add(table_name)
        return table_name in self._schema

    def _has_asset_key_col_on_connection(
        self, conn: sqlalchemy.Connection, column_name: str
    ) -> bool:
        if column_name not in self._schema and super()._has_asset_key_col_on_connection(
            conn, column_name
        ):
            self._schema.add(column_name)
        return column_name in self._schema

    def dispose(self) -> None:
        super().dispose()
        while self._engines:
            self._engines.popitem()[1].dispose()
