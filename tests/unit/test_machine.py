"""Limits come from the machine and its control groups, which are faked here."""

import os
from types import SimpleNamespace

import psutil
import pytest

from uniz_pipeline import machine, sql

GIB = 2**30
NO_V1_LIMIT = 9223372036854771712


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """Make a machine of 16 cores and 64 GiB. A mount is (root, folder, type and options)."""
    monkeypatch.setattr(machine, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))

    def fake(groups, mounts, files):
        lines = (f"3 2 0:1 {root} {tmp_path / to} rw shared:9 - {of}\n" for root, to, of in mounts)
        for name, text in (files | {"cgroup": groups, "mountinfo": "".join(lines)}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return machine.cores(), machine.memory() / GIB

    return fake


@pytest.mark.usefixtures("fake")
def test_with_no_control_groups_the_machine_is_the_limit():
    assert (machine.cores(), machine.memory()) == (16, 64 * GIB)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"v2/pod/box/memory.max": "max", "v2/pod/box/cpu.max": "max 100000"}, (16, 64)),
        ({"v2/pod/box/memory.max": 2 * GIB, "v2/pod/box/cpu.max": "250000 100000"}, (3, 2)),
        ({"v2/pod/box/memory.max": 8 * GIB, "v2/pod/memory.max": GIB}, (16, 1)),
        ({"v2/pod/box/cpu.max": "max 100000", "v2/cpu.max": "10000 100000"}, (1, 64)),
        ({"v2/pod/other/memory.max": GIB, "memory.max": GIB}, (16, 64)),
        ({"v2/memory.max": 128 * GIB, "v2/cpu.max": "3200000 100000"}, (16, 64)),
    ],
    ids=["none", "own", "parent's", "root's", "another's", "above the machine"],
)
def test_version_2(fake, files, expected):
    assert fake("0::/pod/box", [("/", "v2", "cgroup2 cgroup2 rw,nsdelegate")], files) == expected


@pytest.mark.parametrize(("root", "box"), [("/", "docker/box"), ("/docker/box", ".")])
def test_version_1_from_the_host_and_from_a_container(fake, root, box):
    groups = "5:cpuset:/\n4:memory:/docker/box/job\n3:cpu,cpuacct:/docker/box/job\n0::/"
    mounts = [
        ("/", "sets", "cgroup cgroup rw,cpuset"),
        ("/", "v2", "cgroup2 cgroup2 rw"),
        (root, "memory", "cgroup cgroup rw,memory"),
        (root, "cpu", "cgroup cgroup rw,cpu,cpuacct"),
    ]
    files = {
        f"memory/{box}/job/memory.limit_in_bytes": NO_V1_LIMIT,
        f"cpu/{box}/cpu.cfs_quota_us": -1,
        f"cpu/{box}/cpu.cfs_period_us": 100_000,
    }
    assert fake(groups, mounts, files) == (16, 64)
    files = {
        f"memory/{box}/memory.limit_in_bytes": 4 * GIB,
        f"cpu/{box}/job/cpu.cfs_quota_us": 100_000,
        f"cpu/{box}/job/cpu.cfs_period_us": 50_000,
    }
    assert fake(groups, mounts, files) == (2, 4)


@pytest.mark.parametrize(
    ("memory", "expected"), [(32 * GIB, ("8.0 GiB", 3)), (GIB // 2, ("128.0 MiB", 1))]
)
def test_duckdb_keeps_to_the_container(fake, memory, expected):
    files = {"v2/memory.max": memory, "v2/cpu.max": "300000 100000"}
    fake("0::/", [("/", "v2", "cgroup2 cgroup2 rw")], files)
    settings = "SELECT current_setting('memory_limit'), current_setting('threads')"
    assert sql.query(settings, {}).row(0) == expected


@pytest.mark.usefixtures("fake")
def test_a_system_with_no_affinity_counts_its_cores(monkeypatch):
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: 5)
    assert machine.cores() == 5
