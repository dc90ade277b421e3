"""An asset's result as the Dagster UI shows it. Users' text goes in tables, never in Markdown."""

import base64
from typing import TYPE_CHECKING, Any, TypeAlias

import dagster as dg
import polars as pl

from uniz_pipeline.assets.checks import check_result
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.evaluation.plots import LinePlot, Plot
from uniz_pipeline.store.warehouse import Content
from uniz_pipeline.topics.describe import ranked
from uniz_pipeline.topics.segment import TopicCounts

if TYPE_CHECKING:
    from uniz_pipeline.topics.refine.refine import Refined

Materialized: TypeAlias = dg.MaterializeResult[Content]
MAX_ROWS = 300
ROW_COUNT = "dagster/row_count"
GAIN = "gain on held-out edges (nats)"


def materialized(content: Content, *findings: Finding, **shown: Any) -> Materialized:
    """Return an asset's result. `shown` are its metadata: numbers, text, frames and plots."""
    metadata = {name: _value(value) for name, value in shown.items()}
    if content.tables:
        main = next(iter(content.tables.values()))
        metadata = table_metadata(main.height, main.schema) | metadata
    if len(content.tables) > 2:
        metadata["rows_by_table"] = {name: table.height for name, table in content.tables.items()}
    checks = [check_result(finding) for finding in findings]
    return dg.MaterializeResult(value=content, metadata=metadata, check_results=checks)


def table_metadata(rows: int, schema: pl.Schema) -> dict[str, Any]:
    return {ROW_COUNT: rows, "dagster/column_schema": _schema(schema)}


def _schema(schema: pl.Schema) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in schema.items()])


def _value(value: Any) -> Any:
    if isinstance(value, pl.DataFrame):
        records = [dg.TableRecord(row) for row in value.head(MAX_ROWS).iter_rows(named=True)]
        return dg.MetadataValue.table(records, _schema(value.schema))
    if isinstance(value, Plot):
        image = base64.b64encode(value.png()).decode()
        return dg.MetadataValue.md(f"![{value.title}](data:image/png;base64,{image})")
    return value


def metrics_table(metrics: pl.DataFrame) -> pl.DataFrame:
    rounded = metrics.with_columns(pl.col("value").round(3), pl.col("measured_on").cast(pl.String))
    return rounded.select("task", "model", "metric", "value", "measured_on")


def top_ids(counts: TopicCounts) -> pl.DataFrame:
    """Return the first few ids of each entity type in each topic."""
    tops = []
    for entity_type, of_type in counts.items():
        top = ranked(of_type.values, top=8)
        top = top.with_columns(id=of_type.ids.gather(top["position"]), type=pl.lit(entity_type))
        tops.append(top.group_by("topic", "type").agg(top_ids=pl.col("id").str.join(", ")))
    return pl.concat(tops).sort("topic", "type")


def space_metadata(space: Content, *, with_names: bool = True) -> dict[str, Any]:
    sizes = {t: end - start for t, (start, end) in space.info["spans"].items()}
    shown = {"topics": space.info["topics"], "entities": sizes}
    if with_names:
        top = space.tables["topics"].filter(pl.col("rank") <= 6)
        by_type = top.group_by("topic", "label", "entity_type", maintain_order=True)
        shown["top_entities"] = by_type.agg(top_names=pl.col("name").str.join("; "))
    return shown


def refinement_metadata(refined: "Refined") -> dict[str, Any]:
    """Return what refinement chose and why, and everything that it tried."""
    shown = {"too_large_to_refine": ", ".join(refined.frozen)} if refined.frozen else {}
    if (fit := refined.fit) is None:
        return shown
    parameters, rows = fit.parameters, []
    for name, weight in parameters.weights.items():
        why = "it has no held-out edges"
        if gain := fit.gains.get(name):
            why = (
                f"topics predict its {gain.edges:,} held-out edges {gain.mean:.3f} ± "
                f"{gain.error:.3f} nats better than popularity does"
            )
        on_topic = parameters.on_topic.get(name)
        why += "" if weight else ", which is no better than chance"
        rows.append((name, round(weight, 3), on_topic and round(on_topic, 2), why))
    model = "every entity mixes topics"
    if parameters.focused:
        model = f"each {parameters.focused} has one topic, and other entities mix topics"
    return {
        **shown,
        "model": f"{model}, which predicts held-out edges best",
        "weights": pl.DataFrame(rows, ["source", "weight", "share_on_topic", "why"], orient="row"),
        "alpha_or_beta": {
            entity_type: round(total / fit.topics, 4)
            for entity_type, total in parameters.smoothing.items()
            if entity_type != parameters.focused
        },
        "tried": pl.DataFrame(list(refined.tried), ["what", "held_out_gain"], orient="row"),
        "convergence": LinePlot("The best fit", "sweep", GAIN, {"": fit.curve}),
    }
