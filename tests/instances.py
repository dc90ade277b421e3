"""Dagster instances that cost little: one with no history, and quicker SQLite for the others."""

from functools import cache, lru_cache

import dagster as dg
import sqlalchemy
from alembic.script import ScriptDirectory
from dagster._core.events import EVENT_TYPE_TO_PIPELINE_RUN_STATUS
from dagster._core.storage.event_log.sqlite import sqlite_event_log

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_config(**options):
    """A quiet run with these settings from the Launchpad."""
    return QUIET | {"resources": {"uniz_run": {"config": options}}}


class Forgetful(dg.DagsterInstance):
    """Dagster's engine runs as ever, but stores no event and no snapshot: half of a small run."""

    def create_run_for_job(self, job_def, execution_plan, run_id, asset_selection, **others):
        self.run = dg.DagsterRun(
            job_def.name,
            run_id,
            asset_selection=asset_selection and frozenset(asset_selection),
            step_keys_to_execute=execution_plan.step_keys_to_execute,
            **others,
        )
        return self.run

    def get_run_by_id(self, run_id):
        return self.run

    def handle_new_event(self, event, **_):
        if status := EVENT_TYPE_TO_PIPELINE_RUN_STATUS.get(event.dagster_event_type):
            self.run = self.run.with_status(status)

    def get_asset_records(self, asset_keys=None):
        return []

    def fetch_observations(self, *_, **__):
        return dg.EventRecordsResult([], "", False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


@cache
def _shared():
    instance = dg.DagsterInstance.ephemeral()
    instance.__class__ = Forgetful  # `ephemeral` makes no subclass
    return instance


def no_history(state=None):
    """As `open_instance`. One serves all, since it holds nothing and is slow to set up."""
    return _shared()


def reuse_what_dagster_makes_anew():
    """Dagster loads all its migrations for each database, and compiles its SQL for each event.

    Its engines pool no connection, so keeping them changes nothing that is read or written.
    """

    @lru_cache(8)
    def engine(url, poolclass, **connect_args):
        return sqlalchemy.create_engine(url, poolclass=poolclass, connect_args=connect_args)

    def create_engine(url, poolclass, connect_args=None):
        return engine(url, poolclass, **(connect_args or {}))

    sqlite_event_log.create_engine = create_engine
    ScriptDirectory.from_config = staticmethod(cache(ScriptDirectory.from_config))
