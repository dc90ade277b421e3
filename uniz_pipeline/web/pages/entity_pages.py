"""An entity's page, and the comparison of two."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response

from uniz_pipeline.english import plural
from uniz_pipeline.errors import NotFound, UniZError
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.name_search import best_names
from uniz_pipeline.queries.neighbours import similar
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Row
from uniz_pipeline.queries.work_names import as_entity
from uniz_pipeline.web.dependencies import MAX_DEPTH, PageNumber, RetryingRoute, Section, Text
from uniz_pipeline.web.render import Paged, render

router = APIRouter(route_class=RetryingRoute)
LISTED, PAGE = 6, 50  # of each list on an entity's page, and on the list's own


@router.get("/in/{name}/entity")
def entity(request: Request, section: Section, id: Text) -> Response:
    space = section.space
    found = space.find(id)
    key = _key(found)
    return render(
        request,
        "entity",
        section=section,
        entity=found,
        key=key,
        edges=len(space.edges_of(found)),  # those that may be shown
        explained=explain(space, key, LISTED)[0],
        neighbours={t: similar(space, key, t, LISTED + 1) for t in space.info["spans"]},
        recommended={t: ask(LISTED + 1) for t, ask in _recommended(section, found).items()},
        listed=LISTED,
    )


@router.get("/in/{name}/entities")
def entities(
    request: Request,
    section: Section,
    id: Text,
    list: Literal["neighbours", "recommended", "edges"],
    type: Text = "",
    page: PageNumber = 1,
) -> Response:
    """One list of an entity's page, in full."""
    space, paged = section.space, Paged(page, PAGE)
    found, depth = space.find(id), min(paged.depth, MAX_DEPTH)
    if list == "edges":
        heading, rows = "The edges of", explain(space, _key(found), paged.depth)[0]["edges"]
    elif list == "neighbours":
        heading, rows = f"The {plural(type)} nearest to", similar(space, _key(found), type, depth)
    elif ask := _recommended(section, found).get(type):
        heading, rows = f"The {plural(type)} recommended for", ask(depth)
    else:
        raise NotFound(f"Nothing of the type {type} is recommended for it.")
    return render(
        request, "entities", section=section, **paged.of_all(rows), heading=heading, entity=found
    )


@router.get("/in/{name}/compare")
def compare(request: Request, section: Section, a: Text = "", b: Text = "") -> Response:
    values: Row = {"a": a, "b": b, "pair": None, "problem": None}
    try:
        if a.strip() and b.strip():
            values |= _comparison(section, [_meant(section, text.strip()) for text in (a, b)])
    except UniZError as error:
        values["problem"] = str(error)
    return render(request, "compare", 404 if values["problem"] else 200, section=section, **values)


def _key(found: Row) -> str:
    return f"{found['entity_type']}:{found['entity_id']}"


def _recommended(section: PublishedSection, found: Row) -> dict[str, Callable[[int], list[Row]]]:
    """Return, for each type that is recommended for an entity, a function that gives k of it."""
    space, own = section.space, found["entity_type"]
    if section.kind != "log":
        types = [t for t in space.info["spans"] if t not in (own, *space.info["text_types"])]
        return {t: partial(recommend, space, _key(found), t) for t in types or [own]}
    if own not in ("user", "query", "term", "page"):  # an attribute of the catalogue
        return {}
    user, given = found["entity_id"] if own == "user" else None, [found["entity_id"]]
    typed, after = given * (own in ("query", "term")), given * (own == "page")
    targets = (target for target in ("query", "page") if target in space.info["spans"])
    return {t: partial(recommend, space, user, t, queries=typed, after=after) for t in targets}


def _meant(section: PublishedSection, text: str) -> Row:
    """Return the entity that TYPE:ID stands for, or else the one whose name matches best."""
    entity_type, colon, rest = text.partition(":")
    if colon and entity_type == "method" and section.kind == "library":
        return section.space.find(as_entity(section.space, text))
    if colon and entity_type in section.space.info["spans"]:
        with suppress(NotFound):
            return section.space.find(text)
        return section.space.find(f"{entity_type}:{rest.strip()}")
    for row in best_names([section], text, 1):
        return section.space.find(_key(row))
    raise NotFound(f"Nothing in {section.name} is called {text}.")


def _comparison(section: PublishedSection, pair: list[Row]) -> Row:
    space = section.space
    counts = space.counts[[row["position"] for row in pair]] + 1e-12
    shares = counts / counts.sum(axis=1, keepdims=True)
    topics = [
        topic | {"shares": shares[:, topic["topic"]].tolist()}
        for topic in space.listed(shares.max(axis=0))[:12]
    ]
    theirs = {_key(edge) for edge in space.edges_of(pair[1])}
    both = {_key(edge): edge for edge in space.edges_of(pair[0]) if _key(edge) in theirs}
    return {
        "pair": pair,
        "result": space.compare(*map(_key, pair))[0],
        "topics": topics,
        "both": sorted(both.values(), key=lambda edge: -edge["weight"]),
    }
