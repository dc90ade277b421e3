"""Where a chain without priors starts.

From a uniform start all topics are alike, and many sweeps go by before they differ.
"""

from dataclasses import replace

import numpy as np

from uniz_pipeline.topics.gibbs.chain import Assignment, Chain, Mapper
from uniz_pipeline.topics.gibbs.inputs import Edges, Model
from uniz_pipeline.topics.gibbs.slots import Slots, lay_out
from uniz_pipeline.topics.gibbs.tables import totals

# A pilot needs this much of the data to find the topics, and pays only as a small share of it.
PILOT_SLOTS_A_TOPIC = 2**15
PILOT_SLOTS_A_WRITER = 8
PILOT_READERS_A_TOPIC = 100
MAX_PILOT_SHARE = 1 / 12
PILOT_SWEEPS = 400


def start(
    slots: Slots, model: Model, writers: int, random: np.random.Generator, mapper: Mapper = map
) -> Assignment:
    """Priors tell topics apart by themselves, so with one the start is uniform."""
    assignment = Assignment(slots, model.topics, random)
    if model.has_prior:
        return assignment
    share = _pilot_share(slots, model.topics)
    if share <= MAX_PILOT_SHARE and slots.weights.max() <= 1:
        found = _pilot(_some_readers(slots, share, writers, random), model, random, mapper)
        Chain(assignment, found, writers, random).draw_from_priors(mapper)
    else:
        _lean_to_writers(assignment, random)
    return assignment


def _lean_to_writers(assignment: Assignment, random: np.random.Generator) -> None:
    """Deal the writers among the topics, and move half of the slots to their writer's topic."""
    slots, count = assignment.slots, assignment.topic_count
    side = slots.writers
    load = totals(side.rows, slots.weights, len(side.entities))
    # Heaviest first, and a writer to each topic in each round, so that topics are of one size.
    rounds = np.tile(np.arange(count, dtype=np.uint16), (-(-len(load) // count), 1))
    dealt = np.empty(len(load), np.uint16)
    dealt[np.argsort(-load, kind="stable")] = random.permuted(rounds, axis=1).flat[: len(load)]
    for first, end in slots.blocks.reshape(-1, 2):
        own = assignment.topics[first:end]
        moved = random.integers(2, size=len(own), dtype=bool)
        own ^= (own ^ dealt.take(side.rows[first:end])) * moved  # a masked copy is much slower


def _pilot_share(slots: Slots, topics: int) -> float:
    needed = max(PILOT_SLOTS_A_TOPIC * topics, PILOT_SLOTS_A_WRITER * len(slots.writers.entities))
    readers = PILOT_READERS_A_TOPIC * topics
    return max(needed / len(slots.weights), readers / len(slots.readers.entities))


def _some_readers(slots: Slots, share: float, writers: int, random: np.random.Generator) -> Edges:
    readers = len(slots.readers.entities)
    chosen = random.permutation(readers) < share * readers
    kept = np.flatnonzero(chosen[slots.readers.rows])
    return Edges(
        slots.readers.rows[kept].astype(np.int32),
        slots.writers.entities[slots.writers.rows[kept]].astype(np.int32),
        slots.weights[kept].astype(np.float64),
        (readers, writers),
    )


def _pilot(edges: Edges, model: Model, random: np.random.Generator, mapper: Mapper) -> Model:
    """The model, with W of a long chain on a few readers as its prior."""
    assignment = Assignment(lay_out(edges), model.topics, random)
    _lean_to_writers(assignment, random)
    chain = Chain(assignment, model, edges.shape[1], random)
    for _ in range(PILOT_SWEEPS):
        chain.sweep(mapper)
    R, W = (np.zeros((rows, model.topics), np.float32) for rows in edges.shape)
    assignment.add_to(R, W)
    return replace(model, writer_prior=W, kind="dual")
