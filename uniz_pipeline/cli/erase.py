"""`uniz erase`: remove users from a log, and then fit its model again without them."""

from pathlib import Path

from uniz_pipeline.cli import runner
from uniz_pipeline.cli.output import note
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.logs.erasure import erase_users
from uniz_pipeline.project.loading import Project, load_project
from uniz_pipeline.resources.instance import purge_log_items
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import stored_kind
from uniz_pipeline.store.warehouse import Warehouse, held_back


def erase_and_refit(root: Path, name: str, users: list[str], force: bool) -> int:
    """Return how many rows were erased. The erasure holds even if the refit cannot be made."""
    warehouse, (project, problem) = Warehouse(root), _project(root, name)
    with runner.run_lock(warehouse, name):
        stored = warehouse.section(name)
        if problem and stored_kind(stored) != "log":
            raise UniZError(problem)
        current = runner.current_inputs(project, name) if project else set()
        rows = erase_users(warehouse, name, users, project, force)
        purge_log_items(warehouse.state, name, again=True)
        if warehouse.releases(name).rolled_back:
            problem = held_back(name)
        elif project and stored.keys() & {"window", SPACE}:
            try:
                runner.refit(project, name, current)
            except (UniZError, OSError) as error:
                problem = str(error)
            warehouse.collect(at_once=True)
    if problem:
        note(f"Warning: the model could not be fitted again: {problem}")
    if problem and SPACE in warehouse.section(name):
        note("The other users keep the results of the last model until a run succeeds.")
    return rows


def _project(root: Path, name: str) -> tuple[Project | None, str | None]:
    """Return the project if uniz.yaml describes this log, or else the reason why it does not."""
    try:
        project = load_project(root)
    except UniZError as error:
        return None, str(error)
    logs = project.settings.logs
    if name not in logs:
        return None, f"uniz.yaml has no log called {name}. {suggest(name, logs) if logs else ''}"
    return project, None
