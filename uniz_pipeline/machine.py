"""The cores and the memory that this process may use, and sizes of memory as people write them."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from uniz_pipeline.errors import UniZError

PROCESS = Path("/proc/self")
PREFIXES = "KMGTP"


def cores() -> int:
    """Return the cores that the process may run on, or its CPU quota rounded up if that is less."""
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _limits("cpu", v1=["cpu.cfs_quota_us", "cpu.cfs_period_us"], v2=["cpu.max"])
    return min([found or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def memory() -> int:
    """Return the machine's memory in bytes, or the limit of its container if that is less."""
    limits = _limits("memory", v1=["memory.limit_in_bytes"], v2=["memory.max"])
    return min([int(psutil.virtual_memory().total), *(limit for (limit,) in limits)])


def _limits(controller: str, v1: list[str], v2: list[str]) -> Iterator[list[int]]:
    """Yield the numbers in these files, for each control group that limits the process."""
    for name, files in (controller, v1), ("", v2):
        for folder in _control_groups(name):
            with suppress(OSError, ValueError):  # with no limit, v2 has no file or says `max`
                numbers = [int(n) for file in files for n in (folder / file).read_text().split()]
                if min(numbers) > 0:  # and v1 says -1
                    yield numbers


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of the process's group and its ancestors. In v2 the controller is ""."""
    try:
        groups, mounts = (os.fsdecode((PROCESS / f).read_bytes()) for f in ("cgroup", "mountinfo"))
    except OSError:  # only Linux has them
        return
    own = re.search(rf"^\d+:(?:[^:]*,)?{controller}(?:,[^:]*)?:(.*)$", groups, re.MULTILINE)
    kind = rf"cgroup \S+ (?:\S*,)?{controller}\b" if controller else "cgroup2 "
    for root, folder in re.findall(rf"^\S+ \S+ \S+ (\S+) (\S+) .* - {kind}", mounts, re.MULTILINE):
        # A container is often shown only its own part of the tree, which starts at `root`.
        if own and (group := PurePosixPath(own[1])).is_relative_to(root):
            below = group.relative_to(root)
            yield from (Path(folder, path) for path in (below, *below.parents))


def parse_size(text: str) -> int:
    """Return the bytes in `4GB`, `1.5 GiB`, `500M` or `1000000`."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGTP])(I)?)?B?", text.strip().upper())
    if found:
        power = PREFIXES.index(found[2]) + 1 if found[2] else 0
        if size := round(float(found[1]) * (1024 if found[3] else 1000) ** power):
            return int(size)
    raise UniZError(f"`{text}` is not a size of memory. Write it as 4GB or 500MB.")


def size_text(size: int) -> str:
    """Write a number of bytes to three figures, as in `1.25 GB`."""
    for power in range(len(PREFIXES), 0, -1):
        if size >= 0.9995 * 1000**power:
            return f"{size / 1000**power:.3g} {PREFIXES[power - 1]}B"
    return f"{size} B"
