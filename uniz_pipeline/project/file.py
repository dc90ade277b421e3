"""Loading uniz.yaml, and turning every mistake in it into a line, a key and a likely fix."""

import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from uniz_pipeline.errors import InputError, ProjectError, UniZError, suggest
from uniz_pipeline.project.base import Count, Name, Settings, distinct_names
from uniz_pipeline.project.graph import Graph, Section
from uniz_pipeline.project.library import Library
from uniz_pipeline.project.log import LogSettings
from uniz_pipeline.readers.streams import MIB, decode, naming
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.warehouse import Warehouse

FILE = "uniz.yaml"
MAX_BYTES = MIB
MAX_DEPTH = 50
KINDS = ("graphs", "logs", "libraries")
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

    @property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.root, self.settings.grace_hours)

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
    try:
        loader = _Loader(_read(path))
        tree = loader.get_single_node()
        _check_nodes(tree)
        settings = ProjectSettings.model_validate(loader.construct_document(tree) if tree else {})
    except yaml.reader.ReaderError as error:
        raise UniZError(
            f"{FILE} holds the control character U+{error.character:04X}. Remove it."
        ) from None
    except RecursionError:
        raise UniZError(f"{FILE} is nested too deeply. Check its brackets.") from None
    except yaml.MarkedYAMLError as error:
        raise UniZError(_syntax_message(error)) from None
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
            sections |= {n: s.model_copy(update={"seed": seed}) for n, s in sections.items()}
    return Project(root, settings)


class _Loader(yaml.SafeLoader):
    """Says on which line a value cannot be built, such as the date 2026-13-01."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):
            kind = node.tag.rpartition(":")[2]
            raise _at(node, f"this is no valid {kind}. Put it in quotes if it is text.") from None


def _read(path: Path) -> str:
    with naming(FILE):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than {MAX_BYTES // MIB} MiB, which is the limit.")
        text = decode(path.read_bytes(), None)
    # Text that is copied from a web page is indented with no-break spaces.
    return re.sub(r"(?m)(?:^|[:,])[ \xa0]+", lambda gap: gap[0].replace("\xa0", " "), text)


def _check_nodes(tree: yaml.Node | None) -> None:
    """Visit an alias as often as it is used, since everything that follows will."""
    pending, size = [(tree, 0)] if tree else [], 0
    while pending:
        node, depth = pending.pop()
        size += 1 + len(node.value)
        if size > MAX_BYTES or depth > MAX_DEPTH:
            raise _at(
                node,
                f"with its aliases written out, the file is larger than {MAX_BYTES // MIB} MiB "
                f"or nested over {MAX_DEPTH} deep, which are the limits.",
            )
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
            pending += ((child, depth + 1) for pair in node.value for child in pair)
        elif isinstance(node, yaml.SequenceNode):
            pending += ((child, depth + 1) for child in node.value)


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    """PyYAML would keep the last, and so lose an edge type in silence."""
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise _at(key, f"{key.value} is given twice. Rename one.")
            seen.add(key.value)


def _at(node: yaml.Node, text: str) -> UniZError:
    return UniZError(f"{FILE}, line {node.start_mark.line + 1}: {text}")


def _syntax_message(error: yaml.MarkedYAMLError) -> str:
    lines = sorted({m.line + 1 for m in (error.context_mark, error.problem_mark) if m})
    fix = "Check the indentation and brackets, and quote a value that holds * : # or a comma."
    if "'\\t'" in str(error.problem):
        fix = "Indent with spaces, not tabs."
    elif "escape" in str(error.problem):
        fix = "Write a path with / or in single quotes."
    place = " to ".join(f"line {line}" for line in lines)
    return f"{FILE}, {place}: {' '.join(filter(None, (error.context, error.problem)))}. {fix}"


def validate_graph(settings: dict[str, Any]) -> Graph:
    """A graph that is given in Python, with the same messages as one in the file."""
    try:
        return Graph.model_validate(settings)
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
    """The line of the deepest of the keys that the file really has, and the keys down to it."""
    line, keys = 0, []
    for step in where:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        found = next(((key, value) for key, value in pairs if key.value == str(step)), None)
        if found is None:
            break
        line, node = found[0].start_mark.line, found[1]
        keys.append(str(step))
    return line + 1, keys
