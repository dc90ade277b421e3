"""The lists that a review of a subject works from: a library's papers, its gaps and its faults."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from uniz_pipeline.queries import documents, holdings
from uniz_pipeline.queries.merging import MAX_ASKED
from uniz_pipeline.queries.related import builds_on, related
from uniz_pipeline.web.dependencies import (
    MAX_DEPTH,
    Ids,
    PageNumber,
    RetryingRoute,
    Section,
    Text,
)
from uniz_pipeline.web.questions import Papers
from uniz_pipeline.web.render import Paged, render

router = APIRouter(route_class=RetryingRoute)
TABLE, LIST = 100, 25  # rows on a page


class PapersPage(Papers):
    id: Ids = ()  # what is ticked
    page: PageNumber = 1


@router.get("/in/{name}/papers")
def papers(request: Request, section: Section, asked: Annotated[PapersPage, Query()]) -> Response:
    paged = Paged(asked.page, TABLE)
    rows = holdings.papers(section, **asked.filters, k=paged.size + 1, offset=paged.offset)
    listed = {row["paper_id"] for row in rows[: paged.size]}
    ticked = documents.current_works(section, asked.id)
    return render(
        request,
        "papers",
        section=section,
        **paged.of_rest(rows),
        asked=asked,
        is_descending=holdings.SORTS[asked.sort][1] != asked.reverse,
        ticked=ticked,
        ticked_elsewhere=[work for id, work in ticked.items() if id not in listed],
        totals=section.once(holdings.totals),
        most=MAX_ASKED,
    )


@router.get("/in/{name}/missing")
def missing(request: Request, section: Section, text: Text = "", page: PageNumber = 1) -> Response:
    paged = Paged(page, LIST)
    rows = holdings.missing(section, text, paged.size + 1, paged.offset)
    totals = section.once(holdings.totals)
    return render(
        request, "missing", section=section, **paged.of_rest(rows), text=text, totals=totals
    )


@router.get("/in/{name}/health")
def health(request: Request, section: Section, text: Text = "", page: PageNumber = 1) -> Response:
    paged = Paged(page, TABLE)
    rows = holdings.health(section, text, paged.size + 1, paged.offset)
    return render(
        request,
        "health",
        section=section,
        **paged.of_rest(rows),
        text=text,
        totals=section.once(holdings.totals),
    )


@router.get("/in/{name}/related")
def related_to(
    request: Request,
    section: Section,
    id: Annotated[Ids, Query()] = (),
    type: Literal["work", "method", "algorithm"] = "work",
    page: Annotated[int, Query(ge=1, le=MAX_DEPTH // LIST)] = 1,
) -> Response:
    paged, subjects = Paged(page, LIST), documents.subjects(section, id)
    fits = 0 < len(subjects) <= MAX_ASKED
    depth = min(paged.depth, MAX_DEPTH)
    rows = related(section.library.space, list(subjects), depth, type) if fits else []
    shown = paged.of_all(rows)
    return render(
        request,
        "related",
        section=section,
        **shown,
        works=documents.works(section, [row["work_id"] for row in shown["rows"]]),
        subjects=subjects,
        type=type,
        most=MAX_ASKED,
    )


@router.get("/in/{name}/citing")
def citing(
    request: Request,
    section: Section,
    work: Annotated[Ids, Query(min_length=1, max_length=MAX_ASKED)],
    page: PageNumber = 1,
) -> Response:
    """The papers that cite one work, or all of several, with every sentence that does."""
    paged = Paged(page, LIST)
    cited = {each["work_id"]: each for each in (documents.work(section, id) for id in work)}
    rows = documents.citing(section, list(cited), paged.size + 1, paged.offset)
    return render(request, "citing", section=section, **paged.of_rest(rows), cited=cited.values())


@router.get("/in/{name}/references")
def references(request: Request, section: Section, id: Text, page: PageNumber = 1) -> Response:
    """The works that a paper or an algorithm's paper cites, with every sentence that does."""
    paged, ((id, subject),) = Paged(page, LIST), documents.subjects(section, [id]).items()
    shown = paged.of_all(builds_on(section.space, id, paged.depth))
    works = documents.works(section, [row["work_id"] for row in shown["rows"]])
    return render(request, "references", section=section, **shown, subject=subject, works=works)
