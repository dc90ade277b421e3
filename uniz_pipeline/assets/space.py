"""The topic space, which publishes one consistent set of tables, and its evaluation."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from uniz_pipeline.assets.counts import NOT_COLLAPSED, collapse_check
from uniz_pipeline.assets.names import load_names
from uniz_pipeline.assets.refinement import REFINED, load_learnt
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.graphs.evaluation.labels import label_scores
from uniz_pipeline.graphs.evaluation.metrics import METRICS, Score, summarise
from uniz_pipeline.graphs.evaluation.quality import has_structure, topic_scores
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Stored
from uniz_pipeline.tables.rejects import REJECTS
from uniz_pipeline.topics.segment import KEY, Segment
from uniz_pipeline.topics.topic_space import build_space

PUBLIC = ("entity_topics", "topics", "topic_sources", "metrics", "rejects")
NO_DANGLING = "no_dangling_ids"
PREDICTS = "topics_predict"
SPACE_CHECKS = NOT_COLLAPSED | {PREDICTS: "The topics predict edges better than popularity does."}


def space_step(section: str, models: Sequence[str], others: Sequence[str]) -> Step:
    """`models` are in incorporation order; `others` are the segments and the sources of names."""
    return Step(
        section,
        SPACE,
        "Every entity's topics, in one space. Readers see a new version only once this has run.",
        partial(_space, models),
        settings=list(models),
        inputs=[*models, *others],
        views={name: name for name in PUBLIC},
        checks=SPACE_CHECKS | {NO_DANGLING: "Where a type has names, each of its ids has one."},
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


def space_result(
    models: Sequence[str], context: Context, shown: pl.DataFrame | None = None
) -> Result:
    learnt = load_learnt(context, models)
    check = collapse_check(learnt.counts)
    if not any(len(of_type.ids) for of_type in learnt.counts.values()):
        check = Check("topics_not_collapsed", False, "Every segment is empty.", broken=True)
    if check.broken:
        return Result(checks=[check])
    segments = load_segments(context)
    refined = context.inputs[REFINED].info if REFINED in models else {}
    labels = refined.get("labels", [])
    space = build_space(learnt, list(segments.values()), load_names(context), labels, shown)
    top = space.tables["topics"].filter(pl.col("rank") <= 6)
    signal = _signal_check(list(segments.values()), refined.get("predicts", True))
    space.info["predicts"] = signal.passed
    links = {f"edges_{name}": context.inputs[f"segment_{name}"].path("edges") for name in segments}
    empty = {"metrics": pl.DataFrame(schema=METRICS), "rejects": pl.DataFrame(schema=REJECTS)}
    return Result(
        space.tables | empty,
        space.arrays,
        space.info | {key: refined.get(key, []) for key in ("scores", "stability")},
        links,
        metadata={
            "topics": space.info["topics"],
            "entities": {t: end - start for t, (start, end) in space.info["spans"].items()},
            "top_entities": top.group_by("topic", "label", "entity_type", maintain_order=True).agg(
                top_names=pl.col("name").str.join("; ")
            ),
        },
        checks=[check, signal],
    )


def _signal_check(segments: Sequence[Segment], beats_popularity: bool) -> Check:
    """Refinement's verdict, if it had held-out edges; and that of the graph's shape."""
    if not has_structure(segments):
        why = "hardly any edge joins two entities that both have another"
    elif not beats_popularity:
        why = "on held-out edges they do no better than popularity"
    else:
        return Check(PREDICTS, True, "The edges have a structure for the topics to find.")
    message = f"The topics predict nothing: {why}. So the similarities mean nothing either."
    return Check(PREDICTS, False, f"{message} Check the columns, or add edges.")


def edge_views(info: Mapping[str, Any]) -> dict[str, str]:
    return {f"edges_{name}": "edges" for name in info["segments"]}


def _space(models: Sequence[str], context: Context) -> Result:
    result = space_result(models, context)
    if result.tables:
        names = load_names(context)
        named_types = result.tables["entity_topics"].join(names, on="entity_type", how="semi")
        unnamed = named_types.join(names, on=KEY, how="anti")
        result.checks.append(_dangling(unnamed, "in the edges but not in the names file"))
        result.views = edge_views(result.info)
    return result


def quality_scores(space: Stored) -> list[Score]:
    """The measures that need no labels."""
    # Coherence is of the terms if there are any, and then no larger segment need be read.
    segments, text_types = space.info["segments"], space.info["text_types"]
    names = [n for n, (_, writer) in segments.items() if writer in text_types or not text_types]
    edges = pl.concat(space.table(f"edges_{name}") for name in names)
    scores = topic_scores(space.table("topics"), edges, space.info)
    scores += [(task, metric, value) for task, metric, value in space.info["scores"]]
    return scores + [("topics", "stability", value) for value in space.info["stability"]]


def _evaluation(context: Context) -> Result:
    space = context.inputs[SPACE]
    entities = space.table("entity_topics")
    scores, checks = quality_scores(space), []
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
