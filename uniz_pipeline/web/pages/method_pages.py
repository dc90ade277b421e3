"""A library's methods: the list of them, and the page of each."""

from fastapi import APIRouter, Request, Response

from uniz_pipeline.queries import clusters, documents
from uniz_pipeline.queries import methods as of_methods
from uniz_pipeline.queries.related import related
from uniz_pipeline.web.dependencies import (
    MAX_DEPTH,
    PageNumber,
    RetryingRoute,
    Section,
    Text,
    project_of,
)
from uniz_pipeline.web.paper_files import pdf_of
from uniz_pipeline.web.render import Paged, render

router = APIRouter(route_class=RetryingRoute)
LIST, SENTENCES = 25, 8  # on a page


@router.get("/in/{name}/methods")
def methods(request: Request, section: Section, text: Text = "", page: PageNumber = 1) -> Response:
    paged, library = Paged(page, LIST), section.library
    if text.strip():
        shown = paged.of_all(library.search(text, "method", min(paged.depth, MAX_DEPTH)))
    else:
        shown = paged.of_rest(of_methods.most_named(library.space, paged.size + 1, paged.offset))
    return render(request, "methods", section=section, **shown, text=text)


@router.get("/in/{name}/method")
def method(request: Request, section: Section, id: Text, page: PageNumber = 1) -> Response:
    space, paged = section.library.space, Paged(page, SENTENCES)
    found = of_methods.method(space, id)
    said = of_methods.mentions(space, found["method_id"], paged.size + 1, paged.offset)
    work = documents.work(section, found["work_id"])
    return render(
        request,
        "method",
        section=section,
        **paged.of_rest(said),
        method=found,
        work=work,
        pdf=pdf_of(project_of(request).warehouse.root, section, work),
        baselines=related(space, f"method:{found['method_id']}", MAX_DEPTH, "method"),
        cluster=clusters.default_cluster(section, found["work_id"]),
    )
