"""Measures that need no labels: the topics' coherence and diversity, and the graph's structure."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from pyarrow.parquet import read_metadata

from uniz_pipeline.graphs.evaluation.metrics import Score
from uniz_pipeline.store.versions import Stored, scan
from uniz_pipeline.topics.edge_source import EdgeSource

TOP = 10
LEAST_LINKED = 0.02  # of the edges


def has_structure(segments: Sequence[EdgeSource]) -> bool:
    """Return whether enough edges can be predicted, by joining entities that have other edges."""
    edges = sum(segment.height for segment in segments)
    entities = sum(len(ids) for segment in segments for ids in segment.ids.values())
    if edges / 2 - entities > LEAST_LINKED * edges:  # each entity spoils at most one pair
        return True
    pairs = pl.concat(
        s.scan().select(
            a=f"{s.types[0]}:" + pl.col("reader"), b=f"{s.types[1]}:" + pl.col("writer")
        )
        for s in segments
    ).collect()
    both_ways = pl.concat([pairs, pairs.select(a="b", b="a")]).unique()
    linked = both_ways.filter(pl.len().over("a") > 1, pl.len().over("b") > 1)
    return linked.height > LEAST_LINKED * both_ways.height


def quality_scores(space: Stored) -> list[Score]:
    """Return the measures of a topic space, with those that refinement took on the way."""
    scores = [(task, metric, value) for task, metric, value in space.info["scores"]]
    stability = [("topics", "stability", value) for value in space.info["stability"]]
    return _topic_scores(space) + scores + stability


def _topic_scores(space: Stored) -> list[Score]:
    """Score the writers of the largest text segment, or else of the largest segment."""
    writer_type = {name: writer for name, (_, writer) in space.info["segments"].items()}
    sizes = {name: read_metadata(space.path(f"edges_{name}")).num_rows for name in writer_type}
    is_text = {
        name: sizes[name] > 0 and t in space.info["text_types"] for name, t in writer_type.items()
    }
    name = max(sizes, key=lambda n: (is_text[n], sizes[n], n))
    top = space.table("topics").filter(pl.col("rank") <= TOP, entity_type=writer_type[name])
    if top.is_empty():
        return []
    lists = top.group_by("topic", maintain_order=True).agg("entity_id")["entity_id"].to_list()
    return [
        ("topics", "coherence", coherence(lists, scan(space.path(f"edges_{name}")))),
        ("topics", "diversity", top["entity_id"].n_unique() / top.height),
    ]


def coherence(lists: list[list[str]], edges: pl.LazyFrame) -> float:
    """The mean NPMI of the pairs in each list: -1 if they never share a reader, 1 if always."""
    from scipy.sparse import csr_array

    column = {writer: n for n, writer in enumerate(sorted({w for top in lists for w in top}))}
    kept = edges.filter(pl.col("writer").is_in(list(column))).collect(engine="streaming")
    rows = kept["reader"].rank("dense").to_numpy().astype(np.int64) - 1
    columns = kept["writer"].replace_strict(column, return_dtype=pl.Int64).to_numpy()
    readers = edges.select(pl.col("reader").n_unique()).collect(engine="streaming").item()
    has = csr_array((np.ones(len(rows)), (rows, columns)), (readers, len(column))).tocsc()
    means = []
    for top in (top for top in lists if len(top) > 1):
        part = has[:, [column[writer] for writer in top]]
        shares = (part.T @ part).toarray() / readers
        first, second = np.triu_indices(len(top), 1)
        both, apart = shares[first, second], shares[first, first] * shares[second, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(both / apart) / -np.log(both)
        means.append(np.select([both == 0, both == 1], [-1, 1], npmi).mean())
    return float(np.mean(means)) if means else 0.0
