"""Ranking the methods that address the same problem as a given method or paper."""

from math import log, sqrt

from uniz_pipeline import sql
from uniz_pipeline.libraries.methods.names import name_key
from uniz_pipeline.queries.methods import methods_of
from uniz_pipeline.queries.space import Row, Space

# A work counts by its place, since a small library's ranker gives scores that fall too steeply.
HALVED = 20  # the place at which it counts half
TOGETHER = 4  # the weight of being named in one sentence


def baselines(space: Space, subject: Row, works: list[Row]) -> list[Row]:
    """Return the methods of the `works` that are related to a subject, each name once.

    Works are also cited together when one is a tool or a part of the other. Methods that a
    sentence names side by side are likelier to be rivals, and so is one that the subject's own
    paper returns to, so both raise their scores.
    """
    own = methods_of(space, subject["work_id"])
    method = subject.get("method_id") or next((each["method_id"] for each in own), None)
    places = {row["work_id"]: place for place, row in enumerate(works)}
    asked = {"method": method, "work": subject["work_id"], "works": list(places)}
    found = []
    for fellow in space.ask(sql.source("method_fellows"), **asked):
        place = places[fellow["work_id"]]
        found.append(works[place] | fellow | {"type": "method", "score": _score(fellow, place)})
    by_name: dict[str, Row | None] = {name_key(each["name"]): None for each in own}
    for row in sorted(found, key=lambda row: (-row["score"], row["method_id"])):
        by_name.setdefault(name_key(row["name"]), row)
    return [row for row in by_name.values() if row]


def _score(fellow: Row, place: int) -> float:
    # A method that every paper names, such as an optimiser, is often beside any other by chance.
    together = TOGETHER * fellow["together"] / sqrt(1 + fellow["papers"])
    return float(round((1 + together + log(fellow["uses"] or 1)) / (1 + place / HALVED), 6))
