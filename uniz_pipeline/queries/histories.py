"""What a log's user has done, as a profile for the recommender."""

from collections.abc import Sequence

import polars as pl
from numpy.dtypes import StringDType

from uniz_pipeline.queries.lookup import Hashes
from uniz_pipeline.queries.space import Row, Space
from uniz_pipeline.ranking.profiles import HISTORY, Sparse, one_profile, profiles, with_terms


class Everyone:
    """All users' profiles, made as they are for the stored recommendations."""

    def __init__(self, space: Space) -> None:
        with space.cursor() as cursor:
            history = cursor.sql("FROM history").pl()
            entities = cursor.sql("SELECT entity_type, entity_id, position FROM entity_topics").pl()
        users = history["user_id"].drop_nulls().unique()
        self._profiles = profiles(with_terms(history), users, entities, len(space.hidden))
        texts = users.to_numpy()
        self._users, self._hashes = texts.astype(StringDType()), Hashes(texts)

    def profile(self, user: str | None) -> tuple[Sparse, bool]:
        for text in _spellings(user):
            for row in self._hashes.candidates(text):
                if self._users[row] == text:
                    return self._profiles[row : row + 1], True
        return one_profile({}, self._profiles.shape[1]), False


def profile(space: Space, user: str | None, queries: Sequence[str]) -> tuple[Sparse, bool]:
    """The user's history with the queries added, and whether the log has the user."""
    if not queries and (everyone := space.memory.if_repeated("users", lambda: Everyone(space))):
        return everyone.profile(user)
    asked = "SELECT entity_type, entity_id, weight FROM history WHERE user_id = $user"
    rows: list[Row] = []
    for text in _spellings(user):
        rows = rows or space.ask(asked, user=text)
    weights = {(row["entity_type"], row["entity_id"]): row["weight"] for row in rows}
    if queries:
        from uniz_pipeline.logs.readers.query_spelling import normalise_queries

        for query in normalise_queries(pl.Series(list(queries), dtype=pl.String)).drop_nulls():
            weights["query", query] = weights.get(("query", query), 0) + 1
    history = pl.DataFrame([("", *key, n) for key, n in weights.items()], HISTORY, orient="row")
    weights = {(kind, id): weight for _, kind, id, weight in with_terms(history).iter_rows()}
    # A dict does the join: for so few rows, Polars takes longer to start than to work.
    found = space.with_ids([id for _, id in weights])
    had = {
        row["position"]: weights[key]
        for row in found
        if (key := (row["entity_type"], row["entity_id"])) in weights
    }
    return one_profile(had, len(space.hidden)), bool(rows)


def _spellings(user: str | None) -> list[str]:
    return [] if user is None else list(dict.fromkeys([user, user.removeprefix("user:")]))
