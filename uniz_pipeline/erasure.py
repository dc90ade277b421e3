"""`uniz erase`: remove users from everything that a project has stored of a log."""

from collections.abc import Sequence

from uniz_pipeline import runner, sql
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.project.file import Project
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Warehouse


def erase(project: Project, name: str, users: Sequence[str]) -> int:
    """Return how many rows the users had. They stay erased, whatever files come later."""
    logs = project.settings.logs
    if name not in logs:
        raise UniZError(
            f"uniz.yaml has no log called {name}. {suggest(name, logs) if logs else ''}"
        )
    users = [user.strip() for user in users]
    rows = _rows(project.warehouse, name, users)
    Erased.read(project.root, name).add(project.root, name, users)
    try:
        runner.run(project, name)
    except UniZError as error:  # what cannot be rebuilt without them cannot be kept
        project.warehouse.drop(lambda entry: entry.section == name)
        raise UniZError(
            f"The users are erased, with all that was built of {name}: {error}"
        ) from None
    finally:
        Warehouse(project.root, grace_hours=0).collect()
    return rows


def _rows(warehouse: Warehouse, name: str, users: Sequence[str]) -> int:
    stored = warehouse.snapshot().get(f"{name}/raw_events")
    if stored is None:
        return 0
    files = [stored.path(table) for table, view in stored.entry.views.items() if view == "events"]
    with sql.over({"events": files}) as con:
        query = "SELECT count(*) FROM events WHERE list_contains($users, user_id)"
        return int(con.sql(query, params={"users": list(users)}).fetchall()[0][0])
