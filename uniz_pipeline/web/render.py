"""Templates, and the addresses and formats that they use. All values are escaped."""

from datetime import datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from uniz_pipeline.english import counted, plural
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.web.dependencies import project_of

TYPE_COLOURS = 6  # as many as the style sheet has


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    project = project_of(request)
    shared = {
        "request": request,
        "project": project.warehouse.root.name,
        "section_names": project.names(),
        "section": None,
        "q": "",
    }
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(shared | values), status)


def address(path: str, **parameters: Any) -> str:
    given = {key: value for key, value in parameters.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def url(section: PublishedSection, page: str = "", /, **parameters: Any) -> str:
    """Return a page's address. Ids go in the query string: they may hold slashes or be `..`."""
    return address(f"/in/{quote(section.name)}/{page}", **parameters)


def entity_url(section: PublishedSection, entity_type: str, entity_id: str) -> str:
    if section.kind == "library" and entity_type in ("algorithm", "paper", "work"):
        return url(section, "algorithm" if entity_type == "algorithm" else "work", id=entity_id)
    return url(section, "entity", id=f"{entity_type}:{entity_id}")


def varied(request: Request, **changes: Any) -> str:
    """Return this page's address, with some parameters changed."""
    return address(request.url.path, **{**request.query_params, **changes})


def type_class(section: PublishedSection, entity_type: str) -> str:
    types = [*section.space.info["spans"], entity_type]  # one with no edges comes last
    return f"t{types.index(entity_type) % TYPE_COLOURS}"


def style_sheet() -> Markup:
    """Return the style sheet's text, to embed in a page that is saved as one file."""
    return Markup(files(__package__).joinpath("static/app.css").read_text(encoding="utf-8"))


def number(value: float | None) -> str:
    """Format a number with three significant digits, or with no decimals if it is whole."""
    if value is None:
        return "\N{EN DASH}"
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"


def percent(share: float) -> str:
    return f"{share:.{0 if abs(share) >= 0.095 else 1}%}"


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {
    f.__name__: f for f in (address, url, entity_url, varied, type_class, style_sheet)
}
TEMPLATES.filters |= {f.__name__: f for f in (number, percent, plural, counted)} | {
    "moment": lambda text: f"{datetime.fromisoformat(text):%d %b %Y, %H:%M} UTC".lstrip("0"),
    # Steps of the golden angle give topics with near numbers very different colours.
    "hue": lambda topic: round(215 + topic * 137.508) % 360,
}
