"""`uniz run`: materialize what is missing or stale, as runs in the project's Dagster instance."""

import logging
import shutil
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from uniz_pipeline.assets.project_assets import section_assets, section_definitions
from uniz_pipeline.assets.section import EXPERIMENTS, SectionAssets
from uniz_pipeline.assets.staleness import stale_assets, stale_bases
from uniz_pipeline.errors import FULL_DISK, UniZError, disk_is_full
from uniz_pipeline.graphs.segments import note_densities
from uniz_pipeline.project.loading import Project
from uniz_pipeline.resources.in_process import execute, fail_killed_runs
from uniz_pipeline.resources.instance import purge_log_items
from uniz_pipeline.store.atomic import is_locked, locked
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Warehouse

LOW_DISK = 2**20


def run(project: Project, only: str | None = None, *, experiments: bool = False) -> int:
    """Return how many assets were materialized. One section's failure does not stop the others."""
    names, warehouse = project.names(only), project.warehouse
    warehouse.refresh()
    built = {stored.entry.section for stored in warehouse.snapshot().values()}
    vanished = project.refuse_to_lose([only] if only else built)
    done, failures = 0, []
    for name in names:
        try:
            with run_lock(warehouse, name), _explaining_a_full_disk(project):
                done += _run_section(project, name, experiments)
        except UniZError as error:
            failures.append(str(error))
    if failures:
        raise UniZError("\n".join(failures))
    if only is None:
        warehouse.drop(lambda entry: entry.section not in names)
        for name in vanished:
            logging.getLogger("uniz").warning("Dropped the %s.", name)
    warehouse.collect()
    return done


def materialize(section: SectionAssets[Any], names: list[str]) -> int:
    """Materialize these assets in one run, and return their number."""
    if names:
        job = section_definitions(section).resolve_job_def(f"{section.label}_job")
        with section.project.warehouse.deferring_catalogue():
            execute(section.project, job, list(map(section.key, names)))
    else:
        fail_killed_runs(section.project)
    return len(names)


def current_inputs(project: Project, name: str) -> set[str]:
    """Return the assets of a section that read files, and are up to date with them."""
    section = section_assets(project, name)
    reading = {name for name in section.stored_specs if f"files_{name}" in section.sources}
    return reading - stale_bases(section).keys()


def refit(project: Project, name: str, current: set[str]) -> None:
    """Bring a log up to date with the rows that an erasure has left, reading no file.

    `current` names the inputs that matched their files before the erasure. They are marked as up
    to date again, so that the next run does not repeat this work.
    """
    section = section_assets(project, name)
    stale = stale_bases(section)
    for asset in current & stale.keys() & project.warehouse.section(name).keys():
        project.warehouse.set_basis(f"{name}/{asset}", stale[asset])
    with _explaining_a_full_disk(project), project.warehouse.refitting():
        materialize(section, stale_assets(section, read_files=False))


def run_lock(warehouse: Warehouse, name: str) -> AbstractContextManager[object]:
    """Return the lock on which a second `uniz run` of a section waits, to find the work done."""
    lock = warehouse.state / f"run_{name}.lock"
    if is_locked(lock):
        logging.getLogger("uniz").info("Waiting for another run of %s.", name)
    return locked(lock)


@contextmanager
def _explaining_a_full_disk(project: Project) -> Iterator[None]:
    try:
        yield
    except UniZError:
        raise
    except Exception:
        # Some errors do not say so, as SQLite's "disk I/O error".
        if disk_is_full(traceback.format_exc()) or shutil.disk_usage(project.root).free < LOW_DISK:
            raise UniZError(FULL_DISK) from None
        raise


def _run_section(project: Project, name: str, experiments: bool) -> int:
    done, warehouse = 0, project.warehouse
    project.follow_sources(name)
    # Store format 1 may hold personal details, in its tables and in Dagster's history.
    space, log = warehouse.section(name).get(SPACE), project.settings.logs.get(name)
    is_upgrade = space is not None and space.info.get("privacy", {}) is None
    if log:
        purge_log_items(warehouse.state, name)
    section = section_assets(project, name)
    if (graph := project.settings.graphs.get(name)) and graph.has_ordered_pass:
        # The segments have a run of their own, since their densities decide the models' order.
        early = ("raw_", "bibliography", "segment_")
        done = materialize(section, [n for n in stale_assets(section) if n.startswith(early)])
        stored = warehouse.section(name)
        note_densities(
            warehouse, name, {e: stored[f"segment_{e}"].info["density"] for e in graph.edges}
        )
        section = section_assets(project, name)
    done += materialize(section, stale_assets(section))
    if experiments and section.experiments and EXPERIMENTS in stale_bases(section):
        job = section_definitions(section).resolve_job_def(section.experiments.name)
        execute(project, job)
        done += 1
    section.drop_leftovers(project.allow_shrink)
    if is_upgrade:
        warehouse.collect(at_once=True)
    # The days that a log keeps may come from files that were more private than those it has now.
    project.follow_sources(name, widen=not (log and log.keep_ingested))
    return done
