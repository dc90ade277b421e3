"""Finding the algorithms and works that address the same problem as a given one."""

from dataclasses import replace
from heapq import merge

import numpy as np

from uniz_pipeline import sql
from uniz_pipeline.english import counted
from uniz_pipeline.errors import NotFound, UniZError, suggest
from uniz_pipeline.queries.answers import Asking
from uniz_pipeline.queries.space import Row, Space, check_k
from uniz_pipeline.ranking.question import Given, Question, given_entities
from uniz_pipeline.ranking.rows import Rows

KINDS = ("algorithm", "work")
KEYS = ("type", "algorithm_id", "work_id", "paper_id", "title", "caption", "score", "why")
WORKS = ("paper", "work")
DETAILS = {
    "work": "SELECT work_id AS id, work_id, paper_id, title FROM works",
    "algorithm": "SELECT algorithm_id AS id, algorithm_id, paper_id AS work_id, paper_id, title, "
    "caption FROM algorithms JOIN papers USING (paper_id)",
}


def related(space: Space, asked: str, k: int = 10, kind: str | None = None) -> list[Row]:
    """Return the k algorithms and works that are most related to an id or a title, with why."""
    if kind not in (None, *KINDS):
        raise UniZError(f"Related things are of no type `{kind}`. {suggest(str(kind), KINDS)}")
    check_k(k)
    own, lists = _find(space, asked), []
    if (given := _given(space, own)) is None:
        return []
    for each in [kind] if kind else KINDS:
        if each == "work" or each in space.info["spans"]:
            asking = Asking(space, Question("related", "work", each), given, is_entity=True)
            lists.append(_detailed(space, each, asking.rows(k)))
    best = list(merge(*lists, key=lambda row: -row["score"]))[:k]
    pairs = {"work": own["work_id"], "others": [row["work_id"] for row in best]}
    together = {row["work_id"]: row for row in space.ask(sql.source("related_sentences"), **pairs)}
    return [_with_citations(row, together.get(row["work_id"])) for row in best]


def builds_on(space: Space, asked: str, k: int) -> list[Row]:
    """Return the works that a paper cites most, first those where it speaks of the algorithm."""
    own = _find(space, asked)
    mentions = own.get("mentions") or []
    return space.ask(sql.source("related_cited"), paper=own["work_id"], mentions=mentions, k=k)


def _find(space: Space, asked: str) -> Row:
    kind, _, rest = asked.partition(":")
    text = rest if kind in ("algorithm", "paper", "work") and rest else asked
    for query in (
        "SELECT *, paper_id AS work_id FROM algorithms WHERE algorithm_id = $text",
        "FROM works WHERE work_id = $text",
        "FROM works WHERE lower(title) = lower($text) ORDER BY cited_by DESC, work_id",
    ):
        if found := space.ask(query, text=text):
            return found[0]
    raise NotFound(
        f"No algorithm, paper or work has the id or title {text}. `uniz search` gives ids."
    )


def _given(space: Space, own: Row) -> Given | None:
    """Start from a work's edges. An algorithm adds its words to those of its paper."""
    graph, hidden = space.ranker.graph, space.ranker.hidden
    works = space.with_ids([own["work_id"]], WORKS)
    if not works:  # it has no edge
        return None
    given = given_entities(graph, "work", np.array([works[0]["position"]]), hidden, "algorithm")
    groups = dict(given.groups)
    for algorithm in space.with_ids([own.get("algorithm_id", "")], ["algorithm"]):
        if {"paper_term", "algorithm_term"} <= graph.hops.keys():
            words = graph.links("algorithm_term").take(np.array([algorithm["position"]]))
            papers = groups["paper_term"]
            groups["paper_term"] = replace(papers, rows=Rows.total([papers.rows, words], 1))
    return replace(given, groups=groups)


def _detailed(space: Space, kind: str, rows: list[Row]) -> list[Row]:
    ids = [row["entity_id"] for row in rows]
    found = space.ask(f"FROM ({DETAILS[kind]}) WHERE id IN $ids::VARCHAR[]", ids=ids)
    details = {row["id"]: row for row in found}
    return [row | details[row["entity_id"]] | {"type": kind} for row in rows]


def _with_citations(row: Row, together: Row | None) -> Row:
    """Add the sentences that cite the two. Papers that cite them together are the best reason."""
    answer: Row = {key: row.get(key) for key in KEYS} | {
        "sentences": together["sentences"] if together else []
    }
    if together and together["papers"]:
        who = "Their papers" if row["type"] == "algorithm" else "They"
        why = f"{who} are cited together in {counted(together['papers'], 'paper')}"
        named = "" if together["papers"] == 1 else ", such as"
        answer["why"] = (
            f'{why}{named or ":"} "{together["title"]}".' if together["title"] else f"{why}."
        )
    return answer
