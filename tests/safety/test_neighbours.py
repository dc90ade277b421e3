"""The table `neighbours`: that it is what `similar` answers, and shows no more than that may."""

import re
import shutil
from random import Random

import logs
import polars as pl
import pytest
from logs import change, write_rows
from projects import WORDS, answer, command
from stores import everything_on_disk

from uniz_pipeline import build_defs, open_project

MOMENT = "2025-03-01 12:00:00"
PAIR = "entity_id = 'yak' AND neighbour_id = 'gnu'"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A sparse log with a catalogue and clicks, so that there is every kind of reason."""
    root, random, rows = tmp_path_factory.mktemp("neighbours"), Random(0), []
    for n in range(900):
        user = random.randrange(160)
        words = sorted(random.sample(WORDS[user % 2], random.randint(1, 2)))
        page = f"{words[0]}{random.randrange(4)}"
        rows.append((f"2025-03-01 12:{n // 60:02}:{n % 60:02}", user, " ".join(words), page))
    rows += [(MOMENT, f"fan{n}", "", page) for n in range(4) for page in ("yak", "gnu")]
    rows += [(MOMENT, f"own{page}{n}", "", page) for n in range(5) for page in ("yak", "gnu")]
    rows += [(MOMENT, f"cook{n}", "zebra scone", f"pie{n % 2}") for n in range(6)]
    write_rows(root / "logs/a.tsv", rows)
    pages = sorted({row[3] for row in rows} - {"yak", "gnu", "pie0", "pie1"} | {"new0", "new1"})
    titles = [(p, " ".join(random.sample(WORDS[0] + WORDS[1], 3)), p[-1]) for p in pages]
    write_rows(root / "pages.tsv", titles, ("id", "title", "shelf"))
    clicks = [(row[2], row[3], random.randrange(20)) for row in rows[:60]]
    write_rows(root / "clicks.tsv", clicks, ("q", "p", "n"))
    logs.project(
        root,
        catalogue={"file": "pages.tsv", "id": "id", "name": "title", "attributes": ["shelf"]},
        clicks={"files": "clicks.tsv", "columns": {"query": "q", "page": "p", "count": "n"}},
    )
    command(root, "run", until=None)
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


def stored(root, where="true"):
    return answer(root, "sql", f"FROM site.neighbours WHERE {where}")


def assert_ranks_have_no_gap(root):
    table = pl.DataFrame(stored(root))
    places = pl.int_range(1, pl.len() + 1).over("entity_type", "entity_id")
    assert table.select((pl.col("rank") == places).all()).item()


def test_it_is_what_similar_answers(built):
    project, table = open_project(built, in_memory=True), pl.DataFrame(stored(built))
    items = "FROM site.entity_topics WHERE shown AND entity_type IN ('query', 'page')"
    listed = 0
    for item in project.sql(items):
        of, key = item["entity_type"], item["entity_id"]
        asked = project.similar("site", f"{of}:{key}", of)
        own = table.filter(entity_type=of, entity_id=key, neighbour_type=of)
        assert own.select("neighbour_id", "why").rows() == [
            (row["entity_id"], row["why"]) for row in asked
        ]
        assert list(own["score"]) == pytest.approx([row["score"] for row in asked], abs=1e-4)
        listed += own.height
    assert listed == table.height
    for kind in ("users", "words", "shelf", "quer", "Their "):
        assert table["why"].str.contains(kind).any(), kind
    assert_ranks_have_no_gap(built)


def test_it_leaves_with_its_version(built, tmp_path):
    version = open_project(built).section("site").version
    command(built, "export", "site", "-o", tmp_path)
    for table in ("neighbours", "recommendations"):
        rows = pl.DataFrame(answer(built, "sql", f"SELECT *, '{version}' AS v FROM site.{table}"))
        assert pl.read_parquet(tmp_path / f"{table}.parquet").rows() == rows.rows()
        loaded = build_defs(built).load_asset_value(["site", table])
        assert loaded.rows() == rows.rows()
        assert loaded.columns[-1] == "version"


def test_a_blocked_item_leaves_its_rows_and_its_reasons_at_once(root):
    before = str(stored(root))
    assert '"zebra scone"' in before
    assert "gnu" in before
    assert re.search(r"words?: [^']*comet", before)
    change(root, blocklist={"queries": ["*zebra*", "*comet*"], "pages": ["gnu"]})
    now = stored(root)
    assert not re.search("zebra|gnu", str(now))
    assert not [row for row in now if "comet" in row["why"].partition(" word")[2]]
    assert_ranks_have_no_gap(root)


def test_a_higher_floor_takes_out_the_reasons_that_rest_on_too_few(root):
    assert [row["why"] for row in stored(root, PAIR)] == ["They share 4 users."]
    change(root, min_users=5)
    assert stored(root, PAIR) == []
    shared = re.findall(r"(\d+) users", " ".join(row["why"] for row in stored(root)))
    assert min(map(int, shared)) == 5


def test_an_erased_user_is_no_longer_counted_even_with_no_refit(root):
    (root / "uniz.yaml").unlink()
    command(root, "erase", "site", "fan0")
    assert [row["why"] for row in stored(root, PAIR)] == ["They share 3 users."]
    command(root, "erase", "site", "fan1", *(f"cook{n}" for n in range(6)))
    assert stored(root, PAIR) == []
    assert not re.search("zebra|pie0", everything_on_disk(root))
    assert_ranks_have_no_gap(root)
