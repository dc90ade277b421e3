"""Seeded topics: the entities that a user's words and TYPE:ID names stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.terms import tokenise


@dataclass(frozen=True)
class Seed:
    topic: int
    entity_type: str
    entity_id: str


def find_seeds(
    given: Mapping[str, Sequence[str]],
    segments: Sequence[EdgeSource],
    names: pl.DataFrame | None = None,
) -> tuple[list[Seed], list[str]]:
    """Return the seeds of each topic in turn, and the words that name no entity with an edge."""
    seeds, unknown = [], []
    for topic, (label, words) in enumerate(given.items()):
        found = {word: _entities(word, segments, names) for word in words}
        if not any(found.values()):
            raise UniZError(
                f"The graph has none of the seeds of {label}: {', '.join(words)}. "
                "A seed is a word of a text, or TYPE:ID, or TYPE:NAME."
            )
        seeds += [Seed(topic, *entity) for entities in found.values() for entity in entities]
        unknown += [word for word, entities in found.items() if not entities]
    return seeds, unknown


def _entities(
    word: str, segments: Sequence[EdgeSource], names: pl.DataFrame | None
) -> list[tuple[str, str]]:
    entity_type, _, text = word.partition(":")
    of_type = [segment.ids[entity_type] for segment in segments if entity_type in segment.ids]
    if not (of_type and text):
        terms = tokenise(pl.Series([word]), stop_words=()).item()
        texts = [segment for segment in segments if segment.text]
        return [(s.types[1], term) for s in texts for term in terms if term in s.ids[s.types[1]]]
    ids = pl.concat(of_type).unique()
    if text in ids:
        return [(entity_type, text)]
    found = set(ids.filter(ids.str.to_lowercase() == text.lower()))
    if names is not None:
        named = pl.col("value").str.to_lowercase() == text.lower()
        found |= {i for i in names.filter(named, entity_type=entity_type)["entity_id"] if i in ids}
    return [(entity_type, entity_id) for entity_id in sorted(found)]
