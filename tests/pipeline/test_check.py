"""`uniz check` shows each input as it was understood."""

import logs
from logs import write_rows
from projects import command, write_settings

from uniz_pipeline.store.erased import Erased


def shown(root):
    return [" ".join(line.split()) for line in command(root, "check").splitlines()]


def test_a_graphs_first_rows_and_distinct_ids(tmp_path):
    (tmp_path / "e.csv").write_text(",user,item\n0,ann,7.0\n1,bo,7.0\n2,bo,8.0\n", "utf-16")
    (tmp_path / "t.tsv").write_text("7\t<p>The red mug</p>\n8\tRed pen\n")
    edges = {
        "bought": {"from": "user", "to": "item", "file": "e.csv"},
        "about": {"from": "item", "to": "term", "file": "t.tsv", "text": True},
    }
    graph = {"edges": edges, "entities": {"item": {"names": "t.tsv"}}}
    write_settings(tmp_path, {"graphs": {"g": graph}})
    lines = shown(tmp_path)
    assert {
        "g/bought: 3 rows. Distinct: from user 2, to item 2",
        "ann 7 1",
        "g/about: 2 rows. Distinct: from item 2, to term 3",
        "7 <p>The red mug</p> red, mug 1",
        "g/names: 2 rows. Distinct: item id 2, value 2",
    } <= set(lines)
    assert sum(line.startswith("e.csv: read as utf-16") for line in lines) == 1


def test_a_log_is_shown_as_stored_without_what_is_erased_or_blocked(tmp_path):
    rows = [("gone", "Hats", "a"), ("ann", "casino", "a"), ("ann", "RED Mug", "/p?token=s3cret")]
    write_rows(tmp_path / "logs/0.tsv", [("2025-03-01 10:00:00", *row) for row in rows])
    (tmp_path / "items.csv").write_text("sku,title,kind\na,Hat,wool\nb,Dice,toy\n")
    catalogue = {"file": "items.csv", "id": "sku", "name": "title", "attributes": ["kind"]}
    logs.project(tmp_path, catalogue=catalogue, blocklist={"queries": ["casino"], "pages": ["b"]})
    Erased().add(tmp_path, "site", ["gone"])
    lines = shown(tmp_path)
    assert "site/raw_events: 2 rows. Distinct: user 1, query 2, page 2" in lines
    assert "4 2025-03-01 10:00:00 ann red mug /p 1" in lines
    assert "a Hat Hat wool" in lines
    assert not [word for word in ("gone", "casino", "s3cret", "Dice") if word in str(lines)]
