"""UniZ as a scikit-learn-style estimator over edge frames, with no project and no Dagster."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.machine import cores
from uniz_pipeline.project.graph_settings import Graph
from uniz_pipeline.project.loading import validated
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.topics.incorporate import final_counts
from uniz_pipeline.topics.ordered import ordered_pass
from uniz_pipeline.topics.presets import Preset
from uniz_pipeline.topics.refine.count import choose_topic_count
from uniz_pipeline.topics.refine.refine import refine
from uniz_pipeline.topics.seeds import find_seeds
from uniz_pipeline.topics.segment import Segment
from uniz_pipeline.topics.terms import term_edges
from uniz_pipeline.topics.topic_space import build_space


class UniZ(BaseEstimator):  # type: ignore[misc]
    """One topic space from named edge frames. The parameters are those of a graph in uniz.yaml.

    After `fit`: `entity_topics_` (a Polars frame), `topics_` (their number) and `order_`.
    """

    def __init__(
        self,
        topics: int | Literal["auto"] = "auto",
        *,
        preset: Preset = "auto",
        model: Literal["dual", "mixture"] | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        iterations: int | None = None,
        priors: Mapping[str, Mapping[str, Any]] | None = None,
        order: Sequence[str] | None = None,
        seeded_topics: Mapping[str, Sequence[str]] | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.topics = topics
        self.preset = preset
        self.model = model
        self.alpha = alpha
        self.beta = beta
        self.iterations = iterations
        self.priors = priors
        self.order = order
        self.seeded_topics = seeded_topics
        self.seed = seed
        self.threads = threads

    def fit(
        self,
        edges: Mapping[str, Any],
        y: None = None,
        *,
        types: Mapping[str, tuple[str, str]] | None = None,
        text: Collection[str] = (),
    ) -> Self:
        """Fit on Polars or pandas frames of reader, writer and, if it is there, `weight`.

        The first two columns' names are the entity types, unless `types` gives others. In the
        frames named in `text`, the second column is free text, and its type is `term`.
        """
        for name in (*(types or ()), *text, *(self.priors or ())):
            if name not in edges:
                raise UniZError(f"No frame is called {name}. {suggest(name, edges)}")
        segments = {
            name: _segment(name, frame, (types or {}).get(name), name in text)
            for name, frame in edges.items()
        }
        settings = {k: v for k, v in self.get_params().items() if k not in ("priors", "threads")}
        settings["edges"] = {
            name: {"from": s.reader_type, "to": s.writer_type, "text": s.text, "file": name}
            | {"priors": (self.priors or {}).get(name)}
            for name, s in segments.items()
        }
        graph = validated(Graph, settings)

        listed, threads = list(segments.values()), self.threads or cores()
        seeds, _ = find_seeds(graph.seeded_topics, listed)
        topics = graph.fixed_topics
        if topics is None:
            least = max(len(graph.seeded_topics), 2)
            topics = choose_topic_count(
                listed, least=least, seed=graph.seed, threads=threads
            ).topics
        places = graph.places({name: segment.density for name, segment in segments.items()})
        models = ordered_pass(
            segments, places, graph.wishes, topics=topics, seed=graph.seed, threads=threads
        )
        if graph.refines:
            learnt = refine(listed, models, seeds=seeds, seed=graph.seed, threads=threads).learnt
        else:
            learnt = final_counts(models)
        self.order_, self.topics_ = list(models), topics
        self.space_ = build_space(learnt, listed, labels=list(graph.seeded_topics))
        self.space_.tables["edges"] = pl.concat(
            s.edges.with_columns(edge_type=pl.lit(s.name)) for s in listed
        )
        self.entity_topics_ = self.space_.tables["entity_topics"]
        return self

    def transform(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """p(topic | text), a row for each text; uniform for a text with no known word."""
        space = self._space()
        return np.array([space.fold_in(text)[0] for text in texts]).reshape(
            -1, space.info["topics"]
        )

    def similar(self, entity: str, type: str | None = None, k: int = 10) -> list[Row]:
        return self._space().similar(entity, type, k)

    def compare(self, first: str, second: str) -> list[Row]:
        return self._space().compare(first, second)

    def explain(self, entity: str, k: int = 10) -> list[Row]:
        return explain(self._space(), entity, k)

    def _space(self) -> Space:
        check_is_fitted(self)
        con = sql.connect()
        for name, table in self.space_.tables.items():
            con.from_arrow(table.to_arrow()).create(name)
        return Space(con, self.space_.arrays, self.space_.info)


def _segment(name: str, frame: Any, types: tuple[str, str] | None, text: bool) -> Segment:
    frame = pl.DataFrame(frame)
    if frame.width < 2:
        raise UniZError(f"{name} needs two columns: the reader and the writer.")
    reader, writer = frame.columns[:2]
    weight = pl.col("weight") if "weight" in frame.columns[2:] else pl.lit(1)
    rows = frame.select(
        reader=pl.col(reader).cast(pl.String),
        writer=pl.col(writer).cast(pl.String),
        weight=weight.cast(pl.Float64, strict=False),
    )
    if text:
        rows = rows.with_columns(pl.col("writer").fill_null(""))
    usable = pl.all_horizontal(pl.all().is_not_null()) & pl.col("weight").is_between(
        0, np.inf, "left"
    )
    if (bad := rows.with_row_index().filter(~usable)).height:
        raise UniZError(
            f"{name}, row {bad['index'][0]}: an id is missing or the weight is no count."
        )
    rows = rows.filter(pl.col("weight") > 0)
    pairs = sql.run("segment", {"raw": term_edges(rows) if text else rows})
    if pairs.is_empty():
        raise UniZError(f"{name} has no edges.")
    reader_type, writer_type = types or (reader, "term" if text else writer)
    return Segment(name, reader_type, writer_type, pairs, text)
