"""The files of `mcl --abc`: the input has an edge on each line, and the output a cluster."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from uniz_pipeline.clustering.budget import WHOLE_EDGE, Budget
from uniz_pipeline.clustering.kernels.flow import EdgeList
from uniz_pipeline.clustering.markov import Clustering, check_settings, cluster_edges
from uniz_pipeline.english import counted
from uniz_pipeline.errors import InputError, UniZError
from uniz_pipeline.store.access import Access
from uniz_pipeline.store.atomic import replacing
from uniz_pipeline.tables.headers import find_plain_header
from uniz_pipeline.tables.notes import note

PROGRAM = 300_000_000  # bytes of a budget that are for Python and its libraries
NAME = 32  # bytes that Polars takes for a node's name, beside copies of its text
COPIES = 8  # of a batch, while it is parsed
BATCH = 1 << 20  # bytes that are parsed at a time
SAMPLE = 1000  # lines that show whether there is a header, or another separator
BLANKS = " \t\v\f\r"
PADDED_TAB = "\t[ \t]+"
# Latin-1 has a character for every byte, so names go out in whatever encoding they came in.
ENCODING = "latin-1"


def cluster_file(
    source: Path, target: Path, inflation: float, threads: int | None, memory: int | None = None
) -> Clustering:
    """Write each cluster as a line of names with tabs between. `memory` limits the process."""
    check_settings(inflation, threads, memory)
    if target.is_dir():
        raise UniZError(f"{target} is a folder. Name a file for the clusters.")
    budget = Budget.of(memory, PROGRAM)
    names, edges = read_edges(source, budget)
    if target.exists() and target.samefile(source):
        raise UniZError(f"The clusters would overwrite the edges in {source}. Name another file.")
    held = PROGRAM + NAME * len(names) + 3 * int(names.estimated_size())
    found = cluster_edges(edges, inflation, threads, budget._replace(held=held))
    members = pl.DataFrame({"cluster": found.labels, "name": names}).group_by("cluster")
    lines = members.agg(pl.col("name").str.join("\t") + "\n").sort("cluster")["name"]
    try:
        with replacing(target, access=Access.of([source], target.parent)) as partial:
            partial.write_bytes(lines.str.join().item().encode(ENCODING))
    except OSError as error:
        raise UniZError(f"Cannot write {target}: {error.strerror}.") from error
    return found


def read_edges(source: Path, budget: Budget) -> tuple[pl.Series, EdgeList]:
    """Return the nodes' names in order of appearance, and an edge for each line that has two."""
    node = pl.Categorical(pl.Categories.random())
    batches, edges, skipped, first_skipped = [], 0, 0, 0
    is_pair = ((pl.col("a") != "") & (pl.col("b") != "")).fill_null(False)
    for batch in _read_fields(source, budget):
        pairs = batch.filter(is_pair)
        if pairs.height < batch.height:
            first_skipped = first_skipped or batch.filter(~is_pair)["line"][0]
            skipped += batch.height - pairs.height
        if not edges and _starts_with_header(pairs):
            note(f"Skipped line {pairs['line'][0]}, which is a header.")
            pairs = pairs.slice(1)
        edges += pairs.height
        budget.require(WHOLE_EDGE * edges, f"the graph in {source}")
        batches.append(pairs.select(pl.col("a", "b").cast(node), weight=_weights(pairs, source)))
    if skipped and not edges:
        raise InputError(f"No line of {source} has two names with a tab or a space between them.")
    if skipped:
        lines = counted(skipped, "line")
        note(f"Skipped {lines} without two names. The first is line {first_skipped}.")
    table = pl.concat(batches)
    # Polars numbers its categories in no fixed order, and a node's number settles MCL's ties.
    ends = np.column_stack([table[end].to_physical() for end in "ab"])
    codes = pl.Series(ends.ravel()).unique(maintain_order=True)
    numbers = np.empty(ends.max(initial=0) + 1, np.uint32)
    numbers[codes] = np.arange(len(codes))
    a, b = (numbers[side] for side in ends.T)
    names = codes.cat.to(node).cast(pl.String)
    return names, EdgeList(len(names), a, b, table["weight"].to_numpy(writable=True))


