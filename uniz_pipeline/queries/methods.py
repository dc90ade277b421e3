"""A library's method in full: what papers say of it, its listings, and its use by year."""

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.method_names import keys_of, named_methods, near_names
from uniz_pipeline.queries.space import Row, Space

_METHODS = "SELECT methods.*, title, year FROM methods JOIN works USING (work_id)"


def method(space: Space, asked: str) -> Row:
    """Return the method of an id or a name, with its other names, namesakes, listings and use."""
    if not (found := named_methods(space, asked)):
        raise NotFound(f"No method has the id or name {asked}.{advice(space, asked)}")
    id = found[0]["method_id"]
    (own,) = space.ask(f"{_METHODS} WHERE method_id = $id", id=id)
    names = space.ask("FROM method_names WHERE method_id = $id ORDER BY support DESC, key", id=id)
    listings = space.ask(
        "SELECT algorithm_id, label, caption, paper_id, title FROM method_listings "
        "JOIN algorithms USING (algorithm_id) JOIN papers USING (paper_id) WHERE method_id = $id "
        "ORDER BY paper_id <> $work, algorithms.position",
        id=id,
        work=own["work_id"],
    )
    years = space.ask(
        "SELECT year, count(DISTINCT paper_id) AS papers FROM method_mentions JOIN papers "
        "USING (paper_id) WHERE method_id = $id GROUP BY year ORDER BY year",
        id=id,
    )
    return own | {
        "names": [r["name"] for r in names if r["name"] not in (own["name"], own["long_form"])],
        "namesakes": [row for row in named_methods(space, own["name"]) if row["method_id"] != id],
        "listings": listings,
        "years": years,
    }


def advice(space: Space, text: str) -> str:
    """Return a sentence on what to do about a name that no method has, or nothing."""
    if space.ask("FROM methods LIMIT 1"):
        return near_names(space, text)
    return " The library has no methods. If an older UniZ built it, `uniz run` finds them."


def mentions(space: Space, method_id: str, k: int, offset: int = 0) -> list[Row]:
    """Return k papers that name a method, each with its sentence. Those that explain it lead."""
    return space.ask(sql.source("method_sentences"), method=method_id, k=k, offset=offset)


def methods_of(space: Space, work_id: str) -> list[Row]:
    return space.ask("FROM methods WHERE work_id = $id ORDER BY position", id=work_id)


def starting_with(space: Space, text: str, k: int) -> list[Row]:
    """Return k methods with a name that starts with a text. That very name comes first."""
    keys = keys_of(text)
    return space.ask(sql.source("methods_starting"), key=keys[0], k=k) if keys else []


def most_named(space: Space, k: int, offset: int = 0) -> list[Row]:
    return space.ask(f"{_METHODS} ORDER BY position LIMIT $k OFFSET $offset", k=k, offset=offset)
