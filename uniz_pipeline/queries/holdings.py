"""The papers that a library has, the works that it lacks, and what was read badly."""

import re
from collections.abc import Sequence
from datetime import date
from urllib.parse import quote

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.libraries.works.titles import surname
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row, check_k

# What papers can be sorted by: its value in paper_list.sql, and whether the largest comes first.
SORTS = {
    "title": ("title_key", False),
    "year": ("year", True),
    "author": ("surname", False),
    "cited_by": ("cited_by", True),
    "algorithms": ("algorithms", True),
    "added": ("added", True),
}


def papers(
    section: PublishedSection,
    text: str = "",
    sort: str = "title",
    *,
    reverse: bool = False,
    new: bool = False,
    added_since: date | str | None = None,
    records: bool = False,
    k: int | None = None,
    offset: int = 0,
) -> list[Row]:
    """Return the papers that have every word of `text`. Those that lack the `sort` come last."""
    if sort not in SORTS:
        raise UniZError(f"Papers are not sorted by `{sort}`. {suggest(sort, SORTS)}")
    value, is_largest_first = SORTS[sort]
    order = f"{value} {'DESC' if is_largest_first != reverse else 'ASC'} NULLS LAST"
    surnames = section.once(_first_surnames) if sort == "author" else {}
    return _part(
        section,
        f"SELECT * EXCLUDE (title_key, surname) FROM ({sql.source('paper_list')}) "
        f"ORDER BY {order}, title_key, paper_id",
        k,
        offset,
        words=filter_words(text),
        new=new,
        since=_day(added_since),
        records=records,
        authors=list(surnames),
        surnames=list(surnames.values()),
    )


def missing(
    section: PublishedSection, text: str = "", k: int | None = 20, offset: int = 0
) -> list[Row]:
    """Return the most cited works that the library lacks, each with the papers that cite it."""
    works = _part(section, sql.source("missing_works"), k, offset, words=filter_words(text))
    citing = section.space.ask(sql.source("citing_papers"), works=[w["work_id"] for w in works])
    papers_of = {row["work_id"]: row["citing"] for row in citing}
    return [w | {"url": _url(w), "citing": papers_of.get(w["work_id"], [])} for w in works]


def health(
    section: PublishedSection, text: str = "", k: int | None = None, offset: int = 0
) -> list[Row]:
    """Return what was read badly, with the correction to make. Files with no paper come first."""
    return _part(section, sql.source("paper_problems"), k, offset, words=filter_words(text))


def problems_of(section: PublishedSection, paper_id: str) -> list[Row]:
    return section.space.ask("FROM paper_health WHERE paper_id = $id ORDER BY ALL", id=paper_id)


def totals(section: PublishedSection) -> Row:
    """Return how many papers, new papers, records, missing works and problems a library has."""
    return section.space.ask(sql.source("library_totals"))[0]


def filter_words(text: str) -> list[str]:
    """Return the words of a filter, for the macro `has_words`."""
    return list(dict.fromkeys(re.findall(r"[^\s\ud800-\udfff]+", text)))


def doi_url(doi: str) -> str:
    return f"https://doi.org/{quote(doi)}"


def arxiv_url(arxiv: str) -> str:
    return f"https://arxiv.org/abs/{quote(arxiv)}"


def first_surname(authors: Sequence[str]) -> str:
    """Return the surname by which a work is filed, or nothing."""
    return surname(authors[0]) if authors else ""


def _first_surnames(section: PublishedSection) -> dict[str, str]:
    rows = section.library.space.ask(
        "SELECT authors[:1] AS first FROM papers WHERE len(authors) > 0"
    )
    return {row["first"][0]: first_surname(row["first"]) for row in rows}


def _url(work: Row) -> str | None:
    if work["doi"]:
        return doi_url(work["doi"])
    return arxiv_url(work["arxiv"]) if work["arxiv"] else None


def _part(
    section: PublishedSection, query: str, k: int | None, offset: int, **params: object
) -> list[Row]:
    """Return k rows of an ordered query from `offset` on, or with no k all of them."""
    if k is not None:
        check_k(k)
    limit = None if k is None else min(k, 2**31)  # DuckDB refuses a limit past 62 bits
    ask = section.library.space.ask
    return ask(f"{query} LIMIT $k OFFSET $offset", k=limit, offset=offset, **params)


def _day(given: date | str | None) -> date | None:
    try:
        return date.fromisoformat(given) if isinstance(given, str) else given
    except ValueError:
        raise UniZError(f"Write the date {given} as YYYY-MM-DD.") from None
