"""The tables and plots of Figures 6, 7 and 8, beside the gains that the paper quotes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from uniz_pipeline.graphs.evaluation.metrics import METRICS
from uniz_pipeline.graphs.evaluation.plots import LinePlot, Plot
from uniz_pipeline.graphs.evaluation.published import LOG_GAINS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = {
    "figure_6": "Figure 6: incorporation orders",
    "figure_7": "Figure 7: number of topics",
    "figure_8": "Figure 8: a click log as a prior",
}
LDA = "LDA"
CHANGE = "change in perplexity against LDA (%)"
NOTE = "Published rows are on Bing logs with random events held out, so they are only a yardstick."
RUNS = pl.Schema(
    {
        "task": pl.String,
        "model": pl.String,
        "topics": pl.Int64,
        "seed": pl.Int64,
        "perplexity": pl.Float64,
    }
)


def figure_table(figure: str, runs: pl.DataFrame) -> pl.DataFrame:
    """Average the runs over seeds. `change` is in percent of LDA's perplexity on the same split."""
    value = pl.col("perplexity")
    lda = value.filter(pl.col("model") == LDA).first().over("task", "topics", "seed")
    measured = (
        runs.with_columns(change=100 * (value / lda - 1))
        .group_by("task", "model", "topics", maintain_order=True)
        .agg(
            value.mean(),
            value.std().alias("perplexity_std"),
            pl.col("change").mean(),
            change_std=pl.col("change").std(),
            runs=pl.len().cast(pl.Int64),
            source=pl.lit("measured"),
        )
    )
    quoted = [
        {"task": task, "model": f"{model}, published", "change": change}
        | {"topics": 100, "source": "published"}
        for task, model, change in LOG_GAINS.get(figure, ())
    ]
    both = pl.concat([measured, pl.DataFrame(quoted, measured.schema)])
    return both.sort(pl.col("task") != "query", maintain_order=True)


def figure_metrics(figure: str, table: pl.DataFrame) -> pl.DataFrame:
    """Return a figure's table as rows of METRICS."""
    task = pl.format("{}, {}", "task", pl.lit(figure.replace("_", " ")))
    model = pl.format("{}, {} topics", "model", "topics") if figure == "figure_7" else "model"
    parts = (
        table.select(
            "runs", "source", task=task, model=model, metric=pl.lit(name), value=of, std=f"{of}_std"
        )
        for of, name in (("perplexity", "perplexity"), ("change", CHANGE))
    )
    return pl.concat(parts).drop_nulls("value").select(METRICS.names()).cast(METRICS)


@dataclass(frozen=True)
class Bars(Plot):
    """A panel for each task, and a bar for each model's change against LDA."""

    table: pl.DataFrame

    def draw(self, figure: "Figure") -> None:
        panels = self.table.partition_by("task", maintain_order=True)
        figure.set_size_inches(7.5, 1.4 + 0.32 * self.table.height)
        grid = figure.subplots(len(panels), squeeze=False, sharex=True)
        for axes, panel in zip(grid[:, 0], panels, strict=True):
            lda, rows = panel.filter(model=LDA), panel.filter(pl.col("model") != LDA)
            colours = ["C0" if source == "measured" else "0.7" for source in rows["source"]]
            errors = rows["change_std"].fill_null(0)
            bars = axes.barh(rows["model"].to_list(), rows["change"], xerr=errors, color=colours)
            axes.bar_label(bars, fmt="%+.1f", padding=3, fontsize="small")
            axes.axvline(0, color="black", linewidth=0.8)
            title = f"{panel['task'][0]}: LDA's perplexity is {lda['perplexity'][0]:,.0f}"
            axes.set_title(title, fontsize="medium", loc="left")
            axes.margins(x=0.15)
            axes.invert_yaxis()
        grid[-1, 0].set_xlabel(f"{CHANGE}; lower is better")
        figure.suptitle(self.title)


def figure_plot(figure: str, table: pl.DataFrame) -> Plot | None:
    """Return a figure's plot, or None if no model could be compared with LDA."""
    others = table.filter(pl.col("model") != LDA, source="measured")
    if others.is_empty():
        return None
    if figure != "figure_7":
        return Bars(
            FIGURES[figure], table.join(others, on="task", how="semi", maintain_order="left")
        )
    lines = {
        f"{line['task'][0]}: {line['model'][0]}": line.select("topics", "change").rows()
        for line in others.partition_by("model", maintain_order=True)
    }
    return LinePlot(FIGURES[figure], "topics", "perplexity against LDA (%)", lines)
