"""Templates, and the addresses and formats that they use. All values are escaped."""

import re
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from uniz_pipeline.english import counted, plural
from uniz_pipeline.queries.holdings import arxiv_url, doi_url
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web.dependencies import project_of

TYPE_COLOURS = 6  # as many as the style sheet has


@dataclass(frozen=True)
class Paged:
    """One page of a list. It gives a template `rows`, `page` and whether there is `more`."""

    number: int
    size: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def depth(self) -> int:
        """How much of the list shows the page, and whether there is another."""
        return self.offset + self.size + 1

    def of_all(self, rows: list[Row]) -> Row:
        return self.of_rest(rows[self.offset :])

    def of_rest(self, rows: list[Row]) -> Row:
        """Return the page, from the rows that start at its `offset`."""
        return {"rows": rows[: self.size], "page": self.number, "more": len(rows) > self.size}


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


def address(path: str, /, **parameters: Any) -> str:
    given = {key: value for key, value in parameters.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def url(section: PublishedSection, page: str = "", /, **parameters: Any) -> str:
    """Return a page's address. Ids go in the query string: they may hold slashes or be `..`."""
    return address(f"/in/{quote(section.name)}/{page}", **parameters)


def entity_url(section: PublishedSection, entity_type: str, entity_id: str) -> str:
    if section.kind == "library" and entity_type in ("algorithm", "method", "paper", "work"):
        return url(section, "work" if entity_type == "paper" else entity_type, id=entity_id)
    return url(section, "entity", id=f"{entity_type}:{entity_id}")


def varied(request: Request, **changes: Any) -> str:
    """Return this page's address, with some parameters changed."""
    given = request.query_params
    kept = {key: given.getlist(key) for key in given} | changes
    return address(request.url.path, **kept)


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


def with_code(message: str) -> Markup:
    """Set what a message has between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {
    f.__name__: f
    for f in (address, url, entity_url, varied, doi_url, arxiv_url, type_class, style_sheet)
}
TEMPLATES.filters |= {f.__name__: f for f in (number, percent, plural, counted, with_code)} | {
    "moment": lambda text: f"{datetime.fromisoformat(text):%d %b %Y, %H:%M} UTC".lstrip("0"),
    "day": lambda day: f"{day:%d %b %Y}".lstrip("0"),
    # Steps of the golden angle give topics with near numbers very different colours.
    "hue": lambda topic: round(215 + topic * 137.508) % 360,
}
