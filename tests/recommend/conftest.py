from datetime import datetime, timedelta
from random import Random

import polars as pl
import pytest
from logs import paper_settings

from uniz_pipeline.graphs import training
from uniz_pipeline.logs.evaluation.splits import Sample
from uniz_pipeline.logs.log_segments import ROWS, Log
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.ranking.fit_recommender import fit_recommender
from uniz_pipeline.ranking.walk_graph import SpaceEntities, log_graph

KINDS = ("sky", "bread", "chess")
WORDS = {
    "sky": ["comet", "orbit", "galaxy", "nebula", "pulsar"],
    "bread": ["yeast", "dough", "oven", "flour", "crust"],
    "chess": ["rook", "gambit", "pawn", "bishop", "endgame"],
}


@pytest.fixture(scope="session")
def events():
    """Ninety users, each of one kind, whose pages are named after it. One has a secret."""
    random, rows = Random(0), [("sky0", "comet zzsecret", "sky/zzsecret")]
    for kind in KINDS:
        queries = [f"{a} {b}" for a in WORDS[kind] for b in WORDS[kind] if a != b]
        for user in range(30):
            for n in random.choices(range(20), k=8):
                rows.append((f"{kind}{user}", queries[n], f"{kind}/{n + random.randrange(3)}"))
    times = [datetime(2024, 1, 1) + timedelta(hours=random.randrange(240)) for _ in rows]
    timed = [(time.date(), time, *row, 1.0) for time, row in zip(times, rows, strict=True)]
    return pl.DataFrame(timed, ROWS, orient="row")


@pytest.fixture(scope="session")
def log(events):
    return Sample(events, events.clear())


@pytest.fixture(scope="session")
def train():
    """From a Sample to its entities and its recommender."""

    def train(log, floor=3):
        segments = log.segments()
        rows = Log(log.events, log.clicks)
        shown = rows.shown(rows.segment("query_term").edges, Policy(floor))
        trained = training.train(paper_settings(3, alpha=0.1), segments, threads=1)
        entities = SpaceEntities.of(trained.refined.final.counts, shown)
        return entities, fit_recommender(entities, log_graph(entities, segments), log.events)

    return train
