"""Finding a log's files, and parsing those that the store does not have yet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.assets.logs.parsed import Parsed, Sieve
from uniz_pipeline.assets.raw import read_options
from uniz_pipeline.assets.shrink import ACCEPT
from uniz_pipeline.assets.step import REVISION, Context, Files, fingerprint
from uniz_pipeline.errors import UniZError
from uniz_pipeline.logs.days import UNDATED
from uniz_pipeline.logs.readers import LogLayout, read_log
from uniz_pipeline.project.log_settings import LogFiles
from uniz_pipeline.store.digests import digests
from uniz_pipeline.tables.read import Table, read_values


@dataclass(frozen=True)
class Parser:
    source: LogFiles
    timezone: str
    keeps: bool  # whether an ingested file's rows outlast it
    sieve: Sieve
    context: Context

    @cached_property
    def reading(self) -> str:
        root, names = self.context.root, self.source.query_names
        lookups = digests(root, Files(names.file).find(root)) if names else {}
        layout = self.source.model_dump(exclude={"files"})
        return fingerprint([REVISION, layout, lookups, self.timezone, bool(self.sieve.oldest)])

    def parse_all(self, stored: Mapping[str, Parsed]) -> dict[str, Parsed]:
        """The files that make up the log, by a hash of their content and of how they are read."""
        paths = Files(self.source.files, self.keeps).find(self.context.root)
        found: dict[str, Parsed] = {}
        for path, (name, digest) in zip(
            paths, digests(self.context.root, paths).items(), strict=True
        ):
            key = fingerprint([self.reading, digest])
            if key in found:
                continue
            if key in stored and stored[key].is_whole and self.sieve.fits(stored[key]):
                found[key] = replace(stored[key], name=name)
            else:
                was_ingested = key in stored and stored[key].ingested
                file = Parsed(name, {}, digest, self.reading, ingested=was_ingested)
                found[key] = self.sieve.write(key, self._batches(path, name), file)
        return found | (self._outlasting(stored, found) if self.keeps else {})

    def _outlasting(
        self, stored: Mapping[str, Parsed], present: Mapping[str, Parsed]
    ) -> dict[str, Parsed]:
        """The accepted files that have gone, as opposed to those that grew or were corrected."""
        contents, kept = {file.digest for file in present.values()}, {}
        for key, stored_file in stored.items():
            # Rows with no time could not be told from their own repeats.
            if stored_file.digest in contents or UNDATED in stored_file.days:
                continue
            if not stored_file.ingested and not stored_file.sound:
                continue
            if (old := stored_file.salvaged()) is None:
                if self.context.allow_shrink:
                    continue
                raise UniZError(
                    f"The stored rows of {stored_file.name}, which has gone, are deleted or "
                    f"damaged. Restore the project from a backup, or {ACCEPT}."
                )
            if any(self._replaces(new, old) for new in present.values()):
                continue
            if old.reading != self.reading or not self.sieve.fits(old):
                old = self.sieve.rewrite(key, old, self.reading)
            if old.days or "gone" in old.tables:
                kept[key] = old
        return kept

    def _replaces(self, new: Parsed, old: Parsed) -> bool:
        read_alike = old.reading == self.reading
        if new.days.keys().isdisjoint(old.days) or (read_alike and new.name != old.name):
            return False
        if not old.ingested:
            return True
        tables: dict[str, sql.Rows] = {"old": [old.tables["file"]], "new": [new.tables["file"]]}
        return bool(sql.run("log_same_file", tables, read_alike=read_alike).item())

    def _batches(self, path: Path, name: str) -> Iterator[Table]:
        source, read = self.source, 0
        layout = LogLayout(
            source.columns.model_dump(exclude_none=True),
            source.format,
            self.timezone,
            source.date_order,
            read_options(source),
            self._query_names,
            needs_day=bool(self.sieve.oldest),
        )
        for batch in read_log(path, layout, root=self.context.root):
            read += batch.rows.height
            self.context.progress(f"{read:,} rows of {name}")
            yield batch

    @cached_property
    def _query_names(self) -> dict[str, str]:
        if (names := self.source.query_names) is None:
            return {}
        root, options = self.context.root, read_options(names)
        files = Files(names.file).find(root)
        texts = read_values(files, root=root, columns=names.columns, options=options).rows
        return dict(texts.select(pl.col("id").str.to_lowercase(), "value").rows())
