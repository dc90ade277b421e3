"""The topic space, which publishes one consistent set of tables, and its evaluation."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from uniz_pipeline.assets.models import NOT_COLLAPSED, collapse_check, load_model
from uniz_pipeline.assets.raw import REJECTS
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.evaluation.labels import label_scores
from uniz_pipeline.evaluation.table import METRICS, summarise
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.topics.incorporate import final_counts
from uniz_pipeline.topics.space import NAMES, build_space

KEY = ["entity_type", "entity_id"]
NO_DANGLING = "no_dangling_ids"


def space_step(section: str, models: Sequence[str], others: Sequence[str]) -> Step:
    """`models` are in incorporation order; `others` are the segments and the sources of names."""
    return Step(
        section,
        SPACE,
        "Every entity's topics, in one space. Readers see a new version only once this has run.",
        partial(_space, models),
        settings=list(models),
        inputs=[*models, *others],
        views={name: name for name in ("entity_topics", "topics", "edges", "metrics", "rejects")},
        checks=NOT_COLLAPSED | {NO_DANGLING: "Where a type has names, each of its ids has one."},
    )


def evaluation_step(section: str, labelled: bool) -> Step:
    return Step(
        section,
        "evaluation",
        "Measures of the topic space, with AC and NMI for each entity type that has labels.",
        _evaluation,
        inputs=[SPACE, *(["labels"] if labelled else [])],
        views={"metrics": "metrics"},
        checks={NO_DANGLING: "Every labelled id is in the graph."} if labelled else {},
        kind="numpy",
    )


def load_names(context: Context) -> pl.DataFrame:
    """Names from the user's files, and else from the bibliography."""
    names = [context.inputs["names"].table("rows")] if "names" in context.inputs else []
    if bibliography := context.inputs.get("bibliography"):
        for kind, column in (("paper", "title"), ("author", "name"), ("venue", "name")):
            table = bibliography.table(f"{kind}s")
            names.append(
                table.select(entity_type=pl.lit(kind), entity_id=f"{kind}_id", value=column)
            )
    return pl.concat([pl.DataFrame(schema=NAMES), *names]).unique(KEY, keep="first")


def _space(models: Sequence[str], context: Context) -> Result:
    counts = final_counts(load_model(context.inputs[name]) for name in models)
    checks = [collapse_check(counts)]
    if not any(len(of_type.ids) for of_type in counts.values()):
        checks = [Check("topics_not_collapsed", False, "Every segment is empty.", broken=True)]
    if checks[0].broken:
        return Result(checks=checks)
    names = load_names(context)
    segments = load_segments(context)
    space = build_space(counts, list(segments.values()), names)
    entities = space.tables["entity_topics"]
    unnamed = entities.join(names, on="entity_type", how="semi").join(names, on=KEY, how="anti")
    top = space.tables["topics"].filter(pl.col("rank") <= 6)
    return Result(
        space.tables
        | {"metrics": pl.DataFrame(schema=METRICS), "rejects": pl.DataFrame(schema=REJECTS)},
        space.arrays,
        space.info,
        metadata={
            "topics": space.info["topics"],
            "entities": {t: end - start for t, (start, end) in space.info["spans"].items()},
            "top_entities": top.group_by("topic", "entity_type", maintain_order=True).agg(
                top_names=pl.col("name").str.join("; ")
            ),
        },
        checks=[*checks, _dangling(unnamed, "in the edges but not in the names file")],
    )


def _evaluation(context: Context) -> Result:
    entities = context.inputs[SPACE].table("entity_topics")
    scores, checks = [], []
    if "labels" in context.inputs:
        labels = context.inputs["labels"].table("rows")
        scores += label_scores(entities, labels)
        absent = labels.join(entities, on=KEY, how="anti")
        checks.append(_dangling(absent, "labelled but in no edge, and so not scored"))
    metrics = summarise("UniZ", [scores])
    shown = metrics.select("task", "metric", pl.col("value").round(3))
    return Result({"metrics": metrics}, metadata={"metrics": shown}, checks=checks)


def _dangling(ids: pl.DataFrame, where: str) -> Check:
    groups = (
        ids.group_by("entity_type").agg(pl.len(), pl.col("entity_id").min()).sort("entity_type")
    )
    listed = "; ".join(f"{n:,} of type {t}, such as {first}" for t, n, first in groups.iter_rows())
    message = f"Dangling ids, {where}: {listed}." if listed else "No id dangles."
    return Check(NO_DANGLING, ids.is_empty(), message)
