"""An entity's page, and the comparison of two."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from uniz_pipeline.errors import NotFound, UniZError
from uniz_pipeline.queries.explain import explain
from uniz_pipeline.queries.name_search import best_names
from uniz_pipeline.queries.neighbours import similar
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.recommend import recommend
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.dependencies import RetryingRoute, Section, Text
from uniz_pipeline.web.render import render

router = APIRouter(route_class=RetryingRoute)
LISTED = 6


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
        neighbours={t: similar(space, key, t, LISTED) for t in space.info["spans"]},
        recommended=_recommended(section, found),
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


def _recommended(section: PublishedSection, found: Row) -> dict[str, list[Row]]:
    space, own = section.space, found["entity_type"]
    if section.kind != "log":
        types = [t for t in space.info["spans"] if t not in (own, *space.info["text_types"])]
        return {t: recommend(space, _key(found), t, LISTED) for t in types or [own]}
    if own not in ("user", "query", "term", "page"):  # an attribute of the catalogue
        return {}
    user, given = found["entity_id"] if own == "user" else None, [found["entity_id"]]
    typed, after = given * (own in ("query", "term")), given * (own == "page")
    targets = (target for target in ("query", "page") if target in space.info["spans"])
    return {target: recommend(space, user, target, LISTED, typed, after) for target in targets}


def _meant(section: PublishedSection, text: str) -> Row:
    """Return the entity that TYPE:ID stands for, or else the one whose name matches best."""
    entity_type, colon, rest = text.partition(":")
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
