"""The manifest: which version of each asset is current, and what that version was built from."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uniz_pipeline.errors import UniZError
from uniz_pipeline.store.atomic import write_json
from uniz_pipeline.store.migrations import from_format_1

FORMAT = 3
SPACE = "topic_space"


@dataclass(frozen=True)
class Entry:
    """One stored version of an asset. Its key is SECTION/ASSET."""

    key: str
    version: str
    lineage: dict[str, str]  # the version of every ancestor
    folder: str
    tables: list[str]
    arrays: list[str]
    views: dict[str, str]  # table -> its name in the warehouse
    info: dict[str, Any]
    built: str
    folders: list[str] = field(default_factory=list)
    basis: str | None = None  # see Provenance; store format 1 has none

    @property
    def section(self) -> str:
        return self.key.split("/")[0]


@dataclass(frozen=True)
class Provenance:
    """What a new entry was built from."""

    version: str = ""  # names the content; with none, nothing may build on it
    # A hash of the asset's code version, settings and inputs. The asset is up to date while they
    # give this hash. It is empty if the asset has left work for the next run.
    basis: str = ""
    lineage: dict[str, str] = field(default_factory=dict)


Manifest = dict[str, Entry]


def read_manifest(path: Path) -> tuple[Manifest, dict[str, Any]]:
    """Return the current entries, and the JSON of each section's `Releases`."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return {}, {}
    except ValueError:
        raise UniZError(f"{path} is damaged. Delete it, and `uniz run` rebuilds all.") from None
    if stored["format"] > FORMAT:
        raise UniZError(
            f"{path.parent} has store format {stored['format']}, and this UniZ reads up to "
            f"{FORMAT}. Upgrade UniZ to open it."
        )
    entries = [Entry(**entry) for entry in stored["assets"]]
    manifest = {e.key: from_format_1(e) if stored["format"] == 1 else e for e in entries}
    return manifest, stored.get("releases", {})


def write_manifest(path: Path, manifest: Manifest, releases: dict[str, Any]) -> None:
    assets = [vars(manifest[key]) for key in sorted(manifest)]
    write_json(path, {"format": FORMAT, "assets": assets, "releases": releases})


def merge_lineage(inputs: Iterable[Entry]) -> dict[str, str]:
    """Return the ancestors of something built from `inputs`, which must agree on every version."""
    lineage: dict[str, str] = {}
    used_by: dict[str, str] = {}
    for entry in inputs:
        for key, version in {**entry.lineage, entry.key: entry.version}.items():
            if lineage.setdefault(key, version) != version:
                raise UniZError(
                    f"{entry.key} and {used_by[key]} come from different versions of {key}, so "
                    f"their topics do not compare. Materialize everything downstream of {key}, "
                    "or use `uniz run`."
                )
            used_by.setdefault(key, entry.key)
    return lineage


def published(manifest: Manifest) -> list[Entry]:
    """Return the entries that readers see, which are those consistent with the topic space."""
    versions = {key: entry.version for key, entry in manifest.items()}
    spaces = [entry for key, entry in manifest.items() if key.endswith(f"/{SPACE}")]
    upstream = {key: version for space in spaces for key, version in space.lineage.items()}
    versions |= upstream
    return [
        entry
        for entry in manifest.values()
        if entry.key in upstream or all(versions.get(k) == v for k, v in entry.lineage.items())
    ]
