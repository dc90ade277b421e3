"""Finding entities by a part of their names: all of them for the web app, or only public ones."""

from collections.abc import Sequence

import numpy as np

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.project.user_names import may_name_users
from uniz_pipeline.queries.filters import attributes
from uniz_pipeline.queries.name_index import NameIndex, words_of
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import NAMING, Row, Space, check_k
from uniz_pipeline.ranking.rows import Mask


def complete(section: PublishedSection, prefix: str, type: str | None, k: int) -> list[Row]:
    """Return the k best completions of a type. They may be shown to anybody."""
    check_k(k)
    if type is not None and _may_be_users(section, type):
        raise UniZError(f"Completions are for anybody to see, so they never list the type {type}.")
    public = [each for each in section.space.info["spans"] if not _may_be_users(section, each)]
    if type is not None and type not in public:
        raise UniZError(f"No entity is of type {type}. {suggest(type, public)}")
    types = [type] if type else [each for each in public if _is_item(section, each)]
    space, words, found = section.space, words_of(prefix), []
    for each in types:
        index = _index(space, each)
        tiers = [index.starting(words), index.with_prefixes(words)]
        # An item's id means that item, but a short query is no better for being typed in full.
        is_text = each == "query" or each in space.info["text_types"]
        found += _best(space, each, [_with_id(space, each, "" if is_text else prefix), *tiers], k)
    return [{key: row[key] for key in (*NAMING, "edges")} for row in _in_turns(found)[:k]]


def complete_in_all(sections: Sequence[PublishedSection], prefix: str, k: int) -> list[Row]:
    """Return the k best completions of all sections, which take turns."""
    ranked: list[tuple[int, Row]] = [
        (rank, row | {"section": section.name})
        for section in sections
        for rank, row in enumerate(complete(section, prefix, None, k))
    ]
    return [row for _, row in sorted(ranked, key=lambda each: (each[0], -each[1]["edges"]))[:k]]


def _may_be_users(section: PublishedSection, entity_type: str) -> bool:
    """Go by the type's name, unless it is a catalogue's attribute, such as a cable's `device`."""
    is_public = section.kind == "log" and entity_type in attributes(section.space, "page")
    return not is_public and may_name_users(entity_type)


def _is_item(section: PublishedSection, entity_type: str) -> bool:
    """Return whether a type is completed though nobody has named it."""
    if section.kind != "graph":
        return section.kind == "library" or entity_type in ("query", "page")
    # Whatever it is called, a type that only ever chooses others may be people.
    info = section.space.info
    return any(
        entity_type == writer != reader or (entity_type == reader and writer in info["text_types"])
        for reader, writer in info["segments"].values()
    )


def match_names(section: PublishedSection, text: str, k: int) -> list[Row]:
    """Return the k best matches of each type, users too: whole names, whole words, prefixes."""
    space, words, found = section.space, words_of(text), []
    for each in space.info["spans"]:
        index = _index(space, each)
        is_whole = index.equal(words) | _with_id(space, each, text)
        found += _best(
            space, each, [is_whole, index.with_words(words), index.with_prefixes(words)], k
        )
    return sorted(found, key=lambda row: (row["tier"], -row["edges"], row["position"]))


def best_names(sections: Sequence[PublishedSection], text: str, k: int) -> list[Row]:
    """Return the k best matches of all sections, users too."""
    found = [row | {"section": s.name} for s in sections for row in match_names(s, text, k)]
    keys = ("section", *NAMING, "edges")
    return [{key: row[key] for key in keys} for row in _in_turns(found)[:k]]


def _in_turns(found: list[Row]) -> list[Row]:
    """Order matches so that types take turns, or terms would fill the list."""
    return sorted(found, key=lambda row: (row["tier"] > 0, row["rank"], row["tier"], -row["edges"]))


def _index(space: Space, entity_type: str) -> NameIndex:
    return space.kept((NameIndex, entity_type), lambda: NameIndex(space, entity_type))


def _with_id(space: Space, entity_type: str, text: str) -> Mask:
    (position,) = space.spelled(entity_type, [text.strip()])
    return np.asarray(
        _index(space, entity_type).positions == (-1 if position is None else position)
    )


def _best(space: Space, entity_type: str, tiers: Sequence[Mask], k: int) -> list[Row]:
    """Return the first k of a type, tier by tier, each with its `tier`, `rank` and `matches`."""
    positions, best = _index(space, entity_type).positions, list[tuple[int, int]]()
    taken = np.zeros(len(positions), bool)
    for tier, matches in enumerate(tiers):
        best += [(tier, at) for at in positions[matches & ~taken][: k - len(best)].tolist()]
        taken |= matches
    rows, count = space.entities([position for _, position in best]), int(taken.sum())
    return [
        row | {"tier": tier, "rank": rank, "matches": count}
        for rank, ((tier, _), row) in enumerate(zip(best, rows, strict=True), 1)
    ]
