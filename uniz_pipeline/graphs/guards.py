"""The checks that input files must pass: for rejected rows, and for rows that have gone."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from uniz_pipeline.errors import some_of
from uniz_pipeline.findings import ACCEPT, Finding
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.manifest import Provenance
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.tables.rejects import HEADER, NOT_DATA

NOT_SHRUNK = "not_shrunk"
NOTHING = {"size": 0, "files": {}}


def check_rejects(rejects: pl.DataFrame, kept: int, section: str, limit: float) -> Finding:
    """Report the rejected rows, and block the run if they are more than `limit` of all."""
    is_aside = pl.col("reason").str.contains(f"^(?:{HEADER}|{NOT_DATA})")
    unusable = rejects.filter(~is_aside).height
    total = unusable + kept
    message = "No row was rejected."
    if rejects.height:
        # A header is no fault, so it must not hide the cause of those that are.
        file, line, reason = (rejects.filter(~is_aside) if unusable else rejects).row(0)
        place = file if line is None else f"{file}, line {line}"
        message = (
            f"Rejected {rejects.height:,} of {total + rejects.height - unusable:,} rows. The first "
            f"is {place}: {reason.rstrip('.')}. All are in {section}.rejects."
        )
    too_many = unusable > limit * total
    if too_many:
        message += f" That is over {limit * 100:g}%: correct the rows, or raise `max_rejected`."
    return Finding("few_rejects", rejects.is_empty(), message, too_many)


def check_loss(
    work: Workspace[Section],
    lost: int,
    had: int,
    what: str,
    changed: Collection[str],
    present: Collection[str],
    hint: str = "",
) -> Finding:
    """Block a run that has `lost` too many of the rows or papers that the last one `had`.

    `changed` names the files that had what is lost, and `present` all files that there are.
    """
    if lost <= 0:
        return Finding(NOT_SHRUNK, True, "Nothing has gone.")
    message = f"{lost:,} of the {had:,} {what} of the last run have gone."
    missing = sorted(set(changed) - set(present))
    if missing:
        message += f" Missing: {some_of(missing)}."
    if others := sorted(set(changed) & set(present)):
        message += f" Changed: {some_of(others)}."
    is_large = lost > max(work.settings.max_shrink * had, 1)
    blocks = is_large and not work.allow_shrink
    if blocks:
        message += f" The last results stay. Restore the files, or {ACCEPT}. {hint}"
    return Finding(NOT_SHRUNK, not (is_large or missing), message.strip(), blocks)


def check_input_loss(
    work: Workspace[Section],
    last: Stored | None,
    now: Mapping[str, Any],
    what: str,
    optional: bool = False,
) -> Finding:
    """Compare what an input holds `now`, in the form of `held`, with its `last` version.

    An `optional` input may go, unless it is much of all that the section has.
    """
    before = held(last)
    inputs = work.warehouse.section(work.section).values() if optional else [last]
    had = sum(held(each)["size"] for each in inputs)
    changed = [name for name, hash in before["files"].items() if hash not in now["files"].values()]
    return check_loss(work, before["size"] - now["size"], had, what, changed, now["files"])


def held(stored: Stored | None) -> dict[str, Any]:
    """Return the `size` of a stored input, and the digests of the `files` that it was read from."""
    if stored is None or stored.entry.lineage:  # what is built on other assets is no input
        return NOTHING
    if "held" in stored.info:
        return dict(stored.info["held"] or NOTHING)
    # Store format 1 did not note it, but its tables tell.
    if not (stored.entry.version and stored.is_whole()):
        return NOTHING
    rows = stored.table(stored.entry.tables[0])
    files = stored.table("files") if "files" in stored.entry.tables else rows
    names = files["file"].unique() if "file" in files else ()
    return {"size": rows.height, "files": dict.fromkeys(names, "")}


def keep_rejects(
    work: Workspace[Section], name: str, last: Stored | None, rejects: pl.DataFrame
) -> None:
    """Publish the rejects that have blocked an input, since they say why."""
    content = Content({"rejects": rejects}, info={"held": held(last)}, views={"rejects": "rejects"})
    work.warehouse.commit(f"{work.section}/{name}", content, Provenance())
