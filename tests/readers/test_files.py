import subprocess
import sys

import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.files import find_files


def test_globs_skip_hidden_and_lock_files(tmp_path, write):
    root = tmp_path / "my [é] project"
    for name in ["b.csv", "sub/a.csv", ".uniz/c.csv", ".d.csv", "~$b.csv"]:
        write("", f"{root.name}/{name}")
    expected = [root / "b.csv", root / "sub/a.csv"]
    assert find_files(root, ["sub/*", "**/*.csv", "sub/../b.csv"]) == expected


def test_literal_path_wins_over_glob(tmp_path, write):
    write("", "a1.csv")
    assert write("", "a[1].csv") == find_files(tmp_path, ["a[1].csv"])


def test_brackets_in_a_folder_of_a_glob(tmp_path, write):
    assert write("", "logs [été 2026]/a.csv") == find_files(tmp_path, ["logs [été 2026]/*.csv"])
    assert write("", "day1.csv") == find_files(tmp_path, ["day[0-9].csv"])


def test_home_absolute_and_parent_paths(tmp_path, write, monkeypatch):
    files = write("", "a.csv")
    write("", "project/uniz.yaml")
    monkeypatch.setenv("HOME", str(tmp_path))
    for pattern in ["~/*.csv", f"{tmp_path}/a.*", "../a.csv", "../*.csv"]:
        assert [path.resolve() for path in find_files(tmp_path / "project", [pattern])] == files


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("data/edgs.csv", "'data/edges.csv'"),
        ("dta/edges.csv", "'data/edges.csv'"),
        ("data", "folder"),
    ],
)
def test_no_match_gives_a_hint(tmp_path, write, pattern, message):
    write("", "data/edges.csv")
    with pytest.raises(InputError, match=message):
        find_files(tmp_path, [pattern])


@pytest.mark.parametrize(
    ("module", "heavy"), [("tables.files", "polars"), ("topics.terms", "sklearn")]
)
def test_imports_are_light(module, heavy):
    code = f"import sys, uniz_pipeline.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
