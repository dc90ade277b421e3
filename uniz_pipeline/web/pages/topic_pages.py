"""A section's map, and a page for each topic."""

from itertools import groupby

from fastapi import APIRouter, Request, Response

from uniz_pipeline.queries import overview
from uniz_pipeline.web.dependencies import RetryingRoute, Section
from uniz_pipeline.web.drawings.charts import DAYS, Axis, chart
from uniz_pipeline.web.drawings.topic_map import topic_map
from uniz_pipeline.web.render import render

router = APIRouter(route_class=RetryingRoute)
SHARE = Axis("Share of activity", lambda share: f"{share * 100:.3g}%", zero=True)


@router.get("/in/{name}/")
def space(request: Request, section: Section) -> Response:
    leaders = groupby(section.space.topics(3), key=lambda row: row["topic"])
    trends = section.trends(5) if section.kind == "log" else []
    return render(
        request,
        "space",
        section=section,
        map=section.once(topic_map),
        sizes=section.once(overview.sizes),
        topics=section.once(overview.topic_list),
        leaders={topic: list(rows) for topic, rows in leaders},
        rising=[row for row in trends if row["label"] is not None and (row["change"] or 0) > 0],
    )


@router.get("/in/{name}/topic/{number}")
def topic(request: Request, section: Section, number: int) -> Response:
    found = overview.topic(section, number)
    days = [(row["day"].toordinal(), row["share"]) for row in found["days"]]
    trend = chart({"": days}, DAYS, SHARE) if len(days) > 1 else None
    return render(request, "topic", section=section, topic=found, trend=trend)
