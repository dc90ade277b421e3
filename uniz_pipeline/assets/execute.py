"""Running one step against the warehouse: load its inputs, compute, check, commit."""

import time
from collections.abc import Callable, Sequence

from uniz_pipeline.assets.step import Context, Result, Step, input_keys
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.file import Project
from uniz_pipeline.store.manifest import SPACE, merge_lineage
from uniz_pipeline.store.warehouse import Content

PROGRESS_SECONDS = 3


def execute(
    project: Project,
    step: Step,
    steps: Sequence[Step],
    partition: str | None,
    say: Callable[[str], None],
) -> tuple[Result, str]:
    """The result and its version. A result that fails a check as broken is not stored."""
    warehouse = project.warehouse
    stored = warehouse.snapshot()
    keys = input_keys(step, steps)
    missing = [key for key in keys if key not in stored or not stored[key].entry.version]
    if missing:
        raise UniZError(f"{step.key()} needs {', '.join(missing)}. Materialize that first.")
    lineage = merge_lineage(stored[key].entry for key in keys)
    version = step.version(project.root, {key: lineage[key] for key in keys}, partition)
    inputs = {key.partition("/")[2]: stored[key] for key in keys}
    threads = project.settings.threads
    result = step.compute(Context(project.root, inputs, say, _throttled(say), threads, partition))

    key = step.key(partition)
    if not any(check.broken for check in result.checks):
        if step.name == SPACE:  # before it is published, so that no table outlives its input
            drop_unknown(project, step.section, steps)
        warehouse.commit(key, result, version=version, lineage=lineage, views=step.views)
    elif "rejects" in result.tables:  # they say why; with no version, nothing builds on them
        rejects = Content({"rejects": result.tables["rejects"]})
        warehouse.commit(key, rejects, version="", lineage=lineage, views=step.views)
    warehouse.collect()
    return result, version


def drop_unknown(project: Project, section: str, steps: Sequence[Step]) -> None:
    """Forget the assets that a section no longer defines."""
    known = {key for step in steps for key in step.keys}
    project.warehouse.drop(lambda entry: entry.section == section and entry.key not in known)


def _throttled(say: Callable[[str], None]) -> Callable[[str], None]:
    last = time.monotonic()

    def progress(message: str) -> None:
        nonlocal last
        if time.monotonic() - last >= PROGRESS_SECONDS:
            last = time.monotonic()
            say(message)

    return progress
