"""A log's results. Vectors and recommendations are made first, then published in one step."""

from collections.abc import Sequence

import polars as pl

from uniz_pipeline.assets.logs.window import WINDOW, load_log
from uniz_pipeline.assets.refinement import REFINED
from uniz_pipeline.assets.space import PUBLIC, SPACE_CHECKS, edge_views, space_result
from uniz_pipeline.assets.step import Context, Result, Step
from uniz_pipeline.logs.trends import daily_shares, trending
from uniz_pipeline.store.manifest import SPACE

PARTS = ("vectors", "history", "recommendations")


def vectors_step(section: str, others: Sequence[str]) -> Step:
    return Step(
        section,
        "vectors",
        "Every entity's topics, and which entities may be shown.",
        _vectors,
        inputs=[REFINED, "shown", *others],
        checks=SPACE_CHECKS,
        kind="numpy",
    )


def publish_step(section: str) -> Step:
    return Step(
        section,
        SPACE,
        "Publishes the topic space, the recommendations and the trends as one consistent set.",
        _publish,
        inputs=[*PARTS, REFINED, WINDOW],
        views={name: name for name in (*PUBLIC, "recommendations", "topic_trends", "trending")},
    )


def _vectors(context: Context) -> Result:
    shown = context.inputs["shown"]
    result = space_result([REFINED], context, shown.table("shown"))
    # Dagster's history may be anywhere, and neither an erasure nor a blocklist can reach it.
    result.metadata.pop("top_entities", None)
    result.links["clicked"] = shown.path("clicked")
    result.info |= shown.info
    return result


def _publish(context: Context) -> Result:
    vectors, log = context.inputs["vectors"], load_log(context)
    rows = log.events if context.inputs[WINDOW].info["events"] else log.clicks
    shares = daily_shares(rows, [vectors.path("entity_topics")], vectors.array("counts"))
    drift = pl.Series("drift", context.inputs[REFINED].info["drift"], pl.Float64)
    labels = vectors.table("topics").select("topic", "label").unique()
    topics = drift.to_frame().with_row_index("topic").cast({"topic": pl.Int32})
    rising = trending(
        shares, topics.join(labels, on="topic", how="left").select("topic", "label", "drift")
    )
    return Result(
        {"trending": rising, "topic_trends": shares},
        links={name: path for part in PARTS for name, path in context.inputs[part].files().items()},
        views=edge_views(vectors.info),
        info=vectors.info | {"recommender": context.inputs["recommendations"].info},
        metadata={"trending": rising.drop("label")},
    )
