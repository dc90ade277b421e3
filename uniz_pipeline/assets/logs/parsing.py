"""Finding a log's files, and parsing those that the store does not have yet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from uniz_pipeline.assets.logs.parsed import Parsed, Sieve
from uniz_pipeline.assets.raw import read_options
from uniz_pipeline.assets.step import REVISION, Context, Files, fingerprint
from uniz_pipeline.project.log import LogFiles
from uniz_pipeline.readers.logs import LogLayout, read_log
from uniz_pipeline.readers.tables import Table, read_values
from uniz_pipeline.store.digests import digests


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
            if key in stored and self.sieve.fits(stored[key]):
                found[key] = replace(stored[key], name=name)
            else:
                was_ingested = key in stored and stored[key].ingested
                file = Parsed(name, {}, digest, self.reading, ingested=was_ingested)
                found[key] = self.sieve.write(key, self._batches(path, name), file)
        return found | (self._outlasting(stored, found) if self.keeps else {})

    def _outlasting(
        self, stored: Mapping[str, Parsed], present: Mapping[str, Parsed]
    ) -> dict[str, Parsed]:
        """The ingested files that have gone, as opposed to those that grew or were corrected."""
        contents = {file.digest for file in present.values()}
        kept = {}
        for key, old in stored.items():
            if not old.ingested or old.digest in contents:
                continue
            if old.reading != self.reading or not self.sieve.fits(old):
                old = self.sieve.again(key, old, self.reading)
            is_replaced = any(
                new.opening == old.opening and (new.name == old.name or new.read >= old.read)
                for new in present.values()
            )
            if not is_replaced and (old.days or "gone" in old.tables):
                kept[key] = old
        return kept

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
