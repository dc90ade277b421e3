"""Draft a log, with a click log, a catalogue and names of queries if they lie beside it."""

from pathlib import Path
from typing import Any

import polars as pl

from uniz_pipeline.cli.drafting.catalogue_draft import draft_catalogue
from uniz_pipeline.cli.drafting.columns import MOST, Column, Kind
from uniz_pipeline.cli.drafting.draft import Draft, Guess, room_for_gaps
from uniz_pipeline.cli.drafting.log_roles import Roles
from uniz_pipeline.cli.drafting.patterns import patterns_of
from uniz_pipeline.cli.drafting.table import Table
from uniz_pipeline.ranking.evidence import MIN_USERS

_FLOOR = f"A query or page is shown only once {MIN_USERS} users have it."


def draft_log(
    logs: dict[Table, Roles], ubi: list[Path], others: list[Table], root: Path, draft: Draft
) -> Guess:
    """Return a log's settings: of the UBI files or else the largest table of events."""
    settings: dict[str, Any] = {}
    gaps: dict[str, float] = {}
    others, described = list(others), set[Column]()
    if ubi:
        files = {"files": patterns_of(ubi, root, may_grow=True), "format": "ubi"}
        settings["events"] = Guess(files, "Queries and events of User Behavior Insights.")
    chosen: dict[Table, Roles] = {}
    for table in sorted(logs, key=lambda each: ("time" not in logs[each], -each.size)):
        kind, roles = "events" if "user" in logs[table] else "clicks", logs[table]
        if kind in settings:
            draft.leave_out(table.label, f"a log takes one layout of {kind}; draft this by itself")
            continue
        chosen[table] = roles
        names = _query_names(roles, others)
        settings[kind] = _source(table, roles, names)
        gaps |= {str(column): column.gaps for column in roles.get("time", [])}
    if catalogue := draft_catalogue(chosen, others, draft, has_ubi=bool(ubi)):
        settings["catalogue"], source, described = catalogue
        others = [table for table in others if table is not source]
    for table, roles in chosen.items():
        used = {column for columns in roles.values() for column in columns}
        table.leave_out_others(used | described, draft, "no role in a log")
    for table in others:
        draft.leave_out(table.label, "neither the log's events nor its catalogue")
    if "events" not in settings:
        return Guess(settings | room_for_gaps(gaps), "A log of clicks by query, with no users.")
    return Guess(settings | room_for_gaps(gaps), f"A log, since it says what users did. {_FLOOR}")


def _source(table: Table, roles: Roles, query_names: dict[str, Guess]) -> Guess:
    columns = {
        role: parts[0].reference if len(parts) == 1 else [part.reference for part in parts]
        for role, parts in roles.items()
    }
    settings = {"files": table.patterns, "columns": columns} | query_names
    if len(time := roles.get("time", [])) in (1, 2):
        settings |= _date_order(time[0])
    said = (f"the {role} is {' and '.join(map(str, parts))}" for role, parts in roles.items())
    return Guess(settings, f"In {table.label}, {', '.join(said)}.")


def _date_order(time: Column) -> dict[str, Guess]:
    """Settle dates such as 03/04/2026 for all files, since one day's file cannot."""
    days = {order: time.times(order)["day"] for order in ("dmy", "mdy")}
    if days["dmy"].equals(days["mdy"]):
        return {}

    def misfit(order: str) -> tuple[int, int]:
        numbers = days[order].cast(pl.Int32).drop_nulls().sort()
        return days[order].null_count(), numbers[-1] - numbers[0] if len(numbers) else 0

    order = min(days, key=misfit)
    why = f"Dates have the {'day' if order == 'dmy' else 'month'} first."
    if days["dmy"].null_count() == days["mdy"].null_count():
        why += " Check this: the sample could also be read the other way."
    return {"date_order": Guess(order, why)}


def _query_names(roles: Roles, others: list[Table]) -> dict[str, Guess]:
    """Take from `others` the table of queries' texts, if the log has only their numbers."""
    query = roles.get("query", [None])[0]
    if not query or query.kind is not Kind.INTEGER:
        return {}
    for table in others:
        key, text = table.columns[:2]
        is_same = key.noun == query.noun and query.found_in(key) >= MOST
        if is_same and key.variety == 1 and text.kind in (Kind.VALUE, Kind.TEXT):
            others.remove(table)
            names = {"file": table.patterns, "columns": [key.reference, text.reference]}
            return {"query_names": Guess(names, f"{table.label} has the text of each {query}.")}
    if "user" in roles and "page" in roles:
        del roles["query"]
    return {}
