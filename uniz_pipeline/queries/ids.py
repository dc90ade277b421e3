"""From the ids that a question gives to the ids that are stored."""

from collections.abc import Sequence
from typing import TypeAlias

from uniz_pipeline.queries.space import Space

Texts: TypeAlias = str | Sequence[str]


def listed(texts: Texts | None) -> list[str]:
    """Return one text or several as a list. A program may also give an id as a number."""
    if texts is None:
        return []
    return [str(each) for each in ([texts] if isinstance(texts, str | int) else texts)]


def stored_ids(space: Space, entity_type: str, texts: Sequence[str]) -> list[str | None]:
    """Return the id that each ID or TYPE:ID would be stored under, or None if it would not be."""
    mark = f"{entity_type}:"
    marked = space.positions([text for text in texts if text.startswith(mark)])
    ids = [text if (entity_type, text) in marked else text.removeprefix(mark) for text in texts]
    return normalised(space, entity_type, ids)


def normalised(space: Space, entity_type: str, texts: Sequence[str]) -> list[str | None]:
    """Spell a log's pages or queries as it stores them. Other ids stay as they are."""
    if not space.floor.person or entity_type not in ("page", "query"):
        return list(texts)
    # A stored id is its own spelling, and normalising takes as long as the rest of a question.
    known = space.positions(texts)
    if not (others := [text for text in texts if (entity_type, text) not in known]):
        return list(texts)
    import polars as pl  # it would add half to the time of a command that does not need it

    from uniz_pipeline.logs.readers import normalise_pages, normalise_queries

    normalise = normalise_pages if entity_type == "page" else normalise_queries
    spelled = dict(zip(others, normalise(pl.Series(others, dtype=pl.String)), strict=True))
    return [spelled.get(text, text) for text in texts]
