"""`uniz erase`: remove users from everything that a project has stored of a log."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError, some_of
from uniz_pipeline.logs.forgetting import day_tables, forget, prune_earlier
from uniz_pipeline.logs.raw_table import RawTable
from uniz_pipeline.project.loading import Project
from uniz_pipeline.project.workspace import open_workspace
from uniz_pipeline.spellings import spellings, stored_spelling
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Stored, is_intact
from uniz_pipeline.store.warehouse import Warehouse


def erase_users(
    warehouse: Warehouse, name: str, users: Sequence[str], project: Project | None, force: bool
) -> int:
    """Erase users from the log `name` for good, and return how many rows they had.

    This needs neither the log's files nor a valid uniz.yaml, in which case there is no `project`.
    An id that matches nobody is refused, unless it is `force`d.
    """
    entries, erased = warehouse.section(name), Erased.read(warehouse.root, name)
    if project and not project.settings.logs[name].events and "raw_events" not in entries:
        raise UniZError(f"{name} has no `events`, so it knows no users.")
    earlier = [warehouse.stored(each.space) for each in warehouse.releases(name).earlier]
    places = _places(entries, earlier)
    given = [user.strip() for user in users]
    wanted = _spelled([*given, *(user.removeprefix("user:") for user in given)])
    rows = _rows(places, wanted)

    def is_known(user: str) -> bool:
        return not rows.keys().isdisjoint(_spelled([user]))

    if project and not all(is_known(u) or is_known(u.removeprefix("user:")) for u in given):
        rows = _rows_in_new_files(project, name, wanted) | rows
    ids = [user if is_known(user) else user.removeprefix("user:") for user in given]
    unknown = [user for user in ids if not is_known(user) and not erased.among([user])]
    if unknown and not force:
        raise UniZError(
            f"{name} has no user {some_of(unknown)}, so nobody was erased. Check the id. To "
            "keep it out of later files all the same, add --force."
        )
    everyone = [*ids, *_clients(entries, _spelled(ids))]
    erased.add(warehouse.root, name, everyone)
    forget(warehouse, name, _spelled(everyone))
    prune_earlier(warehouse, name)
    warehouse.collect(at_once=True)
    people = set(map(stored_spelling, ids))
    return sum(max(rows.get(each, 0) for each in _spelled([user])) for user in people)


def _spelled(users: Sequence[str]) -> list[str]:
    """Return every spelling of these ids. What an older UniZ stored may have 12.0 for 12."""
    return sorted({each for user in users for each in (user, *spellings(stored_spelling(user)))})


def _existing(stored: Stored | None, tables: Callable[[Stored], Sequence[str]]) -> list[Path]:
    paths = [stored.path(table) for table in tables(stored)] if stored else []
    return [path for path in paths if is_intact(path)]


def _parsed_files(entries: dict[str, Stored]) -> list[Path]:
    return _existing(
        entries.get("raw_events"), lambda s: [t for t in s.entry.tables if t.startswith("file_")]
    )


def _places(entries: dict[str, Stored], earlier: Sequence[Stored]) -> list[list[Path]]:
    """Return the groups of stored files that may hold a user, those with the truest count first."""
    return [
        _existing(entries.get("raw_events"), lambda s: list(day_tables(s))),
        _parsed_files(entries),
        _existing(entries.get("refined"), lambda s: list(day_tables(s))),
        *(_existing(space, lambda _: ["history"]) for space in (entries.get(SPACE), *earlier)),
    ]


def _rows_in_new_files(project: Project, name: str, users: list[str]) -> dict[str, int]:
    """Count users' rows in the files that no run has read. Store nothing, and ignore bad files."""
    log, last = project.settings.logs[name], project.warehouse.section(name).get("raw_events")
    if log.events:
        with suppress(UniZError, OSError), open_workspace(project, name, log, log.patterns) as work:
            files = RawTable(work, "events", last).parse().values()
            return _rows([[file.tables["file"] for file in files]], users)
    return {}


def _rows(places: list[list[Path]], users: list[str]) -> dict[str, int]:
    """Count each user's rows in the first group of files that has any. Leave out unknown users."""
    found: dict[str, int] = {}
    query = "SELECT user_id, count(*) FROM log WHERE list_contains($users, user_id) GROUP BY ALL"
    for files in filter(None, places):
        found = dict(sql.query(query, {"log": files}, users=users).rows()) | found
    return found


def _clients(entries: dict[str, Stored], users: list[str]) -> list[str]:
    """Return the UBI clients that only these users signed in on. Earlier events are under them."""
    files = _parsed_files(entries)
    return list(sql.run("log_clients", {"log": files}, users=users)["client_id"]) if files else []