def _starts_with_header(pairs: pl.DataFrame) -> bool:
    """Return whether the first line plainly names the columns, and its names do not come again."""
    if pairs.height < 2:
        return False
    _, *names, weight = pairs.row(0)
    if re.search(r"^\W*\d", weight or ""):
        return False
    cells = pairs.head(SAMPLE).select(pl.concat_list("a", "b")).to_series()
    return find_plain_header(cells, (0, 1)) == 0 and not any(
        pairs[end].slice(1).is_in(names).any() for end in "ab"
    )


def _refuse_delimited(lines: list[str], source: Path) -> None:
    """Refuse CSV, of which `mcl` would take the lines that happen to hold a space for edges."""
    for separator in ",;|":
        if lines and all(separator in line and "\t" not in line for line in lines):
            # Names such as "3,4" or "sp|P1" may hold it too, but then every line has two.
            fields = [re.split(" +", line) for line in lines]
            if any(len(f) < 2 or separator in (f[0][-1], f[1][0]) for f in fields):
                raise InputError(
                    f"{source} has `{separator}` between its fields. An edge is two names with a "
                    "tab or a space between them, so save it with tabs."
                )


def _read_fields(source: Path, budget: Budget) -> Iterator[pl.DataFrame]:
    """Yield batches of `line`, `a`, `b` and `weight`, without blank lines and comments.

    A line with a tab is split at tabs, and any other at spaces, which no CSV reader can do. As in
    `mcl`, blanks and further tabs after a tab belong to it.
    """
    text = pl.col("text")
    bare = text.str.strip_chars(BLANKS)
    tabbed = (
        pl.when(text.str.contains("\t", literal=True))
        .then(text.str.strip_chars_end("\r"))
        .otherwise(bare.str.replace_all(f"[{BLANKS}]+", "\t"))
    )
    fields = tabbed.str.split_exact("\t", 2).struct.rename_fields(["a", "b", "weight"])
    first_line = 1
    for data in _read_batches(source, budget):
        lines = pl.Series("text", data.decode(ENCODING).split("\n")).to_frame()
        if lines["text"].str.contains(PADDED_TAB).any():  # far faster than replacing nothing
            lines = lines.select(text.str.replace_all(PADDED_TAB, "\t"))
        lines = lines.with_row_index("line", first_line)
        filled = lines.filter(bare != "", ~bare.str.starts_with("#"))
        if first_line == 1:
            _refuse_delimited(filled.head(SAMPLE).select(bare)["text"].to_list(), source)
        yield filled.select("line", fields).unnest()
        first_line += lines.height - 1


def _read_batches(source: Path, budget: Budget) -> Iterator[bytes]:
    """Yield at least one batch of whole lines. The source may be a pipe."""
    try:
        with source.open("rb") as file:
            data, size = file.read(BATCH).removeprefix(codecs.BOM_UTF8), 0
            if b"\0" in data[:1024]:
                raise InputError(f"{source} is compressed, UTF-16 or not text. Save it as UTF-8.")
            while True:
                data += file.readline(budget.total // COPIES + 1)
                size += len(data)  # every name may be new, and each is kept twice
                budget.require(2 * size + COPIES * len(data), f"reading {source}")
                yield data
                if not (data := file.read(BATCH)):
                    return
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error


def _weights(pairs: pl.DataFrame, source: Path) -> pl.Series:
    """Parse the column `weight`, in which a missing one is 1."""
    written = pairs["weight"].fill_null("").str.strip_chars(BLANKS)
    weights = written.cast(pl.Float64, strict=False).set(written == "", 1)
    wrong = ~(weights.is_finite() & (weights >= 0)).fill_null(False)
    if wrong.any():
        line, _, _, field = pairs.filter(wrong).row(0)
        raise InputError(
            f"{source}, line {line}: the weight `{field.encode(ENCODING).decode(errors='replace')}`"
            " must be a number that is not negative. Start a header with #, and put tabs between "
            "names that hold spaces."
        )
    return weights
