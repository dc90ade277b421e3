"""The first page, and the one that describes the API."""

import shlex

from fastapi import APIRouter, Request, Response

from uniz_pipeline.queries import overview
from uniz_pipeline.web.dependencies import RetryingRoute, project_of
from uniz_pipeline.web.render import render

router = APIRouter(route_class=RetryingRoute)


@router.get("/")
def home(request: Request) -> Response:
    project = project_of(request)
    contents = overview.contents(project)
    cards = [
        {"section": e, "sizes": e.once(overview.sizes), "topics": e.once(overview.topic_list)}
        for e in contents.sections
    ]
    command = shlex.join(["uniz", "-C", str(project.warehouse.root), "run"])
    return render(request, "home", contents=contents, cards=cards, command=command)


@router.get("/docs")
def api(request: Request) -> Response:
    return render(request, "api", schema=request.app.openapi())
