"""The privacy settings in uniz.yaml, which apply to answers at once, before the next run."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.yaml_file import FILE, KINDS, read_document
from uniz_pipeline.store.versions import Stored

if TYPE_CHECKING:
    from uniz_pipeline.logs.privacy import Policy

KEYS = ("blocklist", "min_users", "min_clicks")


def stricter_policy(root: Path, space: Stored) -> "Policy | None":
    """Return the policy to apply to a log's stored results, or None if they were built with it.

    If uniz.yaml cannot be read, nobody knows what it hides, so this raises `UniZError`.
    """
    if "privacy" not in space.info:  # it is not a log
        return None
    path, name, built_with = root / FILE, space.entry.section, space.info["privacy"]
    try:
        log = _logs(path, path.read_bytes()).get(name)
    except FileNotFoundError:  # a store can be served alone
        log = None
    except OSError as error:
        raise _unknown(f"{path} cannot be read ({error.strerror}).") from None
    written = built_with or {}
    if isinstance(log, dict):
        written = {key: log[key] for key in KEYS if log.get(key) is not None}
    if written == built_with:
        return None
    # Only now, since Pydantic and Polars would double the time of a command.
    from uniz_pipeline.logs.privacy import Policy
    from uniz_pipeline.project.loading import validated
    from uniz_pipeline.project.log_settings import Privacy

    try:
        now = Policy.of(validated(Privacy, written))
    except UniZError as error:
        raise _unknown(f"uniz.yaml: logs.{name}.{error}") from None
    is_kept = built_with is not None and now == Policy.of(validated(Privacy, built_with))
    return None if is_kept else now


@lru_cache(maxsize=1)
def _logs(path: Path, content: bytes) -> dict[str, Any]:
    """Return the logs of uniz.yaml as written. It is parsed again only if `content` changes."""
    try:
        settings = read_document(path)[1]
    except UniZError as error:
        raise _unknown(str(error)) from None
    if not isinstance(settings, dict) or settings.keys().isdisjoint(KINDS):
        raise _unknown("uniz.yaml has no sections.")
    return logs if isinstance(logs := settings.get("logs"), dict) else {}


def _unknown(cause: str) -> UniZError:
    why = "a log shows nothing, since that file says what is private"
    return UniZError(f"{cause} Until it is mended, {why}.")
