"""The first assignment of a chain.

From a uniform start all topics are alike, and many sweeps go by before they differ.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.arguments import GibbsModel, SegmentEdges
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.kernel_tables import totals
from uniz_pipeline.topics.gibbs.segment_fit import CountMatrix
from uniz_pipeline.topics.gibbs.slots import Slots, lay_out
from uniz_pipeline.topics.threads import Mapper

# A pilot is a long chain on a few readers, whose topics then start the whole segment. It needs
# this much data to find them, and saves time only if that is a small share of the segment.
PILOT_SLOTS_A_TOPIC = 2**15
PILOT_SLOTS_A_WRITER = 8
PILOT_READERS_A_TOPIC = 100
MAX_PILOT_SHARE = 1 / 12
PILOT_SWEEPS = 400


def start(
    slots: Slots, model: GibbsModel, writers: int, random: np.random.Generator, mapper: Mapper = map
) -> Assignment:
    """Return a uniform start if a prior tells the topics apart, and otherwise an uneven one."""
    assignment = Assignment(slots, model.topics, random)
    if model.has_prior:
        return assignment
    sizes = len(slots.weights), len(slots.readers.entities), len(slots.writers.entities)
    if (share := pilot_share(*sizes, model.topics)) and slots.weights.max() <= 1:
        found = pilot(_some_readers(slots, share, writers, random), model, random, mapper)
        follow_pilot(assignment, found, model, random, mapper)
    else:
        _start_from_writers(assignment, random)
    return assignment


def _start_from_writers(assignment: Assignment, random: np.random.Generator) -> None:
    side = assignment.slots.writers
    load = totals(side.rows, assignment.slots.weights, len(side.entities))
    move_to_writers_topics(assignment, deal_writers(load, assignment.topic_count, random), random)


def deal_writers(load: CountMatrix, topics: int, random: np.random.Generator) -> NDArray[np.uint16]:
    """Give each writer a topic, heaviest first and in turns, so that topics are of one size."""
    rounds = np.tile(np.arange(topics, dtype=np.uint16), (-(-len(load) // topics), 1))
    dealt = np.empty(len(load), np.uint16)
    dealt[np.argsort(-load, kind="stable")] = random.permuted(rounds, axis=1).flat[: len(load)]
    return dealt


def move_to_writers_topics(
    assignment: Assignment, dealt: NDArray[np.uint16], random: np.random.Generator
) -> None:
    """Move a random half of the slots to the topic that `dealt` gives their writer."""
    slots = assignment.slots
    for first, end in slots.blocks.reshape(-1, 2):
        own, theirs = assignment.topics[first:end], dealt.take(slots.writers.rows[first:end])
        moved = random.integers(2, size=len(own), dtype=bool)
        own ^= (own ^ theirs) * moved  # a masked copy is much slower


def pilot_share(slots: int, readers: int, writers: int, topics: int) -> float:
    """Return the share of the readers to run a pilot chain on, or 0 if it would save no time."""
    needed = max(PILOT_SLOTS_A_TOPIC * topics, PILOT_SLOTS_A_WRITER * writers)
    share = max(needed / slots, PILOT_READERS_A_TOPIC * topics / readers)
    return share if share <= MAX_PILOT_SHARE else 0


def follow_pilot(
    assignment: Assignment,
    found: CountMatrix,
    model: GibbsModel,
    random: np.random.Generator,
    mapper: Mapper = map,
) -> None:
    """Draw every slot's topic from `found`, which is a pilot chain's W."""
    as_prior = replace(model, writer_prior=found, kind="dual")
    Chain(assignment, as_prior, len(found), random).draw_from_priors(mapper)


def _some_readers(
    slots: Slots, share: float, writers: int, random: np.random.Generator
) -> SegmentEdges:
    readers = len(slots.readers.entities)
    chosen = random.permutation(readers) < share * readers
    kept = np.flatnonzero(chosen[slots.readers.rows])
    return SegmentEdges(
        slots.readers.rows[kept].astype(np.int32),
        slots.writers.entities[slots.writers.rows[kept]].astype(np.int32),
        slots.weights[kept].astype(np.float64),
        (readers, writers),
    )


def pilot(
    edges: SegmentEdges, model: GibbsModel, random: np.random.Generator, mapper: Mapper = map
) -> CountMatrix:
    """Run a long chain on the edges of a few readers, and return its W."""
    assignment = Assignment(lay_out(edges), model.topics, random)
    _start_from_writers(assignment, random)
    chain = Chain(assignment, model, edges.shape[1], random)
    for _ in range(PILOT_SWEEPS):
        chain.sweep(mapper)
    R, W = (np.zeros((rows, model.topics), np.float32) for rows in edges.shape)
    assignment.add_to(R, W)
    return W
