"""Finding a library's work by whatever a researcher has of it, such as its title or its DOI."""

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.libraries.works.titles import identifiers
from uniz_pipeline.queries.method_names import TITLED, named_methods
from uniz_pipeline.queries.methods import advice
from uniz_pipeline.queries.space import Row, Space

_WITH_TITLE = (
    "SELECT work_id, paper_id, title, cited_by FROM works WHERE lower(title) = lower($text) "
    "ORDER BY cited_by DESC, work_id"
)


def work_called(space: Space, text: str) -> Row:
    """Return the `work_id` and `title` of a work. If a method was named, also its `method_id`.

    The text is an id, a title, a method's name, a DOI, an arXiv id or a file, tried in that order.
    After `method:` it is only a method's name.
    """
    kind, _, rest = text.partition(":")
    name = rest if kind in ("method", "work", "paper") and rest else text
    if kind == "method" and rest:
        found = named_methods(space, name)
    elif work := space.current_work(name):
        found = [work]
    else:
        found = _titled_or_named(space, name) or _described(space, name)
    if not found:
        hint = advice(space, name) or " `uniz search` gives ids."
        raise NotFound(
            f"No algorithm, paper, work or method has the id, title or name {name}.{hint}"
        )
    return found[0]


def as_entity(space: Space, text: str) -> str:
    """Return TYPE:ID for a text that names a library's work. Other texts stay as they are."""
    kind, colon, _ = text.partition(":")
    if not space.is_library or (colon and kind in ("work", "paper", *space.info["spans"])):
        return text
    if space.with_ids([text], ["algorithm"]):
        return f"algorithm:{text}"
    try:
        return f"work:{work_called(space, text)['work_id']}"
    except NotFound as error:
        types = ", ".join(space.info["spans"])
        raise NotFound(f"{error} Write others as TYPE:ID, where TYPE is one of: {types}.") from None


def _titled_or_named(space: Space, text: str) -> list[Row]:
    """Return the works with this title, or the methods with this name if papers mean one of those.

    Some paper cites a method's web page by its bare name, and that is then a work's title.
    """
    titled, named = space.ask(_WITH_TITLE, text=text), named_methods(space, text)
    if not (titled and named):
        return titled or named
    if not titled[0]["paper_id"] and named[0]["cited_by"] > TITLED * titled[0]["cited_by"]:
        return named
    return [row for row in named if row["work_id"] == titled[0]["work_id"]] or titled


def _described(space: Space, text: str) -> list[Row]:
    """Return the works that have this DOI, arXiv id or file, or this title but for its signs."""
    ids = [each.partition(":")[2] for each in identifiers(text, text)]
    return space.ask(sql.source("works_described"), text=text, ids=ids)
