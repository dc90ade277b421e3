"""Tests of what defaults must never do. They go through the commands, and know no internals."""

import shutil

import logs
import projects
import pytest


@pytest.fixture(scope="session")
def built_week(tmp_path_factory):
    def make(root):
        for number in range(7):
            logs.write_rows(root / f"logs/{number}.tsv", logs.traffic(number))
        projects.command(logs.project(root), "run", until=None)

    return projects.once(tmp_path_factory, "week", make)


@pytest.fixture
def week(built_week, tmp_path):
    """A built log of seven files, each a day of 300 rows by 60 users."""
    return shutil.copytree(built_week, tmp_path / "week")
