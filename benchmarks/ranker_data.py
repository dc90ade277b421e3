"""Public data sets as UniZ projects, each with the answers that were held out of it.

Split 0 is the test. Later ones are for development: another draw, or an earlier time.
"""

import json
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import yaml
from scipy.sparse import load_npz

PAIR = ["asked", "item"]


@dataclass
class Test:
    """Held-out pairs of who asks and what they should get, and the pairs that training has."""

    question: str
    type: str
    held_out: pl.DataFrame
    known: pl.DataFrame
    k: int = 20


@dataclass
class DataSet:
    kind: str
    settings: dict
    files: dict[str, pl.DataFrame]
    tests: dict[str, Test] = field(default_factory=dict)

    def write(self, root):
        root.mkdir(parents=True, exist_ok=True)
        for name, table in self.files.items():
            table.write_csv(root / name)
        (root / "uniz.yaml").write_text(yaml.safe_dump({self.kind: {"data": self.settings}}))


def pairs(table, asked, item):
    return (
        table.select(asked=pl.col(asked).cast(str), item=pl.col(item).cast(str)).unique().sort(PAIR)
    )


def split(table, share, seed):
    held = np.random.default_rng(seed).random(table.height) < share
    return table.filter(~held), table.filter(held)


def citeulike(folder, seed):
    """A graph, without a random fifth of the users' articles and of the citations."""

    def lists(name, *columns):
        lines = (folder / name).read_text().splitlines()
        rows = [(n, int(each)) for n, line in enumerate(lines) for each in line.split()[1:]]
        return pl.DataFrame(rows, list(columns), orient="row")

    def both_ways(table):
        return pl.concat([pairs(table, "a", "b"), pairs(table, "b", "a")])

    saved, unsaved = split(lists("users.dat", "user", "article"), 0.2, seed)
    links = lists("citations.dat", "a", "b")  # the file has each in both directions
    links = links.select(a=pl.min_horizontal("a", "b"), b=pl.max_horizontal("a", "b"))
    cited, uncited = split(
        links.filter(pl.col("a") != pl.col("b")).unique().sort("a", "b"), 0.2, seed
    )
    edges = {
        "saved": {"from": "user", "to": "article", "file": "saved.csv"},
        "tagged": {"from": "article", "to": "tag", "file": "tagged.csv"},
        "cites": {"from": "article", "to": "article", "file": "cites.csv"},
    }
    tagged = lists("item-tag.dat", "article", "tag")
    saves = (pairs(each, "user", "article") for each in (unsaved, saved))
    return DataSet(
        "graphs",
        {"edges": edges},
        {"saved.csv": saved, "tagged.csv": tagged, "cites.csv": cited},
        {
            "recommend": Test("recommend", "article", *saves),
            "similar": Test("similar", "article", both_ways(uncited), both_ways(cited)),
        },
    )


def beauty(folder, seed):
    """A log without each user's last item. The source has their order, but no times."""
    rows = []
    for line in (folder / "Beauty.txt").read_text().splitlines():
        user, *items = line.split()
        items = items[: len(items) - seed]
        for n, item in enumerate(items):
            rows.append(
                (user, item, datetime(2020, 1, 1) + timedelta(hours=n), n == len(items) - 1)
            )
    events = pl.DataFrame(rows, ["user", "item", "time", "last"], orient="row")
    before, last = events.filter(~pl.col("last")).drop("last"), events.filter("last")
    attributes = json.loads((folder / "Beauty_item2attributes.json").read_text())
    items = [(item, "|".join(map(str, of))) for item, of in attributes.items()]
    settings = {
        "events": {
            "files": "events.csv",
            "columns": {"user": "user", "page": "item", "time": "time"},
        },
        "catalogue": {"file": "items.csv", "id": "item", "attributes": ["attribute"], "split": "|"},
    }
    files = {
        "events.csv": before,
        "items.csv": pl.DataFrame(items, ["item", "attribute"], orient="row"),
    }
    test = Test("recommend", "page", pairs(last, "user", "item"), pairs(before, "user", "item"), 10)
    return DataSet("logs", settings, files, {"next item": test})


