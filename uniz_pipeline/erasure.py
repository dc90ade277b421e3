"""`uniz erase`: remove users from everything that a project has stored of a log."""

from collections.abc import Sequence

from uniz_pipeline import runner, sql
from uniz_pipeline.assets.plan import inspect
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.project.file import Project
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Warehouse


def erase(project: Project, name: str, users: Sequence[str]) -> dict[str, int]:
    """Return how many rows each user had. They stay erased, whatever files come later."""
    logs = project.settings.logs
    if name not in logs:
        hint = suggest(name, logs) if logs else ""
        raise UniZError(f"uniz.yaml has no log called {name}. {hint}")
    try:
        inspect(project, name, warn=lambda _: None)
    except UniZError as error:
        raise UniZError(f"Nobody was erased, because the log must be read again: {error}") from None
    rows = _rows(project.warehouse, name)
    given = (user.strip() for user in users)
    ids = [user if user in rows else user.removeprefix("user:") for user in given]
    Erased.read(project.root, name).add(project.root, name, ids)
    try:
        runner.run(project, name)
    except UniZError as error:  # what cannot be rebuilt without them cannot be kept
        if not rows.keys() & ids:
            raise
        project.warehouse.drop(lambda entry: entry.section == name)
        raise UniZError(f"They are erased, with all that was built of {name}: {error}") from None
    finally:
        project.warehouse.collect(at_once=True)
    return {user: rows.get(user, 0) for user in ids}


def _rows(warehouse: Warehouse, name: str) -> dict[str, int]:
    stored = warehouse.snapshot().get(f"{name}/raw_events")
    if stored is None:
        raise UniZError(f"{name} has no `events`, so it knows no users.")
    files = [path for table, path in stored.files().items() if table.startswith("file_")]
    with sql.over({"events": files}) as con:
        return dict(con.sql("SELECT user_id, count(*) FROM events GROUP BY 1").fetchall())
