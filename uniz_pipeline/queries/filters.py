"""Limiting a list to what has some attributes, is among some ids, or is not among others."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.queries.ids import Texts, is_one, listed, stored_ids
from uniz_pipeline.queries.space import Space
from uniz_pipeline.ranking.question import Filter, Given
from uniz_pipeline.ranking.rows import Ints, Mask

# Texts of the form ATTRIBUTE=VALUE, or each attribute's value or values.
Where: TypeAlias = Texts | Mapping[str, Any]
MAX_AMONG = 1000  # all of them are scored
OF_EVENTS = ("user", "query", "page", "term")  # the types of a log that are no attributes


@dataclass(frozen=True)
class Conditions:
    """What a list is limited to, as a question gives it."""

    where: Where = ()
    among: Texts | None = None
    exclude: Texts = ()

    def __bool__(self) -> bool:
        return bool(self.where or listed(self.exclude)) or self.among is not None

    def on(self, space: Space, entity_type: str) -> Filter | None:
        """Return the filter for results of a type. An unknown or private id matches nothing."""
        if not self:
            return None
        passes, depth = np.ones(space.ranker.graph.size, bool), 0
        if self.among is not None:
            if len(ids := listed(self.among)) > MAX_AMONG:
                raise UniZError(f"`among` takes at most {MAX_AMONG:,} ids, not {len(ids):,}.")
            among = _positions(space, entity_type, ids)
            passes, depth = space.ranker.graph.marked(among), len(among)
        for attribute, values in _by_attribute(space, entity_type, self.where).items():
            passes &= _having(space, entity_type, attribute, values)
        passes[_positions(space, entity_type, listed(self.exclude))] = False
        return Filter(passes, bool(self.where) or self.among is not None, depth)

    def ask_for_seen(self, given: Given) -> bool:
        """Return whether `among` names something that the asker has, and would be skipped."""
        if self.among is None or given.only is None:
            return False
        return bool(given.only.passes[given.skipped.columns].any())


NO_CONDITIONS = Conditions()


def attributes(space: Space, entity_type: str) -> list[str]:
    """Return the types by which entities of this one can be filtered."""
    graph, types = space.ranker.graph, space.info["spans"]
    if space.floor.person:  # only what the catalogue says, since the rest is what people did
        return [t for t in types if t not in OF_EVENTS and entity_type == "page"]
    return [t for t in types if graph.checkable(graph.walked_as(t), graph.walked_as(entity_type))]


def _by_attribute(space: Space, entity_type: str, where: Where) -> dict[str, list[str]]:
    """Return the values that are asked of each attribute, under the name of its type."""
    known, values = attributes(space, entity_type), defaultdict[str, list[str]](list)
    for name, own in _pairs(where):
        # An attribute may be spelled as its column is: "Range Name" for range_name.
        alike = [name] if name in known else [t for t in known if _letters(t) == _letters(name)]
        if not alike:
            hint = suggest(name, known) if known else _why_none(space, entity_type)
            raise UniZError(f"The type {entity_type} has no attribute `{name}`. {hint}")
        values[alike[0]] += own
    return values


def _why_none(space: Space, entity_type: str) -> str:
    if space.floor.person:
        return "In a log only pages have any: the columns under the catalogue's `attributes`."
    return f"An attribute is a type that has edges to {entity_type}, and there is none."


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _pairs(where: Where) -> list[tuple[str, list[str]]]:
    if isinstance(where, Mapping):
        return [(name, _values(values)) for name, values in where.items()]
    parts = [text.partition("=") for text in listed(where)]
    if bare := [name for name, equals, _ in parts if not equals]:
        raise UniZError(f"Write the condition `{bare[0]}` as ATTRIBUTE=VALUE.")
    return [(name.strip(), [value]) for name, _, value in parts]


def _values(values: Any) -> list[str]:
    return [str(each) for each in ([values] if is_one(values) else values) if each is not None]


def _having(space: Space, entity_type: str, attribute: str, values: Sequence[str]) -> Mask:
    """Mark the entities that have an edge to any of these values: an id, or else a name."""
    by_id, graph = space.spelled(attribute, values), space.ranker.graph
    found = [position for position in by_id if position is not None]
    if others := [value.strip() for value, at in zip(values, by_id, strict=True) if at is None]:
        found += space.called(attribute, others)
    hops = graph.checkable(graph.walked_as(attribute), graph.walked_as(entity_type))
    ends = (graph.links(hop.name).take(np.array(found, np.intp)).columns for hop in hops)
    return graph.marked(np.concatenate([np.empty(0, np.int32), *ends]))


def _positions(space: Space, entity_type: str, texts: Sequence[str]) -> Ints:
    ids = set(filter(None, stored_ids(space, entity_type, texts)))
    found = space.positions(ids).items()
    return np.array([position for (type, _), position in found if type == entity_type], np.intp)
