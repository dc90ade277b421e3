"""A graph's large steps run on a Dask worker, and give what this machine would."""

import os
import shutil
import signal

import projects
import pytest

from uniz_pipeline import UniZError, open_project
from uniz_pipeline.assets import on_worker
from uniz_pipeline.graphs import segments
from uniz_pipeline.workers import Workers


@pytest.fixture
def twins(cluster, tmp_path):
    here = projects.shop(tmp_path / "here")
    there = shutil.copytree(here, tmp_path / "there")
    dask = f"dask: {{scheduler: '{cluster.scheduler_address}', shard_edges: 10}}\n"
    projects.append(there / "uniz.yaml", dask)
    return here, there


@pytest.fixture
def built_here(monkeypatch):
    """The segments that this process builds."""
    names, segment = [], segments.Segment

    def noted(name, *arguments, **options):
        names.append(name)
        return segment(name, *arguments, **options)

    monkeypatch.setattr(segments, "Segment", noted)
    return names


def tables(root, *names):
    return [open_project(root).sql(f"FROM shop.{name} ORDER BY ALL") for name in names]


def test_workers_build_what_this_machine_would(twins, built_here):
    here, there = twins
    projects.build(there, history=True)
    assert not built_here
    projects.build(here)
    names = "edges", "entity_topics", "topics", "ranker_weights", "metrics"
    assert tables(there, *names) == tables(here, *names)


def test_a_check_that_blocks_on_a_worker_stops_the_run(twins):
    _, there = twins
    projects.append(there / "bought.tsv", "alone\n" * 60)
    with pytest.raises(UniZError, match="Rejected 60 of 140 rows"):
        projects.build(there, until="segment_bought")
    assert len(*tables(there, "rejects")) == 60


def test_a_step_that_no_worker_has_room_for_runs_here(twins, built_here, monkeypatch):
    monkeypatch.setattr(on_worker, "MEMORY_A_ROW", 10**15)
    projects.build(twins[1], until="segment_bought")
    assert "bought" in built_here


def test_a_step_whose_worker_dies_runs_here(twins, built_here, monkeypatch):
    submit = Workers.submit

    def fatal(workers, *_, on):
        monkeypatch.setattr(Workers, "submit", submit)
        monkeypatch.setattr(on_worker, "MEMORY_A_ROW", 10**15)
        return submit(workers, lambda: os.kill(os.getpid(), signal.SIGKILL), on=on)

    monkeypatch.setattr(Workers, "submit", fatal)
    projects.build(twins[1], until="segment_bought")
    assert len(*tables(twins[1], "segment_bought")) == 80


def test_a_step_whose_worker_sees_other_files_runs_here(twins, tmp_path, monkeypatch):
    _, there = twins
    monkeypatch.setenv("HOME", str(tmp_path))  # the workers have started with another
    (there / "bought.tsv").rename(tmp_path / "bought.tsv")
    elsewhere = {"file": "~/bought.tsv", "optional": True}
    projects.edit(there, lambda graph: graph["edges"]["bought"].update(elsewhere))
    projects.build(there, until="segment_bought")
    assert len(*tables(there, "segment_bought")) == 80
