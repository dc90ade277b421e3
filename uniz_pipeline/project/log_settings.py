"""A log in uniz.yaml."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from uniz_pipeline.errors import ProjectError
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.values import (
    Column,
    Count,
    Positive,
    Settings,
    SourceOrPath,
    TableInput,
    Texts,
)
from uniz_pipeline.ranking.evidence import MIN_USERS
from uniz_pipeline.topics.order import OrderedSegment, given_order
from uniz_pipeline.topics.presets import SegmentSettings
from uniz_pipeline.topics.segment import Segment

Kind = Literal["events", "clicks"]
MIN_CLICKS = 10
ITEMS = ("query", "page")  # what a log recommends
# The reader and writer of each segment: the paper's QD of the C-Log and the B-Log, QT, UQ and UD.
LOG_EDGES = {
    "clicks": ("query", "page"),
    "query_page": ("query", "page"),
    "query_term": ("query", "term"),
    "user_query": ("user", "query"),
    "user_page": ("user", "page"),
}
PAPER = {"alpha": 0.01, "beta": 0.1}  # section 3.2
PAPER_CLICK_WEIGHT = 0.01


def _timezone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise ValueError("unknown time zone. Write it as UTC or Europe/Paris.")
    return name


class LogColumns(Settings):
    user: Column | None = None
    query: Column | None = None
    page: Column | None = None
    count: Column | None = None
    users: Column | None = None
    action: Column | None = None
    session: Column | None = None
    time: Annotated[list[Column], Field(min_length=1, max_length=3)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _time_as_list(cls, given: object) -> object:
        if isinstance(given, dict) and isinstance(given.get("time"), str | int):
            return given | {"time": [given["time"]]}
        return given


class LogFiles(TableInput):
    FILES = "files"

    files: Texts = Field(default_factory=list)
    columns: LogColumns = LogColumns()
    format: Literal["table", "ubi"] = "table"
    date_order: Literal["dmy", "mdy"] | None = None
    query_names: SourceOrPath | None = None  # of (id, text), for a log that holds ids of queries

    @property
    def dated(self) -> bool:
        return self.format == "ubi" or self.columns.time is not None

    def has(self, *roles: str) -> bool:
        return self.format == "ubi" or all(getattr(self.columns, r) is not None for r in roles)

    @model_validator(mode="after")
    def _has_a_readable_format(self) -> Self:
        if self.query and self.format == "ubi":
            raise ProjectError("a query gives a table. Map its `columns` instead.", "format")
        return self


def _columns(given: Any) -> Any:
    return [given] if isinstance(given, str | int) else given


class Catalogue(TableInput):
    """The pages that are on offer. Each attribute becomes an entity type."""

    file: Texts = Field(default_factory=list)
    id: Column
    name: Column | None = None
    text: Annotated[list[Column], BeforeValidator(_columns)] | None = None
    attributes: Annotated[list[Column], BeforeValidator(_columns)] = Field(default_factory=list)
    split: Annotated[str, Field(min_length=1)] | None = None

    @property
    def texts(self) -> list[str | int]:
        return self.text if self.text is not None else [self.name] if self.name else []

    @property
    def attribute_types(self) -> dict[str, str | int]:
        """The column of each attribute, by the name of its entity type."""
        return {_attribute_type(column): column for column in self.attributes}

    @property
    def segments(self) -> dict[str, str]:
        """The writers' type in each segment. Its readers are pages."""
        names = {"page_term": "term"} if self.texts else {}
        for number, each in enumerate(self.attribute_types, 1):
            names[f"page_{each if each.isascii() else f'attribute_no_{number}'}"] = each
        return names

    @model_validator(mode="after")
    def _has_distinct_types(self) -> Self:
        taken = ["user", "query", "page", "term", "session"]
        for column in self.attributes:
            if (entity_type := _attribute_type(column)) in taken:
                fix = "List it once, or rename the column."
                raise ProjectError(f"there is a type `{entity_type}` already. {fix}", "attributes")
            taken.append(entity_type)
        if (
            len({type(c) for c in (self.id, self.name or self.id, *self.texts, *self.attributes)})
            > 1
        ):
            raise ProjectError("give all columns by name, or all by number.")
        return self


def _attribute_type(column: str | int) -> str:
    name = re.sub(r"\W+", "_", str(column).lower()).strip("_")
    return name if name and not name.isdigit() else f"attribute_{name}".rstrip("_")


class Blocklist(Settings):
    queries: Texts = Field(default_factory=list)
    pages: Texts = Field(default_factory=list)


