"""Deleting replaced versions, and whatever a process that died has left."""

import shutil
import time
from collections.abc import Collection
from pathlib import Path

from uniz_pipeline.store.atomic import PARTIAL, is_locked

SCRATCH = "scratch-"


def collect(state: Path, current: Collection[str], grace: float, *, spare_steps: bool) -> None:
    """Delete old versions and leftover files in `state`. The caller must hold the store's lock."""
    now, versions = time.time(), []
    replaced_before = now - grace
    for path in (state / "data").iterdir():
        if not path.name.startswith(SCRATCH):
            versions.append(path)
        elif (started := _running_since(path)) is None:
            _remove(path)
        elif spare_steps:  # it may still read what was current when it started
            replaced_before = min(replaced_before, started)
    for path in versions:
        if path.name not in current and (
            PARTIAL in path.name or path.stat().st_mtime < replaced_before
        ):
            _remove(path)
    for path in [*state.glob(f".*{PARTIAL}"), *state.glob(f"densities/.*{PARTIAL}")]:
        _remove(path)


def _running_since(scratch: Path) -> float | None:
    try:
        return (scratch / "started").stat().st_mtime if is_locked(scratch / "lock") else None
    except FileNotFoundError:  # its step is ending
        return None


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
