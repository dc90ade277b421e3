"""Finding entities by a part of their names, for a search box."""

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row
from uniz_pipeline.topics.words import searchable, split_words


def match_names(section: PublishedSection, text: str, k: int) -> list[Row]:
    """Return the k best matches of each type: whole names, then whole words, then prefixes."""
    section.once(_fold_names)
    return section.space.ask(sql.source("match_names"), text=text.strip(), words=_words(text), k=k)


def complete(sections: list[PublishedSection], text: str, k: int) -> list[Row]:
    """Return the k best names of all sections. Types take turns, or terms would fill the list."""
    found: list[Row] = [
        row | {"section": section.name}
        for section in sections
        for row in match_names(section, text, k)
    ]
    found.sort(key=lambda row: (row["tier"] > 0, row["rank"], row["tier"], -row["edges"]))
    keys = ("section", "entity_type", "entity_id", "name", "edges")
    return [{key: row[key] for key in keys} for row in found[:k]]


def _words(text: str) -> str:
    return " ".join(split_words(searchable(text)))


def _fold_names(section: PublishedSection) -> None:
    """Make the table `searchable_names`, in which `folded` has a space before each word."""
    with section.con.cursor() as cursor:
        query = "SELECT entity_type, entity_id, name, edges, position FROM entity_topics"
        names = cursor.sql(query).pl()
        words = pl.Series(map(_words, names["name"]), dtype=pl.String)
        cursor.register("names", names.with_columns(folded=" " + words))
        cursor.execute(
            "CREATE OR REPLACE TABLE searchable_names AS "
            "SELECT * REPLACE (strip_accents(folded) AS folded) FROM names"
        )
