"""`uniz erase`: remove users from everything that a project has stored of a log."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from uniz_pipeline import runner, sql
from uniz_pipeline.assets.execute import step_context
from uniz_pipeline.assets.logs.forgetting import day_tables, forget, section_entries
from uniz_pipeline.assets.logs.ingest import INGEST, ingest_step
from uniz_pipeline.assets.logs.ledger import ledgers
from uniz_pipeline.assets.step import Step, stale
from uniz_pipeline.errors import UniZError, some_of, suggest
from uniz_pipeline.project.loading import Project, load_project
from uniz_pipeline.resources.instance import purge_log_items
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Stored, Warehouse, is_intact


@dataclass(frozen=True)
class Erasure:
    rows: dict[str, int]  # how many each user had
    not_refitted: str | None = None  # the reason, if the others' results are still the old model's
    has_results: bool = True


def erase(root: Path, name: str, users: Sequence[str], *, force: bool = False) -> Erasure:
    """Erase users with no need of the log's files, or of a run that succeeds, and then refit.

    They stay erased, whatever files come later. An id that matches nobody is refused, unless
    it is `force`d.
    """
    warehouse, (project, problem) = Warehouse(root), _project(root, name)
    with runner.turn(warehouse, name):
        entries, erased = section_entries(warehouse, name), Erased.read(warehouse.root, name)
        if not _is_log(entries) and problem:
            raise UniZError(problem)
        if project and not project.settings.logs[name].events and "raw_events" not in entries:
            raise UniZError(f"{name} has no `events`, so it knows no users.")
        given = [user.strip() for user in users]
        spellings = [*given, *(user.removeprefix("user:") for user in given)]
        rows = _rows(_places(entries), spellings)
        if project and not all(
            user in rows or user.removeprefix("user:") in rows for user in given
        ):
            rows = _rows_in_new_files(project, name, spellings) | rows
        ids = [user if user in rows else user.removeprefix("user:") for user in given]
        unknown = [user for user in ids if user not in rows and not erased.among([user])]
        if unknown and not force:
            raise UniZError(
                f"{name} has no user {some_of(unknown)}, so nobody was erased. Check the id. To "
                "keep it out of later files all the same, add --force."
            )
        everyone = [*ids, *_clients(entries, ids)]
        ingest = _current_ingest(project, name)
        erased.add(warehouse.root, name, everyone)
        # Days that were up to date still are once a user has left them, so no run need redo them.
        version = ingest.version(warehouse.root, {}, None) if ingest else None
        forget(warehouse, name, everyone, ingest_version=version)
        warehouse.collect(at_once=True)
        purge_log_items(warehouse.state, name)
        if project and INGEST in entries:
            problem = _refit(project, name)
            warehouse.collect(at_once=True)
    has_results = f"{name}/{SPACE}" in warehouse.snapshot()
    return Erasure({user: rows.get(user, 0) for user in ids}, problem, has_results)


def _project(root: Path, name: str) -> tuple[Project | None, str | None]:
    """The project, if uniz.yaml describes this log; or else why it does not."""
    try:
        project = load_project(root)
    except UniZError as error:
        return None, str(error)
    logs = project.settings.logs
    if name not in logs:
        return None, f"uniz.yaml has no log called {name}. {suggest(name, logs) if logs else ''}"
    return project, None


def _is_log(entries: dict[str, Stored]) -> bool:
    return INGEST in entries or ("raw_events" in entries and "days" in entries["raw_events"].info)


def _current_ingest(project: Project | None, name: str) -> Step | None:
    """The step that reads the log's files, if what it stored is up to date."""
    with suppress(UniZError, OSError):  # such as that no file is left
        if project and not stale(project, [step := ingest_step(name, project.settings.logs[name])]):
            return step
    return None


def _refit(project: Project, name: str) -> str | None:
    try:
        runner.refit(project, name)
    except (UniZError, OSError) as error:
        return str(error)
    return None


def _existing(stored: Stored | None, tables: Callable[[Stored], Sequence[str]]) -> list[Path]:
    paths = [stored.path(table) for table in tables(stored)] if stored else []
    return [path for path in paths if is_intact(path)]


def _parsed_files(entries: dict[str, Stored]) -> list[Path]:
    return _existing(
        entries.get("raw_events"), lambda s: [t for t in s.entry.tables if t.startswith("file_")]
    )


def _places(entries: dict[str, Stored]) -> list[list[Path]]:
    """Where a user may be in the store; the place whose count is the most exact comes first."""
    return [
        *(_existing(entries.get(n), lambda s: list(day_tables(s))) for n in ("raw_events", INGEST)),
        _parsed_files(entries),
        _existing(entries.get("refined"), lambda s: list(day_tables(s))),
        _existing(entries.get(SPACE), lambda _: ["history"]),
    ]


def _rows_in_new_files(project: Project, name: str, users: list[str]) -> dict[str, int]:
    """For a user who came after the last run. Nothing is stored, and a bad file is no obstacle."""
    with suppress(UniZError, OSError):
        for ledger in ledgers(name, project.settings.logs[name]):
            if ledger.kind == "events":
                with step_context(project, name, ledger.files, lambda _: None) as context:
                    files = ledger.prepare(context, only=()).files.values()
                    return _rows([[file.tables["file"] for file in files]], users)
    return {}


def _rows(places: list[list[Path]], users: list[str]) -> dict[str, int]:
    """How many rows each user has, in the first place to have any. Strangers are left out."""
    found: dict[str, int] = {}
    query = "SELECT user_id, count(*) FROM log WHERE list_contains($users, user_id) GROUP BY ALL"
    for files in filter(None, places):
        found = dict(sql.query(query, {"log": files}, users=users).rows()) | found
    return found


def _clients(entries: dict[str, Stored], users: list[str]) -> list[str]:
    """The UBI clients that only these users signed in on. What they did before is under those."""
    files = _parsed_files(entries)
    return list(sql.run("log_clients", {"log": files}, users=users)["client_id"]) if files else []
