"""The parent: the last model, recorded as an input, and whether to update it or to fit anew."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl
from pyarrow.parquet import read_metadata

from uniz_pipeline import sql
from uniz_pipeline.assets.counts import OWN, load_counts, stored_counts
from uniz_pipeline.assets.logs.ingest import INGEST
from uniz_pipeline.assets.logs.window import WINDOW
from uniz_pipeline.assets.models import PARENT
from uniz_pipeline.assets.refinement import REFINED
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.step import REVISION, Context, Result, Step, fingerprint
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.store.warehouse import Stored
from uniz_pipeline.topics.segment import Counts, union

TOPICS = 100  # as in the paper
MAX_GROWTH = 1.5  # since the last full fit; beyond it, new rows would want new topics
# The settings whose change needs a full fit. The blocklist only takes edges away, as age does.
TRAINING = {
    *Section.model_fields.keys() - {"schedule", "max_rejected", "max_shrink"},
    *("events", "clicks", "timezone", "window_days", "half_life_days", "robots"),
}


def parent_step(section: str, settings: LogSettings) -> Step:
    training = settings.model_dump(include=TRAINING)
    for source in settings.sources:
        del training[source]["files"]
    return Step(
        section,
        PARENT,
        "The last model, kept as an input so that a retry starts from the same one, and the "
        "choice between updating it and fitting anew.",
        partial(_parent, settings, fingerprint([REVISION, training])),
        settings=training,
        inputs=[INGEST, WINDOW, *(f"segment_{name}" for name in settings.segments)],
        kind="numpy",
    )


def _parent(settings: LogSettings, training: str, context: Context) -> Result:
    earlier = context.earlier.get(PARENT)
    if earlier and earlier.entry.version == context.version:
        result = Result({"entities": earlier.table("entities")}, info=earlier.info)
        result.links = {name: file for name, file in earlier.files().items() if name != "entities"}
    else:
        result = _record(settings, training, context)
    mode, why = result.info["mode"], result.info["why"]
    context.say(f"{mode}: {why}")
    result.metadata = {"mode": mode, "why": why, "parent_version": result.info.get("version", "")}
    return result


def _record(settings: LogSettings, training: str, context: Context) -> Result:
    sizes = {
        name: read_metadata(context.inputs[f"segment_{name}"].path("edges")).num_rows
        for name in sorted(settings.segments)
    }
    edges = {name: size for name, size in sizes.items() if size}
    topics = max(min(TOPICS, round(sum(edges.values()) ** 0.5 / 4)), len(settings.seeded_topics), 2)
    now: dict[str, Any] = {
        "training": training,
        "erased": fingerprint(context.inputs[INGEST].info["erased"]),
        "edges": edges,
        "topics": settings.fixed_topics or topics,
    }
    last = context.earlier.get(REFINED)
    if last is None or "run" not in last.info:
        info = now | {"mode": "fresh", "why": "there is no earlier model"}
        return Result({"entities": pl.DataFrame(schema={"entity_id": pl.String})}, info=info)

    before, segments = last.info["run"], load_segments(context)
    why = _why_refit(now, last, context)
    if not settings.fixed_topics and (why is None or topics / 2 < before["topics"] <= topics * 2):
        now["topics"] = max(before["topics"], len(settings.seeded_topics))
    # Only entities that are still in the log, so that an erased user does not live on here.
    counts = {}
    for entity_type, old in load_counts(last)[OWN].items():
        if parts := [s.ids[entity_type] for s in segments.values() if entity_type in s.ids]:
            ids = old.ids.filter(old.ids.is_in(union(*parts).implode()))
            counts[entity_type] = Counts(ids, old.on(ids))
    result = (
        stored_counts(counts)
        if counts
        else Result({"entities": pl.DataFrame(schema={"entity_id": pl.String})})
    )
    result.info |= now | {
        "mode": "refit" if why else "update",
        "why": why or "rows were only added",
    }
    result.info |= {"before": before, "version": last.entry.version}
    if why is None:
        evaluation = context.earlier.get("evaluation")
        if evaluation and evaluation.entry.lineage.get(last.entry.key) == last.entry.version:
            result.links["metrics"] = evaluation.path("metrics")
    return result


def _why_refit(now: Mapping[str, Any], last: Stored, context: Context) -> str | None:
    before = last.info["run"]
    if now["training"] != before["training"]:
        return "a setting changed"
    if now["erased"] != before["erased"] or before["days"] is None:
        return "a user was erased, or days expired after a failed run"
    if not (before["parameters"] or before["frozen"]):
        return "the paper's preset fits anew each time"
    if now["edges"].keys() != before["edges"].keys():
        return "a segment appeared or became empty"
    if sum(now["edges"].values()) > MAX_GROWTH * before["edges_when_fitted"]:
        return "the log has grown by half since the last full fit"
    ingest, first = context.inputs[INGEST], context.inputs[WINDOW].info["first"]
    first = max(first, ingest.info["oldest_kept"])
    for kind, days in before["days"].items():
        for day, version in days.items():
            current = ingest.info["days"].get(kind, {}).get(day)
            if day >= first and current != version:
                if current is None:
                    return f"the rows of {day} were removed"
                tables: dict[str, sql.Rows] = {
                    "old": [last.path(f"{kind}_{day}")],
                    "new": [ingest.path(f"{kind}_{day}")],
                }
                with sql.over(tables) as con:
                    if con.sql(sql.source("log_removed")).fetchall():
                        return f"rows of {day} were corrected or removed"
    return None
