"""Finding a library's methods by a name, as a user types it."""

import re

from uniz_pipeline import sql
from uniz_pipeline.libraries.methods.names import typed_keys
from uniz_pipeline.queries.space import Row, Space

LONGEST = 200  # characters; a longer text is no name
TITLED = 10  # a work with just that title gives way only to one cited so many times as often
_ID = re.compile(r"([\w+]+)\.[0-9a-f]{8}")


def named_methods(space: Space, text: str) -> list[Row]:
    """Return the methods that have this id or name, the likeliest first."""
    query, id = sql.source("methods_named"), _ID.fullmatch(text)
    found = space.ask(query, keys=keys_of(text), id=text if id else None, titled=TITLED)
    if id and not found:  # its work's title has been corrected since
        return space.ask(query, keys=[id[1]], id=text, titled=TITLED)
    return found


def near_methods(space: Space, text: str) -> list[Row]:
    """Return the methods with a name that is spelled much like this, each with its `likeness`."""
    keys = keys_of(text)
    return space.ask(sql.source("methods_near"), key=keys[0]) if keys else []


def keys_of(text: str) -> list[str]:
    """Return the keys that a text may stand for; none if it is too long to be a name."""
    return typed_keys(text) if len(text) <= LONGEST else []


def near_names(space: Space, text: str) -> str:
    """Return a sentence that suggests near names, or nothing."""
    names = list(dict.fromkeys(row["name"] for row in near_methods(space, text)))[:5]
    return f" Did you mean: {'; '.join(names)}?" if names else ""
