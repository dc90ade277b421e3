"""Content hashes of input files, remembered so that an untouched file is not read again."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uniz_pipeline.store.atomic import read_cache, write_json
from uniz_pipeline.store.warehouse import STATE, Warehouse


def fingerprint(value: Any) -> str:
    """Return a short hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digests(root: Path, files: Sequence[Path]) -> dict[str, str]:
    """Return the SHA-256 of each file, by its path relative to the project."""
    path = root / STATE / "digests.json"
    known = read_cache(path)
    found = {}
    for file in files:
        name = os.path.relpath(file, root) if file.is_relative_to(root) else str(file)
        stat = file.stat()
        stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        found[name] = known.get(name, {})
        if found[name].get("stamp") != stamp:
            found[name] = {"stamp": stamp, "sha256": file_digest(file)}
    if any(known.get(name) != record for name, record in found.items()):
        still_there = {name: record for name, record in known.items() if (root / name).exists()}
        with Warehouse(root).lock():
            write_json(path, still_there | found)
    return {name: record["sha256"] for name, record in found.items()}
