from datetime import datetime, timedelta
from random import Random

import polars as pl
import pytest

from uniz_pipeline.logs.evaluation.splits import Sample
from uniz_pipeline.logs.log_segments import ROWS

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
    timed = [
        (time.date(), time, *row, 1.0, None, None) for time, row in zip(times, rows, strict=True)
    ]
    return pl.DataFrame(timed, ROWS, orient="row")


@pytest.fixture(scope="session")
def log(events):
    return Sample(events, events.clear())