class Privacy(Settings):
    """The settings that say what may be shown. They hold as soon as they are saved."""

    blocklist: Blocklist = Blocklist()
    min_users: Count = MIN_USERS
    min_clicks: Count | None = None

    @property
    def privacy_as_written(self) -> dict[str, Any]:
        return self.model_dump(include=set(Privacy.model_fields), exclude_unset=True)


class Robots(Settings):
    enabled: bool = True
    daily_rows: Count = 200
    people: Texts = Field(default_factory=list)
    max_share: Annotated[float, Field(ge=0, le=1)] = 0.5


def _from_switch(value: Any) -> Any:
    return {"enabled": value} if isinstance(value, bool) else value


class LogExperiments(Settings):
    seeds: Count = 5


class LogSettings(Section, Privacy):
    events: LogFiles | None = None
    clicks: LogFiles | None = None
    catalogue: Catalogue | None = None
    actions: dict[Annotated[str, BeforeValidator(str)], Annotated[float, Field(ge=0)]] = Field(
        default_factory=dict
    )
    page_names: SourceOrPath | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    sensor: bool = False
    window_days: Count | None = None
    retention_days: Count | None = None
    keep_ingested: bool = False
    half_life_days: Positive | None = None
    max_worsening: Annotated[float, Field(ge=0, le=1)] = 0.5
    robots: Annotated[Robots, BeforeValidator(_from_switch)] = Robots()
    recommendations: Count = 20
    experiments: LogExperiments = LogExperiments()

    @property
    def sources(self) -> dict[Kind, LogFiles]:
        both: dict[Kind, LogFiles | None] = {"events": self.events, "clicks": self.clicks}
        return {kind: source for kind, source in both.items() if source}

    @property
    def segments(self) -> dict[str, tuple[str, str]]:
        """The reader and writer of each segment that this log can have."""
        events = self.events
        can_exist = {
            "clicks": self.clicks,
            "query_page": events and events.has("query", "page"),
            "query_term": self.clicks or (events and events.has("query")),
            "user_query": events and events.has("query"),
            "user_page": events and events.has("page"),
        }
        listed = self.catalogue.segments if self.catalogue else {}
        own = {name: LOG_EDGES[name] for name, can in can_exist.items() if can}
        return own | {name: ("page", writer) for name, writer in listed.items()}

    def ordered_segments(self, segments: Mapping[str, Segment]) -> list[OrderedSegment]:
        """Order the segments. Text is first only in the paper's preset, since queries are short."""
        types = LOG_EDGES | self.segments
        order = [name for name in types if name in (segments or self.segments)]
        if self.preset == "paper":
            order.sort(key=lambda name: name != "query_term")
        return given_order({name: types[name] for name in order})

    def segment_settings(self, name: str) -> SegmentSettings:
        if self.preset == "auto":
            return super().segment_settings(name)
        return SegmentSettings("paper", PAPER | self.fixed(), {"clicks": (PAPER_CLICK_WEIGHT,) * 2})

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        events, clicks = self.events, self.clicks
        if not self.sources:
            raise ProjectError("a log needs `events`, `clicks` or both.")
        if events and not (events.has("user", "query") or events.has("user", "page")):
            fix = "map `user`, and `query` or `page`. A log with no users goes under `clicks`."
            raise ProjectError(fix, "events", "columns")
        if clicks and (clicks.has("user") or not clicks.has("query", "page")):
            fix = "map `query` and `page`. A log with users goes under `events`."
            raise ProjectError(fix, "clicks", "columns")
        if events and events.columns.users is not None:
            raise ProjectError("only `clicks` has a number of users.", "events", "columns", "users")
        for role in ("action", "session"):
            if clicks and getattr(clicks.columns, role) is not None:
                raise ProjectError("only `events` can have this.", "clicks", "columns", role)
        if self.actions and not (events and events.has("action")):
            raise ProjectError("map `action` in the columns of `events`.", "actions")
        if self.catalogue and not any(source.has("page") for source in self.sources.values()):
            raise ProjectError("it lists pages, so map `page` in the log's columns.", "catalogue")
        if self.sensor and all(source.query for source in self.sources.values()):
            raise ProjectError("it watches files, not a query. Use `schedule`.", "sensor")
        for key in ("retention_days", "window_days", "keep_ingested"):
            if getattr(self, key) and not next(iter(self.sources.values())).dated:
                raise ProjectError("it needs a `time` column.", key)
        return self
