"""The time of questions on an open project, as a server or a notebook asks them.

    python benchmarks/queries.py [LIBRARY_PROJECT ...] [--entities N ...] [--store FOLDER]

A store is generated, not trained: one space, published as a graph and as a log. It is kept, and
used again, if FOLDER is given. Each call is for another entity or text.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import polars as pl

from uniz_pipeline import open_project
from uniz_pipeline.ranking.fit_recommender import HEAD
from uniz_pipeline.ranking.links import MAX_LINKS, NEIGHBOURS
from uniz_pipeline.ranking.profiles import matrix
from uniz_pipeline.ranking.recommender import (
    LINKS,
    PARTS,
    TARGETS,
    ItemTopics,
    Recommender,
    source_spans,
)
from uniz_pipeline.store.manifest import SPACE, Provenance
from uniz_pipeline.store.warehouse import Content, Warehouse
from uniz_pipeline.topics.segment import Counts, FinalCounts, Segment
from uniz_pipeline.topics.topic_space import build_space

SHARES = {"page": 0.5, "query": 0.25, "term": 0.05, "user": 0.2}
TOPICS, K = 100, 10
EDGES = 10  # of a user, to each target type


def skewed(random, size, count):
    """Numbers below `size`, the low ones far more often."""
    return (size * random.random(count) ** 3).astype(np.int64)


def generate_space(random, entities):
    sizes = {type: int(entities * share) for type, share in SHARES.items()}
    ids = {type: [f"{type}{n}" for n in range(size)] for type, size in sizes.items()}
    words = skewed(random, sizes["term"], sizes["query"])
    ids["query"] = [f"term{n % sizes['term']} term{word} {n}" for n, word in enumerate(words)]
    ids = {type: pl.Series(texts) for type, texts in ids.items()}
    counts = {
        type: Counts(ids[type], 10 * random.random((size, TOPICS), np.float32) ** 8)
        for type, size in sizes.items()
    }
    segments = []
    for target in TARGETS:
        readers = ids["user"].gather(np.repeat(np.arange(sizes["user"]), EDGES))
        writers = ids[target].gather(skewed(random, sizes[target], len(readers)))
        edges = pl.DataFrame({"reader": readers, "writer": writers, "weight": 1.0})
        segments.append(Segment(target, "user", target, edges.unique(maintain_order=True)))
    learnt = FinalCounts(counts, {"query": {"term": counts["term"]}})
    return build_space(learnt, segments), segments


def generate_recommender(random, space):
    counts, spans = space.arrays["counts"], source_spans(space.info["spans"])
    popularity, links, heads = np.zeros(len(counts), np.float32), {}, {}
    for target in TARGETS:
        span = spans[target]
        size = span.stop - span.start
        popularity[span] = 1 / np.arange(1, size + 1) / np.log(size)
        heads[target] = np.arange(min(HEAD, size), dtype=np.int32) + span.start
        for link in LINKS:
            # As many links as a fit keeps, most of them from the items that most users have.
            each = min(MAX_LINKS // len(spans), NEIGHBOURS * spans["term"].stop // len(spans))
            rows = [s.start + skewed(random, s.stop - s.start, each) for s in spans.values()]
            rows = np.sort(np.concatenate(rows))
            rows = rows[np.arange(len(rows)) - rows.searchsorted(rows) < NEIGHBOURS]
            chances = random.random(len(rows)) / NEIGHBOURS
            columns = skewed(random, size, len(rows))
            links[link, target] = matrix(chances, rows, columns, (len(counts), size))
    even = np.full(TOPICS, 1 / TOPICS)
    topics = ItemTopics(counts, popularity, even, dict.fromkeys(TARGETS, even))
    weights = dict.fromkeys(TARGETS, dict.fromkeys(PARTS, 1 / len(PARTS)))
    return Recommender(topics, spans, space.arrays["hidden"], links, weights, heads)


def write_store(root, entities, seed):
    random, warehouse = np.random.default_rng(seed), Warehouse(root)
    space, segments = generate_space(random, entities)
    edges = {f"edges_{s.name}": s.edges.with_columns(edge_type=pl.lit(s.name)) for s in segments}
    views, provenance = dict.fromkeys(edges, "edges"), Provenance(version="1")
    graph = Content(space.tables | edges, space.arrays, space.info, views=views)
    warehouse.commit(f"graph/{SPACE}", graph, provenance)
    history = pl.concat(
        s.edges.select(
            user_id="reader", entity_type=pl.lit(s.name), entity_id="writer", weight="weight"
        )
        for s in segments
    ).sort("user_id")
    arrays, info = generate_recommender(random, space).stored()
    tables = {"history": history, "recommendations": pl.DataFrame({"rank": [20]})}
    files = warehouse.snapshot()[f"graph/{SPACE}"].files()
    log = Content(tables, arrays, space.info | {"recommender": info}, files, views)
    warehouse.commit(f"log/{SPACE}", log, provenance)


def timed(ask, arguments):
    """The median milliseconds of a call, by the clock and of CPU time, and those of the slowest."""
    runs = []
    for argument in arguments:
        wall, cpu = perf_counter(), process_time()
        ask(argument)
        runs.append((perf_counter() - wall, process_time() - cpu))
    walls, cpus = zip(*runs, strict=True)
    return [f"{1000 * seconds:,.0f}" for seconds in (median(walls), median(cpus), max(walls))]


def measure_space(root, repeats, seed):
    project, random = open_project(root), np.random.default_rng(seed)
    users = project.space("graph").span("user")
    questions = {
        "`similar`": lambda n: project.similar("graph", f"user:user{n}", None, K),
        "`similar`, pages only": lambda n: project.similar("graph", f"user:user{n}", "page", K),
        "`explain`": lambda n: project.explain("graph", f"user:user{n}", K),
        "`recommend` on a graph": lambda n: project.recommend("graph", f"user{n}", "page", K),
        "`recommend` for a log's user": lambda n: project.recommend("log", f"user{n}", "page", K),
        "`recommend` for a query": lambda n: project.recommend(
            "log", None, "page", K, [f"term1 term{n}"]
        ),
    }
    for name, ask in questions.items():
        yield name, *timed(ask, random.integers(users.stop - users.start, size=repeats))


def measure_search(root, name, repeats):
    project = open_project(root)
    titles = f"SELECT title FROM {name}.papers ORDER BY hash(paper_id) LIMIT {repeats}"
    texts = [row["title"] for row in project.sql(titles)]
    for kind in ("algorithm", "paper"):
        (size,) = project.sql(f"SELECT count(*) AS n FROM {name}.{kind}s")
        ask = partial(project.search, name, type=kind, k=K)
        yield f"`search` in {size['n']:,} {kind}s", *timed(ask, texts)


def table(caption, rows):
    lines = [["Question", "Median, ms", "CPU, ms", "Slowest, ms"], ["---"] * 4, *rows]
    print(caption, "", *(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", type=Path, help="built projects, for search")
    parser.add_argument("--entities", type=int, nargs="*", default=[10_000, 1_000_000])
    parser.add_argument("--store", type=Path)
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    for entities in args.entities:
        with TemporaryDirectory() as scratch:
            root = (args.store or Path(scratch)) / str(entities)
            if not Warehouse(root).state.exists():
                root.mkdir(parents=True, exist_ok=True)
                write_store(root, entities, args.seed)
            caption = f"{entities:,} generated entities and {TOPICS} topics."
            table(caption, measure_space(root, args.repeats, args.seed))
    for root in args.libraries:
        for name in open_project(root).names():
            table("A library, with titles as queries.", measure_search(root, name, args.repeats))


if __name__ == "__main__":
    main()
