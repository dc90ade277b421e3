"""Ranking the methods that address the same problem as a given method or paper."""

from math import log, sqrt

from uniz_pipeline import sql
from uniz_pipeline.libraries.methods.names import name_key
from uniz_pipeline.queries.methods import methods_of
from uniz_pipeline.queries.space import Row, Space

# A work counts by its place, since a small library's ranker gives scores that fall too steeply.
HALVED = 20  # the place at which it counts half
TOGETHER = 4  # the weight of being named in one sentence
FOLLOWERS, FOLLOWER_USES = 50, 10  # later papers that are heard, and how often each has the name


def baselines(space: Space, subject: Row, works: list[Row]) -> list[Row]:
    """Return the methods of the `works` that are related to a subject, each name once.

    Works are also cited together when one is a tool or a part of the other. Methods that a
    sentence names side by side are likelier to be rivals, and so are two of which one's paper
    keeps returning to the other, so both raise their scores.
    """
    own = methods_of(space, subject["work_id"])
    method = subject if subject.get("method_id") else next(iter(own), {})
    works = _with_followers(space, method, works) if method else works
    places = {row["work_id"]: place for place, row in enumerate(works)}
    asked = {"method": method.get("method_id"), "work": subject["work_id"], "works": list(places)}
    found: list[Row] = []
    for fellow in space.ask(sql.source("method_fellows"), **asked):
        place = places[fellow["work_id"]]
        row = works[place] | fellow
        if row["uses"] > row.get("uses_subject", 1):
            row["why"] = f'"{subject["title"]}" names it {row["uses"]:,} times.'
        found.append(row | {"type": "method", "score": _score(row, place)})
    own_names = [subject["title"] or "", *(each["name"] for each in own)]
    by_name: dict[str, Row | None] = dict.fromkeys(map(name_key, own_names))
    for row in sorted(found, key=lambda row: (-row["score"], row["method_id"])):
        by_name.setdefault(name_key(row["name"]), row)
    return [row for row in by_name.values() if row]


def _with_followers(space: Space, method: Row, works: list[Row]) -> list[Row]:
    """Add the papers that keep naming a method. A new one is not yet cited together with it."""
    query, rows = sql.source("method_followers"), {row["work_id"]: row for row in works}
    for row in space.ask(query, method=method["method_id"], least=FOLLOWER_USES, k=FOLLOWERS):
        why = f"Its paper names {method['name']} {row['uses_subject']:,} times."
        known = rows.get(row["work_id"], {"subject": method["work_id"]})
        rows[row["work_id"]] = known | row | {"why": why}
    return list(rows.values())


def _score(fellow: Row, place: int) -> float:
    # A method that every paper names, such as an optimiser, is often beside any other by chance.
    together = TOGETHER * fellow["together"] / sqrt(1 + fellow["papers"])
    uses = max(fellow["uses"], fellow.get("uses_subject", 0), 1)
    return float(round((1 + together + log(uses)) / (1 + place / HALVED), 6))
