"""A log's model: its last version, the parent, updated; or a new fit with the parent's numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np

from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.inputs import load_names
from uniz_pipeline.graphs.models import (
    check_collapse,
    check_seeds,
    counts_content,
    load_counts,
    refined_content,
)
from uniz_pipeline.graphs.segments import load_segments
from uniz_pipeline.graphs.training import train
from uniz_pipeline.logs.refitting import describe_run, topics_for, why_refit
from uniz_pipeline.logs.window import RawDays
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.warehouse import Content, Stored
from uniz_pipeline.topics.refine.joint_model import Parameters
from uniz_pipeline.topics.refine.refine import Refined
from uniz_pipeline.topics.refine.update import drift, renumbered, update
from uniz_pipeline.topics.seeds import find_seeds

TELLING_SCORE = 0.1  # nats an edge; below it the parent was too weak to compare with


def next_model(
    work: Workspace[LogSettings],
    parent: Stored | None,
    raw: RawDays,
    window: Stored,
    stored_segments: Sequence[Stored],
    names: Sequence[Stored],
    refit: bool,
) -> tuple[Content, list[Finding], Refined | None]:
    """Update the parent if rows were only added or have aged out, and otherwise fit anew.

    Given the very inputs that the parent had, return the parent, so that a retry changes nothing.
    The last value is what refinement found, if there was a full fit.
    """
    parent = parent if parent and "run" in parent.info and parent.is_whole() else None
    run = describe_run(work, raw, window, [*stored_segments, *names])
    before = parent.info["run"] if parent else {}
    if parent and before.get("inputs") == run["inputs"] and not refit:
        same = Content(info=parent.info, links=parent.files(), origin=parent.info["origin"])
        return same, [Finding(*finding) for finding in parent.info["findings"]], None

    why = "it was asked for" if refit and parent else why_refit(run, parent, raw)
    mode = "update" if why is None else "refit" if parent else "fresh"
    work.say(f"{mode}: {(why := why or 'rows were only added')}")
    origin = {"parent": parent.entry.version if parent else "", "mode": mode, "why": why}
    segments, log = load_segments(stored_segments), work.settings
    old = load_counts(parent).counts if parent else {}
    refined = None
    if parent and mode == "update":
        seeds, unknown = find_seeds(log.seeded_topics, [*segments.values()], load_names(names))
        final = update(
            list(segments.values()),
            old,
            before["parameters"] and Parameters(**before["parameters"]),
            before["frozen"],
            seeds=seeds,
            seed=log.seed,
            threads=work.threads,
            sampler=work.sampler,
        )
        content = counts_content(final.counts, final.sources)
        content.info["report"], run = parent.info["report"], before | run
    else:
        # Noted apart, so that a number from the Launchpad does not outlast its run.
        usual = topics_for(work.project.settings.logs[work.section], run, before)
        settings = log.overridden(None, log.fixed_topics or usual)
        trained = train(
            settings,
            segments,
            work.threads,
            names=load_names(names),
            sampler=work.sampler,
            progress=work.progress,
        )
        final = renumbered(trained.refined.final, old, len(log.seeded_topics))
        refined = replace(trained.refined, final=final)
        content, unknown, fit = refined_content(refined), trained.unknown_seeds, refined.fit
        run |= {
            "fit": fingerprint([run["inputs"], origin]),
            "topics": settings.topics,
            "usual_topics": usual,
            "parameters": fit and asdict(fit.parameters),
            "score": fit and fit.score,
            "frozen": list(trained.refined.frozen),
            "edges_when_fitted": sum(run["edges"].values()),
            "rows_when_fitted": run["rows"],
        }

    moved = drift(old, final.counts)
    # Whoever accepts that much of the data has gone accepts the model that is left.
    limit = 1 if work.allow_shrink else log.max_worsening
    findings = [check_collapse(final.counts), _check_not_far_worse(limit, before, run, moved)]
    findings += [check_seeds(unknown)] if log.seeded_topics else []
    content.info |= {"run": run, "drift": moved, "origin": origin}
    content.info["findings"] = list(map(astuple, findings))
    # The next run compares these with its own days, to tell new rows from corrected ones.
    days = {f"{kind}_{day}": raw.path(kind, day) for kind in raw.days for day in raw.days[kind]}
    return replace(content, links=days, origin=origin), findings, refined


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
