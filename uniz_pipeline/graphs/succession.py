"""A graph's or a library's model, which goes on from its last version so that its topics stay."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.inputs import load_names
from uniz_pipeline.graphs.models import (
    check_collapse,
    check_seeds,
    load_counts,
    load_model,
    trained_content,
)
from uniz_pipeline.graphs.training import TrainedModel, Trainer, train
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.edge_source import EdgeSource
from uniz_pipeline.topics.joint.fit import Start
from uniz_pipeline.topics.joint.matching import drift, renumber
from uniz_pipeline.topics.order import MATRIX
from uniz_pipeline.topics.segment import TopicCounts, positions

MIN_KNOWN = 0.5  # of the entities; a parent that knows fewer is no better a start than chance


def next_graph_model(
    work: Workspace[Section],
    parent: Stored | None,
    training: str,
    sources: Sequence[EdgeSource],
    models: Sequence[Stored],
    names: Sequence[Stored],
    *,
    versions: Sequence[str],
    refit: bool,
) -> tuple[Content, list[Finding], TrainedModel | None]:
    """Train on the segments, given the ordered pass's `models` and the `names` that seeds may use.

    `training` is a fingerprint of the code and the settings. If the parent has the same, training
    starts from it. Either way the topics get the numbers that they had in it. Given inputs of the
    very `versions` that the parent had, return the parent and no model, so that a retry changes
    nothing.
    """
    parent = parent if parent and parent.is_whole() else None
    basis = fingerprint([training, versions])
    if parent and parent.info.get("basis") == basis and not refit:
        return same_model(parent)

    fitted = {model.name.removeprefix("model_"): load_model(model) for model in models}
    start = None
    old = load_counts(parent).counts if parent and MATRIX not in fitted else {}
    if (
        parent
        and parent.info.get("training") == training
        and not refit
        and knows_most(old, sources)
    ):
        start = Start(old, parent.info["parameters"])
    trained = train(
        work.settings,
        sources,
        Trainer.of(work),
        names=load_names(names),
        fitted=fitted,
        parent=start,
    )
    renumber(trained.final, old, len(work.settings.seeded_topics))

    findings = [check_collapse(trained.final.counts)]
    findings += [check_seeds(trained.unknown_seeds)] if work.settings.seeded_topics else []
    origin = (
        {"parent": parent.entry.version, "start": "the parent" if start else "anew"}
        if parent and old
        else None
    )
    content = trained_content(trained, work.scratch)
    content.info |= {"basis": basis, "training": training, "origin": origin}
    content.info["report"]["drift"] = drift(old, trained.final.counts)
    content.info["findings"] = list(map(astuple, findings))
    return replace(content, origin=origin), findings, trained


def same_model(parent: Stored) -> tuple[Content, list[Finding], None]:
    """Return a stored model as it is, with the findings of its checks."""
    info = parent.info
    same = Content(info=info, links=parent.files(), views=parent.entry.views, origin=info["origin"])
    return same, [Finding(*finding) for finding in info["findings"]], None


def knows_most(parent: TopicCounts, segments: Sequence[EdgeSource]) -> bool:
    """Return whether a model has enough of these segments' entities to be a start for them."""
    parts = [(t, ids) for each in segments for t, ids in each.ids.items()]
    known = sum(int((positions(ids, parent[t].ids) >= 0).sum()) for t, ids in parts if t in parent)
    return known > MIN_KNOWN * sum(len(ids) for _, ids in parts)
