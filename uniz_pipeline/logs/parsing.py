"""Finding a log's files, and parsing those that the store does not have yet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.code_versions import LOG_READER
from uniz_pipeline.errors import UniZError
from uniz_pipeline.findings import ACCEPT
from uniz_pipeline.graphs.inputs import read_pairs
from uniz_pipeline.logs.days import UNDATED, oldest_kept
from uniz_pipeline.logs.parsed_file import ParsedFile, RowFilter
from uniz_pipeline.logs.readers import LogLayout, read_log
from uniz_pipeline.project.log_settings import LogFiles, LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.sources.location import Days, Location, Part
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.tables.files import Copy
from uniz_pipeline.tables.read import Table


def log_location(log: LogSettings, source: LogFiles) -> Location:
    """Return where a log's events or clicks are, with the days that are needed of a query."""
    if not (source.query and source.columns.time):
        return source.location
    # The events that have expired are still counted, to be taken off a click log.
    first = "" if log.events is source and log.clicks else oldest_kept(log)
    return replace(source.location, days=Days(source.columns.time[0], log.timezone, first))


@dataclass(frozen=True)
class LogParser:
    """Parses the files of a log's `events` or `clicks`."""

    source: LogFiles
    row_filter: RowFilter
    work: Workspace[LogSettings]

    @cached_property
    def reading(self) -> str:
        """A hash of the code and the settings that read a file."""
        work, names = self.work, self.source.query_names
        lookups = dict(work.fetch(names.location).keys()) if names else {}
        layout = self.source.model_dump(exclude={"files", "database", "query"})
        timezone, expires = work.settings.timezone, bool(self.row_filter.oldest)
        return fingerprint([LOG_READER, layout, lookups, timezone, expires, self._ubi_actions])

    @property
    def _ubi_actions(self) -> list[str]:
        weights = self.work.settings.actions if self.source.format == "ubi" else {}
        return sorted(action for action, weight in weights.items() if weight)

    def parse_all(self, stored: Mapping[str, ParsedFile]) -> dict[str, ParsedFile]:
        """Return the log's files, keyed by a hash of their content and of how they are read."""
        work, keeps = self.work, self.work.settings.keep_ingested
        source = work.sources.at(log_location(work.settings, self.source), keeps)
        parts: dict[str, Part] = {}
        for part in source.parts():
            parts.setdefault(fingerprint([self.reading, part.digest]), part)
        found = {
            key: replace(stored[key], name=part.name)
            for key, part in parts.items()
            if key in stored and stored[key].is_whole and self.row_filter.fits(stored[key])
        }
        new = {key: part for key, part in parts.items() if key not in found}
        paths = source.fetch(list(new.values()), work.scratch)
        for (key, (name, digest)), path in zip(new.items(), paths, strict=True):
            was_ingested = key in stored and stored[key].ingested
            file = ParsedFile(name, {}, digest, self.reading, ingested=was_ingested)
            found[key] = self.row_filter.write(key, self._batches(path, name), file)
            if isinstance(path, Copy):
                path.unlink()
        found = {key: found[key] for key in parts}
        return found | (self._outlasting(stored, found) if keeps else {})

    def _outlasting(
        self, stored: Mapping[str, ParsedFile], present: Mapping[str, ParsedFile]
    ) -> dict[str, ParsedFile]:
        """Return the accepted files that have left the disk, but none that was only edited."""
        contents, kept = {file.digest for file in present.values()}, {}
        for key, stored_file in stored.items():
            # Rows with no time could not be told from their own repeats.
            if stored_file.digest in contents or UNDATED in stored_file.days:
                continue
            if not stored_file.ingested and not stored_file.sound:
                continue
            if (old := stored_file.salvaged()) is None:
                if self.work.allow_shrink:
                    continue
                raise UniZError(
                    f"The stored rows of {stored_file.name}, which has gone, are deleted or "
                    f"damaged. Restore the project from a backup, or {ACCEPT}."
                )
            if any(self._replaces(new, old) for new in present.values()):
                continue
            if old.reading != self.reading or not self.row_filter.fits(old):
                old = self.row_filter.rewrite(key, old, self.reading)
            if old.days or "gone" in old.tables:
                kept[key] = old
        return kept

    def _replaces(self, new: ParsedFile, old: ParsedFile) -> bool:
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
            self.work.settings.timezone,
            source.date_order,
            source.read_options,
            self._query_names,
            needs_day=bool(self.row_filter.oldest),
            actions=self._ubi_actions,
        )
        for batch in read_log(path, layout, root=self.work.root):
            read += batch.rows.height
            self.work.progress(f"{read:,} rows of {name}")
            yield batch

    @cached_property
    def _query_names(self) -> dict[str, str]:
        if (names := self.source.query_names) is None:
            return {}
        texts = read_pairs(self.work, names).rows
        return dict(texts.select(pl.col("id").str.to_lowercase(), "value").rows())
