"""Whether a log's last model can be updated, or must be fitted anew, and with how many topics."""

from collections.abc import Mapping, Sequence
from typing import Any

from uniz_pipeline import code_versions as code
from uniz_pipeline import sql
from uniz_pipeline.graphs.segments import edge_sources
from uniz_pipeline.logs.days import oldest_kept
from uniz_pipeline.logs.window import RawDays
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.erased import Erased
from uniz_pipeline.store.versions import Stored

TOPICS = 100  # as in the paper
# Since the last full fit. Beyond either, the new rows would want topics of their own.
MAX_GROWTH = 1.5
MAX_TURNOVER = 0.5  # the share of the window's rows that the fit never saw
# The settings whose change needs a full fit. The blocklist only takes edges away, as age does.
TRAINING = {
    *Section.model_fields.keys() - {"schedule", "max_rejected", "max_shrink", "topic_names"},
    *("events", "clicks", "timezone", "window_days", "half_life_days", "robots"),
    *("actions", "catalogue"),
}


def describe_run(
    work: Workspace[LogSettings], raw: RawDays, window: Stored, others: Sequence[Stored]
) -> dict[str, Any]:
    """Return what a model is about to be made from. It is stored for the next run to compare."""
    paths = {kind: {"files"} for kind in raw.days} | {"catalogue": {"file"}}
    settings = work.settings.model_dump_json(include=TRAINING, exclude=paths)
    training = fingerprint([code.LOG_READER, code.SAMPLER, code.JOINT_MODEL, settings])
    segments = (each for each in others if each.name.startswith("segment_"))
    edges = {each.name: each.height for each in edge_sources(segments)}
    first = max(window.info["first"], oldest_kept(work.settings))
    days = {kind: {d: t for d, t in of.items() if d >= first} for kind, of in raw.days.items()}
    return {
        "inputs": fingerprint([training, [each.entry.version for each in (window, *others)]]),
        "training": training,
        "erased": fingerprint(Erased.read(work.root, work.section).hashes),
        "edges": {name: size for name, size in edges.items() if size},
        "first": first,
        "days": {kind: {d: t["version"] for d, t in of.items()} for kind, of in days.items()},
        "rows": {f"{kind}_{d}": t["rows"] for kind, of in days.items() for d, t in of.items()},
    }


def topics_for(log: LogSettings, run: Mapping[str, Any], before: Mapping[str, Any]) -> int:
    """Return the number of topics for a full fit. The last one stays unless it is far off."""
    by_size = max(min(TOPICS, round(sum(run["edges"].values()) ** 0.5 / 4)), 2)
    last = before.get("usual_topics", before.get("topics", 0))
    topics = last if by_size / 2 < last <= by_size * 2 else by_size
    return log.fixed_topics or max(topics, len(log.seeded_topics))


def why_refit(run: Mapping[str, Any], parent: Stored | None, raw: RawDays) -> str | None:
    """Return the reason why an update of the parent will not do, or None if it will."""
    if parent is None:
        return "there is no earlier model"
    before = parent.info["run"]
    if run["training"] != before["training"]:
        return "a setting, or the training code, changed"
    if run["erased"] != before["erased"] or before["days"] is None:
        return "a user was erased, or days expired after a failed run"
    if not before["parameters"]:
        return "the paper's preset fits anew each time"
    if run["edges"].keys() != before["edges"].keys():
        return "a segment appeared or became empty"
    if sum(run["edges"].values()) > MAX_GROWTH * before["edges_when_fitted"]:
        return "the log has grown by half since the last full fit"
    seen = sum(min(n, before["rows_when_fitted"].get(day, 0)) for day, n in run["rows"].items())
    if seen < (1 - MAX_TURNOVER) * sum(run["rows"].values()):
        return "over half of the window's rows have come since the last full fit"
    for kind, days in before["days"].items():
        for day in (day for day in days if day >= run["first"]):
            if day not in run["days"][kind]:
                return f"the rows of {day} were removed"
            if days[day] != run["days"][kind][day]:
                old, new = parent.path(f"{kind}_{day}"), raw.path(kind, day)
                if sql.run("log_removed", {"old": [old], "new": [new]}).height:
                    return f"rows of {day} were corrected or removed"
    return None
