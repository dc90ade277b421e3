"""A log's model: its last version, the parent, updated; or a new fit with the parent's numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.inputs import load_names
from uniz_pipeline.graphs.models import (
    check_collapse,
    check_seeds,
    load_counts,
    trained_content,
)
from uniz_pipeline.graphs.segments import edge_sources
from uniz_pipeline.graphs.succession import knows_most, same_model
from uniz_pipeline.graphs.training import Trainer, train
from uniz_pipeline.logs.refitting import describe_run, topics_for, why_refit
from uniz_pipeline.logs.window import RawDays
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.joint.fit import JointFit, Start
from uniz_pipeline.topics.joint.matching import drift, renumber

TELLING_SCORE = 0.1  # nats an edge; below it the parent was too weak to compare with


def next_model(
    work: Workspace[LogSettings],
    parent: Stored | None,
    raw: RawDays,
    window: Stored,
    stored_segments: Sequence[Stored],
    names: Sequence[Stored],
    refit: bool,
) -> tuple[Content, list[Finding], JointFit | None]:
    """Update the parent if rows were only added or have aged out, and otherwise search again.

    That search starts from the parent too, unless the settings have changed or it is to `refit`.

    Given the very inputs that the parent had, return the parent, so that a retry changes nothing.
    The last value is what the search found, if there was one.
    """
    parent = parent if parent and "run" in parent.info and parent.is_whole() else None
    run = describe_run(work, raw, window, [*stored_segments, *names])
    before = parent.info["run"] if parent else {}
    if parent and before.get("inputs") == run["inputs"] and not refit:
        return same_model(parent)

    why = "it was asked for" if refit and parent else why_refit(run, parent, raw)
    mode = "update" if why is None else "refit" if parent else "fresh"
    work.say(f"{mode}: {(why := why or 'no past row was corrected or removed')}")
    origin = {"parent": parent.entry.version if parent else "", "mode": mode, "why": why}
    sources, log = edge_sources(stored_segments), work.settings
    old = load_counts(parent).counts if parent else {}
    # Noted apart, so that a number from the Launchpad does not outlast its run.
    usual = topics_for(work.project.settings.logs[work.section], run, before)
    topics, start = before["topics"] if mode == "update" else log.fixed_topics or usual, None
    is_alike = (before.get("training"), before.get("topics")) == (run["training"], topics)
    if mode == "update" or (is_alike and not refit and knows_most(old, sources)):
        start = Start(old, before["parameters"], is_update=mode == "update")
    settings = log.overridden(None, topics)
    trained = train(settings, sources, Trainer.of(work), names=load_names(names), parent=start)
    final, fit = trained.final, None if mode == "update" else trained.fit
    if mode != "update":
        renumber(final, old, len(log.seeded_topics))
    content = trained_content(trained, work.scratch)
    if parent and mode == "update":
        content.info["report"], run = parent.info["report"], before | run
    else:
        run |= {
            "fit": fingerprint([run["inputs"], origin]),
            "topics": topics,
            "usual_topics": usual,
            "parameters": fit and fit.parameters,
            "score": fit and fit.score,
            "edges_when_fitted": sum(run["edges"].values()),
            "rows_when_fitted": run["rows"],
        }

    moved = drift(old, final.counts)
    # Whoever accepts that much of the data has gone accepts the model that is left.
    limit = 1 if work.allow_shrink else log.max_worsening
    findings = [check_collapse(final.counts), _check_not_far_worse(limit, before, run, moved)]
    findings += [check_seeds(trained.unknown_seeds)] if log.seeded_topics else []
    content.info |= {"run": run, "drift": moved, "origin": origin}
    content.info["findings"] = list(map(astuple, findings))
    # The next run compares these with its own days, to tell new rows from corrected ones.
    days = {f"{kind}_{day}": raw.path(kind, day) for kind in raw.days for day in raw.days[kind]}
    return replace(content, links=content.links | days, origin=origin), findings, fit


def _check_not_far_worse(
    limit: float, before: Mapping[str, Any], run: Mapping[str, Any], moved: Sequence[float | None]
) -> Finding:
    """Judge an update by how far its topics `moved`, and a refit by its held-out gain."""
    worse, message = 0.0, "There is no earlier model with the same settings."
    drifts = [each for each in moved if each is not None]
    if run["fit"] == before.get("fit") and drifts:
        worse = float(np.median(drifts))
        message = f"The median topic has drifted by {worse:.2f}."
    elif (
        before.get("training") == run["training"]
        and run["score"] is not None
        and (before["score"] or 0) > TELLING_SCORE
    ):
        worse = 1 - run["score"] / before["score"]
        message = (
            f"Held-out gain went from {before['score']:.3f} to {run['score']:.3f} nats an edge."
        )
    blocks = min(worse, 1) > limit
    if blocks:
        message += " That is far worse, so the last model stays."
        message += " Check the newest files, or raise `max_worsening` to 1."
    return Finding("not_far_worse", not blocks, message, blocks)
