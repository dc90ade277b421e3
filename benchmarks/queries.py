"""Questions on an open project, beside bare NumPy and bare tantivy.

    python benchmarks/queries.py [LIBRARY_PROJECT ...] [--entities N] [--store FOLDER]

The store is generated, not trained: one space, published as a graph and as a log. It is kept, and
used again, if FOLDER is given. Each question alternates with its peer, for another entity or text
each time. `slowest_ms` is of the first calls, which load what the later ones keep in memory.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
import tantivy

from uniz_pipeline import open_project
from uniz_pipeline.ranking.fit_recommender import HEAD
from uniz_pipeline.ranking.links import MAX_LINKS, NEIGHBOURS
from uniz_pipeline.ranking.profiles import matrix
from uniz_pipeline.ranking.recommender import (
    LINKS,
    PARTS,
    TARGETS,
    Recommender,
    Topics,
    source_spans,
)
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.warehouse import Content, Warehouse
from uniz_pipeline.topics.segment import Counts, Learnt, Segment
from uniz_pipeline.topics.topic_space import build_space

SHARES = {"page": 0.5, "query": 0.25, "term": 0.05, "user": 0.2}
TOPICS, K, FIRST_CALLS = 100, 10, 8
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
    learnt = Learnt(counts, {"query": {"term": counts["term"]}})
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
    topics = Topics(counts, popularity, even, dict.fromkeys(TARGETS, even))
    weights = dict.fromkeys(TARGETS, dict.fromkeys(PARTS, 1 / len(PARTS)))
    return Recommender(topics, spans, space.arrays["hidden"], links, weights, heads)


def write_store(root, entities, seed):
    random, warehouse = np.random.default_rng(seed), Warehouse(root)
    space, segments = generate_space(random, entities)
    edges = {f"edges_{s.name}": s.edges.with_columns(edge_type=pl.lit(s.name)) for s in segments}
    commit = partial(warehouse.commit, version="1", lineage={}, views=dict.fromkeys(edges, "edges"))
    commit(f"graph/{SPACE}", Content(space.tables | edges, space.arrays, space.info))
    history = pl.concat(
        s.edges.select(
            user_id="reader", entity_type=pl.lit(s.name), entity_id="writer", weight="weight"
        )
        for s in segments
    ).sort("user_id")
    arrays, info = generate_recommender(random, space).stored()
    tables = {"history": history, "recommendations": pl.DataFrame({"rank": [20]})}
    files = warehouse.snapshot()[f"graph/{SPACE}"].files()
    commit(f"log/{SPACE}", Content(tables, arrays, space.info | {"recommender": info}, files))


def milliseconds(function, *args):
    start = perf_counter()
    function(*args)
    return (perf_counter() - start) * 1000


def bare(vectors, vector):
    scores = vectors @ vector
    best = np.argpartition(scores, -K)[-K:]
    return best[np.argsort(-scores[best])]


def measure_space(root, repeats, seed):
    project, random = open_project(root), np.random.default_rng(seed)
    space = project.space("graph")
    users = space.span("user")

    def similar(type, user):
        return project.similar("graph", f"user:{user}", type, K)

    def recommend(name, type, user):
        return project.recommend(name, user, type, K)

    def typed(known, user):
        query = user.replace("user", "term1 term")
        return project.recommend("log", user if known else None, "page", K, [query])

    questions = [("similar", type, partial(similar, type)) for type in (None, *TARGETS, "term")]
    questions += [
        (f"recommend, {name}", type, partial(recommend, name, type))
        for name in ("graph", "log")
        for type in TARGETS
    ]
    questions += [
        ("recommend, query", "page", partial(typed, False)),
        ("recommend, user and query", "page", partial(typed, True)),
    ]
    for name, type, ask in questions:
        vectors, ours, theirs = space.vectors[space.span(type)], [], []
        for n in random.integers(users.stop - users.start, size=FIRST_CALLS + repeats):
            ours.append(milliseconds(ask, f"user{n}"))
            theirs.append(milliseconds(bare, vectors, space.vectors[users.start + n]))
        uniz, numpy = median(ours[FIRST_CALLS:]), median(theirs[FIRST_CALLS:])
        figures = {"uniz_ms": uniz, "numpy_ms": numpy, "ratio": uniz / numpy}
        figures["slowest_ms"] = max(ours[:FIRST_CALLS])
        yield {"question": name, "type": type or "any", "rows": len(vectors)} | rounded(figures)


class TimedSearcher:
    """A tantivy searcher that adds up the time of its searches."""

    def __init__(self, searcher):
        self.searcher, self.spent = searcher, 0.0

    def __getattr__(self, name):
        return getattr(self.searcher, name)

    def search(self, *args, **options):
        start = perf_counter()
        result = self.searcher.search(*args, **options)
        self.spent += (perf_counter() - start) * 1000
        return result


def plain_search(searcher, schema, words):
    terms = [
        tantivy.Query.term_query(schema, f, w, "freq") for w in words for f in ("head", "body")
    ]
    query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
    return searcher.search(query, K, count=False)


def measure_search(root, name, repeats):
    project = open_project(root)
    library = project.edition(name).library
    titles = "SELECT title FROM papers WHERE title <> '' ORDER BY hash(paper_id) LIMIT $n"
    texts = [row["title"] for row in library.space.ask(titles, n=FIRST_CALLS + repeats)]
    for kind, index in library.indexes.items():
        if not index.size:
            continue
        timed = index._searcher = TimedSearcher(index._searcher)
        runs = []
        for text in texts:
            timed.spent = 0.0
            whole = milliseconds(project.search, name, text, kind, K)
            plain = milliseconds(plain_search, timed.searcher, index._schema, library.words(text))
            runs.append((whole, timed.spent, whole - timed.spent, plain))
        whole, inside, added, plain = map(median, zip(*runs[-repeats:], strict=True))
        figures = {"uniz_ms": whole, "in_tantivy_ms": inside, "added_ms": added}
        figures |= {"plain_ms": plain, "ratio_to_plain": whole / plain}
        yield {"library": name, "type": kind, "documents": index.size} | rounded(figures)


def rounded(figures):
    return {name: round(value, 2) for name, value in figures.items()}


def table(caption, rows):
    rows = list(rows)
    lines = [[key.replace("_", " ") for key in rows[0]], ["---"] * len(rows[0])]
    lines += [[f"{v:,}" if isinstance(v, int) else str(v) for v in row.values()] for row in rows]
    print(caption, "", *(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=1_000_000, help="0 measures only search")
    parser.add_argument("--store", type=Path)
    parser.add_argument("libraries", nargs="*", type=Path, help="built projects, for search")
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    if args.entities:
        with TemporaryDirectory() as scratch:
            root = args.store or Path(scratch)
            if not Warehouse(root).state.exists():
                write_store(root, args.entities, args.seed)
            caption = f"{args.entities:,} generated entities and 100 topics. The target is 1.5."
            table(caption, measure_space(root, args.repeats, args.seed))
    for root in args.libraries:
        for name in open_project(root).names():
            caption = "Search, with titles as queries. The target is 10 ms added."
            table(caption, measure_search(root, name, args.repeats))


if __name__ == "__main__":
    main()
