"""The one search box: algorithms, papers and entities of every type, in every section."""

from collections import Counter
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from uniz_pipeline.errors import UniZError
from uniz_pipeline.queries import documents, overview
from uniz_pipeline.queries.edition import Edition
from uniz_pipeline.queries.name_search import match_names
from uniz_pipeline.queries.related import related
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.asking import MAX_DEPTH, Number, Retrying, Section, Text, project_of
from uniz_pipeline.web.render import entity_url, render

router = APIRouter(route_class=Retrying)
PAGE, NAMES = 10, 25  # results on a page
BRIEF = 4  # names of each type, at least, where all types are shown


@router.get("/search")
def search(
    request: Request,
    q: Text = "",
    section: Text = "",
    type: Text = "",
    since: Number = None,
    until: Number = None,
    topic: Number = None,
    page: Annotated[int, Query(ge=1, le=MAX_DEPTH // PAGE)] = 1,
) -> Response:
    project, q = project_of(request), q.strip()
    editions = overview.editions(project)
    if not q or not editions:
        return RedirectResponse("/")
    found = {edition: _kinds(edition, q) for edition in editions}
    # The section that the user was in, unless only another one has anything.
    edition = max(editions, key=lambda e: (bool(found[e] or type), e.name == section))
    kind = type or next((kind for kind, count in found[edition].items() if count is None), "")
    values: Row = {"hits": [], "names": [], "beside": [], "more": False, "ranked": False}
    if kind in found[edition] and found[edition][kind] is None:
        filters = {"since": since, "until": until, "topic": topic}
        values |= _ranked(edition, q, kind, page, filters)
    elif type:
        if type not in documents.TABLES:
            edition.space.span(type)  # refuses one that it does not have
        names = [r for r in match_names(edition, q, page * NAMES + 1) if r["entity_type"] == type]
        values["names"] = names[(page - 1) * NAMES :][:NAMES]
        values["more"] = len(names) > page * NAMES and page < MAX_DEPTH // PAGE
    if not type and page == 1:
        each = max(BRIEF, NAMES // 2 // max(len(found[edition]), 1))
        names = match_names(edition, q, each)
        values["names"] = [row for row in names if found[edition][row["entity_type"]]]
    return render(
        request,
        "search",
        **values,
        edition=edition,
        q=q,
        found=found,
        type=type,
        kind=kind,
        page=page,
        inferred=None if values["beside"] else _inferred(edition, q),
    )


@router.get("/in/{name}/go")
def go(edition: Section, type: Text, id: Text) -> Response:
    """Where a completion leads."""
    return RedirectResponse(entity_url(edition, type, id))


def _kinds(edition: Edition, q: str) -> dict[str, int | None]:
    """The types that have a match, with how many; rankings have no end, and so no number."""
    indexed = documents.TABLES if edition.kind == "library" else ()
    ranked = [kind for kind in indexed if edition.library.search(q, kind, 1, "bm25")]
    # The index knows only whole words, so a type that it does not rank may still match by name.
    named = {row["entity_type"]: row["matches"] for row in match_names(edition, q, 1)}
    return dict.fromkeys(ranked) | {t: named[t] for t in sorted(named) if t not in ranked}


def _ranked(edition: Edition, q: str, kind: str, page: int, filters: dict[str, int | None]) -> Row:
    hits = documents.search(edition, q, kind, page * PAGE + 1, "default", **filters)
    shown = hits[(page - 1) * PAGE :][:PAGE]
    beside = []
    if shown:
        beside = related(edition.library, f"{kind}:{shown[0][f'{kind}_id']}", 6, "algorithm")
    best = [hit[f"{kind}_id"] for hit in edition.library.search(q, kind, 100)]
    topics = Counter(row["top_topic"] for row in edition.space.with_ids(best, [kind]))
    chosen = [] if filters["topic"] is None else [filters["topic"]]
    return {
        "ranked": True,
        "hits": documents.with_matches(edition, shown, kind, q),
        "more": len(hits) > page * PAGE and page * PAGE < MAX_DEPTH,
        "beside": beside,
        "filters": filters,
        "years": edition.once(documents.years),
        "topics": list(dict.fromkeys([topic for topic, _ in topics.most_common(12)] + chosen)),
    }


def _inferred(edition: Edition, q: str) -> Row | None:
    """Where the words fall in the topic space, which finds things that do not have them."""
    space = edition.space
    with suppress(UniZError):  # it knows none of the words
        types = [t for t in space.info["spans"] if t not in space.info["text_types"]]
        near = {entity_type: space.infer(q, entity_type, 3)[0] for entity_type in types}
        for first in near.values():
            neighbours = [row for each in near.values() for row in each["neighbours"]]
            return {"topics": first["main_topics"], "neighbours": neighbours}
    return None
