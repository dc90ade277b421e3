"""Find the columns of a log: who did what, to which page or query, and when."""

from collections.abc import Iterable

from uniz_pipeline.cli.drafting.columns import MOST, Column, Kind, best_called
from uniz_pipeline.cli.drafting.table import FEW_ROWS, Table
from uniz_pipeline.logs.actions import MAX_ACTIONS
from uniz_pipeline.logs.readers.action_names import meaning

Roles = dict[str, list[Column]]  # only the time may have several
_CLOCK = r"^\d\d?:\d\d"
_WORDS = (Kind.VALUE, Kind.TEXT)
_ONE_WORD = 1.1  # a cell, on average
_FEW_IDS = 10  # ratings and ranks have no more values than this


def log_roles(table: Table) -> Roles | None:
    """Return the roles of a table of users' events, or of clicks by query. Of any other, None."""
    found = _Casting(table)
    found.by_name()
    if _describes_things(table, found.roles) or any(c.is_called("node") for c in table.columns[:2]):
        return None
    found.by_content()
    roles, time = found.roles, found.time
    if "user" in roles:
        are_orders = "session" in roles or roles["user"][0].is_called("session")
        # With no time and no query, such as plays by artist, it may join other tables in a graph.
        is_log = "query" in roles or ("page" in roles and (time or are_orders))
        found.take("action", best_called(filter(_holds_actions, found.free), "action"))
        found.take_first("action", (c for c in found.free if _holds_actions(c) and _are_usual(c)))
    else:
        is_log = roles.keys() >= {"query", "page"} and not roles["query"][0].is_called("attribute")
        roles.pop("session", None)
    found.take("count", best_called(filter(_can_count, found.free), "count"))
    return roles | ({"time": time} if time else {}) if is_log else None


class _Casting:
    """The roles that have been given so far, and the columns that are still `free`."""

    def __init__(self, table: Table) -> None:
        self.has_header = table.has_header
        self.time = _time(table)
        self.free = [c for c in table.columns if c not in self.time and c.reference != ""]
        self.roles: Roles = {}

    def take(self, role: str, column: Column | None) -> None:
        if column and role not in self.roles:
            self.roles[role] = [column]
            self.free.remove(column)

    def take_first(self, role: str, columns: Iterable[Column]) -> None:
        self.take(role, next(iter(columns), None))

    def by_name(self) -> None:
        roles, free = self.roles, self.free
        for role in ("user", "page", "session"):
            self.take(role, best_called(filter(_may_be_id, free), role))
        texts = [c for c in free if c.kind in _WORDS and not c.split]
        numbers = [c for c in free if c.kind is Kind.INTEGER]
        self.take("query", best_called(texts + numbers, "query"))
        if "user" not in roles and "session" in roles and roles["session"][0].variety < MOST:
            roles["user"] = roles.pop("session")  # orders or visits, by people who are not named

    def by_content(self) -> None:
        """Fill the roles that no name has filled. Logs usually have the user before the page."""
        roles, free = self.roles, self.free
        if self.time and not roles.keys() >= {"query", "page"}:
            self.take_first("user", filter(_looks_like_users, free))
        has_events = self.time and "user" in roles
        if has_events or not self.has_header:
            self.take_first("page", (c for c in free if c.kind is Kind.URL))
        if not self.has_header and roles:
            self.take_first("query", (c for c in free if c.kind in _WORDS and c.words > _ONE_WORD))
        if has_events and "query" not in roles:
            self.take_first("page", filter(_looks_like_ids, free))
            self.take("page", best_called(free, "name"))


def _describes_things(table: Table, roles: Roles) -> bool:
    """Return whether each row is about another thing, which may well have a date and an owner."""
    is_descriptive = table.name or any(c.split or c.words > 10 for c in table.columns)
    is_long = len(table.columns[0].cells) > FEW_ROWS
    lists_pages = table.name and roles.get("page") == [table.key] and is_long
    return bool(table.key and is_descriptive and ("user" not in roles or lists_pages))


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
    is_vague = column.noun in ("device", "client", "account") and column.words < _ONE_WORD
    is_class = is_vague and len(column.distinct) <= _FEW_IDS and not column.share(r"\d")
    return column.can_identify and len(column.distinct) > 1 and not is_class


def _looks_like_ids(column: Column) -> bool:
    if not column.can_identify or column.split or column.is_called("action", "count", "weight"):
        return False
    is_small_number = column.kind is Kind.INTEGER and len(column.distinct) <= _FEW_IDS
    return column.variety < 0.98 and (not is_small_number or column.reference in (1, 2))


def _looks_like_users(column: Column) -> bool:
    is_code = column.words < _ONE_WORD and column.kind is not Kind.URL
    is_class = len(column.distinct) <= _FEW_IDS and column.share(r"\d") < MOST
    return _looks_like_ids(column) and is_code and not (is_class or column.is_called("attribute"))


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
