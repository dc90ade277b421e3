"""Questions about a library's clusters of co-cited works.

A cluster is asked for by the id of one of its works, since its number changes with each run.
"""

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.documents import current_id
from uniz_pipeline.queries.holdings import filter_words
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row

DRAWN, DRAWN_OUTSIDE = 45, 12


def inflations(section: PublishedSection) -> list[Row]:
    return section.library.space.ask(
        "SELECT inflation, is_default, count(*) AS clusters, avg(size) AS mean_size "
        "FROM cluster_keywords GROUP BY ALL ORDER BY inflation"
    )


def chosen_inflation(section: PublishedSection, asked: float | None) -> float | None:
    """Return the inflation asked for, or the default; None if nothing is co-cited."""
    known = section.once(inflations)
    for row in known:
        if row["is_default"] if asked is None else row["inflation"] == asked:
            return float(row["inflation"])
    if known:
        choices = ", ".join(str(row["inflation"]) for row in known)
        raise NotFound(f"There are no clusters at inflation {asked}. Choose from: {choices}.")
    return None


def clusters(
    section: PublishedSection, inflation: float | None, text: str, offset: int, limit: int
) -> list[Row]:
    """Return the clusters of two or more works that have the words of `text`."""
    return section.space.ask(
        sql.source("cluster_list"),
        inflation=chosen_inflation(section, inflation),
        words=filter_words(text),
        offset=offset,
        limit=limit,
    )


def clusters_of(section: PublishedSection, work: str) -> list[Row]:
    """Return the work's cluster at each inflation."""
    return section.library.space.ask(
        "SELECT inflation, cluster_keywords.is_default, cluster_id, size, keywords FROM clusters "
        "JOIN cluster_keywords USING (inflation, cluster_id) WHERE work_id = $work ORDER BY 1",
        work=work,
    )


def default_cluster(section: PublishedSection, work: str) -> Row | None:
    """Return the work's cluster at the default inflation, if it is in one."""
    return next((row for row in clusters_of(section, work) if row["is_default"]), None)


def cluster(section: PublishedSection, work: str, inflation: float | None) -> Row:
    inflation = chosen_inflation(section, inflation)
    for row in clusters_of(section, current_id(section.space, work)):
        if row["inflation"] == inflation:
            which = {"inflation": inflation, "cluster": row["cluster_id"]}
            return row | {"works": section.space.ask(sql.source("cluster_works"), **which)}
    raise NotFound(f"{work} is in no cluster: no paper cites it with another work.")


def network(section: PublishedSection, found: Row, work: str) -> tuple[list[Row], list[Row]]:
    """Return the works to draw, from a cluster and just outside it, and their co-citations."""
    ask = section.space.ask
    inside = [row for n, row in enumerate(found["works"]) if n < DRAWN or row["work_id"] == work]
    outside = ask(
        sql.source("cluster_neighbours"),
        works=[row["work_id"] for row in inside],
        inflation=found["inflation"],
        cluster=found["cluster_id"],
        k=DRAWN_OUTSIDE,
    )
    nodes = [row | {"inside": n < len(inside)} for n, row in enumerate([*inside, *outside])]
    edges = ask(
        "SELECT work_a, work_b, weight FROM cocitations WHERE list_contains($works, work_a) "
        "AND list_contains($works, work_b) ORDER BY ALL",
        works=[row["work_id"] for row in nodes],
    )
    return nodes, edges
