"""Removing erased or expired rows from a log's published results, without training again."""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl

from uniz_pipeline.logs.concealing import written_concealed
from uniz_pipeline.logs.neighbour_grounds import recounted
from uniz_pipeline.logs.privacy import LISTED, Policy
from uniz_pipeline.store.versions import Content, Stored, scan
from uniz_pipeline.topics.segment import KEY

COLUMNS = {"user": "user_id", "query": "query", "page": "page"}  # of ROWS, by entity type
PAIR = ["reader", "writer"]


def pruned_space(
    space: Stored, users: list[str], removed: pl.DataFrame, left: list[Path], scratch: Path
) -> Content:
    """Return the space without `users`, and without all that occurs only in the `removed` rows.

    Every other entity keeps its position and its topics. What is now below the floor is hidden.
    """
    rows = pl.concat(scan(path).select(*COLUMNS.values()) for path in left).collect().lazy()
    tables = {name: scan(space.path(name)) for name in space.entry.tables}
    before, scratch = dict(tables), Path(mkdtemp(dir=scratch))
    # The results may have rows of theirs that are older than the stored days.
    theirs = tables["history"].filter(pl.col("user_id").is_in(users)).collect()
    removed = pl.concat([removed, _as_rows(theirs)], how="diagonal")

    def only_removed(**columns: str) -> pl.LazyFrame:
        wanted = removed.lazy().select(**columns).drop_nulls().unique()
        return wanted.join(rows.select(**columns), on=list(columns), how="anti").collect().lazy()

    lost = {t: only_removed(entity_id=column) for t, column in COLUMNS.items()}
    lost["user"] = pl.concat([lost["user"], pl.LazyFrame({"entity_id": users}, {"entity_id": str})])
    listed = tables.get("listed", LISTED.to_frame().lazy())
    lost["page"] = _without(lost["page"], "entity_id", listed.filter(entity_type="page"))
    for name, (reader, writer) in space.info["segments"].items():
        if reader == "page":  # the catalogue's
            continue
        edges = _without(tables[f"edges_{name}"], "reader", lost[reader])
        if writer == "term":
            terms = tables[f"edges_{name}"].select(entity_id="writer").unique()
            terms = _without(terms, "entity_id", listed.filter(entity_type="term"))
            lost[writer] = _without(terms, "entity_id", edges.select(entity_id="writer"))
        else:
            pairs = only_removed(reader=COLUMNS[reader], writer=COLUMNS[writer])
            edges = _without(edges, "writer", lost[writer])
            edges = edges.join(pairs, on=PAIR, how="anti", maintain_order="left")
        tables[f"edges_{name}"] = edges
    entities = pl.concat(ids.with_columns(entity_type=pl.lit(t)) for t, ids in lost.items())
    for item in ("query", "page"):
        pairs = only_removed(user_id="user_id", entity_id=item).with_columns(
            entity_type=pl.lit(item)
        )
        tables["history"] = tables["history"].join(
            pairs, on=["user_id", *KEY], how="anti", maintain_order="left"
        )
    gone = tables["entity_topics"].join(entities, on=KEY, how="semi").select("position")
    positions = gone.collect().to_series().to_numpy()

    files = space.files()
    if "neighbours" in tables:
        tables |= recounted(before, tables)
    for name, table in tables.items():
        columns = table.collect_schema().names()
        if "user_id" in columns:
            table = _without(table, "user_id", lost["user"])
        if "entity_id" in columns:
            table = table.join(entities, on=KEY, how="anti", maintain_order="left")
        if "neighbour_id" in columns:
            far = entities.rename({"entity_id": "neighbour_id"})
            table = table.join(
                far, on=["entity_type", "neighbour_id"], how="anti", maintain_order="left"
            )
        if {"user_id", "entity_id", "reader"} & set(columns):
            files[name] = scratch / f"pruned_{name}.parquet"
            table.sink_parquet(files[name])
    arrays = {name: space.array(name).copy() for name in ("counts", "vectors", "hidden")}
    for name, array in arrays.items():
        array[positions] = name == "hidden"

    policy = Policy.as_written(space.info["privacy"])
    changed, arrays["hidden"] = written_concealed(files, space.info, arrays, policy, scratch)
    files |= changed
    # The ranker's arrays hold every user's edges. Until the next run, questions go by the tables.
    kept = {name: path for name, path in files.items() if name not in space.entry.arrays}
    return Content(arrays=arrays, info=rewritten_info(space), links=kept)


def erased_from(
    space: Stored, users: list[str], removed: pl.DataFrame, left: list[Path], scratch: Path
) -> Content:
    """Do as `pruned_space`, but keep all that the space's other users have.

    The rows that are `left` today may lack it, if they are the damage that a rollback undoes.
    """
    history, is_theirs = space.table("history"), pl.col("user_id").is_in(users)
    theirs, others = _as_rows(history.filter(is_theirs)), scratch / f"{space.entry.folder}.parquet"
    _as_rows(history.filter(~is_theirs)).write_parquet(others)
    may_be_theirs = _pairs(space).filter(
        pl.col(item).is_in(theirs[item].implode()) for item in ("query", "page")
    )
    removed = pl.concat([removed, may_be_theirs], how="diagonal")
    return pruned_space(space, users, removed, [*left, others], scratch)


def rewritten_info(space: Stored) -> dict[str, Any]:
    """Return the notes for a copy of a space, which say the version that it was published as."""
    return {"first_version": space.entry.version} | space.info


def own_rows(space: Stored) -> pl.DataFrame:
    """Return rows that have every user, item and pair of a space, for `pruned_space` to remove."""
    return pl.concat([_as_rows(space.table("history")), _pairs(space)], how="diagonal")


def _pairs(space: Stored) -> pl.DataFrame:
    pairs = (
        space.table(f"edges_{name}").select(query="reader", page="writer")
        for name, ends in space.info["segments"].items()
        if tuple(ends) == ("query", "page")
    )
    return pl.concat([pl.DataFrame(schema={"query": pl.String, "page": pl.String}), *pairs])


def _without(table: pl.LazyFrame, column: str, ids: pl.LazyFrame) -> pl.LazyFrame:
    return table.join(ids, left_on=column, right_on="entity_id", how="anti", maintain_order="left")


def _as_rows(history: pl.DataFrame) -> pl.DataFrame:
    items = {t: pl.when(pl.col("entity_type") == t).then("entity_id") for t in ("query", "page")}
    return history.select("user_id", **items)
