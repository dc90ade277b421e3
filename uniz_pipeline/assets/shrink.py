"""The guard against a run that would lose much of what the last one had."""

from collections.abc import Collection, Mapping
from typing import Any

from uniz_pipeline.assets.step import Check, Context, Result
from uniz_pipeline.errors import some_of

NOT_SHRUNK = "not_shrunk"
GUARD = {NOT_SHRUNK: "No more of the last run's data has gone than `max_shrink` allows."}
NOTHING = {"size": 0, "files": {}}
ACCEPT = "accept it with `uniz run --allow-shrink`, or `allow_shrink` in the Launchpad"


def shrink_check(
    lost: int,
    had: int,
    what: str,
    changed: Collection[str],
    present: Collection[str],
    limit: float,
    allowed: bool,
    hint: str = "",
) -> Check:
    """`changed` names the files that had what is lost, and `present` all files that there are."""
    if lost <= 0:
        return Check(NOT_SHRUNK, True, "Nothing has gone.")
    message = f"{lost:,} of the {had:,} {what} of the last run have gone."
    missing = sorted(set(changed) - set(present))
    if missing:
        message += f" Missing: {some_of(missing)}."
    if others := sorted(set(changed) & set(present)):
        message += f" Changed: {some_of(others)}."
    is_large = lost > max(limit * had, 1)
    if is_large and not allowed:
        message += f" The last results stay. Restore the files, or {ACCEPT}. {hint}"
    return Check(NOT_SHRUNK, not (is_large or missing), message.strip(), is_large and not allowed)


def guard(
    result: Result,
    context: Context,
    name: str,
    size: int,
    what: str,
    files: Mapping[str, str],
    limit: float,
    *,
    optional: bool = False,
) -> None:
    """Add the check to a step that has read `size` rows from `files`, which are given by digest.

    An `optional` input may go, unless it is much of all that the section has.
    """
    result.info["held"] = {"size": size, "files": dict(files)}
    before = _held(context, name)
    had = sum(_held(context, n)["size"] for n in context.earlier) if optional else before["size"]
    changed = [file for file, digest in before["files"].items() if digest not in files.values()]
    lost = before["size"] - size
    result.checks.append(shrink_check(lost, had, what, changed, files, limit, context.allow_shrink))


def _held(context: Context, name: str) -> dict[str, Any]:
    earlier = context.earlier.get(name)
    if earlier is None or earlier.entry.lineage:  # what is built on other assets is no input
        return NOTHING
    if "held" in earlier.info:
        return dict(earlier.info["held"] or NOTHING)
    # Store format 1 did not note it, but its tables tell.
    if not earlier.entry.version:
        return NOTHING
    rows = earlier.table(earlier.entry.tables[0])
    files = earlier.table("files") if "files" in earlier.entry.tables else rows
    names = files["file"].unique() if "file" in files else ()
    return {"size": rows.height, "files": dict.fromkeys(names, "")}
