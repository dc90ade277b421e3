"""Clusters of works, their keywords, and the tables and scores that judge them."""

import itertools
import random

import polars as pl
import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.evaluation.metrics import METRICS
from uniz_pipeline.libraries import cluster_studies as study
from uniz_pipeline.libraries.clustered_network import CocitationNetwork
from uniz_pipeline.libraries.work_clusters import cluster_keywords, title_terms
from uniz_pipeline.libraries.works.descriptions import WORKS

CLUSTERS = {"inflation": pl.Float64, "cluster_id": pl.Int32, "work_id": pl.String}
EDGES = {"work_a": pl.String, "work_b": pl.String, "weight": pl.Float64}
GROUPS = {"id": pl.String, "value": pl.String}


def clustered(*members):
    rows = [(3.0, at, work) for at, works in enumerate(members) for work in works]
    return pl.DataFrame(rows, CLUSTERS, orient="row")


def titled(titles):
    rows = [{"work_id": work, "title": title, "cited_by": 1} for work, title in titles.items()]
    return pl.DataFrame(rows, WORKS)


def work_clusters(edges, titles=None):
    terms = None if titles is None else title_terms(titled(titles))
    return CocitationNetwork(pl.DataFrame(edges, EDGES, orient="row"), terms).clusters(3.0).table


def sheet_of(clusters, **settings):
    works = titled({work: f"Title {work}" for work in clusters["work_id"]})
    keywords = cluster_keywords(clusters, title_terms(works)).with_columns(inflation=3.0)
    return study.precision_sheet(clusters, keywords, works, **settings)


def scores(metrics):
    assert metrics.schema == METRICS
    return dict(metrics.select("metric", "value").iter_rows())


def test_works_are_clustered_whatever_the_order_of_edges():
    rows = [("a", "b", 5), ("b", "x", 0.1), ("x", "y", 5), ("x", "z", 5), ("y", "z", 5)]
    for order in (rows, rows[::-1]):
        for titles in (None, dict.fromkeys("abxyz")):
            found = work_clusters(order, titles)
            assert found.rows() == [(0, "x"), (0, "y"), (0, "z"), (1, "a"), (1, "b")]


def cliques(*groups):
    return [(a, b, 1) for group in groups for a, b in itertools.combinations(group, 2)]


def members(clusters):
    return sorted("".join(each["work_id"]) for each in clusters.partition_by("cluster_id"))


def test_linked_clusters_of_one_subject_are_joined():
    edges = [*cliques("abc", "def", "xyz", "uvw"), ("c", "d", 0.1), ("a", "x", 0.1)]
    titles = dict.fromkeys("abcdefuvw", "Sorting pebbles") | dict.fromkeys("xyz", "Floating logs")
    assert members(work_clusters(edges)) == ["abc", "def", "uvw", "xyz"]
    assert members(work_clusters(edges, titles)) == ["abcdef", "uvw", "xyz"]


def test_a_work_goes_with_its_subject_when_it_is_cited_about_as_much_with_another():
    edges = [*cliques("abc", "xyz"), ("m", "a", 0.5), ("m", "x", 0.6)]
    titles = dict.fromkeys("abcm", "Sorting pebbles") | dict.fromkeys("xyz", "Floating logs")
    assert members(work_clusters(edges)) == ["abc", "mxyz"]
    assert members(work_clusters(edges, titles)) == ["abcm", "xyz"]


def test_keywords_are_shared_within_a_cluster_and_rare_outside_it():
    titles = {"a": "Learning the kernels", "b": "Learning a kernel of graphs", "e": None}
    titles |= {"c": "Learning fast sparse robust convex bandits", "d": "Learning bandits"}
    assert cluster_keywords(clustered("ab", "cd", "e"), title_terms(titled(titles))).rows() == [
        (0, 2, ["kernel", "learning", "graphs"]),
        (1, 2, ["bandits", "learning", "convex", "fast", "robust"]),
        (2, 1, []),
    ]


def test_table_1_and_figure_2():
    clusters = clustered("abcd", "e", "f")
    assert study.table_1(clusters).rows()[:2] == [
        (3, 3, 2, "measured"),
        (1.4, 30862, 14.89, "published"),
    ]
    figure = study.figure_2(clusters)
    assert figure.points == {3.0: [(1, 2), (4, 1)]}
    assert figure.png().startswith(b"\x89PNG")


def test_the_sheet_samples_the_band_or_else_the_nearest_sizes():
    clusters = clustered(*([f"{size}-{at}" for at in range(size)] for size in range(1, 41)))

    def sizes(**settings):
        return set(sheet_of(clusters, **settings)["cluster_id"] + 1)

    assert sizes(band=(20, 23)) == set(range(17, 27))
    assert sizes() == set(range(31, 41))
    assert sizes(band=(11, 35)) < set(range(11, 36))
    assert sizes(band=(11, 35)) == sizes(band=(11, 35)) != sizes(band=(11, 35), seed=1)


def test_a_sheet_is_scored_by_cluster_even_after_renumbering():
    answers = pl.Series([" Yes", "x", "1", "NO", "0", "yes", "", None, "no", "no"])
    sheet = sheet_of(clustered("abcd", "efgh", "ij")).with_columns(related=answers).cast(pl.String)
    now = clustered("efgh", "abcd", "i", "j")
    assert scores(study.sheet_scores(sheet, now)) == {"precision": 62.5, "clusters": 2, "works": 6}
    with pytest.raises(InputError, match="`perhaps`"):
        study.sheet_scores(sheet.with_columns(related=pl.lit("perhaps")), now)
    with pytest.raises(InputError, match="related"):
        study.sheet_scores(sheet.drop("related"), now)


@pytest.mark.parametrize("seed", range(3))
def test_pair_scores_equal_a_count_of_pairs(seed):
    draw = random.Random(seed)
    members = ["abcdefgh", "ijklm", "nop", "q"]
    groups = {work: set(draw.sample("WXYZ", draw.randrange(3))) for work in "".join(members)}
    rows = [(draw.choice([w, f"ON {w}."]), g) for w in groups for g in sorted(groups[w])]
    pairs = list(itertools.combinations([work for work in groups if groups[work]], 2))
    right = {(a, b) for a, b in pairs if groups[a] & groups[b]}
    joined = {(a, b) for a, b in pairs if any(a in works and b in works for works in members)}
    found = study.grouping_scores(
        clustered(*members),
        titled({work: f"On {work}" for work in groups}),
        pl.DataFrame([*rows, ("unknown", "W")], GROUPS, orient="row"),
    )
    assert scores(found)["pair precision"] == pytest.approx(100 * len(right & joined) / len(joined))
    assert scores(found)["pair recall"] == pytest.approx(100 * len(right & joined) / len(right))


def test_nothing():
    none = clustered()
    assert work_clusters([], {}).schema == none.drop("inflation").schema
    assert cluster_keywords(none, title_terms(titled({}))).schema["keywords"] == pl.List(pl.String)
    assert set(study.table_1(none)["source"]) == {"published"}
    assert study.figure_2(none).png().startswith(b"\x89PNG")
    assert scores(study.sheet_scores(sheet_of(none), none)) == {}
    groups = pl.DataFrame(schema=GROUPS)
    assert scores(study.grouping_scores(none, titled({}), groups)) == {}
    assert scores(study.grouping_scores(clustered("ab"), titled({}), groups)) == {"works": 0}
