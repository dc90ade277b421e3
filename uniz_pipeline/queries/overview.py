"""What a project holds, what it still lacks, and each section's topics at a glance."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline import sql
from uniz_pipeline.errors import NotFound, UniZError
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.queries.open_project import OpenProject
from uniz_pipeline.queries.published_section import PublishedSection
from uniz_pipeline.queries.space import Row

NEAR_TOPICS = 6


@dataclass
class Contents:
    sections: list[PublishedSection] = field(default_factory=list)
    waiting: dict[str, int] = field(default_factory=dict)  # unpublished: how many assets it has
    problem: str | None = None  # with uniz.yaml


def sections(project: OpenProject) -> list[PublishedSection]:
    found = []
    for name in project.names():
        try:
            found.append(project.section(name))
        except UniZError:  # its files are gone or private, or uniz.yaml cannot say what to hide
            continue
    return found


def contents(project: OpenProject) -> Contents:
    found = Contents(sections(project))
    try:
        declared = load_project(project.warehouse.root).names()
    except UniZError as error:
        found.problem, declared = str(error), []
    begun = [stored.entry.section for stored in project.warehouse.snapshot().values()]
    built = {section.name for section in found.sections}
    found.waiting = {name: begun.count(name) for name in declared if name not in built}
    return found


def sizes(section: PublishedSection) -> dict[str, int]:
    """Return how many entities of each type may be shown."""
    space = section.space
    return {t: int(np.count_nonzero(~space.hidden[space.span(t)])) for t in space.info["spans"]}


def topic_list(section: PublishedSection) -> list[Row]:
    """Return the topics that have a label, largest first by their mean share of each type."""
    totals = np.array(list(section.space.info["type_totals"].values())) + 1e-9
    shares = (totals / totals.sum(axis=1, keepdims=True)).mean(axis=0)
    topics = [
        {"topic": topic, "label": label, "share": float(shares[topic])}
        for topic, label in section.space.labels.items()
    ]
    return sorted(topics, key=lambda row: (-row["share"], row["topic"]))


def topic_likeness(section: PublishedSection) -> NDArray[np.float64]:
    """Return, from 0 to 1, how much each two topics are found in the same entities."""
    counts = section.space.counts
    roots = np.sqrt(counts[:: len(counts) // 100_000 + 1], dtype=np.float64)
    together = roots.T @ roots
    lengths = np.sqrt(np.diag(together)) + 1e-12
    return np.asarray(together / np.outer(lengths, lengths))


def leading_entities(section: PublishedSection, topics: list[int], each: int) -> list[Row]:
    """Return each topic's entities with most edges, taking the types in turn."""
    return section.space.ask(sql.source("map_entities"), topics=topics, k=each)


def topic(section: PublishedSection, number: int) -> Row:
    """Return a topic with its top entities, its nearest topics and, in a log, its daily share."""
    topics = {row["topic"]: row for row in section.once(topic_list)}
    if number not in topics:
        raise NotFound(f"{section.name} has no topic {number}.")
    ask, likeness = section.space.ask, section.once(topic_likeness)[number]
    others = sorted(topics.keys() - {number}, key=lambda other: -likeness[other])[:NEAR_TOPICS]
    found = topics[number] | {
        "entities": ask("FROM topics WHERE topic = $z ORDER BY entity_type, rank", z=number),
        "near": [topics[other] | {"likeness": float(likeness[other])} for other in others],
        "days": [],
    }
    if section.kind == "log":
        found["days"] = ask(sql.source("topic_days"), z=number)
    return found
