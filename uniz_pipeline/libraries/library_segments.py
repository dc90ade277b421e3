"""Turn a library into the segments of a graph: papers, algorithms, terms, authors and works."""

from collections.abc import Callable

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.graphs.segments import texts_of
from uniz_pipeline.project.library_settings import LIBRARY_EDGES
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import term_edges

FROM_WORKS = ("paper_work", "cites")  # the other segments come from the papers' own tables
OPENING = 1500  # characters that stand in for a missing abstract


def library_segment(name: str, table: Callable[[str], pl.DataFrame]) -> Segment:
    """Build one of a library's segments from the tables that `table` gives by name."""
    rows = _rows(name, table).drop_nulls().with_columns(weight=1.0)
    text = LIBRARY_EDGES[name][1] == "term"
    edges = sql.run("segment", {"raw": term_edges(rows) if text else rows.unique()})
    return Segment(name, *LIBRARY_EDGES[name], edges, text, optional=True)


def paper_texts(table: Callable[[str], pl.DataFrame]) -> pl.DataFrame:
    """Return the texts that label topics: what papers say they are about, and no pseudo-code."""
    return texts_of(_rows("paper_term", table), "paper")


def _rows(name: str, table: Callable[[str], pl.DataFrame]) -> pl.DataFrame:
    if name == "paper_term":
        opening = table("texts").select("paper_id", pl.col("text").str.head(OPENING))
        about = pl.when(pl.col("abstract") != "").then("abstract").otherwise("text")
        words = pl.concat_str(
            "title", about, pl.col("keywords").list.join(" "), separator="\n", ignore_nulls=True
        )
        return table("papers").join(opening, on="paper_id").select(reader="paper_id", writer=words)
    if name == "paper_author":
        return table("papers").select(reader="paper_id", writer="authors").explode("writer")
    if name == "algorithm_paper":
        return table("algorithms").select(reader="algorithm_id", writer="paper_id")
    if name == "algorithm_term":
        words = pl.concat_str("caption", "synopsis", separator="\n", ignore_nulls=True)
        return table("algorithms").select(reader="algorithm_id", writer=words)
    outside = table("works").filter(pl.col("paper_id").is_null() == (name == "paper_work"))
    cited = table("paper_references").join(outside, on="work_id", how="semi")
    return cited.filter(pl.col("paper_id") != pl.col("work_id")).select(
        reader="paper_id", writer="work_id"
    )


def library_names(works: pl.DataFrame, algorithms: pl.DataFrame) -> pl.DataFrame:
    """Return the name to show for each paper, work and algorithm of the graph."""
    kind = pl.when(pl.col("paper_id").is_null()).then(pl.lit("work")).otherwise(pl.lit("paper"))
    titled = algorithms.join(works.select("paper_id", "title"), on="paper_id", how="left")
    caption = (
        pl.when(pl.col("caption") != "")
        .then("caption")
        .otherwise(pl.format("{} of {}", "label", "title"))
    )
    return pl.concat(
        [
            works.select(entity_type=kind, entity_id="work_id", value="title"),
            titled.select(entity_type=pl.lit("algorithm"), entity_id="algorithm_id", value=caption),
        ]
    )
