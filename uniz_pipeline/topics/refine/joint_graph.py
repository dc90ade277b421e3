"""The graph that joins all segments, with one list of ids for each type and held-out edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.segment import Floats, Indices, Segment, TopicCounts, positions, union

SEEDS = "seeded topics"  # the name of the anchor that seeds give; no segment's has a space


@dataclass(frozen=True)
class JointEdges:
    """A segment's edges, whose ends are positions in the joint graph's lists of ids."""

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
class JointGraph:
    """All segments as one graph, in which every entity has one row whichever segments it is in.

    An anchor is a source of counts that refinement does not change: the seeds, an outside matrix,
    or a segment that is too large to refine.
    """

    ids: dict[str, pl.Series]  # by type
    edges: dict[str, JointEdges]  # by segment
    held_out: dict[str, JointEdges]
    anchors: dict[str, dict[str, Floats]]  # by name, then by type

    @property
    def size(self) -> int:
        return sum(map(len, self.edges.values()))

    def shares(self) -> dict[str, float]:
        """Return each segment's share of a score. Roots of sizes keep the largest from ruling."""
        roots = {name: len(edges) ** 0.5 for name, edges in self.edges.items()}
        return {name: root / sum(roots.values()) for name, root in roots.items()}

    def rows(self, counts: TopicCounts) -> dict[str, Floats]:
        return {t: counts[t].on(ids) for t, ids in self.ids.items() if t in counts}

    def sources(self, entity_type: str) -> list[str]:
        """Return the names of the segments and anchors that have entities of this type."""
        segments = [name for name, edges in self.edges.items() if entity_type in edges.types]
        return segments + [name for name, counts in self.anchors.items() if entity_type in counts]

    def joining_types(self) -> list[str]:
        """Return the types that several segments share, busiest first, or else the readers'."""
        sizes: dict[str, list[int]] = {}
        for edges in self.edges.values():
            for entity_type in dict.fromkeys(edges.types):
                sizes.setdefault(entity_type, []).append(len(edges))
        shared = [t for t in sizes if len(sizes[t]) > 1] or list(sizes)[:1]
        return sorted(shared, key=lambda t: (-len(sizes[t]), -sum(sizes[t]), t))

    def sample(self, size: int, seed: int) -> Self:
        """Keep about `size` edges. An entity of the main joining type keeps all its own or none."""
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
        """Return the graph without the entities that have no edge."""
        used = {
            t: np.any([e.degrees(t, len(ids)) > 0 for e in self.edges.values()], axis=0)
            for t, ids in self.ids.items()
        }
        rows = {t: np.cumsum(mask, dtype=np.int32) - 1 for t, mask in used.items()}
        edges = {
            name: replace(e, ends=(rows[e.types[0]][e.ends[0]], rows[e.types[1]][e.ends[1]]))
            for name, e in self.edges.items()
        }
        ids = {t: ids.filter(used[t]) for t, ids in self.ids.items() if used[t].any()}
        return type(self)(ids, edges, {}, {})

    def split(self, seed: int) -> Self:
        """Hold out some edges. They are chosen by pair, so no repeat or reverse of one stays."""
        if self.size < constants.MIN_EDGES:
            return replace(self, held_out=self.edges)
        random = np.random.default_rng(seed)
        keys = {entity_type: random.random(len(ids)) for entity_type, ids in self.ids.items()}
        kept, held_out = {}, {}
        for name, edges in self.edges.items():
            reader, writer = (keys[t][end] for t, end in zip(edges.types, edges.ends, strict=True))
            share = min(constants.HELD_OUT_SHARE, constants.MAX_HELD_OUT / len(edges))
            # The sum is the same both ways, and the large factor makes its fraction look random.
            chosen = (reader + writer) * 7919 % 1 < share
            chosen &= not chosen.all()
            kept[name], held_out[name] = edges.where(~chosen), edges.where(chosen)
        return replace(self, edges=kept, held_out=held_out)


def joint_graph(
    segments: Sequence[Segment], others: Mapping[str, TopicCounts] | None = None
) -> JointGraph:
    """Join the segments into one graph, which also has the entities of the `others` counts."""
    parts: dict[str, list[pl.Series]] = {}
    known = [{t: c.ids for t, c in counts.items()} for counts in (others or {}).values()]
    for by_type in [segment.ids for segment in segments] + known:
        for entity_type, of_type in by_type.items():
            parts.setdefault(entity_type, []).append(of_type)
    ids = {entity_type: union(*parts[entity_type]) for entity_type in sorted(parts)}
    ids = {entity_type: of_type for entity_type, of_type in ids.items() if len(of_type)}
    edges = {}
    for segment in sorted((s for s in segments if s.edges.height), key=lambda s: s.name):
        types = segment.reader_type, segment.writer_type
        readers = positions(segment.edges["reader"], ids[segment.reader_type])
        writers = positions(segment.edges["writer"], ids[segment.writer_type])
        weights = segment.damped().weights.astype(np.float32)
        edges[segment.name] = JointEdges(types, (readers, writers), weights)
    return JointGraph(ids, edges, {}, {})
