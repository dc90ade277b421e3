"""All segments over one list of entities for each type, with some edges held out to validate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.topics.segment import Floats, Indices, Segment, TopicCounts, positions, union

HELD_OUT_SHARE = 0.1
MIN_EDGES = 300  # a smaller graph has none to spare, and is judged on the edges it is fitted to
MAX_HELD_OUT = 20_000  # edges of one segment


@dataclass(frozen=True)
class Edges:
    types: tuple[str, str]
    ends: tuple[Indices, Indices]  # the readers and the writers
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def degrees(self, entity_type: str, size: int) -> Floats:
        total = np.zeros(size, np.float32)
        for of_type, end in zip(self.types, self.ends, strict=True):
            if of_type == entity_type:
                total += np.bincount(end, self.weights, size)
        return total

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        ends = self.ends[0][chosen], self.ends[1][chosen]
        return type(self)(self.types, ends, self.weights[chosen])


@dataclass(frozen=True)
class Anchor:
    """Counts that refinement does not change: seeds, an outside matrix, a very large segment."""

    counts: dict[str, Floats]  # by type
    tuned: bool  # whether validation may change its weight


@dataclass(frozen=True)
class JointGraph:
    ids: dict[str, pl.Series]
    edges: dict[str, Edges]
    held_out: dict[str, Edges]
    anchors: dict[str, Anchor]

    @property
    def size(self) -> int:
        return sum(map(len, self.edges.values()))

    def shares(self) -> dict[str, float]:
        """Of a score. By the square root of size, so that a long text does not drown the rest."""
        roots = {name: len(edges) ** 0.5 for name, edges in self.edges.items()}
        return {name: root / sum(roots.values()) for name, root in roots.items()}

    def rows(self, counts: TopicCounts) -> dict[str, Floats]:
        return {t: counts[t].on(ids) for t, ids in self.ids.items() if t in counts}

    def sources(self, entity_type: str) -> list[str]:
        """The segments and anchors that know a type."""
        segments = [name for name, edges in self.edges.items() if entity_type in edges.types]
        return segments + [name for name, a in self.anchors.items() if entity_type in a.counts]

    def joining_types(self) -> list[str]:
        """The types that several segments share, busiest first; or else the readers' type."""
        sizes: dict[str, list[int]] = {}
        for edges in self.edges.values():
            for entity_type in dict.fromkeys(edges.types):
                sizes.setdefault(entity_type, []).append(len(edges))
        shared = [t for t in sizes if len(sizes[t]) > 1] or list(sizes)[:1]
        return sorted(shared, key=lambda t: (-len(sizes[t]), -sum(sizes[t]), t))

    def sample(self, size: int, seed: int) -> Self:
        """About `size` edges. An entity of the main joining type keeps all its edges or none."""
        if self.size <= size:
            return self
        random, joining = np.random.default_rng([seed, 1]), self.joining_types()[0]
        kept = {t: random.random(len(ids)) < size / self.size for t, ids in self.ids.items()}
        edges = {}
        for name, of_name in self.edges.items():
            side = int(of_name.types[0] != joining == of_name.types[1])
            edges[name] = of_name.where(kept[of_name.types[side]][of_name.ends[side]])
        edges = {name: of_name for name, of_name in edges.items() if len(of_name)}
        return type(self)(self.ids, edges, {}, {}).compact() if edges else self

    def compact(self) -> Self:
        """Without the entities that have no edge."""
        used = {
            t: np.any([e.degrees(t, len(ids)) > 0 for e in self.edges.values()], axis=0)
            for t, ids in self.ids.items()
        }
        rows = {t: np.cumsum(mask, dtype=np.int32) - 1 for t, mask in used.items()}
        edges = {
            name: Edges(
                e.types, (rows[e.types[0]][e.ends[0]], rows[e.types[1]][e.ends[1]]), e.weights
            )
            for name, e in self.edges.items()
        }
        ids = {t: ids.filter(used[t]) for t, ids in self.ids.items() if used[t].any()}
        return type(self)(ids, edges, {}, {})

    def split(self, seed: int) -> Self:
        """Hold out by pair, so that a reverse edge, or one in another segment, cannot leak."""
        if self.size < MIN_EDGES:
            return type(self)(self.ids, self.edges, self.edges, self.anchors)
        random = np.random.default_rng(seed)
        luck = {entity_type: random.random(len(ids)) for entity_type, ids in self.ids.items()}
        kept, held_out = {}, {}
        for name, edges in self.edges.items():
            reader, writer = (luck[t][end] for t, end in zip(edges.types, edges.ends, strict=True))
            chosen = (reader + writer) * 7919 % 1 < min(HELD_OUT_SHARE, MAX_HELD_OUT / len(edges))
            chosen &= not chosen.all()
            kept[name], held_out[name] = edges.where(~chosen), edges.where(chosen)
        return type(self)(self.ids, kept, held_out, self.anchors)


def joint_graph(
    segments: Sequence[Segment], others: Mapping[str, TopicCounts] | None = None
) -> JointGraph:
    """`others` are counts whose entities belong to the graph too, with an edge or without."""
    parts: dict[str, list[pl.Series]] = {}
    known = [{t: c.ids for t, c in counts.items()} for counts in (others or {}).values()]
    for by_type in [segment.ids for segment in segments] + known:
        for entity_type, of_type in by_type.items():
            parts.setdefault(entity_type, []).append(of_type)
    ids = {entity_type: union(*parts[entity_type]) for entity_type in sorted(parts)}
    ids = {entity_type: of_type for entity_type, of_type in ids.items() if len(of_type)}
    edges = {
        segment.name: Edges(
            (segment.reader_type, segment.writer_type),
            (
                positions(segment.edges["reader"], ids[segment.reader_type]),
                positions(segment.edges["writer"], ids[segment.writer_type]),
            ),
            segment.damped().weights.astype(np.float32),
        )
        for segment in sorted(segments, key=lambda segment: segment.name)
        if segment.edges.height
    }
    return JointGraph(ids, edges, {}, {})
