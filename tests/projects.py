"""Small projects for tests, and ways to run them."""

import io
import json
import logging
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from random import Random
from unittest.mock import patch

import pytest
import yaml
from filelock import FileLock
from instances import no_history

from uniz_pipeline import sql
from uniz_pipeline.assets import metadata, raw_days
from uniz_pipeline.assets.staleness import stale_assets
from uniz_pipeline.cli import main, runner
from uniz_pipeline.graphs.evaluation.plots import Plot
from uniz_pipeline.project import workspace
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.resources import instance
from uniz_pipeline.store.warehouse import Warehouse

WORDS = (["comet", "orbit", "galaxy", "nebula"], ["yeast", "dough", "oven", "flour"])


def shop(root, **settings):
    """Forty items of two kinds (even and odd), with words, a shelf each, and buyers."""
    random = Random(0)
    root.mkdir(parents=True, exist_ok=True)
    items = range(40)
    files = {
        "items.tsv": [(f"i{i}", " ".join(random.choices(WORDS[i % 2], k=6))) for i in items],
        "shelves.tsv": [(f"i{i}", f"s{i % 2}") for i in items],
        "bought.tsv": [
            (f"u{u}", f"i{i}") for u in range(20) for i in random.sample(items[u % 2 :: 2], 4)
        ],
        "kinds.tsv": [(f"i{i}", f"k{i % 2}") for i in items],
        "shelf_names.tsv": [("s0", "Sky Shelf"), ("s1", "Bread Shelf")],
    }
    for name, rows in files.items():
        (root / name).write_text("".join(f"{a}\t{b}\n" for a, b in rows))
    graph = {
        "topics": 2,
        "entities": {"item": {"labels": "kinds.tsv"}, "shelf": {"names": "shelf_names.tsv"}},
        "edges": {
            "bought": {"from": "user", "to": "item", "file": "bought.tsv"},
            "shelved": {"from": "item", "to": "shelf", "file": "shelves.tsv"},
            "words": {"from": "item", "to": "term", "file": "items.tsv", "text": True},
        },
    }
    write_settings(root, {"graphs": {"shop": graph | settings}})
    return root


def write_settings(root, settings):
    (root / "uniz.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))


def edit(root, change, kind="graphs"):
    """Call `change` on the first section of uniz.yaml."""
    settings = yaml.safe_load((root / "uniz.yaml").read_text())
    change(next(iter(settings[kind].values())))
    write_settings(root, settings)


def append(path, text):
    path.write_text(path.read_text() + text)


def build(root, seed=None, history=False, allow_shrink=False, until=None, **options):
    """Run the project, and return the names of the assets that were stored anew.

    Dagster's history is most of a small run's time, so none is kept unless it is wanted.
    A test that is about early assets stops the run at the one called `until`.
    """
    project = replace(load_project(root, seed), allow_shrink=allow_shrink)
    before = {stored.folder for stored in project.warehouse.snapshot().values()}
    with _history(history), _stopping(until):
        runner.run(project, **options)
    after = (project.warehouse.section(name) for name in project.names(options.get("only")))
    return {name for of in after for name, stored in of.items() if stored.folder not in before}


def common_folder(tmp_path_factory):
    """The temporary folder that all of pytest's processes share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


def once(tmp_path_factory, name, make):
    """A folder that `make` fills, once for all of pytest's processes."""
    folder = common_folder(tmp_path_factory) / name
    with FileLock(folder.with_suffix(".lock")):
        if not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)  # so that each test says why `make` fails
            folder.mkdir()
            make(folder)
            folder.with_suffix(".done").touch()
    return folder


def uniz(*arguments, ok=True):
    command = [sys.executable, "-m", "uniz_pipeline", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode == 0) == ok, done.stderr
    assert "Traceback" not in done.stderr
    return done


def command(root, *arguments, ok=True, history=False, until="topic_space"):
    """As `uniz -C root`, in this process, which saves its start. Return all that it printed."""
    printed, log = io.StringIO(), logging.getLogger("uniz")
    with (
        _history(history),
        _stopping(until),
        redirect_stdout(printed),
        redirect_stderr(printed),
        patch.object(sys, "argv", ["uniz", "-C", *map(str, (root, *arguments))]),
        patch.multiple(log, handlers=list(log.handlers), propagate=log.propagate),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    assert (ended.value.code == 0) == ok, printed.getvalue()
    return printed.getvalue()


def answer(root, *arguments):
    return json.loads(command(root, *arguments, "--json").splitlines()[-1])


def column(root, query):
    return [value for row in answer(root, "sql", query) for value in row.values()]


def _stopping(until):
    def stale(section, **options):
        order = list(section.stored_specs)
        wanted = order[: order.index(until) + 1]
        return [name for name in stale_assets(section, **options) if name in wanted]

    return patch.object(runner, "stale_assets", stale) if until else nullcontext()


def _history(wanted):
    return nullcontext() if wanted else _lightly()


def _undrawn(value, shown=metadata._value):
    return value.title if isinstance(value, Plot) else shown(value)


@cache
def _database():
    con = sql._open()
    con.execute("SET enable_external_file_cache = false")
    return con


@contextmanager
def _lightly():
    """Leave out the fixed costs that are most of a tiny run. One with a history has them all."""

    def materialize(section, names, real=runner.materialize):
        try:
            # Nobody reads during the run, so warehouse.duckdb is written once, at its end.
            with patch.object(Warehouse, "_catalogue_shows", return_value=True):
                return real(section, names)
        finally:
            section.project.warehouse.refresh()

    with (
        patch.object(instance, "open_instance", no_history),
        patch.object(raw_days, "EARLIEST", date.today() - timedelta(7)),
        patch.object(workspace, "cores", return_value=1),  # no result depends on it
        patch.object(os, "fsync", lambda _: None),
        patch.object(runner, "materialize", materialize),
        patch.object(sql, "_open", _database().cursor),
        patch.object(metadata, "_value", _undrawn),
    ):
        yield


def ask(root, *arguments):
    return answer(root, *arguments)
