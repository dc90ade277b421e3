"""Loading uniz.yaml, and turning every mistake in it into a line, a key and a likely fix."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from uniz_pipeline.errors import ProjectError, UniZError, suggest
from uniz_pipeline.findings import ACCEPT
from uniz_pipeline.project.graph_settings import Graph, Section
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.values import Count, Name, Settings, distinct_names
from uniz_pipeline.project.yaml_file import FILE, KINDS, read_document
from uniz_pipeline.store.access import EVERYONE, OWNER, Access
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.versions import stored_kind
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.tables.files import present_files

Model = TypeVar("Model", bound=Settings)
# Schemas and databases that DuckDB has already, and its name for warehouse.duckdb.
RESERVED = {"information_schema", "main", "memory", "pg_catalog", "system", "temp", "warehouse"}


class Dask(Settings):
    scheduler: str
    shard_edges: Count = 5_000_000


def _from_address(value: Any) -> Any:
    return {"scheduler": value} if isinstance(value, str) else value


class ProjectSettings(Settings):
    graphs: dict[Name, Graph] = Field(default_factory=dict)
    logs: dict[Name, LogSettings] = Field(default_factory=dict)
    libraries: dict[Name, Library] = Field(default_factory=dict)
    dask: Annotated[Dask, BeforeValidator(_from_address)] | None = None
    threads: Count | None = None
    keep_runs: Count = 50
    grace_hours: Annotated[float, Field(ge=0)] = 1.0

    @property
    def sections(self) -> dict[str, Section]:
        return {name: section for kind in KINDS for name, section in getattr(self, kind).items()}

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        if not self.sections:
            raise ProjectError(f"there is nothing to build. Add one of: {', '.join(KINDS)}.")
        distinct_names([name for kind in KINDS for name in getattr(self, kind)])
        for kind in KINDS:
            for name in getattr(self, kind):
                if name.lower() in RESERVED:
                    raise ProjectError("DuckDB keeps this name for itself. Rename it.", kind, name)
        return self


@dataclass(frozen=True)
class Project:
    root: Path
    settings: ProjectSettings
    allow_shrink: bool = False  # whether this run accepts data that has gone or looks damaged

    @property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.root, self.settings.grace_hours)

    def follow_sources(self, section: str, *, widen: bool = False) -> None:
        """Make a section no more readable than its inputs, or with `widen` just as readable."""
        files = present_files(self.root, self.settings.sections[section].patterns)
        self.warehouse.follow_sources(section, files, most=self.most_access(section), widen=widen)

    def most_access(self, section: str) -> Access:
        """Return who may read what a section has from servers, whose own rules cannot be seen.

        That is the owner, and the group of uniz.yaml if the file is closed to everyone else.
        """
        if not any(each.is_remote for each in self.settings.sections[section].locations):
            return EVERYONE
        access = Access.of([self.root / FILE], self.root)
        return OWNER if access.everyone else access

    def refuse_to_lose(self, names: Iterable[str]) -> list[str]:
        """Return the built sections of these names that uniz.yaml lacks, or has as another kind.

        A run would drop them, so without `allow_shrink` this raises an error.
        """
        settings = self.settings
        declared: dict[str, Any] = {
            "graph": settings.graphs,
            "log": settings.logs,
            "library": settings.libraries,
        }
        kinds = {name: stored_kind(self.warehouse.section(name)) for name in sorted(names)}
        lost = [f"{kind} {n}" for n, kind in kinds.items() if kind and n not in declared[kind]]
        if lost and not self.allow_shrink:
            raise UniZError(
                f"{FILE} no longer has {' or '.join(lost)}, which an earlier run built. Nothing "
                f"was changed. Put it back, or to drop all that is stored of it, {ACCEPT}."
            )
        return lost

    def names(self, only: str | None = None) -> list[str]:
        names = list(self.settings.sections)
        if only is not None and only not in names:
            raise UniZError(f"{FILE} has nothing called {only}. {suggest(only, names)}")
        return names if only is None else [only]


def load_project(root: Path | str, seed: int | None = None) -> Project:
    """Read ROOT/uniz.yaml. A `seed` takes the place of every section's own."""
    root = Path(root).resolve()
    path = root / FILE
    if not path.is_file():
        raise UniZError(f"{root} has no {FILE}. Name a project with -C, or start one: `uniz init`.")
    tree, values = read_document(path)
    try:
        settings = ProjectSettings.model_validate(values)
    except ValidationError as error:
        messages = dict.fromkeys(_message(tree, details) for details in error.errors())
        raise UniZError("\n".join(messages)) from None
    for listed in sorted(root.glob(Erased.path(Path(), "*").name)):
        if settings.logs and listed not in [Erased.path(root, name) for name in settings.logs]:
            raise UniZError(
                f"{listed.name} lists the erased users of a log that {FILE} does not have. If the "
                "log was renamed, rename this file too, or they come back. Otherwise delete it."
            )
    if seed is not None:
        for kind in KINDS:
            sections = getattr(settings, kind)
            sections |= {n: s.overridden(seed, None) for n, s in sections.items()}
    return Project(root, settings)


def validated(model: type[Model], settings: dict[str, Any]) -> Model:
    """Validate settings that are given in Python, with the same messages as for the file."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        where, text = _explain(error.errors()[0])
        raise UniZError(f"{'.'.join(map(str, where))}: {text}") from None


def _message(tree: yaml.Node | None, details: ErrorDetails) -> str:
    where, text = _explain(details)
    line, keys = _locate(tree, where)
    return f"{FILE}, line {line}: " + (f"{'.'.join(keys)}: " if keys else "") + text


def _explain(details: ErrorDetails) -> tuple[list[Any], str]:
    found = reprlib.repr(details["input"])
    where: list[Any] = [key for key in details["loc"] if key != "[key]"]
    cause = details.get("ctx", {}).get("error")
    if cause is not None:
        where += getattr(cause, "where", ())
        text = str(cause)
    elif details["type"] == "missing":
        text = f"`{where.pop()}` is missing. Add it."
    elif details["type"] in ("model_type", "dict_type"):
        text = f"expected `key: value` pairs, found {found}. Check the indentation."
    else:
        text = f"{details['msg'].replace('Input should', 'this should')}, not {found}."
        if details["type"] == "string_type":
            text += " Put it in quotes."
    return where, text


def _locate(node: yaml.Node | None, where: Sequence[Any]) -> tuple[int, list[str]]:
    """Follow a path of keys as far as the file has them. Return that line and those keys."""
    line, keys = 0, []
    for step in where:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        found = next(((key, value) for key, value in pairs if key.value == str(step)), None)
        if found is None:
            break
        line, node = found[0].start_mark.line, found[1]
        keys.append(str(step))
    return line + 1, keys
