"""Finding the algorithms, works and methods that address the same problem as given ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from heapq import merge

import numpy as np

from uniz_pipeline import sql
from uniz_pipeline.english import counted
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.queries.answers import Asking
from uniz_pipeline.queries.baselines import baselines
from uniz_pipeline.queries.ids import Texts, listed
from uniz_pipeline.queries.merging import MAX_ASKED, MERGED, merged, with_share
from uniz_pipeline.queries.space import WORK_TYPES, Row, Space, check_k
from uniz_pipeline.queries.work_names import work_called
from uniz_pipeline.ranking.question import Given, Question, given_entities
from uniz_pipeline.ranking.rows import Rows

KINDS = ("algorithm", "work", "method")
OF_METHOD = ("method_id", "name", "long_form")
KEYS = ("type", "algorithm_id", "work_id", "paper_id", "title", "caption", "score", "why")
DETAILS = {
    "algorithm": "SELECT algorithm_id AS id, algorithm_id, paper_id AS work_id, paper_id, title, "
    "caption, mentions FROM algorithms JOIN papers USING (paper_id)",
    "work": "SELECT work_id AS id, work_id, paper_id, title FROM works",
}


def related(space: Space, asked: Texts, k: int = 10, kind: str | None = None) -> list[Row]:
    """Return the k algorithms and works that are most related to some ids, titles or names."""
    if kind not in (None, *KINDS):
        raise UniZError(f"Related things are of no type `{kind}`. {suggest(str(kind), KINDS)}")
    check_k(k)
    if not 0 < len(texts := list(dict.fromkeys(listed(asked)))) <= MAX_ASKED:
        raise UniZError(f"Ask about 1 to {MAX_ASKED} papers at a time.")
    part = "method_id" if kind == "method" else "algorithm_id"  # a work may have several
    found = {(own["work_id"], own.get(part) or ""): own for own in _subjects(space, texts)}
    subjects = [found[key] for key in sorted(found)]
    if kind == "method":
        of_works = zip(subjects, _ranked(space, subjects, MERGED, "work"), strict=True)
        lists = [baselines(space, own, rows) for own, rows in of_works]
    else:
        lists = _ranked(space, subjects, MERGED if subjects[1:] else k, kind)
    rows = lists[0]
    if subjects[1:]:
        titles, works = [own["title"] for own in subjects], {own["work_id"] for own in subjects}
        rows = merged(titles, lists, lambda row: (row.get("algorithm_id"), row["work_id"]))
        rows = [row for row in rows if row["work_id"] not in works]
    return _answers(space, rows[:k])


def builds_on(space: Space, asked: str, k: int) -> list[Row]:
    """Return the works that a paper cites most, first those where it speaks of the algorithm."""
    (own,) = _subjects(space, [asked])
    mentions = own.get("mentions") or []
    return space.ask(sql.source("related_cited"), paper=own["work_id"], mentions=mentions, k=k)


def _subjects(space: Space, texts: Sequence[str]) -> list[Row]:
    """Return the algorithm, work or method that each text stands for."""
    ids = {text: re.sub("^(?:algorithm|paper|work):", "", text) for text in texts}
    by_id = _details(space, "work", list(ids.values()))
    by_id |= _details(space, "algorithm", [id for id in ids.values() if id not in by_id])
    return [by_id.get(id) or work_called(space, text) for text, id in ids.items()]


def _details(space: Space, kind: str, ids: list[str]) -> dict[str, Row]:
    query = f"FROM ({DETAILS[kind]}) WHERE id IN (SELECT unnest($ids::VARCHAR[]))"
    return {row["id"]: row for row in space.ask(query, ids=ids)} if ids else {}


def _ranked(space: Space, subjects: Sequence[Row], k: int, kind: str | None) -> list[list[Row]]:
    """Return the k best results of each subject. Each has the work of that as its `subject`."""
    givens = [_given(space, own) for own in subjects]
    parts: list[list[list[Row]]] = [[] for _ in subjects]
    for each in [kind] if kind else DETAILS:
        if each != "work" and each not in space.info["spans"]:
            continue
        question = Question("related", "work", each)
        lists = [Asking(space, question, g, is_entity=True).rows(k) if g else [] for g in givens]
        details = _details(space, each, list({row["entity_id"] for rows in lists for row in rows}))
        for own, part, rows in zip(subjects, parts, lists, strict=True):
            about = {"type": each, "subject": own["work_id"]}
            part.append([row | details[row["entity_id"]] | about for row in rows])
    return [list(merge(*part, key=lambda row: -row["score"]))[:k] for part in parts]


def _given(space: Space, own: Row) -> Given | None:
    """Start from a work's edges. An algorithm adds its words to those of its paper."""
    graph, hidden = space.ranker.graph, space.ranker.hidden
    works = space.with_ids([own["work_id"]], WORK_TYPES)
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


def _answers(space: Space, rows: list[Row]) -> list[Row]:
    """Add the sentences that cite each row's work together with its subject's."""
    if not rows:
        return []
    works, others = ([row[key] for row in rows] for key in ("subject", "work_id"))
    pairs = space.ask(sql.source("related_sentences"), works=works, others=others)
    cited = {(pair["subject"], pair["other"]): pair for pair in pairs}
    return [_answer(row, cited[row["subject"], row["work_id"]]) for row in rows]


def _answer(row: Row, cited: Row) -> Row:
    """Return a result as it is shown. Papers that name or cite the two together are its reason."""
    why, quotes = row["why"], cited["quotes"]
    if row.get("together"):
        why = f"They are named in one sentence in {counted(row['together'], 'paper')}."
        quotes = row["quotes"]
    elif cited["papers"]:
        who = "Their papers" if row["type"] == "algorithm" else "They"
        why = f"{who} are cited together in {counted(cited['papers'], 'paper')}"
        named = ":" if cited["papers"] == 1 else ", such as"
        why = f'{why}{named} "{cited["title"]}".' if cited["title"] else f"{why}."
    row = with_share(row | {"why": why})
    answer = {key: row.get(key) for key in KEYS}
    answer |= {key: row[key] if row["type"] == "method" else None for key in OF_METHOD}
    return answer | {"sentences": [quote["sentence"] for quote in quotes], "quotes": quotes}
