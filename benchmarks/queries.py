"""The time of questions on an open project, as a server or a notebook asks them.

    python benchmarks/queries.py [LIBRARY_PROJECT ...] [--entities N ...] [--store FOLDER]

A store has generated events, random topics and a fitted ranker, as a graph and as a log. It is
kept, and used again, if FOLDER is given. Each call is for another entity or text.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import polars as pl
from fastapi.testclient import TestClient

from uniz_pipeline import open_project
from uniz_pipeline.graphs.graph_ranker import graph_training
from uniz_pipeline.logs.log_ranker import LogGraph
from uniz_pipeline.logs.log_segments import Log
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.ranking.fit import fit_ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.store.manifest import SPACE, Provenance
from uniz_pipeline.store.versions import Content
from uniz_pipeline.store.warehouse import Warehouse
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.segment import Counts, FinalCounts, union
from uniz_pipeline.topics.topic_space import build_space
from uniz_pipeline.web.app import create_app

SHARES = {"page": 0.6, "query": 0.3, "term": 0.05, "user": 0.2}  # of which some get no edge
TOPICS, K = 100, 10
EVENTS = 10  # of a user
SETTINGS = LogSettings(
    events={"files": "*", "columns": {"user": 1, "query": 2, "page": 3, "time": 4}}
)


def skewed(random, size, count):
    """Numbers below `size`, the low ones far more often."""
    return (size * random.random(count) ** 3).astype(np.int64)


def generate_events(random, entities):
    """Each user searches within one topic, and in each topic a few queries and pages have most."""
    sizes = {type: int(entities * share) for type, share in SHARES.items()}
    users = np.repeat(np.arange(sizes["user"]), EVENTS)

    def of_topic(type):
        return skewed(random, max(sizes[type] // TOPICS, 1), len(users)) * TOPICS + users % TOPICS

    seconds = random.integers(90 * 86_400, size=len(users))
    events = pl.DataFrame(
        {"user": users, "q": of_topic("query"), "p": of_topic("page"), "s": seconds}
    )
    time = pl.from_epoch(pl.col("s") + 1_700_000_000)
    words = pl.col("q") % sizes["term"], pl.col("q") % TOPICS
    return events.select(
        day=time.dt.date(),
        time=time,
        user_id=pl.format("user{}", "user"),
        query=pl.format("term{} term{} {}", *words, "q"),
        page=pl.format("page{}", "p"),
        count=1.0,
    )


def write_store(root, entities, seed):
    random, warehouse = np.random.default_rng(seed), Warehouse(root)
    log = Log(generate_events(random, entities))
    segments = {name: log.segment(name) for name in SETTINGS.segments}
    counts = {}
    for type in SHARES:
        ids = union(*(s.ids[type] for s in segments.values() if type in s.ids))
        counts[type] = Counts(ids, 10 * random.random((len(ids), TOPICS), np.float32) ** 8)
    space = build_space(
        FinalCounts(counts, {"query": {"term": counts["term"]}}),
        list(map(EdgeSource.of, segments.values())),
    )
    edges = {f"edges_{n}": s.edges.with_columns(edge_type=pl.lit(n)) for n, s in segments.items()}
    views, arrays = dict.fromkeys(edges, "edges"), space.arrays
    of_log = LogGraph(
        SETTINGS, log, segments, Entities.of(counts), arrays["counts"], arrays["hidden"]
    )
    trainings = {
        "graph": lambda: graph_training(counts, segments.values(), seed),
        "log": of_log.training,
    }
    for name, training in trainings.items():
        own, info = fit_ranker(*training(), seed, 2)[0].stored()
        content = Content(space.tables | edges, arrays | own, space.info | info, views=views)
        if name == "log":
            content.tables |= {"history": log.history(), "trending": pl.DataFrame({"topic": [0]})}
            content.info["privacy"] = {}
        warehouse.commit(f"{name}/{SPACE}", content, Provenance(version="1"))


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
    """Ask the server's application, in this process. The times include those of its client."""
    random, graph = np.random.default_rng(seed), open_project(root).space("graph")
    users = graph.span("user")
    pages = graph.ask(
        "SELECT entity_id FROM entity_topics WHERE entity_type = 'page' AND edges > 9"
    )
    client = TestClient(create_app(root), base_url="http://127.0.0.1")

    def page(n):
        return pages[n % len(pages)]["entity_id"]

    def get(path, **parameters):
        client.get(f"/api/{path}", params=parameters | {"k": K}).raise_for_status()

    def of_user(path, n, **parameters):
        get(path, entity=f"user:user{n}", **parameters)

    questions = {
        "`similar`": lambda n: get("graph/similar", entity=f"page:{page(n)}"),
        "`similar`, another type": lambda n: of_user("graph/similar", n, type="page"),
        "`similar --by topics`": lambda n: of_user("graph/similar", n, type="page", by="topics"),
        "`infer`": lambda n: get("graph/infer", text=f"term1 term{n % 500}"),
        "`explain`": lambda n: of_user("graph/explain", n),
        "`recommend` on a graph": lambda n: get("graph/recommend", user=f"user{n}", type="page"),
        "`recommend` for a log's user": lambda n: get("log/recommend", user=f"user{n}"),
        "`recommend --after`": lambda n: get("log/recommend", after=page(n)),
        "`recommend --query`": lambda n: get("log/recommend", query=f"term1 term{n % 500}"),
    }
    with client:  # or each request would start an event loop
        for name, ask in questions.items():
            ask(0)
            askers = random.integers(users.stop - users.start, size=repeats)
            yield name, *timed(ask, askers.tolist())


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
            size = len(open_project(root).space("graph").hidden)
            caption = f"{size:,} generated entities and {TOPICS} topics."
            table(caption, measure_space(root, args.repeats, args.seed))
    for root in args.libraries:
        for name in open_project(root).names():
            table("A library, with titles as queries.", measure_search(root, name, args.repeats))


if __name__ == "__main__":
    main()
