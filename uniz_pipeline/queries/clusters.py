"""A library's clusters of works. One is named by any of its works, since numbers change."""

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row

DRAWN, DRAWN_OUTSIDE = 45, 12


def inflations(section: PublishedSection) -> list[Row]:
    return section.library.space.ask(
        "SELECT inflation, is_default, count(*) AS clusters, avg(size) AS mean_size "
        "FROM cluster_keywords GROUP BY ALL ORDER BY inflation"
    )


def chosen_inflation(section: PublishedSection, asked: float | None) -> float | None:
    """The one asked for, or the default. A library with no co-citations has none."""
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
    """Those of two or more works, with `text` in a keyword or a title."""
    return section.space.ask(
        sql.source("cluster_list"),
        inflation=chosen_inflation(section, inflation),
        text=text.strip(),
        offset=offset,
        limit=limit,
    )


def clusters_of(section: PublishedSection, work: str) -> list[Row]:
    """The work's cluster at each inflation."""
    return section.library.space.ask(
        "SELECT inflation, cluster_keywords.is_default, cluster_id, size, keywords FROM clusters "
        "JOIN cluster_keywords USING (inflation, cluster_id) WHERE work_id = $work ORDER BY 1",
        work=work,
    )


def cluster(section: PublishedSection, work: str, inflation: float | None) -> Row:
    inflation = chosen_inflation(section, inflation)
    for row in clusters_of(section, work):
        if row["inflation"] == inflation:
            which = {"inflation": inflation, "cluster": row["cluster_id"]}
            return row | {"works": section.space.ask(sql.source("cluster_works"), **which)}
    raise NotFound(f"{work} is in no cluster: no paper cites it with another work.")


def network(section: PublishedSection, found: Row, work: str) -> tuple[list[Row], list[Row]]:
    """The cluster's leading works and their nearest outsiders, with the co-citations of those."""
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
