import os
import shutil
import signal
import time
from contextlib import closing
from random import Random

import numpy as np
import projects
import pytest
from daemon import free_port

from uniz_pipeline import UniZError, fit_segment, open_project
from uniz_pipeline import workers as connection
from uniz_pipeline.project.demo_library import library
from uniz_pipeline.project.examples import write_new
from uniz_pipeline.topics.sharded.fit_sharded import fit_sharded
from uniz_pipeline.workers import Workers

TOPICS, SHAPE = 8, (1500, 400)


@pytest.fixture
def workers(cluster, tmp_path):
    with closing(Workers(cluster.scheduler_address, tmp_path)) as workers:
        yield workers


@pytest.fixture(scope="module")
def corpus():
    """Drawn from LDA: edges to train on, and edges to predict."""
    random = np.random.default_rng(0)
    theta = random.dirichlet(np.full(TOPICS, 0.2), SHAPE[0])
    phi = random.dirichlet(np.full(SHAPE[1], 0.05), TOPICS)
    counts = random.multinomial(60, theta @ phi)
    edges = np.array(np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), SHAPE[1]))
    held = random.random(edges.shape[1]) < 0.1
    return edges[:, ~held], edges[:, held]


def perplexity(fit, edges):
    theta, phi = fit.reader_counts + 0.1, fit.writer_counts + 0.1
    theta, phi = theta / theta.sum(axis=1, keepdims=True), phi / phi.sum(axis=0)
    return np.exp(-np.log((theta[edges[0]] * phi[edges[1]]).sum(axis=1)).mean())


def tasks_run(cluster):
    return sum(p.state_counts["memory"] for p in cluster.scheduler.task_prefixes.values())


def test_shards_predict_as_well_as_one_machine(workers, corpus):
    train, held = corpus
    options = {"shape": SHAPE, "average": 10}
    shared = fit_sharded(workers, len(train[0]) // 4 + 1, *train, TOPICS, **options)
    alone = fit_segment(*train, TOPICS, **options)
    assert perplexity(shared, held) == pytest.approx(perplexity(alone, held), rel=0.02)
    assert shared.curve[-1][1] == pytest.approx(alone.curve[-1][1], abs=0.05)
    for counts, ends in zip((shared.reader_counts, shared.writer_counts), train, strict=True):
        assert counts.sum(axis=1) == pytest.approx(np.bincount(ends, minlength=len(counts)))
    assert not list(workers.folder.iterdir())


def test_shards_start_from_one_pilot(workers, corpus, monkeypatch):
    monkeypatch.setattr("uniz_pipeline.topics.sharded.fit_sharded.pilot_share", lambda *_: 0.3)
    train, held = corpus
    early = fit_sharded(workers, 30_000, *train, TOPICS, shape=SHAPE, iterations=5)
    settled = fit_segment(*train, TOPICS, shape=SHAPE)
    assert perplexity(early, held) < 1.1 * perplexity(settled, held)


@pytest.mark.parametrize("model", ["dual", "mixture"])
def test_priors_name_the_topics_in_every_shard(workers, model):
    ends = np.arange(600) // 10, np.arange(600) // 10 % 2
    priors = {"reader_prior": 50 * np.eye(2)[np.arange(60) % 2], "writer_prior": 500 * np.eye(2)}
    fit = fit_sharded(
        workers, 200, *ends, 2, weights=np.full(600, 2.5), iterations=5, model=model, **priors
    )
    assert fit.reader_counts.argmax(axis=1).tolist() == [0, 1] * 30
    assert fit.writer_counts.sum() == pytest.approx(1500)


def test_a_killed_worker_changes_nothing(workers, corpus):
    def kill(sweep, _):
        if sweep == 2:
            holders = [worker for worker, keys in workers.client.has_what().items() if keys]
            assert len(holders) == 2
            os.kill(workers.client.run(os.getpid)[holders[0]], signal.SIGKILL)

    arguments = workers, 30_000, *corpus[0], TOPICS
    before = set(workers.threads())
    calm, hit = (fit_sharded(*arguments, iterations=4, callback=c) for c in (None, kill))
    assert not before <= set(workers.threads())
    assert np.array_equal(hit.reader_counts, calm.reader_counts)
    assert np.array_equal(hit.writer_counts, calm.writer_counts)


def test_one_setting_sends_training_and_experiments_to_the_cluster(cluster, tmp_path):
    here = projects.shop(tmp_path / "a", preset="paper", iterations=5, experiments={"seeds": 2})
    projects.edit(here, lambda graph: graph["edges"].pop("bought"))
    there = shutil.copytree(here, tmp_path / "b")
    dask = f"dask: {{scheduler: '{cluster.scheduler_address}', shard_edges: 60}}\n"
    projects.append(there / "uniz.yaml", dask)
    before = tasks_run(cluster)
    for root in (here, there):
        projects.build(root, experiments=True)
    assert tasks_run(cluster) - before > 3 * 5
    tables = [open_project(root).sql("FROM shop.table_2") for root in (here, there)]
    assert tables[0] == tables[1]
    assert open_project(there).similar("shop", "term:yeast", "shelf")[0]["name"] == "Bread Shelf"
    assert projects.build(there) == set()


def test_papers_are_parsed_by_the_workers(cluster, tmp_path):
    write_new(tmp_path, library(Random(0)) | {"papers/broken.pdf": b"%PDF"})
    ml = {"documents": "papers/*", "topics": 2, "preset": "paper", "iterations": 2}
    projects.write_settings(tmp_path, {"libraries": {"ml": ml}, "dask": cluster.scheduler_address})
    before = tasks_run(cluster)
    projects.build(tmp_path)
    assert tasks_run(cluster) - before == 3
    counts = "SELECT count(*) AS n FROM ml.algorithms UNION ALL SELECT count(*) FROM ml.rejects"
    assert [row["n"] for row in open_project(tmp_path).sql(counts)] == [32, 1]


def test_what_is_missing_is_named(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.5)
    for address, folder, words in (
        (f"tcp://127.0.0.1:{free_port()}", tmp_path, "No Dask scheduler answers"),
        (cluster.scheduler_address, tmp_path / "unshared", "cannot see"),
    ):
        with closing(Workers(address, folder)) as workers, pytest.raises(UniZError, match=words):
            list(workers.map(abs, [1]))


def test_a_task_that_raises_timeout_error_fails_the_run(workers, monkeypatch):
    def late():
        raise TimeoutError("the task's own")

    task = workers.submit(late)
    task.exception()
    monkeypatch.setattr(workers, "threads", lambda: pytest.fail("It went on waiting."))
    with pytest.raises(TimeoutError, match="the task's own"):
        workers.result(task)


def test_a_slow_task_is_waited_for(workers, monkeypatch):
    monkeypatch.setattr(connection, "POLL_SECONDS", 0.02)
    assert list(workers.map(time.sleep, [0.2])) == [None]
