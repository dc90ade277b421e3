"""UniZ as a scikit-learn-style estimator over edge frames, with no project and no Dagster."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.findings import raise_if_blocked
from uniz_pipeline.graphs.graph_ranker import graph_training
from uniz_pipeline.graphs.segments import build_segment, texts_of
from uniz_pipeline.graphs.training import Trainer, train
from uniz_pipeline.machine import cores
from uniz_pipeline.project.graph_settings import Graph
from uniz_pipeline.project.loading import validated
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.filters import Conditions, Where
from uniz_pipeline.queries.ids import Texts
from uniz_pipeline.queries.neighbours import infer, similar
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.ranking.fit import fit_ranker
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.overlap import check_joined
from uniz_pipeline.topics.presets import Preset
from uniz_pipeline.topics.topic_space import build_space, named_tables

# Kept outside the estimators, since a DuckDB connection cannot be pickled.
_OPENED: "WeakKeyDictionary[UniZ, Space]" = WeakKeyDictionary()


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
        frames = {name: pl.DataFrame(frame) for name, frame in edges.items()}
        rows = {name: _rows(name, frame, name in text) for name, frame in frames.items()}
        settings = {k: v for k, v in self.get_params().items() if k not in ("priors", "threads")}
        settings["edges"] = {}
        for name, frame in frames.items():
            by_header = frame.columns[0], "term" if name in text else frame.columns[1]
            reader, writer = (types or {}).get(name, by_header)
            given = {"text": name in text, "priors": (self.priors or {}).get(name)}
            settings["edges"][name] = {"from": reader, "to": writer, "file": name} | given
        graph = validated(Graph, settings)

        segments = {
            n: build_segment(n, e, {"rows": rows[n]}.__getitem__) for n, e in graph.edges.items()
        }
        if empty := [name for name, segment in segments.items() if segment.edges.is_empty()]:
            raise UniZError(f"{empty[0]} has no edges.")
        listed = [segments[name] for name in sorted(segments)]
        sources = list(map(EdgeSource.of, listed))
        raise_if_blocked([check_joined(sources)])
        trained = train(graph, sources, Trainer.here(self.threads or cores()))
        texts = [texts_of(rows[n], e.reader) for n, e in sorted(graph.edges.items()) if e.text]
        self.space_ = build_space(trained.final, sources, texts=pl.concat(texts) if texts else None)
        self.space_.tables.update(
            named_tables(self.space_.tables, graph.given_labels, self.space_.info["topics"])
        )
        training = graph_training(trained.final.counts, listed, self.seed)
        arrays, info = fit_ranker(*training, self.seed, self.threads or cores())[0].stored()
        self.space_.arrays.update(arrays)
        self.space_.info.update(info)
        self.order_ = [place.name for place in graph.ordered_segments(segments)]
        self.topics_ = self.space_.info["topics"]
        self.space_.tables["edges"] = pl.concat(
            s.edges.with_columns(edge_type=pl.lit(s.name)) for s in listed
        )
        self.entity_topics_ = self.space_.tables["entity_topics"]
        _OPENED.pop(self, None)
        return self

    def transform(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """Return p(topic | text), a row for each text. It is uniform if no word is known."""
        space = self._space()
        return np.array([space.fold_in(space.terms_of(text)) for text in texts]).reshape(
            -1, self.topics_
        )

    def similar(
        self,
        entity: str,
        type: str | None = None,
        k: int = 10,
        by: str = "ranker",
        *,
        where: Where = (),
        among: Texts | None = None,
        exclude: Texts = (),
    ) -> list[Row]:
        return similar(self._space(), entity, type, k, by, Conditions(where, among, exclude))

    def recommend(
        self,
        entity: str,
        type: str,
        k: int = 10,
        repeats: bool = False,
        *,
        where: Where = (),
        among: Texts | None = None,
        exclude: Texts = (),
    ) -> list[Row]:
        conditions = Conditions(where, among, exclude)
        return recommend(self._space(), entity, type, k, repeats=repeats, conditions=conditions)

    def infer(self, text: str, type: str | None = None, k: int = 10) -> list[Row]:
        return infer(self._space(), text, type, k)

    def compare(self, first: str, second: str) -> list[Row]:
        return self._space().compare(first, second)

    def explain(self, entity: str, k: int = 10) -> list[Row]:
        return explain(self._space(), entity, k)

    def _space(self) -> Space:
        check_is_fitted(self)
        if self not in _OPENED:
            con = sql.connect()
            for name, table in self.space_.tables.items():
                con.from_arrow(table.to_arrow()).create(name)
            _OPENED[self] = Space(con, self.space_.arrays, self.space_.info)
        return _OPENED[self]


def _rows(name: str, frame: pl.DataFrame, text: bool) -> pl.DataFrame:
    """Return a frame's reader, writer and weight, as the table reader would from a file."""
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
    is_count = pl.col("weight").is_between(0, np.inf, "left")
    usable = pl.all_horizontal(pl.all().is_not_null()) & is_count
    if (bad := rows.with_row_index().filter(~usable)).height:
        raise UniZError(
            f"{name}, row {bad['index'][0]}: an id is missing or the weight is no count."
        )
    return rows.filter(pl.col("weight") > 0)
