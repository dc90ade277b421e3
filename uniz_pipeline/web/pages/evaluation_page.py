"""The evaluation: what was measured on this project's data, beside what the papers report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import polars as pl
from fastapi import APIRouter, Request, Response

from uniz_pipeline.graphs.evaluation import published
from uniz_pipeline.logs.evaluation.figures import FIGURES, LDA
from uniz_pipeline.logs.nightly_scores import SCORES, TABLE, by_day, check_no_sharp_fall, lines
from uniz_pipeline.queries.clusters import inflations
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.dependencies import RetryingRoute, Section
from uniz_pipeline.web.drawings.charts import DAYS, Axis, chart
from uniz_pipeline.web.render import render

router = APIRouter(route_class=RetryingRoute)
UNLABELLED = ("coherence", "diversity", "stability", "held-out gain")
RANKED = ("perplexity", "recall@", "nDCG@")
NEWEST = 7  # rows of nightly scores


@router.get("/in/{name}/evaluation")
def evaluation(request: Request, section: Section, save: bool = False) -> Response:
    metrics = [row for row in section.report("metrics") if row["source"] == "measured"]
    studies = {"graph": _of_graph, "log": _of_log, "library": _of_library}[section.kind]
    ranked = [
        row
        for row in metrics
        if row["metric"].startswith(RANKED) and ", figure " not in row["task"]
    ]
    others = [row for row in metrics if row["metric"] not in UNLABELLED and row not in ranked]
    response = render(
        request,
        f"evaluation_{section.kind}",
        section=section,
        save=save,
        evaluated=bool(metrics),
        dates=_dates(metrics),
        quality=[row for row in metrics if row["metric"] in UNLABELLED],
        tasks={
            task: pivot((row for row in ranked if row["task"] == task), lambda row: row["metric"])
            for task in dict.fromkeys(row["task"] for row in ranked)
        },
        **studies(section, others),
    )
    if save:
        name = f"{section.name}-evaluation.html"
        response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


def pivot(metrics: Iterable[Row], column: Callable[[Row], str]) -> Row:
    """Arrange metrics with a row for each model, and mark the best cell of each column."""
    rows: dict[str, dict[str, Row]] = defaultdict(dict)
    columns: dict[str, list[Row]] = defaultdict(list)
    for row in metrics:
        rows[row["model"]][column(row)] = cell = row | {"best": False}
        columns[column(row)].append(cell)
    for cells in columns.values():
        best = (min if cells[0]["metric"] == "perplexity" else max)(c["value"] for c in cells)
        for cell in cells:
            cell["best"] = len(rows) > 1 and cell["value"] == best
    dates = _dates(cell for cells in columns.values() for cell in cells)
    return {"columns": list(columns), "rows": dict(rows), "dates": dates}


def _dates(metrics: Iterable[Row]) -> str:
    """Say when the metrics were measured. Published figures and older stores have no date."""
    days = sorted({row["measured_on"] for row in metrics if row.get("measured_on")})
    ends = [f"{day.day} {day:%b %Y}" for day in days[:1] + days[1:][-1:]]
    return " to ".join(ends)


def _by_type(metrics: Iterable[Row]) -> Row:
    """Pivot the metrics, with the columns in the order of the paper's Table 2."""
    order = {task: n for n, task in enumerate(published.TASKS)}
    table = pivot(metrics, lambda row: f"{row['task']} {row['metric']}")
    table["columns"].sort(key=lambda name: (order.get(name.rpartition(" ")[0], -1), name))
    return table


def _ours_first(row: Row) -> tuple[bool, str]:
    return not row["model"].startswith("UniZ"), row["model"]


def _of_graph(section: PublishedSection, metrics: list[Row]) -> Row:
    orders = [row for row in metrics if row["model"].startswith("order ")]
    models = sorted((r for r in metrics if r not in orders), key=_ours_first)
    quoted = [
        row | {"model": row["model"].removesuffix(" (published)")}
        for row in published.table_2().to_dicts()
    ]
    return {
        "table_2": _by_type(models),
        "quoted": _by_type(quoted),
        "orders": _by_type(
            row | {"model": row["model"].removeprefix("order ").replace(">", "→")} for row in orders
        ),
        "table_3": section.report("table_3"),
        "venues": published.TABLE_3,
    }


def _of_log(section: PublishedSection, metrics: list[Row]) -> Row:
    figures = {
        figure: [row for row in section.report(figure) if row["source"] == "measured"]
        for figure in FIGURES
    }
    lines = defaultdict(list)
    for row in figures["figure_7"]:
        if row["model"] != LDA:
            lines[f"{row['task']}: {row['model']}"].append((row["topics"], row["change"]))
    change = Axis("Perplexity against LDA", "{:+.3g}%".format, zero=True)
    return {
        "titles": FIGURES,
        "figures": figures,
        "figure_7": chart(lines, Axis("Topics", zero=True), change, width=560),
        "quoted": published.LOG_GAINS,
        "nights": _nights(pl.DataFrame(section.report(TABLE), SCORES)),
    }


def _nights(history: pl.DataFrame) -> Row:
    """Return the chart, the newest days and the verdict of a log's nightly scores."""
    points = {name: [(d.toordinal(), y) for d, y in line] for name, line in lines(history).items()}
    return {
        "chart": chart(points, DAYS, Axis("nDCG", zero=True)),
        "newest": by_day(history)
        .sort("day", "entity_type", descending=[True, False])
        .head(NEWEST)
        .to_dicts(),
        "finding": check_no_sharp_fall(history),
    }


def _of_library(section: PublishedSection, metrics: list[Row]) -> Row:
    sizes = section.space.ask("SELECT inflation, size FROM cluster_keywords ORDER BY ALL")
    points = defaultdict(list)
    for (inflation, size), count in Counter((r["inflation"], r["size"]) for r in sizes).items():
        points[f"inflation {inflation}"].append((size, count))
    return {
        "table_1": [(r["inflation"], r["clusters"], r["mean_size"]) for r in inflations(section)],
        "quoted": published.CLUSTERS,
        "figure_2": chart(points, Axis("Works in a cluster", log=True), Axis("Clusters", log=True)),
        "judged": {
            float(row["model"].removeprefix("inflation ")): row["value"]
            for row in metrics
            if (row["task"], row["metric"]) == ("judged clusters", "precision")
        },
        "precision": published.CLUSTER_PRECISION,
        "grouping": pivot(
            (row for row in metrics if row["task"] == "grouping" and row["metric"] != "works"),
            lambda row: row["metric"],
        ),
    }
