"""For each kind: a built project whose files have changed, and what a run makes of it."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from random import Random

import logs
import projects
import pytest
from stores import answers

from uniz_pipeline.project.demo_library import library
from uniz_pipeline.project.examples import write_new


def graph(root):
    projects.build(projects.shop(root, preset="paper"))
    projects.append(root / "items.tsv", "i99\tcomet orbit\n")
    projects.append(root / "bought.tsv", "u99\ti99\n")


def log(root):
    projects.build(logs.site(root, days=3))
    logs.write_day(root, 3)


def papers(root):
    files = library(Random(0))
    write_new(root, dict(list(files.items())[::2]))
    ml = {"documents": "papers/*", "topics": 4, "preset": "paper"}
    projects.write_settings(root, {"libraries": {"ml": ml}})
    projects.build(root)
    write_new(root, dict(list(files.items())[1:9:2]))


@dataclass
class Pending:
    root: Path
    old: dict
    new: dict
    steps: int  # the assets that a run stores

    def copy(self, folder):
        return shutil.copytree(self.root, folder / "project")


@pytest.fixture(scope="session")
def pending_of(tmp_path_factory):
    made = {}

    def pending(kind):
        if kind not in made:
            folder = tmp_path_factory.mktemp(kind)
            {"graph": graph, "log": log, "library": papers}[kind](root := folder / "old")
            steps = len(projects.build(done := shutil.copytree(root, folder / "new")))
            made[kind] = Pending(root, answers(root), answers(done), steps)
            assert made[kind].old != made[kind].new
        return made[kind]

    return pending
