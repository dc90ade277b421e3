"""The kinds of value that every section of uniz.yaml uses."""

import codecs
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from uniz_pipeline.errors import ProjectError, suggest
from uniz_pipeline.sources.credentials import masked
from uniz_pipeline.sources.location import Location, scheme_of

if TYPE_CHECKING:
    from uniz_pipeline.tables.read import ReadOptions


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in keys:
                    raise ProjectError(f"unknown key. {suggest(str(key), keys)}", key)
            return {key: value for key, value in given.items() if value is not None}
        return given

    @property
    def locations(self) -> list[Location]:
        """Where every input in these settings is, at any depth."""
        found = [self.location] if isinstance(self, Input) else []
        for name, value in self:
            if name in ("documents", "metadata") and value:
                found.append(Location(tuple(value)))
            for part in value.values() if isinstance(value, dict) else [value]:
                found += part.locations if isinstance(part, Settings) else ()
        return found

    @property
    def patterns(self) -> list[str]:
        """Every path and glob of input files on this machine in these settings, at any depth."""
        return [file for location in self.locations for file in location.local_files]


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_]+", name):
        fixed = re.sub(r"[^A-Za-z0-9]+", "_", name)
        raise ValueError(f"a name holds only letters, digits and underscores. Try `{fixed}`.")
    return name


def _entity_type(name: str) -> str:
    if not name or ":" in name:
        raise ValueError("an entity type is a word with no colon, since TYPE:ID names an entity.")
    return name


def _column(column: Any) -> Any:
    if isinstance(column, str) or (type(column) is int and column >= 1):
        return column
    raise ValueError("a column is a header's name, or a number that counts from 1.")


def _encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError("unknown encoding. Try utf-8, utf-16, cp1252 or gb18030.") from None
    return name


def _cron(text: str) -> str:
    # Dagster is slow to import, so only when it is needed.
    from dagster._utils.schedules import cron_string_iterator, is_valid_cron_string

    with suppress(ValueError):  # for a day that never comes, such as 31 April
        if is_valid_cron_string(text) and next(cron_string_iterator(0, text, "UTC")):
            return text
    raise ValueError('not a cron expression. Try "0 3 * * *" for three every night.')


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _from_path(value: Any) -> Any:
    return {"file": value} if isinstance(value, str | list) else value


def distinct_names(names: list[str]) -> None:
    """Refuse names that differ only in letter case, since DuckDB cannot tell them apart."""
    seen: set[str] = set()
    for name in names:
        if name.lower() in seen:
            raise ProjectError(f"the name {name} is used twice. Rename one.")
        seen.add(name.lower())


Name = Annotated[str, AfterValidator(_name)]
EntityType = Annotated[str, AfterValidator(_entity_type)]
Column = Annotated[str | int, BeforeValidator(_column)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Cron = Annotated[str, AfterValidator(_cron)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Patterns = Annotated[Texts, Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, strict=True)]


class Produced(Settings):
    """Input files that assets of the user's own may write."""

    # Asset keys, such as exports/orders. They do not change what the files mean, and so no version.
    upstream: Texts = Field(default_factory=list, exclude=True)


class Input(Produced):
    """An input that is given by paths, URLs and globs."""

    FILES: ClassVar[str] = "file"  # the key that holds them

    @property
    def location(self) -> Location:
        return Location(tuple(getattr(self, self.FILES)))

    @model_validator(mode="after")
    def _has_no_password(self) -> Self:
        if any(masked(url) != url for url in filter(scheme_of, self.location.patterns)):
            raise ProjectError("credentials go in the environment, not in a URL.", self.FILES)
        return self


class TableInput(Input):
    """A table: files and how they are written, or a query."""

    database: Annotated[str, Field(min_length=1)] | None = None
    query: Annotated[str, Field(min_length=1)] | None = None
    encoding: Encoding | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None

    @property
    def read_options(self) -> "ReadOptions":
        from uniz_pipeline.tables.read import ReadOptions  # questions need no table reader

        return ReadOptions(self.encoding, self.separator, self.sheet, self.decimal)

    @property
    def location(self) -> Location:
        return Location(tuple(getattr(self, self.FILES)), self.query, self.database)

    @property
    def is_given(self) -> bool:
        return bool(self.query or self.location.patterns)

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if self.database and not self.query:
            raise ProjectError("add a `query`, such as SELECT * FROM orders.", "database")
        for key in (self.FILES, "encoding", "separator", "sheet") if self.query else ():
            if getattr(self, key):
                raise ProjectError("a `query` has no use for this. Remove one of the two.", key)
        self._require_place()
        return self

    def _require_place(self) -> None:
        if not self.is_given:
            raise ProjectError(f"`{self.FILES}` is missing. Add it, or a `query`.")


class TableSource(TableInput):
    """A table of which two columns are read."""

    file: Texts = Field(default_factory=list)
    columns: Annotated[list[Column], Field(min_length=2, max_length=2)] | None = None
    optional: bool = False

    @model_validator(mode="after")
    def _one_kind_of_column(self) -> Self:
        if len({type(column) for column in self.columns or ()}) > 1:
            raise ProjectError("give both columns by name, or both by number.", "columns")
        return self


SourceOrPath = Annotated[TableSource, BeforeValidator(_from_path)]
