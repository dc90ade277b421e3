"""The default method on a cluster, which gives the very bits that one machine does."""

import os
import shutil
import signal
import time
from contextlib import closing
from functools import partial

import logs
import pytest
from planted import Kind, Shape, planted_graph
from projects import append, build

from uniz_pipeline import UniZError, open_project
from uniz_pipeline import workers as connection
from uniz_pipeline.logs import user_lists
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint import cluster as shards
from uniz_pipeline.topics.joint import constants
from uniz_pipeline.topics.joint.fit import fit_joint, on_this_machine
from uniz_pipeline.topics.seeds import Seed
from uniz_pipeline.workers import Workers

SHAPE = Shape({"term": Kind(200, 8, 0.7), "author": Kind(80, 2, 0.9)}, (1, 1, 1), 400)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    """A step on a cluster takes 20 ms, however small it is."""
    monkeypatch.setattr(constants, "SWEEP_LIMITS", (8, 8))
    monkeypatch.setattr(constants, "TUNING_SWEEPS", 1)
    monkeypatch.setattr(constants, "MAX_ROUNDS", 1)


def bits(fit):
    parts = [fit.final.counts, *fit.final.sources.values()]
    return [(c.ids.to_list(), c.values.tobytes()) for part in parts for c in part.values()]


@pytest.mark.parametrize("checkpoint_seconds", [0.3, 1000])
def test_a_killed_worker_costs_a_replay_and_changes_nothing(
    cluster, tmp_path, monkeypatch, checkpoint_seconds
):
    monkeypatch.setattr(shards, "CHECKPOINT_SECONDS", checkpoint_seconds)
    monkeypatch.setattr(connection, "MAX_SENT", 1000)
    sources, said = [], []
    for each in planted_graph(SHAPE, 0)[0]:
        each.edges.write_parquet(file := tmp_path / f"{each.name}.parquet")
        sources.append(EdgeSource(each.name, ("item", each.name), file))
    (tmp_path / "work").mkdir()

    def kill(message):
        if message.startswith("sweep 15,"):
            os.kill(min(workers.client.run(os.getpid).values()), signal.SIGKILL)

    fit = partial(fit_joint, sources, 3, seeds=[Seed(0, "term", "5")])
    with closing(Workers(cluster.scheduler_address, tmp_path / "work")) as workers:
        workers.client.wait_for_workers(2)
        there = fit(partial(shards.on_cluster, workers, said.append), say=kill)
    assert bits(there) == bits(fit(on_this_machine(1)))
    (replayed,) = (int(line.split()[-3]) for line in said)
    assert (replayed > 45) == (checkpoint_seconds > 1)  # a sweep is three steps
    assert not list((tmp_path / "work").iterdir())


def test_a_paused_worker_fails_the_fit_and_no_shard_is_left(cluster, tmp_path, monkeypatch):
    from distributed.core import Status

    def set_status(status, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = status

    def pause(message):
        if message.startswith("sweep 2,"):
            workers.client.run(set_status, Status.paused)

    monkeypatch.setattr(connection, "PAUSED_SECONDS", 0)
    sources = list(map(EdgeSource.of, planted_graph(SHAPE, 0)[0]))
    with closing(Workers(cluster.scheduler_address, tmp_path)) as workers:
        with pytest.raises(UniZError, match="short of memory"):
            fit_joint(sources, 3, partial(shards.on_cluster, workers, print), say=pause)
        workers.client.run(set_status, Status.running)
    with closing(Workers(cluster.scheduler_address, tmp_path)) as workers:
        deadline = time.monotonic() + 20
        while any(workers.client.run(lambda: len(shards._SLOTS)).values()):
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_log_is_trained_ranked_and_updated_by_the_workers(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(user_lists, "TASK", 8)
    here = logs.site(tmp_path / "a", half_life_days=3)
    there = shutil.copytree(here, tmp_path / "b")
    append(
        there / "uniz.yaml",
        f"dask: {{scheduler: '{cluster.scheduler_address}', shard_edges: 60}}\n",
    )
    monkeypatch.setattr(shards.Shard, "__init__", counted := Counted(shards.Shard.__init__))
    for day in (None, 8):
        for root in (here, there):
            if day:
                logs.write_day(root, day)
            build(root)
        for table in ("entity_topics", "recommendations"):
            assert open_project(here).sql(f"FROM site.{table}") == open_project(there).sql(
                f"FROM site.{table}"
            )
    assert (
        counted.calls == 2
    )  # this process has read the edges only for the project with no cluster


class Counted:
    def __init__(self, method):
        self.method, self.calls = method, 0

    def __get__(self, shard, _):
        self.calls += shard is not None
        return partial(self.method, shard)
