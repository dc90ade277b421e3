"""A library's algorithms, works and clusters."""

from functools import lru_cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from uniz_pipeline.errors import NotFound
from uniz_pipeline.libraries.readers.pdf.crop import crop
from uniz_pipeline.queries import clusters as of_clusters
from uniz_pipeline.queries import documents
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.related import builds_on, related
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.dependencies import (
    Inflation,
    PageNumber,
    RetryingRoute,
    Section,
    Text,
    project_of,
)
from uniz_pipeline.web.drawings.network import draw_network
from uniz_pipeline.web.render import render

router = APIRouter(route_class=RetryingRoute)
CLUSTERS, MEMBERS = 24, 50  # on a page


@router.get("/in/{name}/algorithm")
def algorithm(request: Request, section: Section, id: Text) -> Response:
    found = documents.algorithm(section, id)
    around = _around(section, "algorithm", id, found["paper_id"])
    printed = _printed(request, found, around["work"]) is not None
    return render(request, "algorithm", algorithm=found, printed=printed, **around)


@router.get("/in/{name}/algorithm.png")
def picture(request: Request, section: Section, id: Text) -> Response:
    found = documents.algorithm(section, id)
    png = _printed(request, found, documents.work(section, found["paper_id"]))
    if png is None:
        raise NotFound("There is no PDF page with this algorithm on it.")
    return Response(png, media_type="image/png")


@router.get("/in/{name}/work")
def work(request: Request, section: Section, id: Text) -> Response:
    around = _around(section, "work", id, id)
    return render(request, "work", citing=documents.citing(section, id, 5), **around)


@router.get("/in/{name}/clusters")
def clusters(
    request: Request,
    section: Section,
    inflation: Inflation = None,
    text: Text = "",
    page: PageNumber = 1,
) -> Response:
    rows = of_clusters.clusters(section, inflation, text, (page - 1) * CLUSTERS, CLUSTERS)
    return render(
        request,
        "clusters",
        section=section,
        clusters=rows,
        inflation=of_clusters.chosen_inflation(section, inflation),
        inflations=section.once(of_clusters.inflations),
        text=text,
        page=page,
        more=bool(rows) and rows[0]["matches"] > page * CLUSTERS,
    )


@router.get("/in/{name}/cluster")
def cluster(
    request: Request,
    section: Section,
    work: Text,
    inflation: Inflation = None,
    page: PageNumber = 1,
) -> Response:
    found = of_clusters.cluster(section, work, inflation)
    return render(
        request,
        "cluster",
        section=section,
        cluster=found,
        chosen=next(row for row in found["works"] if row["work_id"] == work),
        others=of_clusters.clusters_of(section, work),
        drawing=draw_network(*of_clusters.network(section, found, work), work),
        members=found["works"][(page - 1) * MEMBERS :][:MEMBERS],
        page=page,
        more=len(found["works"]) > page * MEMBERS,
    )


def _around(section: PublishedSection, kind: str, id: str, work_id: str) -> Row:
    """Gather the topics, cluster and related works for the page of an algorithm or a work."""
    space, found = section.space, documents.work(section, work_id)
    entity_type = "paper" if kind == "work" and found["paper_id"] else kind
    try:
        position = section.space.find(f"{entity_type}:{id}")["position"]
        counts = section.space.counts[position] + 1e-12
        topics = section.space.listed(counts / counts.sum())
    except NotFound:  # it has no edge
        topics = []
    own = [row for row in of_clusters.clusters_of(section, work_id) if row["is_default"]]
    return {
        "section": section,
        "work": found,
        "key": f"{entity_type}:{id}",
        "topics": topics,
        "cluster": own[0] if own else None,
        "cited": {
            "Related works": related(space, f"{kind}:{id}", 8, "work"),
            "Its paper builds on": builds_on(space, f"{kind}:{id}", 4),
        },
        "beside": related(space, f"{kind}:{id}", 6, "algorithm"),
    }


def _printed(request: Request, found: Row, paper: Row) -> bytes | None:
    path = project_of(request).warehouse.root / paper["file"]
    if not (found["page"] and found["box"] and path.is_file()):
        return None
    text = " ".join(found[part] for part in ("label", "caption", "body"))
    return _crop(path, path.stat().st_mtime_ns, found["page"], tuple(found["box"]), text)


@lru_cache(128)
def _crop(path: Path, changed: int, page: int, box: tuple[float, ...], text: str) -> bytes | None:
    return crop(path, page, box, text)
