"""A library's algorithms and works in full, and search results with the words that matched."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.library_search import LibrarySearch
from uniz_pipeline.queries.method_search import SEARCHED
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.topics.words import pieces

Marked = list[tuple[str, bool]]  # pieces of a text, and whether each matched
TABLES = {"algorithm": "algorithms", "paper": "papers"}
SNIPPET = 300  # characters
CODE_LINES = 2


def current_id(space: Space, id: str) -> str:
    """Return the id that a work has now, given any that it has had. Other texts stay the same."""
    found = space.current_work(id)
    return found["work_id"] if found else id


def algorithm(section: PublishedSection, algorithm_id: str) -> Row:
    found = section.library.space.ask(
        "SELECT * EXCLUDE (position) FROM algorithms WHERE algorithm_id = $id", id=algorithm_id
    )
    if not found:
        raise NotFound(f"No algorithm has the id {algorithm_id}. A search gives ids.")
    return found[0]


def works(section: PublishedSection, ids: Sequence[str]) -> dict[str, Row]:
    """Return the works that have these ids, in that order, each with its paper's details."""
    rows = section.library.space.ask(sql.source("work_details"), ids=list(ids))
    found = {row["work_id"]: row for row in rows}
    return {id: found[id] for id in ids if id in found}


def work(section: PublishedSection, work_id: str) -> Row:
    """Return a work by any id that it has had, with its algorithms if the library has its paper."""
    id = current_id(section.space, work_id)
    if not (found := works(section, [id])):
        raise NotFound(f"No paper or work has the id {work_id}. A search gives ids.")
    own = "SELECT algorithm_id, label, caption, page FROM algorithms WHERE paper_id = $id"
    return found[id] | {"algorithms": section.space.ask(f"{own} ORDER BY position", id=id)}


def current_works(section: PublishedSection, ids: Sequence[str]) -> dict[str, Row]:
    """Return the works that have or had these ids, by their current ones."""
    known = works(section, ids)
    return known | works(section, [current_id(section.space, id) for id in ids if id not in known])


def subjects(section: PublishedSection, ids: Sequence[str]) -> dict[str, Row]:
    """Return the algorithms and works with these ids, by their current ones.

    Each has its work's details, and an `algorithm` that is None for a work.
    """
    query = "SELECT algorithm_id, paper_id, label, caption FROM algorithms WHERE algorithm_id IN"
    rows = section.library.space.ask(f"{query} $ids::VARCHAR[]", ids=list(ids))
    algorithms, found = {row["algorithm_id"]: row for row in rows}, {}
    known = works(section, [*ids, *(row["paper_id"] for row in rows)])
    for id in dict.fromkeys(ids):
        own = algorithms.get(id)
        details = known.get(own["paper_id"] if own else id) or work(section, id)
        found[id if own else details["work_id"]] = details | {"algorithm": own}
    return found


def citing(section: PublishedSection, ids: Sequence[str], k: int, offset: int = 0) -> list[Row]:
    """Return k papers that cite all of these works, each with its sentences that do."""
    return section.space.ask(sql.source("citing_sentences"), works=list(ids), k=k, offset=offset)


def years(section: PublishedSection) -> Row:
    return section.space.ask("SELECT min(year) AS since, max(year) AS until FROM papers")[0]


def search(
    section: PublishedSection,
    text: str,
    kind: str,
    k: int,
    ranking: str = "default",
    *,
    since: int | None = None,
    until: int | None = None,
    topic: int | None = None,
) -> list[Row]:
    """Search a library, among the documents of some years or of one main topic if asked."""
    library, allowed = section.library, None
    if topic is not None and topic >= section.space.info["topics"]:
        raise NotFound(f"{section.name} has no topic {topic}.")
    if (since, until, topic) != (None, None, None):
        year, main_topic = section.once(_facets)[kind]
        allowed = np.ones(len(year), bool)
        if since is not None:
            allowed &= year >= since
        if until is not None:
            allowed &= year <= until
        if topic is not None:
            allowed &= main_topic == topic
    return library.search(text, kind, k, ranking, allowed)


def _facets(section: PublishedSection) -> dict[str, NDArray[np.float64]]:
    """Return each document's year and main topic; NaN where it has none."""
    found = {}
    for kind, table in TABLES.items():
        rows = section.space.ask(
            f"SELECT year, top_topic FROM {table} AS d LEFT JOIN entity_topics "
            f"ON entity_type = $kind AND entity_id = {kind}_id ORDER BY d.position",
            kind=kind,
        )
        found[kind] = rows
    found["method"] = section.space.ask(
        f"SELECT year, top_topic FROM {SEARCHED} LEFT JOIN entity_topics "
        "ON entity_type IN ('paper', 'work') AND entity_id = work_id ORDER BY searched.position"
    )
    return {
        kind: np.array([[row[c] for row in rows] for c in ("year", "top_topic")], float)
        for kind, rows in found.items()
    }


def with_matches(section: PublishedSection, hits: list[Row], kind: str, text: str) -> list[Row]:
    """Add to each hit its caption, title, a snippet and lines of its code, as Marked texts."""
    library = section.library
    mark = partial(_marked, library, set(library.words(text)))
    about = "synopsis AS about, body" if kind == "algorithm" else "abstract AS about, '' AS body"
    texts = library.space.ask(
        f"SELECT {kind}_id AS id, {about} FROM {TABLES[kind]} "
        f"WHERE list_contains($ids::VARCHAR[], {kind}_id)",
        ids=[hit[f"{kind}_id"] for hit in hits],
    )
    by_id = {row["id"]: row for row in texts}
    for hit in hits:
        own = by_id[hit[f"{kind}_id"]]
        lines = [line.strip()[:SNIPPET] for line in own["body"].splitlines()]
        hit["marked_caption"] = mark(hit["caption"] or hit.get("label") or "")
        hit["marked_title"] = mark(hit["title"])
        hit["snippet"] = _around_match(mark((own["about"] or "")[:5000]))
        hit["lines"] = [line for line in map(mark, lines) if any(m for _, m in line)][:CODE_LINES]
    return hits


def _marked(library: LibrarySearch, words: set[str], text: str) -> Marked:
    """Mark the words of a text whose stems are in `words`, so `clustered` for `clustering`."""
    parts = list(filter(None, pieces(text)))
    matched = {part: any(w in words for w in library.words(part)) for part in set(parts)}
    return [(part, matched[part]) for part in parts]


def _around_match(parts: Marked) -> Marked:
    """Cut a marked text down to a snippet that holds its first match."""
    ends = np.cumsum([len(piece) for piece, _ in parts])
    first = next((end for end, (_, matched) in zip(ends, parts, strict=True) if matched), 0)
    start = first - SNIPPET // 4 if first > SNIPPET * 3 // 4 else 0
    low, high = map(int, np.searchsorted(ends, [start, start + SNIPPET]))
    gap = [("…", False)]
    return gap * (low > 0) + parts[low:high] + gap * (high < len(parts))
