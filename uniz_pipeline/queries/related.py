"""Finding the algorithms and works that address the same problem as a given one."""

from functools import partial

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.library_search import LibrarySearch
from uniz_pipeline.queries.paging import paged
from uniz_pipeline.queries.space import Row, check_k, cosine

KINDS = ("algorithm", "work")
KEYS = ("type", "algorithm_id", "work_id", "paper_id", "title", "caption")
OWN_CITATION = "its paper cites it"
CANDIDATES = 200
# The work that is co-cited most scores 1. These are the top scores for the two weaker signs:
# likeness in words and topics, and being cited by the paper that was asked about.
ALIKE, CITED = 0.7, 0.5


def related(library: LibrarySearch, asked: str, k: int = 10, kind: str | None = None) -> list[Row]:
    """Return the k algorithms and works that are most related to an id or a title, with why."""
    if kind not in (None, *KINDS):
        raise UniZError(f"Related things are of no type `{kind}`. {suggest(str(kind), KINDS)}")
    check_k(k)
    own = _find(library, asked)
    best = paged(partial(_best, library, own, kind), _identity, CANDIDATES, k)
    pairs = {"work": own["work_id"], "others": [row["work_id"] for row in best]}
    together = library.space.ask(sql.source("related_sentences"), **pairs)
    sentences = {row["work_id"]: row["sentences"] for row in together}
    return [
        {key: row.get(key) for key in KEYS}
        | {"score": round(row["score"], 6), "why": row["why"]}
        | {"sentences": sentences.get(row["work_id"], row.get("sentences", []))}
        for row in best
    ]


def _best(library: LibrarySearch, own: Row, kind: str | None, k: int) -> list[Row]:
    works = _works(library, own, k)
    found = [] if kind == "algorithm" else works
    if kind != "work":
        found = [*_algorithms(library, own, works, k), *found]
    return sorted(found, key=lambda row: -row["score"])[:k]


def _identity(row: Row) -> tuple[str | None, str]:
    return row.get("algorithm_id"), row["work_id"]


def _find(library: LibrarySearch, asked: str) -> Row:
    kind, _, rest = asked.partition(":")
    text = rest if kind in ("algorithm", "paper", "work") and rest else asked
    for query in (
        "SELECT *, paper_id AS work_id FROM algorithms WHERE algorithm_id = $text",
        "FROM works WHERE work_id = $text",
        "FROM works WHERE lower(title) = lower($text) ORDER BY cited_by DESC, work_id",
    ):
        if found := library.space.ask(query, text=text):
            return found[0]
    raise NotFound(
        f"No algorithm, paper or work has the id or title {text}. `uniz search` gives ids."
    )


def _works(library: LibrarySearch, own: Row, k: int) -> list[Row]:
    """Return the works cited with this one, and those that it cites, which a new paper has too."""
    ask, works = library.space.ask, {}
    mentions = own.get("mentions") or []
    cited = ask(sql.source("related_cited"), paper=own["work_id"], mentions=mentions, k=k)
    for row in cited:
        score = CITED * row["weight"] / cited[0]["weight"]
        works[row["work_id"]] = row | {"type": "work", "score": score, "why": OWN_CITATION}
    for row in ask(sql.source("related_works"), work=own["work_id"], k=k):
        why = f"cited with it in {row['papers']} paper{'s' * (row['papers'] != 1)}"
        why += ", and in its cluster" * row["same_cluster"]
        if row["score"] >= works.get(row["work_id"], row)["score"]:
            works[row["work_id"]] = row | {"type": "work", "why": why}
    return list(works.values())


def _algorithms(library: LibrarySearch, own: Row, works: list[Row], k: int) -> list[Row]:
    """Return other papers' algorithms that are alike in words, or are in related `works`."""
    space = library.space
    if not library.indexes["algorithm"].size:
        return []
    paper = space.ask("FROM papers WHERE paper_id = $id", id=own["work_id"])
    about = [own.get("caption"), own.get("synopsis"), own.get("title")]
    about += [paper[0]["title"], paper[0]["abstract"]] if paper else []
    words = library.words(" ".join(filter(None, about)))[:300]
    terms = {word: words.count(word) ** 0.5 for word in words}
    alike, _ = library.indexes["algorithm"].bm25(terms)
    papers = space.arrays["algorithm_papers"]
    if paper:
        alike[papers == paper[0]["position"]] = 0
    alike /= max(alike.max(), 1e-9)
    by_paper = {work["paper_id"]: work for work in works if work["paper_id"]}
    linked = "SELECT position FROM algorithms WHERE list_contains($papers::VARCHAR[], paper_id)"
    # Likeness is at most 1, so a bonus of 2 puts the related works' algorithms first.
    alike[[row["position"] for row in space.ask(linked, papers=list(by_paper))]] += 2
    rows = library.hits("algorithm", alike, k)

    entities = [own.get("algorithm_id") or own["work_id"], *(row["algorithm_id"] for row in rows)]
    placed = space.with_ids(entities, ("algorithm", "paper", "work"))
    vectors = {row["entity_id"]: space.vectors[row["position"]] for row in placed}
    for row in rows:
        a, b = vectors.get(entities[0]), vectors.get(row["algorithm_id"])
        topical = 0.0 if a is None or b is None else cosine(a, b)
        work = by_paper.get(row["paper_id"])
        likeness = ALIKE * (row["score"] - 2 * bool(work)) * (1 + topical) / 2
        why = "alike in words" + " and in topics" * (topical >= 0.5)
        row |= {"type": "algorithm", "work_id": row["paper_id"], "score": likeness, "why": why}
        if work:
            either = 1 - (1 - likeness) * (1 - work["score"])
            row |= {"score": either, "why": work["why"], "sentences": work.get("sentences", [])}
    return rows
