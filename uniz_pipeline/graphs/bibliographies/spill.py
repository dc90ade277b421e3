"""Keep rows on disk until it is known which few of them concern the papers that are kept."""

from pathlib import Path

import polars as pl

BATCH = 200_000


class Spill:
    """Pairs of a key and a value, of which at most one batch is in memory."""

    def __init__(self, folder: Path, key: str, value: str) -> None:
        self._folder = folder
        self._key = key
        self._schema = {key: pl.String, value: pl.String}
        self._rows: list[tuple[str, str]] = []
        self._files: list[Path] = []

    def add(self, key: str, value: str) -> None:
        self._rows.append((key, value))
        if len(self._rows) >= BATCH:
            self._flush()

    def matching(self, keys: pl.Series) -> pl.DataFrame:
        """Return the pairs that have one of these keys."""
        self._flush()
        rows = pl.scan_parquet(self._files, glob=False)
        wanted = keys.unique().to_frame(self._key).lazy()
        return rows.join(wanted, on=self._key, how="semi").collect(engine="streaming")

    def _flush(self) -> None:
        self._files.append(self._folder / f"{self._key}-{len(self._files)}.parquet")
        pl.DataFrame(self._rows, schema=self._schema, orient="row").write_parquet(self._files[-1])
        self._rows = []
