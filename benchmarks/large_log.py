"""Peak memory and time of `uniz run` on a generated log of the paper's size.

    python benchmarks/large_log.py FOLDER [--scale 0.1]

At scale 1: 100,000 users, and 160 million clicks on 20 million pairs of 280,000 queries and
260,000 pages. Popularity follows a power law, within 100 planted topics.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from scaling import measured_run

TOPICS = 100
PROJECT = """\
logs:
  large:
    events: {files: events.tsv, columns: {user: user, query: query, page: page, time: time}}
    clicks: {files: clicks.tsv, columns: {query: query, page: page, count: clicks}}
"""


def draw(random, size, topics):
    """One of `size` items for each topic; an item's topic is its number modulo TOPICS."""
    topics = np.where(
        random.random(len(topics)) < 0.85, topics, random.integers(TOPICS, size=len(topics))
    )
    return (random.random(len(topics)) ** 2 * (size // TOPICS)).astype(np.int64) * TOPICS + topics


def generate(folder, scale):
    random = np.random.default_rng(0)
    users, queries, pages, pairs = (int(n * scale) for n in (100_000, 280_000, 260_000, 20_000_000))
    own = np.arange(queries) % TOPICS
    words = pl.DataFrame(
        {f"w{n}": draw(random, max(queries * 2 // 5, TOPICS), own) for n in range(4)}
    )
    text = words.select(pl.format("t{} t{} t{} t{}", *words.columns)).to_series()

    def rows(topics):
        return draw(random, queries, topics), draw(random, pages, topics)

    def spelled(query, page):
        url = pl.format("https://example.org/p/{}", pl.Series(page))
        return pl.DataFrame({"query": text.gather(query)}).with_columns(page=url)

    keys = np.empty(0, np.int64)
    while len(keys) < pairs:
        query, page = rows(random.integers(TOPICS, size=pairs // 2))
        keys = np.union1d(keys, query * pages + page)
    keys = random.permutation(keys)[:pairs]
    tail = random.pareto(1.3, pairs)
    clicks = 1 + random.poisson(tail * 7 / tail.mean())
    spelled(keys // pages, keys % pages).with_columns(clicks=clicks).write_csv(
        folder / "clicks.tsv", separator="\t"
    )

    user = np.repeat(np.arange(users), random.geometric(1 / 4.8, users))
    interests = random.integers(TOPICS, size=(users, 2))
    seconds = 1_740_787_200 + random.integers(30 * 86_400, size=len(user))
    events = spelled(*rows(interests[user, random.integers(2, size=len(user))]))
    events.with_columns(user=user, time=seconds).write_csv(folder / "events.tsv", separator="\t")
    (folder / "uniz.yaml").write_text(PROJECT)
    print(f"{len(user):,} events, and {clicks.sum():,} clicks on {pairs:,} pairs", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    # In a process of its own, so that the generator's memory is not counted.
    if not (arguments.folder / "uniz.yaml").exists():
        with ProcessPoolExecutor(1) as pool:
            pool.submit(generate, arguments.folder, arguments.scale).result()
    seconds, peak = measured_run(arguments.folder)
    size = sum(file.stat().st_size for file in arguments.folder.glob("*.tsv"))
    print(f"{seconds:.0f} CPU s; peak {peak / 1e9:.2f} GB, {peak / size:.1f} times the files")


if __name__ == "__main__":
    main()
