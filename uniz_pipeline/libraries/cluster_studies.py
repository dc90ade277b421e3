"""Evaluate clusters of works as the co-citation paper does, and against the user's own groups.

Each frame of clusters here has the columns inflation, cluster_id and work_id.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.evaluation.metrics import METRICS, Score, summarise
from uniz_pipeline.graphs.evaluation.plots import Plot
from uniz_pipeline.graphs.evaluation.published import CLUSTERS
from uniz_pipeline.libraries.works.titles import title_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAMPLE = 10  # clusters for each inflation
ANSWERS = {
    **dict.fromkeys(("yes", "y", "1", "1.0", "x", "true"), True),
    **dict.fromkeys(("no", "n", "0", "0.0", "false"), False),
}
_CLUSTER = ("inflation", "cluster_id")


def table_1(clusters: pl.DataFrame) -> pl.DataFrame:
    """Return the number of clusters and their mean size at each inflation, ours and the paper's."""
    schema = pl.Schema({"inflation": pl.Float64, "clusters": pl.Int64, "mean_size": pl.Float64})
    measured = (
        _sizes(clusters)
        .group_by("inflation")
        .agg(clusters=pl.len(), mean_size=pl.col("size").mean().round(2))
        .cast(schema)
        .sort("inflation")
    )
    published = pl.DataFrame(CLUSTERS, schema, orient="row")
    return pl.concat(
        rows.with_columns(source=pl.lit(source))
        for source, rows in (("measured", measured), ("published", published))
    )


@dataclass(frozen=True)
class SizePlot(Plot):
    points: Mapping[float, Sequence[tuple[int, int]]]  # inflation -> (size, clusters of that size)

    def draw(self, figure: "Figure") -> None:
        from matplotlib.ticker import NullFormatter

        axes = figure.subplots()
        for place, (inflation, points) in enumerate(self.points.items()):
            sizes, counts = zip(*points, strict=True)
            axes.plot(
                sizes, counts, "os^"[place % 3], ms=4, mfc="none", label=f"inflation {inflation}"
            )
        axes.set(title=self.title, xlabel="Works in a cluster", ylabel="Clusters")
        if self.points:
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:,.0f}")
                axis.set_minor_formatter(NullFormatter())
            axes.set(
                xlim=(0.8, max(12, axes.get_xlim()[1])), ylim=(0.8, max(12, axes.get_ylim()[1]))
            )
            axes.legend(frameon=False, fontsize="small")
        axes.grid(alpha=0.25)


def figure_2(clusters: pl.DataFrame) -> SizePlot:
    """Return a plot of how many clusters there are of each size."""
    points: dict[float, list[tuple[int, int]]] = {}
    counts = _sizes(clusters).group_by("inflation", "size").len().sort("inflation", "size")
    for inflation, size, count in counts.iter_rows():
        points.setdefault(inflation, []).append((size, count))
    return SizePlot("Figure 2: distribution of cluster sizes", points)


def precision_sheet(
    clusters: pl.DataFrame,
    keywords: pl.DataFrame,
    works: pl.DataFrame,
    band: tuple[int, int] = (40, 60),
    seed: int = 0,
) -> pl.DataFrame:
    """Sample ten clusters at each inflation, and list their works with `related` left empty.

    `keywords` has inflation, cluster_id and keywords. Clusters come from the band of sizes, and
    if it has too few, from the nearest sizes.
    """
    sizes = _sizes(clusters)
    draws = [
        hashlib.blake2b(f"{seed} {inflation} {cluster}".encode(), digest_size=8).hexdigest()
        for inflation, cluster in sizes.select(_CLUSTER).iter_rows()
    ]
    size = pl.col("size").cast(pl.Int64)
    sample = (
        sizes.sort((size - size.clip(*band)).abs(), pl.Series(draws, dtype=pl.String))
        .group_by("inflation")
        .head(SAMPLE)
    )
    return (
        sample.join(keywords.select(*_CLUSTER, "keywords"), on=_CLUSTER, how="left")
        .join(clusters, on=_CLUSTER)
        .join(works.select("work_id", "title"), on="work_id", how="left")
        .select(
            *_CLUSTER,
            pl.col("keywords").list.join(", "),
            "work_id",
            "title",
            related=pl.lit(None, pl.String),
        )
        .sort(*_CLUSTER, "title", "work_id")
    )


