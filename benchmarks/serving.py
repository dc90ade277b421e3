"""What `uniz serve` holds on Online Retail, beside an endpoint that does nothing.

    python benchmarks/serving.py RETAIL_FOLDER [--store FOLDER] [--rate 300] [--seconds 10]

The project is kept, and used again, if FOLDER is given. The data has no categories, so each item's
is a word of its title. Requests are for random users, baskets, categories and prefixes.

Each kind is sent twice. First it comes at random moments, at the given rate, however slow the
answers are; a request's time counts from when it was due. Then 8 clients ask as fast as they can.
The clients run on the same machine as the server.
"""

import argparse
import asyncio
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import numpy as np
import polars as pl
import psutil
from ranker_data import retail

from uniz_pipeline import open_project

UNIZ = [sys.executable, "-m", "uniz_pipeline", "-C"]
CATEGORIES = "bag|box|cake|candle|card|christmas|clock|doormat|heart|mug|necklace|sign"
REQUESTS, CLIENTS, CONNECTIONS = 5000, 8, 64


def build(data, root):
    shop = retail(data, 0)
    word = pl.col("Description").str.to_lowercase().str.extract(rf"\b({CATEGORIES})")
    shop.files["items.csv"] = shop.files["items.csv"].with_columns(category=word.fill_null("other"))
    shop.settings["catalogue"]["attributes"] = ["category"]
    shop.write(root)
    subprocess.run([*UNIZ, root, "run"], check=True, stdout=sys.stderr)


def requests(root):
    """The addresses of each kind of request. A page is drawn as often as it has buyers."""
    random = Random(0)
    rows = open_project(root).sql(
        "SELECT reader AS user_id, entity_id, name FROM data.edges JOIN data.entity_topics "
        "ON edge_type = 'user_page' AND entity_type = 'page' AND entity_id = writer "
        "WHERE shown ORDER BY ALL"
    )
    users, categories = sorted({row["user_id"] for row in rows}), CATEGORIES.split("|")

    def user():
        return {"user": random.choice(users)}

    def after():
        return {"after": [row["entity_id"] for row in random.sample(rows, random.randint(1, 5))]}

    def where():
        return random.choice([user, after])() | {"where": f"category={random.choice(categories)}"}

    kinds = {
        "`recommend`, a user": ("recommend", user),
        "`recommend`, `after` 1 to 5 pages": ("recommend", after),
        "`recommend`, either, with `where`": ("recommend", where),
        "`similar`": ("similar", lambda: {"entity": f"page:{random.choice(rows)['entity_id']}"}),
        "`complete`": (
            "complete",
            lambda: {"prefix": random.choice(rows)["name"][: random.randint(1, 12)]},
        ),
    }
    return {"`/health`, which is empty": ["/health"]} | {
        kind: [f"/api/data/{path}?{urlencode(draw(), doseq=True)}" for _ in range(REQUESTS)]
        for kind, (path, draw) in kinds.items()
    }


@contextmanager
def server(root):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*UNIZ, root, "serve", "--port", str(port)]) as process:
        try:
            while process.poll() is None:
                with (
                    suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.1)
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


async def get(connection, path):
    """Ask with bare streams, since an HTTP library would take as much CPU as the server."""
    reader, writer = connection
    writer.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    if not head.startswith(b"HTTP/1.1 200"):
        sys.exit(f"{path}: {body.decode()}")


async def at_rate(port, paths, rate, seconds):
    """The seconds that each request took, from when it was due."""
    idle, random, tasks = asyncio.Queue(), Random(0), []
    for _ in range(CONNECTIONS):
        idle.put_nowait(await asyncio.open_connection("127.0.0.1", port))

    async def timed(path, due):
        connection = await idle.get()
        await get(connection, path)
        idle.put_nowait(connection)
        return time.perf_counter() - due

    due = time.perf_counter()
    for _ in range(int(rate * seconds)):
        due += random.expovariate(rate)
        await asyncio.sleep(max(due - time.perf_counter(), 0))
        tasks.append(asyncio.create_task(timed(next(paths), due)))
    times = await asyncio.gather(*tasks)
    while not idle.empty():
        idle.get_nowait()[1].close()
    return times


async def flat_out(port, paths, seconds):
    """The number of requests that were answered in this time."""

    async def client():
        connection, count = await asyncio.open_connection("127.0.0.1", port), 0
        while time.perf_counter() < end:
            await get(connection, next(paths))
            count += 1
        connection[1].close()
        return count

    end = time.perf_counter() + seconds
    return sum(await asyncio.gather(*(client() for _ in range(CLIENTS))))


def cpu_seconds(process):
    return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)])


def measure(root, rate, seconds):
    kinds = requests(root)
    print(f"| Request | At {rate:g} a second: p50, ms | p99, ms | Most a second | Server CPU, ms |")
    print("|---|---|---|---|---|")
    with server(root) as (port, process):
        for kind, addresses in kinds.items():
            paths = cycle(addresses)
            asyncio.run(at_rate(port, paths, 50, 1))  # the first question opens the version
            times = asyncio.run(at_rate(port, paths, rate, seconds))
            before = cpu_seconds(process)
            count = asyncio.run(flat_out(port, paths, seconds / 2))
            cpu = 1000 * (cpu_seconds(process) - before) / count
            p50, p99 = 1000 * np.percentile(times, [50, 99])
            most = count / (seconds / 2)
            print(f"| {kind} | {p50:.1f} | {p99:.1f} | {most:,.0f} | {cpu:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--rate", type=float, default=300)
    parser.add_argument("--seconds", type=float, default=10)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        root = given.store or Path(scratch)
        if not (root / ".uniz").exists():
            build(given.data, root)
        measure(root, given.rate, given.seconds)


if __name__ == "__main__":
    main()
