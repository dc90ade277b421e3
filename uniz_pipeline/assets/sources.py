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
