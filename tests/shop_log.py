"""A shop's log with a catalogue, actions and sessions, in which each product leads to the next."""

from datetime import datetime, timedelta
from random import Random

import polars as pl
import projects
from logs import QUICK

RANGES = ["regency", "paisley", "woodland", "polkadot", "vintage", "retrospot"]
THINGS = ["teacup", "teapot", "plate", "bowl", "jug", "tray", "napkin", "apron", "clock", "lamp"]
COLUMNS = {
    "user": "who",
    "page": "sku",
    "query": "q",
    "time": "at",
    "action": "did",
    "session": "visit",
    "count": "units",
}
CATALOGUE = {
    "file": "products.csv",
    "id": "sku",
    "name": "title",
    "attributes": ["Range Name", "rooms"],
    "split": "|",
}


def events():
    random, rows = Random(0), []
    for user in range(400):
        own = RANGES[user % 6]
        for visit in range(2):
            time, first = (
                datetime(2025, 3, 1) + timedelta(hours=random.randrange(96)),
                random.randrange(10),
            )
            for step in range(3):
                thing, did = THINGS[(first + step) % 10], "Purchase" if step == 2 else "view"
                query = f"{own} {thing}" if step == 0 else None
                rows.append(
                    (
                        f"u{user}",
                        f"{own}-{thing}",
                        query,
                        time + timedelta(minutes=step),
                        did,
                        f"s{visit}",
                        1,
                    )
                )
    start = datetime(2025, 3, 2)
    special = [
        *[("fan", "regency-jug", "view", 1), ("fan", "paisley-jug", "purchase", 1)],
        *[("sorry", "regency-jug", "purchase", 2), ("sorry", "regency-jug", "refund", 2)],
        *[("sorry", "paisley-jug", "purchase", 1), ("sorry", "vintage-jug", "impression", 1)],
        *[("shy", "rare-gift", "purchase", 1), ("shy", "woodland-lamp", "purchase", 1)],
        *[("shy", "unlisted-zzsecret", "view", 1), ("odd", "vintage-jug", "ask_seller", 1)],
    ]
    rows += [(who, sku, None, start, did, None, units) for who, sku, did, units in special]
    rows.append(("bold", "polkadot-bowl", "gift for zzprivate", start, "view", None, 1))
    rows += [(f"few{n}", "niche", None, start, "view", None, 1) for n in range(3)]
    rows.append(("few0", "woodland-apron", None, start + timedelta(minutes=1), "purchase", None, 1))
    return pl.DataFrame(rows, list(COLUMNS.values()), orient="row")


def write(root, **settings):
    (root / "logs").mkdir(exist_ok=True)
    events().write_csv(root / "logs/events.csv")
    products = [
        (f"{r}-{t}", f"{r} {t}".title(), r, "kitchen | hall") for r in RANGES for t in THINGS
    ]
    products += [
        ("new-cup", "Blue Regency Teacup", "regency", "kitchen"),
        ("rare-gift", "Gift", None, None),
        ("niche", "Niche", None, None),
    ]
    pl.DataFrame(products, ["sku", "title", "Range Name", "rooms"], orient="row").write_csv(
        root / "products.csv"
    )
    log = {"topics": 6, "events": {"files": "logs/*", "columns": COLUMNS}, "catalogue": CATALOGUE}
    projects.write_settings(root, {"logs": {"shop": log | QUICK | settings}})
    return root


def built(tmp_path_factory):
    """Not to be changed."""
    return projects.once(tmp_path_factory, "shop_log", lambda root: projects.build(write(root)))
