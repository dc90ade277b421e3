"""Files on this machine and objects in buckets, named by paths, URLs and globs."""

import glob
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from uniz_pipeline.errors import InputError
from uniz_pipeline.sources.credentials import explaining
from uniz_pipeline.sources.location import STORES, Part, scheme_of
from uniz_pipeline.store.digests import digests, fingerprint
from uniz_pipeline.tables.files import Copy, find_files, present_files
from uniz_pipeline.tables.streams import naming

# botocore would go on trying a server that is down for minutes.
_OPTIONS: dict[str, Any] = {"s3": {"config_kwargs": {"retries": {"max_attempts": 1}}}}


class Files:
    """The files and objects that some patterns match. Unless `optional`, each must match one."""

    def __init__(self, root: Path, patterns: Sequence[str], optional: bool) -> None:
        local = [pattern for pattern in patterns if not scheme_of(pattern)]
        paths = (present_files if optional else find_files)(root, local)
        self._paths = dict(zip(map(Part._make, digests(root, paths).items()), paths, strict=True))
        self._objects: dict[Part, Any] = {}  # each with its file system
        for pattern in filter(scheme_of, patterns):
            with naming(pattern), explaining():
                store = file_system(pattern)
                found = _objects(store, pattern)
                if not found:
                    _check_bucket(store, pattern)
                if not (found or optional):
                    raise InputError("no object matches. For a folder, end the URL with /*.")
            self._objects |= dict.fromkeys(found, store)

    def parts(self) -> list[Part]:
        return [*self._paths, *sorted(self._objects)]

    def fetch(self, parts: Sequence[Part], folder: Path) -> Iterator[Path]:
        for part in parts:
            yield self._paths.get(part) or _download(self._objects[part], part, folder)


def file_system(url: str) -> Any:
    """Return fsspec's file system for a URL. It takes its credentials from the environment."""
    scheme = str(scheme_of(url))
    if scheme not in STORES:
        schemes = ", ".join(f"{each}://" for each in STORES)
        raise InputError(f"only {schemes} URLs are read. Download the file, and give its path.")
    try:
        import fsspec

        return fsspec.filesystem(
            scheme, skip_instance_cache=True, use_listings_cache=False, **_OPTIONS.get(scheme, {})
        )
    except ImportError:
        wanted = '".[s3]" in a clone of UniZ' if scheme == "s3" else STORES[scheme]
        raise InputError(f"this needs {STORES[scheme]}. Run pip install {wanted}.") from None


def _objects(store: Any, pattern: str) -> list[Part]:
    """Return the objects that match, without the markers and unfinished files of Spark or Hive."""
    steps = store._strip_protocol(pattern).split("/")
    named = next((n for n, step in enumerate(steps) if glob.has_magic(step)), len(steps))
    return [
        Part(f"{scheme_of(pattern)}://{key}", _digest(info))
        for key, info in store.glob(pattern, detail=True).items()
        if info["type"] == "file"
        and not any(step.startswith((".", "_")) for step in key.split("/")[named:])
    ]


def _check_bucket(store: Any, pattern: str) -> None:
    """Refuse a bucket that does not exist, which a glob takes for an empty one."""
    bucket = store._strip_protocol(pattern).partition("/")[0]
    try:
        with suppress(PermissionError):  # a key may be good for only one folder
            store.info(bucket)
    except FileNotFoundError:
        raise InputError(f"the bucket {bucket} does not exist.") from None


def _digest(info: dict[str, Any]) -> str:
    return fingerprint([info["size"], info.get("ETag") or info["etag"]])


def _download(store: Any, part: Part, folder: Path) -> Path:
    # The ending of a name tells the readers of some formats.
    endings = "".join(PurePosixPath(part.name).suffixes[-2:])[-32:]
    copy = Copy.of(part.name, folder / f"{uuid.uuid4().hex}{endings}")
    with naming(part.name), explaining():
        store.get_file(part.name, str(copy))
        info = store.info(part.name)
        if _digest(info) != part.digest or copy.stat().st_size != info["size"]:
            raise InputError("it changed or broke off while it was read. Run again.")
    return copy