def gowalla(folder, seed):
    """A log with no times, in LightGCN's split."""
    train, test = (
        pl.DataFrame(dict(zip(["user", "place"], load_npz(folder / name).nonzero(), strict=True)))
        for name in ("gowalla_train.npz", "gowalla_test.npz")
    )
    train, test = split(train, 0.2, seed) if seed else (train, test)
    settings = {"events": {"files": "events.csv", "columns": {"user": "user", "page": "place"}}}
    places = Test("recommend", "page", pairs(test, "user", "place"), pairs(train, "user", "place"))
    return DataSet("logs", settings, {"events.csv": train}, {"places": places})


def retail(folder, seed, last=date(2011, 10, 9)):
    """Eight weeks of a shop's orders. The test is what its customers first buy in the next two."""
    last -= timedelta(weeks=8 * seed)
    rows = pl.concat(pl.read_csv(f, infer_schema=False) for f in sorted(folder.glob("*.csv")))
    day = pl.col("InvoiceDate").str.head(10).str.to_date()
    before = rows.filter(day.is_between(last - timedelta(55), last))
    after = rows.filter(day.is_between(last + timedelta(1), last + timedelta(14)))
    is_bought = pl.col("CustomerID").is_not_null() & (pl.col("Quantity").cast(int) > 0)
    customer = pl.col("CustomerID").str.strip_suffix(".0")  # UniZ stores 13621.0 as 13621
    bought = (t.filter(is_bought).with_columns(customer) for t in (before, after))
    known, later = (pairs(t, "CustomerID", "StockCode") for t in bought)
    new = later.join(known, on="asked", how="semi").join(known, on=PAIR, how="anti")
    titles = rows.filter(day <= last, pl.col("UnitPrice").cast(float) > 0).drop_nulls("Description")
    columns = {"user": "CustomerID", "page": "StockCode", "time": "InvoiceDate"}
    columns |= {"session": "InvoiceNo", "count": "Quantity"}
    settings = {
        "events": {"files": "orders.csv", "columns": columns},
        "catalogue": {
            "file": "items.csv",
            "id": "StockCode",
            "name": "Description",
            "text": ["Description"],
        },
    }
    items = (
        titles.select("StockCode", "Description").unique("StockCode", keep="last").sort("StockCode")
    )
    files = {"orders.csv": before, "items.csv": items}
    return DataSet("logs", settings, files, {"two weeks": Test("recommend", "page", new, known)})


def lastfm(folder, seed):
    """A stand-in for a search log, without a tenth of its users' tags and of their artists."""
    events = pl.read_csv(folder / "user_taggedartists.dat", separator="\t")
    tags = pl.read_csv(
        (folder / "tags.dat").read_text("latin-1").encode(), separator="\t", quote_char=None
    )
    events = events.join(tags, on="tagID", maintain_order="left").select(
        asked=pl.col("userID").cast(str),
        query="tagValue",
        page=pl.col("artistID").cast(str),
        day=pl.date("year", "month", "day"),
    )
    kept, held = events, {}
    for n, item in enumerate(("query", "page")):
        held[item] = split(pairs(events, "asked", item), 0.1, [seed, n])[1]
        kept = kept.join(
            held[item], left_on=["asked", item], right_on=PAIR, how="anti", maintain_order="left"
        )
    tests = {}
    for item in held:  # as the `metrics` of a log do, only the users and items that training has
        known = pairs(kept, "asked", item)
        scored = held[item].join(known, on="asked", how="semi").join(known, on="item", how="semi")
        tests[item] = Test("recommend", item, scored, known)
    columns = {"user": "asked", "query": "query", "page": "page", "time": "day"}
    return DataSet(
        "logs", {"events": {"files": "events.csv", "columns": columns}}, {"events.csv": kept}, tests
    )


DATA_SETS = {make.__name__: make for make in (citeulike, beauty, gowalla, retail, lastfm)}
