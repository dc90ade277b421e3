"""From what users have done, or a visitor has just seen or typed, to what the ranker is given."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.ranking.graph import DAMPING
from uniz_pipeline.ranking.question import Given, Group
from uniz_pipeline.ranking.rows import Ints, Mask, Rows
from uniz_pipeline.topics.segment import KEY
from uniz_pipeline.topics.terms import tokenise

# `asker` counts from 0. `age` is as in sql/log_history.sql. A query that is `typed` is being asked.
HISTORY = pl.Schema(
    {
        "asker": pl.Int64,
        "entity_type": pl.String,
        "entity_id": pl.String,
        "weight": pl.Float64,
        "age": pl.Int32,
        "typed": pl.Boolean,
    }
)
REACHED_BY = {"page": "user_page", "query": "user_query", "term": "query_term"}
FADING, OLDEST = 0.5, 6  # a recent item's weight falls by this factor with each moment of age


def as_history(rows: pl.DataFrame, users: pl.Series) -> pl.DataFrame:
    """Return the rows of a stored history that are of these users, who become the askers."""
    askers = users.to_frame("user_id").with_row_index("asker")
    rows = rows.join(askers, on="user_id", maintain_order="left").with_columns(typed=False)
    return pl.concat([HISTORY.to_frame(), rows], how="diagonal_relaxed").select(HISTORY.names())


def with_terms(history: pl.DataFrame) -> pl.DataFrame:
    """Add the terms of the queries, through which a private or unseen query still counts."""
    queries = history.filter(entity_type="query")
    if queries.is_empty():
        return history
    texts = queries["entity_id"].unique()
    # No stop words need be dropped: they are not entities.
    terms = pl.DataFrame({"entity_id": texts, "term": tokenise(texts, stop_words=()).list.unique()})
    used = (
        queries.join(terms.explode("term").drop_nulls(), on="entity_id")
        .group_by("asker", "typed", entity_id="term")
        .agg(weight=pl.len())
        .with_columns(entity_type=pl.lit("term"), age=None)
    )
    return pl.concat([history, used.select(HISTORY.names()).cast(HISTORY)])


def given_history(
    history: pl.DataFrame, shown: pl.DataFrame, users: Ints, *, repeats: bool
) -> Given:
    """Group the askers' histories, with their terms, into what the ranker starts from.

    Only the entities that are `shown` count, since an answer could betray a private one. `users`
    has each asker's position, or -1. Without `repeats`, nothing in a history is ranked.
    """
    rows = history.join(shown.select(*KEY, "position"), on=KEY)
    columns = rows.select("asker", "position", "entity_type", "weight", "age", "typed")
    return given_items(*(column.to_numpy() for column in columns), users=users, repeats=repeats)


def given_items(
    askers: Ints,
    positions: Ints,
    types: NDArray[Any],
    weights: NDArray[np.floating],
    ages: NDArray[Any],
    typed: Mask,
    *,
    users: Ints,
    repeats: bool,
) -> Given:
    """Do as `given_history`, from the columns of its shown rows. An unknown age is NaN."""
    ages = np.fmin(ages, OLDEST + 1, dtype=np.float64)
    damped, faded = np.log2(1 + weights) ** DAMPING, FADING**ages

    def matrix(chosen: Mask, values: NDArray[np.floating]) -> Rows:
        return Rows.of(askers[chosen], positions[chosen], values[chosen], len(users))

    groups = {}
    for item, hop in REACHED_BY.items():
        if not (own := types == item).any():
            continue
        for name, chosen, values in (
            (item, own & ~typed, damped),
            (f"recent {item}", own & ~typed & (ages <= OLDEST), faded),
            (f"typed {item}", own & typed, damped),
        ):
            if chosen.any():
                groups[name] = Group(item, hop, matrix(chosen, values))
    had = matrix(typed | (not repeats), damped)
    return Given(groups, Rows.single(users).where(np.asarray(users >= 0)), had)
