import json
import os
import subprocess
import sys

import duckdb
import polars as pl
import pytest

from uniz_pipeline import open_project
from uniz_pipeline.errors import UniZError
from uniz_pipeline.store.manifest import Provenance
from uniz_pipeline.store.versions import Content
from uniz_pipeline.store.warehouse import Warehouse


def commit(warehouse, value):
    content = Content({"t": pl.DataFrame({"x": [value] * 100})}, views={"t": "a"})
    warehouse.commit("s/a", content, Provenance("1"))


def value(root):
    return open_project(root).sql("SELECT DISTINCT x FROM s.a")[0]["x"]


def test_an_open_client_keeps_its_version_and_blocks_nothing(tmp_path):
    warehouse = Warehouse(tmp_path)
    commit(warehouse, 1)
    with duckdb.connect(warehouse.catalogue, read_only=True) as client:
        commit(warehouse, "another type")
        warehouse.collect()
        assert client.sql("SELECT DISTINCT x FROM s.a").fetchall() == [(1,)]
        assert value(tmp_path) == "another type"


def test_a_reader_in_another_process_sees_only_whole_versions(tmp_path):
    warehouse = Warehouse(tmp_path)
    commit(warehouse, 0)
    script = """
import duckdb, sys
while True:
    with duckdb.connect(sys.argv[1], read_only=True) as con:
        ((x, rows),) = con.sql("SELECT x, count(*) FROM s.a GROUP BY x").fetchall()
    assert rows == 100
    print(x, flush=True)
    if x == 15: break
"""
    command = [sys.executable, "-c", script, warehouse.catalogue]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        assert reader.stdout.readline() == "0\n"
        for number in range(1, 16):
            commit(warehouse, number)
        seen = [int(x) for x in reader.communicate(timeout=60)[0].split()]
    assert reader.returncode == 0
    assert seen == sorted(seen)


def test_a_failed_write_leaves_nothing(tmp_path):
    warehouse = Warehouse(tmp_path)
    commit(warehouse, 1)
    content = Content({"t": pl.DataFrame({"x": [2]})}, {"bad": [object()]})
    with pytest.raises(ValueError, match="pickle"):
        warehouse.commit("s/a", content, Provenance("2"))
    assert value(tmp_path) == 1
    assert len(list(warehouse.data.iterdir())) == 1


def test_the_grace_period_starts_when_a_version_is_replaced(tmp_path):
    warehouse = Warehouse(tmp_path)
    commit(warehouse, 1)
    old = warehouse.snapshot()["s/a"].folder
    os.utime(old, (0, 0))
    warehouse.collect()
    commit(warehouse, 2)
    warehouse.collect()
    assert old.exists()
    os.utime(old, (0, 0))
    warehouse.collect()
    assert list(warehouse.data.iterdir()) == [warehouse.snapshot()["s/a"].folder]


def test_a_moved_project_opens(tmp_path):
    commit(Warehouse(tmp_path / "old"), 1)
    moved = (tmp_path / "old").rename(tmp_path / "it's [new] x=2 *")
    assert value(moved) == 1


def test_a_newer_format_is_refused(tmp_path):
    commit(Warehouse(tmp_path), 1)
    (tmp_path / ".uniz/manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UniZError, match="Upgrade UniZ"):
        open_project(tmp_path)
