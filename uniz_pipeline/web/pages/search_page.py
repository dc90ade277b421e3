"""The search page, which finds algorithms, papers and entities of any type in any section."""

from collections import Counter
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from uniz_pipeline.errors import UniZError
from uniz_pipeline.queries import documents, overview
from uniz_pipeline.queries.method_names import named_methods, near_methods
from uniz_pipeline.queries.methods import starting_with
from uniz_pipeline.queries.name_search import best_names, match_names
from uniz_pipeline.queries.neighbours import infer
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.related import related
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.dependencies import (
    MAX_DEPTH,
    MAX_TEXT,
    Number,
    RetryingRoute,
    Section,
    Text,
    project_of,
)
from uniz_pipeline.web.render import entity_url, render, url

router = APIRouter(route_class=RetryingRoute)
PAGE, NAMES = 10, 25  # results on a page
BOX, BOX_METHODS = 8, 2  # completions under a search box, and the methods among them
NEAR = 5  # names that are suggested
BRIEF = 4  # names of each type, at least, where all types are shown


@router.get("/search")
def search(
    request: Request,
    q: Text = "",
    name: Annotated[str, Query(alias="section", max_length=MAX_TEXT)] = "",
    type: Text = "",
    since: Number = None,
    until: Number = None,
    topic: Number = None,
    page: Annotated[int, Query(ge=1, le=MAX_DEPTH // PAGE)] = 1,
) -> Response:
    project, q = project_of(request), q.strip()
    sections = overview.sections(project)
    if not q or not sections:
        return RedirectResponse("/")
    if type == "method":
        return RedirectResponse(url(project.section(name or sections[0].name), "methods", text=q))
    found = {section: _kinds(section, q) for section in sections}
    # Stay in the user's section, unless it has no result and another one has.
    section = max(sections, key=lambda e: (bool(found[e] or type), e.name == name))
    kind = type or next((kind for kind, count in found[section].items() if count is None), "")
    values: Row = {"hits": [], "names": [], "beside": [], "more": False, "ranked": False}
    if kind in found[section] and found[section][kind] is None:
        filters = {"since": since, "until": until, "topic": topic}
        values |= _ranked(section, q, kind, page, filters)
    elif type:
        if type not in documents.TABLES:
            section.space.span(type)  # refuses one that it does not have
        names = [r for r in match_names(section, q, page * NAMES + 1) if r["entity_type"] == type]
        values["names"] = names[(page - 1) * NAMES :][:NAMES]
        values["more"] = len(names) > page * NAMES and page < MAX_DEPTH // PAGE
    if not type and page == 1:
        each = max(BRIEF, NAMES // 2 // max(len(found[section]), 1))
        names = match_names(section, q, each)
        values["names"] = [row for row in names if found[section][row["entity_type"]]]
    methods = _methods(section, q) if page == 1 else []
    return render(
        request,
        "search",
        **values,
        section=section,
        q=q,
        found=found,
        type=type,
        kind=kind,
        page=page,
        methods=methods,
        near=[] if methods or values["hits"] or page > 1 else _near(section, q),
        inferred=None if values["beside"] else _inferred(section, q),
    )


@router.get("/search/names")
def completions(request: Request, q: Text, section: Text = "") -> list[Row]:
    """Completions for the app's own boxes. Like its pages, and unlike the API, they have users."""
    project = project_of(request)
    sections = [project.section(section)] if section else overview.sections(project)
    libraries = (each for each in sections if each.kind == "library")
    methods = [
        row | {"section": each.name}
        for each in libraries
        for row in starting_with(each.space, q, BOX_METHODS)
    ]
    return [*methods[:BOX_METHODS], *best_names(sections, q, BOX)][:BOX]


@router.get("/in/{name}/go")
def go(section: Section, type: Text, id: Text) -> Response:
    """Redirect from a completion to its entity's page."""
    return RedirectResponse(entity_url(section, type, id))


def _methods(section: PublishedSection, q: str) -> list[Row]:
    """Return the methods that have just this name."""
    if section.kind != "library":
        return []
    named = named_methods(section.space, q)
    return section.library.search(q, "method", len(named)) if named else []


def _near(section: PublishedSection, q: str) -> list[Row]:
    """Return a few methods whose names are spelled much like the query."""
    return near_methods(section.space, q)[:NEAR] if section.kind == "library" else []


def _kinds(section: PublishedSection, q: str) -> dict[str, int | None]:
    """Return the number of matching names of each type, or None if the index ranks that type."""
    indexed = documents.TABLES if section.kind == "library" else ()
    ranked = [kind for kind in indexed if section.library.search(q, kind, 1, "bm25")]
    # The index knows only whole words, so a type that it does not rank may still match by name.
    named = {row["entity_type"]: row["matches"] for row in match_names(section, q, 1)}
    return dict.fromkeys(ranked) | {t: named[t] for t in sorted(named) if t not in ranked}


def _ranked(
    section: PublishedSection, q: str, kind: str, page: int, filters: dict[str, int | None]
) -> Row:
    hits = documents.search(section, q, kind, page * PAGE + 1, "default", **filters)
    shown = hits[(page - 1) * PAGE :][:PAGE]
    beside = []
    if shown:
        beside = related(section.library.space, f"{kind}:{shown[0][f'{kind}_id']}", 6, "algorithm")
    best = [hit[f"{kind}_id"] for hit in section.library.search(q, kind, 100)]
    query = "SELECT top_topic FROM entity_topics WHERE entity_type = $kind AND entity_id IN $ids"
    found = section.space.ask(f"{query}::VARCHAR[] ORDER BY position", kind=kind, ids=best)
    topics = Counter(row["top_topic"] for row in found)
    chosen = [] if filters["topic"] is None else [filters["topic"]]
    return {
        "ranked": True,
        "hits": documents.with_matches(section, shown, kind, q),
        "more": len(hits) > page * PAGE and page * PAGE < MAX_DEPTH,
        "beside": beside,
        "first": shown[0][f"{kind}_id"] if shown else None,
        "filters": filters,
        "years": section.once(documents.years),
        "topics": list(dict.fromkeys([topic for topic, _ in topics.most_common(12)] + chosen)),
    }


def _inferred(section: PublishedSection, q: str) -> Row | None:
    """Return the query's topics and its nearest entities, which need not have its words."""
    space = section.space
    with suppress(UniZError):  # it knows none of the words
        types = [t for t in space.info["spans"] if t not in space.info["text_types"]]
        near = [infer(space, q, entity_type, 3)[0] for entity_type in types]
        if near:
            neighbours = [row for each in near for row in each["neighbours"]]
            return {"topics": near[0]["main_topics"], "neighbours": neighbours}
    return None
