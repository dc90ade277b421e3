"""Real processes that are killed, interrupted, doubled or out of space."""

import os
import signal
import subprocess
import time
from random import Random

import dagster as dg
import projects
import pytest
from daemon import until
from forks import Python, fork_server
from stores import answers, assert_tidy, stock_client_rows

from uniz_pipeline import build_defs
from uniz_pipeline.cli.runner import run_lock
from uniz_pipeline.resources.instance import open_instance
from uniz_pipeline.store.warehouse import Warehouse

KINDS = ("graph", "log", "library")
MOMENTS = [pytest.param(KINDS[n % 3], n, marks=[pytest.mark.slow] * (n >= 3)) for n in range(51)]


@pytest.fixture(scope="module", autouse=True)
def forking():
    with fork_server():
        yield


def start(root, tmp_path):
    (temporary := tmp_path / "tmp").mkdir(exist_ok=True)
    return Python("-m", "uniz_pipeline", "-C", root, "run", TMPDIR=str(temporary))


def kill(run):
    run.kill()
    assert run.wait() == -signal.SIGKILL, "It had ended by itself."


def recovers(root, pending, tmp_path, history=True):
    seen = stock_client_rows(root)  # before any command has renewed the catalogue
    assert seen in (pending.old["entity_topics"], pending.new["entity_topics"])
    assert answers(root) in (pending.old, pending.new)
    projects.build(root, history=history)
    assert answers(root) == pending.new
    assert_tidy(root)
    assert not list(tmp_path.glob("tmp/*"))


@pytest.mark.parametrize(("kind", "seed"), MOMENTS)
def test_kill_9_at_any_moment(pending_of, tmp_path, kind, seed):
    pending = pending_of(kind)
    root = pending.copy(tmp_path)
    answers(root)
    random = Random(seed)
    with start(root, tmp_path) as run:
        until(lambda: any(root.glob(".uniz/running/*")), pause=0.02)
        steps = (line for line in run.stderr if " rows in " in line)
        for _ in range(random.randrange(pending.steps)):
            next(steps)
        time.sleep(random.uniform(0, 0.2))
        kill(run)
    recovers(root, pending, tmp_path)


def test_kill_9_while_the_first_run_sets_dagster_up(tmp_path):
    root = projects.shop(tmp_path / "project", preset="paper")
    with start(root, tmp_path) as run:
        while not any(root.glob(".uniz/dagster/history/runs.db")):
            assert run.poll() is None
            time.sleep(0.002)
        kill(run)
    assert "topic_space" in projects.build(root, history=True)
    assert_tidy(root)


def test_a_killed_run_does_not_stop_the_schedule(pending_of, tmp_path):
    root = pending_of("log").copy(tmp_path)
    script = """
import sys, pathlib, uniz_pipeline
from uniz_pipeline.resources.instance import open_instance
job = uniz_pipeline.build_defs(sys.argv[1]).resolve_job_def("site_job")
quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
job.execute_in_process(quiet, open_instance(pathlib.Path(sys.argv[1], ".uniz")))
"""
    with open_instance(root / ".uniz") as instance:

        def tick():
            with dg.build_schedule_context(instance=instance) as context:
                return schedule(context)

        schedule = build_defs(root).resolve_schedule_def("site_schedule")
        with Python("-c", script, root) as run:
            until(lambda: any(root.glob(".uniz/running/*")), pause=0.02)
            kill(run)
        assert isinstance(tick(), dg.RunRequest)
        assert instance.get_runs(limit=1)[0].is_failure


@pytest.mark.parametrize("kind", ["graph", "library"])
def test_ctrl_c(pending_of, tmp_path, kind):
    pending = pending_of(kind)
    root = pending.copy(tmp_path)
    answers(root)
    projects.append(root / "uniz.yaml", "threads: 1\n")
    with start(root, tmp_path) as run:
        next(line for line in run.stderr if " rows in " in line)
        os.killpg(run.pid, signal.SIGINT)
        said = run.stderr.read()
    assert (run.wait(), "Traceback" in said) == (130, False), said
    assert answers(root) == pending.old
    assert_tidy(root)
    recovers(root, pending, tmp_path, history=False)


def test_two_runs_at_once(pending_of, tmp_path):
    pending = pending_of("log")
    root = pending.copy(tmp_path)
    projects.append(root / "uniz.yaml", "grace_hours: 0\n")
    with run_lock(Warehouse(root), "site"):  # so that neither is done before the other starts
        runs = [start(root, tmp_path) for _ in range(2)]
        for run in runs:
            assert any("Waiting for another run" in line for line in run.stderr)
    said = sorted(run.stdout.read().split()[0] for run in runs)
    assert ([run.wait() for run in runs], said) == ([0, 0], ["Everything", "Materialized"])
    recovers(root, pending, tmp_path)


def test_a_backfill_beside_a_scheduled_run(pending_of, tmp_path):
    pending = pending_of("log")
    root = pending.copy(tmp_path)
    projects.append(root / "uniz.yaml", "grace_hours: 0\n")
    script = """
import sys, time, pathlib, dagster as dg, uniz_pipeline
from uniz_pipeline.resources.instance import open_instance
root = pathlib.Path(sys.argv[1])
defs, instance = uniz_pipeline.build_defs(root), open_instance(root / ".uniz")
quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
if sys.argv[2] == "tick":
    while not (root / "filling").exists():
        time.sleep(0.05)
    request = defs.resolve_schedule_def("site_schedule")(dg.build_schedule_context(instance))
    job = defs.resolve_job_def("site_job")
    job.execute_in_process(quiet, instance, asset_selection=request.asset_selection)
    (root / "ticked").touch()
while not (root / "ticked").exists():
    (root / "filling").touch()
    days = {"start": "2025-03-01", "end": "2025-03-03"}
    defs.resolve_implicit_global_asset_job_def().execute_in_process(
        quiet, instance, asset_selection=[dg.AssetKey(["site", "raw_events"])],
        tags={f"dagster/asset_partition_range_{end}": day for end, day in days.items()},
    )
"""
    both = [Python("-c", script, root, role) for role in ("tick", "fill")]
    try:
        assert both[0].wait() == 0, both[0].stderr.read()
    finally:
        (root / "ticked").touch()
    assert both[1].wait() == 0, both[1].stderr.read()
    assert answers(root) == pending.new
    assert projects.build(root, history=True) == set()
    assert_tidy(root)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize(
    ("kind", "free_kb"),
    [
        ("graph", 0),
        ("library", 900),
        *(pytest.param(k, kb, marks=pytest.mark.slow) for k in KINDS for kb in (200, 500, 1100)),
    ],
)
def test_a_full_disk(pending_of, small_disk, tmp_path, kind, free_kb):
    pending = pending_of(kind)
    root = pending.copy(small_disk)
    answers(root)
    space = os.statvfs(small_disk)
    (small_disk / "ballast").write_bytes(bytes(space.f_bavail * space.f_frsize - 1024 * free_kb))
    with start(root, tmp_path) as run:
        said = run.stderr.read()
    assert (run.wait(), "Traceback" in said) == (1, False), said
    assert "disk is full" in said.splitlines()[-1]
    assert answers(root) in (pending.old, pending.new)
    (small_disk / "ballast").unlink()
    recovers(root, pending, tmp_path)
