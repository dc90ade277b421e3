import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from random import Random

import logs
import projects
import pytest
from logs import traffic, write_rows
from projects import command

from uniz_pipeline import open_project
from uniz_pipeline.project.demo_library import library
from uniz_pipeline.project.examples import write_new

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to change accounts")


@pytest.fixture(autouse=True)
def usual_umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


def built(root):
    return [root / ".uniz", root / "warehouse.duckdb", *(root / ".uniz").rglob("*")]


def modes(paths):
    return {path.stat().st_mode & 0o077 for path in paths}


def test_what_is_built_is_no_more_readable_than_its_source(tmp_path):
    source = write_rows(tmp_path / "logs/a.tsv", traffic(0))
    source.chmod(0o600)
    command(logs.project(tmp_path), "run", history=True)
    for name in ("out", "out.duckdb", "out.csv"):
        command(tmp_path, "export", "site", "-o", tmp_path / name)
    exports = [*tmp_path.glob("out.*"), *tmp_path.glob("out/*")]
    assert modes([*built(tmp_path), *exports]) == {0}
    command(tmp_path, "erase", "site", "1001")
    assert modes([tmp_path / "erased_site.json"]) == {0}

    source.chmod(0o644)
    assert "up to date" in command(tmp_path, "run")
    assert modes(built(tmp_path)) == {0o044, 0o055}
    command(tmp_path, "export", "site", "-o", tmp_path / "out.csv", "--force")
    assert modes([tmp_path / "out.csv"]) == {0}
    source.parent.chmod(0o750)
    command(tmp_path, "run")
    assert modes(built(tmp_path)) == {0o040, 0o050}


def test_a_private_section_leaves_a_public_one_readable(week):
    write_rows(week / "logs/7.tsv", traffic(7))
    command(week, "run", until="raw_events")
    (week / "private.tsv").write_text("a\tb\n")
    (week / "private.tsv").chmod(0o600)
    edges = "{e: {from: a, to: b, file: private.tsv}}"
    projects.append(
        week / "uniz.yaml", f"graphs: {{g: {{topics: 1, preset: paper, edges: {edges}}}}}"
    )
    command(week, "run")
    (view,) = projects.column(week, "SELECT sql FROM duckdb_views() WHERE view_name = 'events'")
    assert modes(map(Path, re.findall(r"'([^']*parquet)'", view))) == {0o044}


@as_root
def test_only_the_source_s_own_group_may_read(shop):
    os.chown(shop / "bought.tsv", -1, NOBODY)
    (shop / "bought.tsv").chmod(0o640)
    command(shop, "run")
    assert {(p.stat().st_gid, p.stat().st_mode & 0o007) for p in built(shop)} == {(NOBODY, 0)}
    (shop / "items.tsv").chmod(0o640)  # another group's
    command(shop, "run")
    assert modes(built(shop)) == {0}


@pytest.fixture(scope="module")
def mixed():
    """A public library beside a private log, where another account can reach them."""
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder)).chmod(0o755)
        old = os.umask(0o022)
        write_new(root, dict(list(library(Random(0)).items())[::4]))
        write_rows(root / "logs/a.tsv", traffic(0)).chmod(0o600)
        logs.project(root)
        projects.append(
            root / "uniz.yaml", "libraries: {ml: {documents: 'papers/*', topics: 2, preset: paper}}"
        )
        command(root, "run")
        os.umask(old)
        yield root


@as_root
def test_a_second_account_searches_a_library_and_not_a_private_log(mixed):
    expected = command(mixed, "search", "ml", "shortest paths")
    command(mixed, "sql", "FROM ml.papers")  # which imports all that is needed
    os.seteuid(NOBODY)
    try:
        assert command(mixed, "search", "ml", "shortest paths") == expected
        assert command(mixed, "sql", "FROM ml.papers")
        assert "cannot read" in command(mixed, "topics", "site", ok=False)
        command(mixed, "sql", "FROM site.events", ok=False)
    finally:
        os.seteuid(0)


def test_a_library_is_searched_from_a_read_only_disk(mixed, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a disk")
    try:
        root = shutil.copytree(mixed, disk / "moved")
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        project = open_project(root)
        assert project.search("ml", "paths") == open_project(mixed).search("ml", "paths") != []
        views = project.sql("SELECT sql FROM duckdb_views() WHERE view_name = 'papers'")
        assert str(root) in views[0]["sql"]
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
