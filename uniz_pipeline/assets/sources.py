"""The user's files as external assets, whose data version is a hash of their content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from uniz_pipeline.errors import UniZError
from uniz_pipeline.store.digests import digests, fingerprint
from uniz_pipeline.tables.files import present_files


@dataclass(frozen=True)
class SourceFiles:
    """The files that one asset reads."""

    patterns: Sequence[str]
    upstream: Sequence[str] = ()  # the keys of the user's assets that write them
    state: Callable[[], Any] = lambda: None  # JSON for what else decides which rows are read

    @property
    def upstream_keys(self) -> list[dg.AssetKey]:
        return [dg.AssetKey.from_user_string(key) for key in dict.fromkeys(self.upstream)]

    def spec(self, key: dg.AssetKey, group: str) -> dg.AssetSpec:
        return dg.AssetSpec(
            key,
            deps=self.upstream_keys,
            description="Your files. When their content changes, what is built on them is stale.",
            group_name=group,
            metadata={"paths": ", ".join(self.patterns)},
            kinds={"file"},
        )

    def version(self, root: Path) -> str:
        try:
            return fingerprint([digests(root, present_files(root, self.patterns)), self.state()])
        except (UniZError, OSError):  # the asset that reads them says what is wrong
            return "unreadable"


def reported_version(instance: dg.DagsterInstance, key: dg.AssetKey) -> str | None:
    """Return the data version that Dagster last heard of for an asset."""
    event = instance.get_latest_materialization_event(key)
    last = event and event.asset_materialization
    return (last.tags or {}).get("dagster/data_version") if last else None


def report_version(instance: dg.DagsterInstance, key: dg.AssetKey, version: str) -> bool:
    """Tell Dagster of a source's version, and return whether that was new."""
    tags = {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}
    if reported_version(instance, key) == version:
        return False
    # Dagster's staleness heeds materializations of an external asset, not observations.
    instance.report_runless_asset_event(dg.AssetMaterialization(key, tags=tags))
    return True
