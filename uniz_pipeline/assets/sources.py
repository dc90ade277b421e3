"""The user's sources as external assets, whose data version is a hash of their content."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import dagster as dg

from uniz_pipeline.errors import UniZError
from uniz_pipeline.sources.location import Location
from uniz_pipeline.sources.opening import OpenSources
from uniz_pipeline.store.digests import fingerprint


@dataclass(frozen=True)
class SourceFiles:
    """The files, objects and queries that one asset reads."""

    locations: Callable[[], Sequence[Location]]  # the days that a log needs move with the date
    upstream: Sequence[str] = ()  # the keys of the user's assets that write them
    state: Callable[[], Any] = lambda: None  # JSON for what else decides which rows are read

    @classmethod
    def of(cls, locations: Sequence[Location], upstream: Sequence[str]) -> Self:
        return cls(lambda: locations, upstream)

    @property
    def patterns(self) -> list[str]:
        """The paths and globs of the files on this machine."""
        return [file for location in self.locations() for file in location.local_files]

    @property
    def is_local(self) -> bool:
        return all(each.is_local_files for each in self.locations())

    @property
    def upstream_keys(self) -> list[dg.AssetKey]:
        return [dg.AssetKey.from_user_string(key) for key in dict.fromkeys(self.upstream)]

    def spec(self, key: dg.AssetKey, group: str) -> dg.AssetSpec:
        return dg.AssetSpec(
            key,
            deps=self.upstream_keys,
            description="Your data. When its content changes, what is built on it is stale.",
            group_name=group,
            metadata={"paths": ", ".join(map(str, self.locations()))},
            kinds={"sql" if any(each.query for each in self.locations()) else "file"},
        )

    def version(self, root: Path, *, with_queries: bool = True) -> str:
        """Hash the content. Without its queries, it is one that no stored asset was built on."""
        with closing(OpenSources(root)) as sources:
            return self.version_among(sources, with_queries=with_queries)

    def version_among(self, sources: OpenSources, *, with_queries: bool = True) -> str:
        """Return the `version` by a step's own sources, so that no database is asked twice."""
        try:
            asked = (each for each in self.locations() if with_queries or not each.query)
            parts = [part for each in asked for part in sources.at(each, optional=True).parts()]
        except (UniZError, OSError):  # the asset that reads them says what is wrong
            return "unreadable"
        return fingerprint([sorted(parts), self.state()])
