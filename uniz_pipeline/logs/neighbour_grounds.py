"""What each stored neighbour's reason rests on, so that it can go once it tells too much."""

from collections.abc import Mapping

import polars as pl

from uniz_pipeline.english import counted

PAIR = ["entity_type", "entity_id", "neighbour_id"]
NEIGHBOURS = pl.Schema(
    dict.fromkeys(["entity_type", "entity_id", "neighbour_type", "neighbour_id"], pl.String())
    | {"rank": pl.Int32(), "score": pl.Float64(), "why": pl.String()}
)
GROUNDS = pl.Schema(
    dict.fromkeys(PAIR, pl.String())
    | {
        "named": pl.List(pl.Int64),  # the positions of the two, and of all that the reason names
        "users": pl.Int64(),  # how many they share, if that is the reason
        "by_pairs": pl.Boolean(),  # whether it follows edges from queries, which have own floors
    }
)


def still_shown(stored: Mapping[str, str], hidden: str, min_users: int, has_risen: bool) -> str:
    """Return a query for the neighbours that name nothing `hidden`, and are above the floor.

    `stored` has a query for each table, and `hidden` is a table of positions.
    """
    pair, grounds = ", ".join(PAIR), stored["neighbour_grounds"]
    return f"""
        SELECT * REPLACE (
            (row_number() OVER (PARTITION BY entity_type, entity_id ORDER BY rank))::INT AS rank
        )
        FROM {stored["neighbours"]}
        SEMI JOIN (
            FROM {grounds}
            WHERE coalesce(users >= {min_users}, true) AND NOT (by_pairs AND {has_risen})
        ) USING ({pair})
        ANTI JOIN (
            FROM (SELECT {pair}, unnest(named) AS position FROM {grounds})
            SEMI JOIN {hidden} USING (position)
        ) USING ({pair})
        ORDER BY entity_type DESC, entity_id, rank"""


def recounted(
    before: Mapping[str, pl.LazyFrame], after: Mapping[str, pl.LazyFrame]
) -> dict[str, pl.LazyFrame]:
    """Return `neighbours` and its grounds, given a log's tables before and after losing some edges.

    Shared users are counted again. The tables do not say how many people a pair of a query and a
    page has left, so a reason that follows such pairs goes if either end has lost a user.
    """
    had, has = _audiences(before), _audiences(after)
    lost = had.join(has, on=["user", "entity_type", "entity_id"], how="anti").collect().lazy()
    grounds, turned = before["neighbour_grounds"], {"entity_id": "neighbour_id"}
    by_users = grounds.filter(pl.col("users").is_not_null()).select(PAIR)
    gone = pl.concat(
        by_users.join(one, on=["entity_type", end]).join(other, on=["user", "entity_type", far])
        for one, end, other, far in (
            (lost, "entity_id", had.rename(turned), "neighbour_id"),
            (lost.rename(turned), "neighbour_id", had, "entity_id"),
        )
    )
    fewer = gone.group_by(PAIR).agg(fewer=pl.col("user").n_unique())
    grounds = grounds.join(fewer, on=PAIR, how="left", maintain_order="left")
    grounds = grounds.with_columns(pl.col("users") - pl.col("fewer").fill_null(0))
    touched = lost.select("entity_type", "entity_id", by_pairs=True).unique()
    for end, ends in (("entity_id", touched), ("neighbour_id", touched.rename(turned))):
        on = ["entity_type", end, "by_pairs"]
        grounds = grounds.join(ends, on=on, how="anti", maintain_order="left")
    left = grounds.collect()

    counts = {n: counted(n, "user") for n in left["users"].drop_nulls().unique()}
    users = pl.col("users").replace_strict(counts, default=None, return_dtype=pl.String)
    around = pl.col("why").str.extract_groups(r"^(\D*)[\d,]+ users?(.*)$").struct
    why = pl.coalesce(pl.concat_str(around[0], users, around[1]), "why")
    rows = before["neighbours"].join(left.lazy(), on=PAIR, maintain_order="left")
    return {
        "neighbours": rows.with_columns(why=why).select(NEIGHBOURS.names()),
        "neighbour_grounds": left.lazy().select(GROUNDS.names()),
    }


def _audiences(tables: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
    """Return who has had each query and page."""
    nobody = pl.LazyFrame(schema=dict.fromkeys(["reader", "writer"], pl.String))
    return pl.concat(
        tables.get(f"edges_user_{item}", nobody).select(
            user="reader", entity_type=pl.lit(item), entity_id="writer"
        )
        for item in ("query", "page")
    )
