"""Generated graphs with planted topics, in shapes that are hard in different ways."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.topics.order import SegmentTraits, incorporation_order
from uniz_pipeline.topics.segment import Segment


@dataclass(frozen=True)
class Kind:
    """An edge type from items to entities that each have a topic of their own."""

    entities: int
    per_item: float
    on_topic: float  # the share of edges that follow the item's topic; the rest go anywhere
    text: bool = False
    own_classes: bool = False  # it follows classes that have nothing to do with the topics


@dataclass(frozen=True)
class Shape:
    kinds: Mapping[str, Kind]
    sizes: tuple[float, ...] = field(default=(1,) * 6)  # of the topics
    items: int = 3000

    def with_items(self, items: int) -> "Shape":
        """Resize the graph, keeping the degrees of all types that have many entities."""
        kinds = {
            name: replace(kind, entities=kind.entities * items // self.items)
            for name, kind in self.kinds.items()
            if kind.entities > 100
        }
        return replace(self, kinds={**self.kinds, **kinds}, items=items)


SHORT, LONG = Kind(1500, 6, 0.5, text=True), Kind(3000, 80, 0.25, text=True)
AUTHORS, VENUES = Kind(1500, 2.5, 0.75), Kind(24, 1, 0.7)
SHAPES = {
    "short texts": Shape({"term": SHORT, "author": AUTHORS, "venue": VENUES}),
    "long texts": Shape({"term": LONG, "author": Kind(1500, 2, 0.5), "venue": VENUES}),
    "no text": Shape({"author": Kind(600, 4, 0.7), "buyer": Kind(300, 4, 0.5), "venue": VENUES}),
    "hub of three values": Shape(
        {"term": SHORT, "author": AUTHORS, "hub": Kind(3, 1, 1, own_classes=True)}
    ),
    "pure noise": Shape({"term": SHORT, "author": AUTHORS, "noise": Kind(400, 12, 0)}),
    "noise as text": Shape({"term": Kind(1500, 30, 0, text=True), "buyer": Kind(300, 8, 0.7)}),
    "unequal topics": Shape(
        {"term": Kind(1500, 10, 0.5, text=True), "author": AUTHORS, "venue": VENUES},
        sizes=(32, 16, 8, 4, 2, 1),
    ),
}


def planted_graph(shape: Shape, seed: int) -> tuple[list[Segment], pl.DataFrame]:
    """The segments, and each item's planted topic as a table of labels."""
    random = np.random.default_rng(seed)
    topics = len(shape.sizes)
    main = random.choice(topics, shape.items, p=np.divide(shape.sizes, sum(shape.sizes)))
    segments = []
    for name, kind in shape.kinds.items():
        items = np.repeat(
            np.arange(shape.items), 1 + random.poisson(kind.per_item - 1, shape.items)
        )
        classes = min(kind.entities, topics)
        follows = random.integers(classes, size=shape.items) if kind.own_classes else main
        second = follows if kind.own_classes else random.permutation(main)
        wanted = np.where(random.random(len(items)) < 0.85, follows[items], second[items])
        wanted[random.random(len(items)) >= kind.on_topic] = -1
        pairs = pl.DataFrame({"reader": items, "writer": _draw(random, kind, classes, wanted)})
        edges = (
            pairs.cast(pl.String).group_by("reader", "writer").agg(weight=pl.len().cast(pl.Float64))
        )
        segments.append(Segment(name, "item", name, edges.sort("reader", "writer"), kind.text))
    labels = pl.DataFrame({"entity_id": np.arange(shape.items), "value": main}).cast(pl.String)
    return segments, labels.with_columns(entity_type=pl.lit("item"))


def _draw(
    random: np.random.Generator, kind: Kind, classes: int, wanted: NDArray[np.int64]
) -> NDArray[np.int64]:
    """An entity of each wanted class, or of any for -1, by a power law of popularity."""
    popularity = random.permutation(1 / (np.arange(kind.entities) + 10.0))
    own = np.arange(kind.entities) % classes
    drawn = np.empty_like(wanted)
    for topic in range(-1, classes):
        weights = popularity * ((own == topic) | (topic < 0))
        here = wanted == topic
        drawn[here] = random.choice(kind.entities, here.sum(), p=weights / weights.sum())
    return drawn


def default_order(segments):
    """The order of a graph that has these segments and no setting."""
    links = {s.name: SegmentTraits(frozenset(s.ids), s.text, s.density) for s in segments}
    return incorporation_order(links)
