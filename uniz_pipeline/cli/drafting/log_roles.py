"""Find the columns of a log: who did what, to which page or query, and when."""

from uniz_pipeline.cli.drafting.columns import MOST, Column, Kind, best_called
from uniz_pipeline.cli.drafting.table import Table
from uniz_pipeline.logs.actions import MAX_ACTIONS
from uniz_pipeline.logs.readers.action_names import meaning

Roles = dict[str, list[Column]]  # only the time may have several
_CLOCK = r"^\d\d?:\d\d"
_FEW_IDS = 10  # ratings and ranks have no more values than this


def log_roles(table: Table) -> Roles | None:
    """Return the roles of a table of users' events, or of clicks by query. Of any other, None."""
    time = _time(table)
    free = [column for column in table.columns if column not in time and column.reference != ""]
    roles: Roles = {}

    def take(role: str, column: Column | None) -> None:
        if column and role not in roles:
            roles[role] = [column]
            free.remove(column)

    for role in ("user", "page", "session"):
        take(role, best_called(filter(_may_be_id, free), role))
    kinds = (Kind.VALUE, Kind.TEXT, Kind.INTEGER)
    queries = (c for c in free if c.kind in kinds and not c.split)
    take("query", best_called(sorted(queries, key=lambda c: c.kind is Kind.INTEGER), "query"))
    if "user" not in roles and "session" in roles and roles["session"][0].variety < MOST:
        roles["user"] = roles.pop("session")  # orders or visits, by people who are not named
    is_descriptive = table.name or any(c.split or c.words > 10 for c in table.columns)
    describes_things = table.key and is_descriptive and "user" not in roles
    if describes_things or any(column.is_called("node") for column in table.columns[:2]):
        return None

    # Where the names say too little, the content must.
    ids = [c for c in free if c.can_identify and not c.split and _repeats(c)]
    codes = [c for c in ids if c.words < 1.1 and c.kind is not Kind.URL]
    codes = [c for c in codes if not c.is_called("attribute", "action", "count", "weight")]
    if time and not roles.keys() >= {"query", "page"}:
        take("user", next(iter(codes), None))
    if not table.has_header or (time and "user" in roles):
        take("page", next((c for c in free if c.kind is Kind.URL), None))
    if not table.has_header and ("page" in roles or "user" in roles):
        take("query", next((c for c in free if c.kind in kinds[:2] and c.words > 1.1), None))
    if time and "user" in roles and "query" not in roles:
        others = (c for c in ids if c in free and not c.is_called("action", "count", "weight"))
        take("page", next(others, None))
    if "user" in roles and not roles.keys() & {"page", "query"} and time:
        take("page", best_called(free, "name"))

    if "user" in roles:
        # With no time and no query, such as plays by artist, it may join other tables in a graph.
        is_log = "query" in roles or ("page" in roles and (time or _looks_like_orders(roles)))
        take("action", best_called(filter(_holds_actions, free), "action"))
        take("action", next((c for c in free if _holds_actions(c) and _are_usual(c)), None))
    else:
        is_log = roles.keys() >= {"query", "page"} and not roles["query"][0].is_called("attribute")
        roles.pop("session", None)
    take("count", best_called(filter(_can_count, free), "count"))
    return roles | ({"time": time} if time else {}) if is_log else None


def _time(table: Table) -> list[Column]:
    """Return one column of times, or a date and a time of day, or a year, a month and a day."""
    times = [c for c in table.columns if c.kind is Kind.TIME and c.gaps < 0.5]
    times.sort(key=lambda column: (column.gaps > 0.03, not column.is_called("time")))
    clocks = [column for column in times if column.share(_CLOCK) >= MOST]
    if dated := [column for column in times if column not in clocks]:
        return dated[:1] + clocks[:1] * (dated[0].share(r":\d\d") < 0.5)
    by_noun = {c.noun: c for c in table.columns if c.kind is Kind.INTEGER}
    parts = [by_noun[part] for part in ("year", "month", "day") if part in by_noun]
    return parts if len(parts) == 3 else clocks[:1]


def _may_be_id(column: Column) -> bool:
    """Return whether it can be what its name says. A `device` may be only DESKTOP or MOBILE."""
    is_vague = column.noun in ("device", "client", "account") and column.words < 1.1
    is_class = is_vague and len(column.distinct) <= _FEW_IDS and not column.share(r"\d")
    return column.can_identify and len(column.distinct) > 1 and not is_class


def _repeats(column: Column) -> bool:
    is_small_number = column.kind is Kind.INTEGER and len(column.distinct) <= _FEW_IDS
    return column.variety < 0.98 and (not is_small_number or column.reference in (1, 2))


def _looks_like_orders(roles: Roles) -> bool:
    return "session" in roles or roles["user"][0].is_called("session")


def _holds_actions(column: Column) -> bool:
    if column.kind is not Kind.VALUE or len(column.distinct) > MAX_ACTIONS:
        return False
    return column.noun != "type" or _are_usual(column)


def _are_usual(column: Column) -> bool:
    return 2 * sum(meaning(action) is not None for action in column.distinct) > len(column.distinct)


def _can_count(column: Column) -> bool:
    """Return whether it is a number in every row. A rating of 0 would drop its row, so not that."""
    is_number = column.kind in (Kind.INTEGER, Kind.NUMBER) and column.share(r"^-?[\d.,]+$") == 1
    has_zeros = column.noun == "rating" and column.share(r"^(?:-|0(?:\.0+)?$)") > 0
    return is_number and column.gaps < 0.03 and not has_zeros
