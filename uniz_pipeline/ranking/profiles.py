"""What users have done, as a sparse matrix with a column for each position of the topic space."""

from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from uniz_pipeline.topics.segment import KEY, positions
from uniz_pipeline.topics.terms import term_edges

Sparse: TypeAlias = Any  # a csr_array; SciPy ships no types
HISTORY = pl.Schema(
    {"user_id": pl.String, "entity_type": pl.String, "entity_id": pl.String, "weight": pl.Float64}
)


def with_terms(history: pl.DataFrame) -> pl.DataFrame:
    """Add the terms of each user's queries, through which a rare or unseen query still counts."""
    history = history.select(HISTORY.names()).cast(HISTORY)
    queries = history.filter(entity_type="query")
    texts = queries.select(reader=pl.col("entity_id").unique())
    terms = term_edges(texts.with_columns(writer="reader", weight=pl.lit(1.0)), min_count=1)
    used = (
        queries.join(terms, left_on="entity_id", right_on="reader")
        .group_by("user_id", "writer")
        .len()
        .select("user_id", entity_type=pl.lit("term"), entity_id="writer", weight="len")
    )
    return pl.concat([history, used.cast(HISTORY)])


def profiles(history: pl.DataFrame, users: pl.Series, entities: pl.DataFrame, size: int) -> Sparse:
    """Return a matrix of `users` by positions. `entities` has KEY and position."""
    found = history.join(entities.select(*KEY, "position"), on=KEY)
    rows = positions(found["user_id"], users)
    found = found.filter(rows >= 0)
    weights = np.log2(1 + found["weight"].to_numpy())
    return matrix(weights, rows[rows >= 0], found["position"].to_numpy(), (len(users), size))


def matrix(
    values: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]
) -> Sparse:
    ends = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return csr_array((values.astype(np.float32, copy=False), ends), shape)


def row_of(sparse: Sparse) -> NDArray[np.int32]:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(sparse.shape[0], dtype=np.int32), np.diff(sparse.indptr))


def revalued(sparse: Sparse, values: NDArray[Any]) -> Sparse:
    """Return a copy of the matrix with other values, less the entries that are now zero."""
    result = csr_array((values, sparse.indices, sparse.indptr), sparse.shape, copy=True)
    result.eliminate_zeros()
    return result


def heaviest(sparse: Sparse, limit: int) -> Sparse:
    """Keep at most `limit` entries a row, so that a robot costs no more than a keen user."""
    values = sparse.data.copy()
    for row in np.flatnonzero(np.diff(sparse.indptr) > limit):
        start, end = sparse.indptr[row : row + 2]
        # Ties fall by a hash of the column, or only the start of the alphabet would be kept.
        scattered = sparse.indices[start:end].astype(np.int64) * 2654435761 % 2**32
        values[start:end][np.lexsort((scattered, -values[start:end]))[limit:]] = 0
    return revalued(sparse, values)