def sheet_scores(filled_sheet: pl.DataFrame, clusters: pl.DataFrame) -> pl.DataFrame:
    """Return the mean over clusters of the percentage of works judged related (Tables 2 to 4).

    Clusters are renumbered when the library changes, so one is known by its works: it still
    exists if more than half of them are in one cluster now. Only those count.
    """
    sheet = _read_sheet(filled_sheet)
    now = clusters.select(pl.col("inflation").cast(pl.Float64), "work_id", now="cluster_id")
    together = pl.len().over(*_CLUSTER, "now")
    precisions = (
        sheet.with_columns(listed=pl.len().over(_CLUSTER))
        .join(now, on=("inflation", "work_id"))
        .filter(2 * together > pl.col("listed"))
        .drop_nulls("related")
        .group_by(_CLUSTER)
        .agg(precision=100 * pl.col("related").mean(), works=pl.len())
        .group_by("inflation")
        .agg(pl.col("precision").sort().mean(), pl.len(), pl.col("works").sum())
    )
    return _metrics("judged clusters", ("precision", "clusters", "works"), precisions.rows())


def _read_sheet(sheet: pl.DataFrame) -> pl.DataFrame:
    columns = (*_CLUSTER, "work_id", "related")
    if sheet.is_empty():
        sheet = pl.DataFrame(schema=columns)
    if missing := [name for name in columns if name not in sheet.columns]:
        raise InputError(f"The sheet of judged clusters lacks the columns {', '.join(missing)}.")
    sheet = sheet.select(pl.col(columns).cast(pl.String).str.strip_chars())
    answer = pl.col("related").str.to_lowercase()
    if len(odd := sheet.filter(~answer.is_in([*ANSWERS, "", "?"]))):
        raise InputError(
            f"In the sheet of judged clusters, work {odd['work_id'][0]} has `{odd['related'][0]}` "
            "under `related`. Write yes or no, or leave the cell empty."
        )
    return sheet.with_columns(
        # A spreadsheet may have written a decimal comma.
        pl.col("inflation").str.replace(",", ".").cast(pl.Float64, strict=False),
        answer.replace_strict(ANSWERS, default=None, return_dtype=pl.Boolean),
    ).unique((*_CLUSTER, "work_id"), keep="last")


def grouping_scores(
    clusters: pl.DataFrame, works: pl.DataFrame, groups: pl.DataFrame
) -> pl.DataFrame:
    """Return pair precision and recall in percent, over the clustered works that have a group.

    `groups` has `id` (a title, a paper id or a work id) and `value`, the group. A pair is
    right if its works share a group. A score that has no pairs to count is left out.
    """
    labels = _labels(works, groups)
    rows = []
    for (inflation,), members in clusters.group_by("inflation"):
        labelled = members.join(labels, on="work_id").select("work_id", "cluster_id", "value")
        found, right = _pairs(labelled)
        sizes = labelled.unique("work_id").group_by("cluster_id").len()["len"].cast(pl.Int64)
        joined = int((sizes * (sizes - 1) // 2).sum())
        shares = (100 * found / total if total else None for total in (joined, right))
        rows.append((inflation, *shares, sizes.sum()))
    return _metrics("grouping", ("pair precision", "pair recall", "works"), rows)


def _labels(works: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Return the work_id and group of each row that names a work. A title names its most cited."""
    ranked = works.sort("cited_by", "work_id")
    by_title = {title_key(title): work for work, title in ranked["work_id", "title"].iter_rows()}
    by_title.pop("", None)
    ids = set(works["work_id"])
    named = groups.select(pl.col("id", "value").cast(pl.String).str.strip_chars()).drop_nulls()
    found = [name if name in ids else by_title.get(title_key(name)) for name in named["id"]]
    labels = named.with_columns(work_id=pl.Series(found, dtype=pl.String))
    return labels.filter(pl.col("value") != "").select("work_id", "value").drop_nulls().unique()


def _pairs(labelled: pl.DataFrame) -> tuple[int, int]:
    """Count the pairs of works that share a group and a cluster, and those that share a group."""
    works = labelled.group_by("work_id", "cluster_id").agg(pl.col("value").sort())

    def sharing(*within: str) -> int:
        # Works with the same groups are counted together, so a large group lists no pairs.
        kinds = works.group_by(*within, "value").agg(n=pl.len().cast(pl.Int64))
        kinds = kinds.with_row_index("kind").explode("value")
        pairs = kinds.join(kinds, on=(*within, "value")).unique(("kind", "kind_right"))
        return (int((pairs["n"] * pairs["n_right"]).sum()) - len(works)) // 2

    return sharing("cluster_id"), sharing()


def _sizes(clusters: pl.DataFrame) -> pl.DataFrame:
    return clusters.group_by(_CLUSTER).agg(size=pl.len()).sort(_CLUSTER)


def _metrics(task: str, names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> pl.DataFrame:
    """Turn rows that hold an inflation, and then a value for each name, into a METRICS frame."""
    frames = [pl.DataFrame(schema=METRICS)]
    for inflation, *values in sorted(rows):
        scores: list[Score] = [
            (task, name, float(value))
            for name, value in zip(names, values, strict=True)
            if value is not None
        ]
        frames.append(summarise(f"inflation {inflation}", [scores]))
    return pl.concat(frames)
