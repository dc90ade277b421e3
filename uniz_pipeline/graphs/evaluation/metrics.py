"""The shape of the metrics table."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import polars as pl

Score = tuple[str, str, float]  # task, metric, value
METRICS = pl.Schema(
    {
        "task": pl.String,
        "model": pl.String,
        "metric": pl.String,
        "value": pl.Float64,
        "std": pl.Float64,
        "runs": pl.Int64,
        "source": pl.String,  # measured or published
    }
)


def summarise(model: str, runs: Iterable[Sequence[Score]]) -> pl.DataFrame:
    """Return each score's mean over the runs, and its standard deviation if there are several."""
    schema = {name: METRICS[name] for name in ("task", "metric", "value")}
    scores = pl.DataFrame([score for run in runs for score in run], schema, orient="row")
    return (
        scores.group_by("task", "metric", maintain_order=True)
        .agg(pl.col("value").mean(), std=pl.col("value").std(), runs=pl.len())
        .with_columns(model=pl.lit(model), source=pl.lit("measured"))
        .select(METRICS.names())
        .cast(METRICS)
    )


def dated(metrics: pl.DataFrame) -> pl.DataFrame:
    """Add `measured_on`: today, in UTC, for every figure that is not quoted from a paper."""
    today = pl.lit(datetime.now(UTC).date())
    return metrics.with_columns(measured_on=pl.when(pl.col("source") == "measured").then(today))


def wide(metrics: pl.DataFrame) -> pl.DataFrame:
    """Lay metrics out for people: a row for each model, and `mean ± std` for each score."""
    rows: dict[str, dict[str, str]] = {}
    ordered = metrics.sort(pl.col("task") == "average", "task", maintain_order=True)
    for model in metrics["model"]:
        rows.setdefault(model, {"model": model})
    for row in ordered.iter_rows(named=True):
        spread = "" if row["std"] is None else f" ± {row['std']:.1f}"
        rows[row["model"]][f"{row['task']} {row['metric']}"] = f"{row['value']:.1f}{spread}"
    columns = ["model", *dict.fromkeys(ordered["task"] + " " + ordered["metric"])]
    return pl.DataFrame(list(rows.values()), schema=dict.fromkeys(columns, pl.String))
