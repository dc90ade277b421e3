"""One Markov chain: the kernel's tables, the schedule of a sweep, and exact counts."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.topics.gibbs.inputs import MIN_MIXTURE_WEIGHT, Model
from uniz_pipeline.topics.gibbs.kernel import Scratch, State, Table, sample_block, tally
from uniz_pipeline.topics.gibbs.result import Counts
from uniz_pipeline.topics.gibbs.slots import Side, Slots

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

CACHE_LINE = 64
MAX_UNROLLED_TOPICS = 128
SWEEPS_BETWEEN_RECOUNTS = 25
MEASURED_SLOTS = 4_000


class Assignment:
    """The topic of every slot. R and W follow from it exactly, whatever the tables have rounded."""

    def __init__(self, slots: Slots, topics: int, random: np.random.Generator) -> None:
        self.slots = slots
        self.topic_count = topics
        self.topics = random.integers(topics, size=len(slots.weights), dtype=np.uint16)

    def tallies(
        self, side: Side, with_edges: bool = True
    ) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """A side's rows and their counts, a group at a time so that float64 costs little memory."""
        slots = self.slots
        blocks = slots.blocks if side is slots.readers else slots.blocks.swapaxes(0, 1)
        for group, spans in enumerate(blocks):
            first, end = side.group_starts[group : group + 2]
            counts = np.zeros((end - first, self.topic_count))
            if with_edges:
                for span in (slice(*span) for span in spans):
                    tally(side.rows[span], self.topics[span], slots.weights[span], first, counts)
            yield slice(first, end), counts

    def add_to(self, reader_counts: Counts, writer_counts: Counts) -> None:
        for side, out in (self.slots.readers, reader_counts), (self.slots.writers, writer_counts):
            for rows, counts in self.tallies(side):
                counts += out[side.entities[rows]]
                out[side.entities[rows]] = counts


class Chain:
    def __init__(
        self,
        assignment: Assignment,
        model: Model,
        writers: int,
        random: np.random.Generator,
        merged: Counts | None = None,
    ) -> None:
        """A shard's chain goes on from its assignment, with `merged` as W of all the shards."""
        self._merged = merged
        self._assignment, self._model, self._random = assignment, model, random
        self._sweeps = 0
        slots, topics = assignment.slots, model.topics
        lanes = 4 if topics <= 4 else 16
        self._width = -(-topics // lanes) * lanes

        # Every sum over writers takes in those with no edge here.
        self._alpha_sum = topics * model.alpha
        self._beta_sum = np.full(topics, writers * model.beta)
        if model.writer_prior is not None:
            self._beta_sum += model.writer_prior.sum(axis=0, dtype=np.float64)

        mixture = model.kind == "mixture"
        self.reader_mixture = self.writer_mixture = None
        self._scale = 1.0  # what the conditional's terms add up to, in place of 1
        if mixture and model.reader_prior is not None:
            # lambda_A (A[a,z] + alpha) / (A[a,*] + alpha*)
            old = model.reader_prior[slots.readers.entities] + model.alpha
            self.reader_mixture = self._mixture(old / old.sum(axis=1, keepdims=True), side=0)
        if mixture and model.writer_prior is not None:
            # lambda_B (B[b,z] + beta) / (B[*,z] + beta*)
            old = model.writer_prior[slots.writers.entities] + model.beta
            self.writer_mixture = self._mixture(old / self._beta_sum, side=1)

        lightest = float(slots.weights.min())
        self.state = State(
            slots.readers.rows,
            slots.writers.rows,
            slots.weights,
            assignment.topics,
            _aligned_zeros(len(slots.readers.entities), self._width),
            _aligned_zeros(len(slots.writers.entities), self._width),
            np.zeros(len(slots.readers.entities)),
            np.float32(model.alpha if self.reader_mixture is None else 0),
            np.float32(model.beta if self.writer_mixture is None else 0),
            np.float32(max(min(lightest, self._alpha_sum, writers * model.beta) / 2, 1e-15)),
            topics,
            slots.in_flight,
            (0,) * lanes,
            (0,) * (self._width // lanes) if topics <= MAX_UNROLLED_TOPICS else (),
        )
        self.topic_sums = np.zeros(topics)
        # Each block of a stage has its own, with spare room so that threads share no cache line.
        self._block_sums = np.zeros((slots.groups, self._width + 16))
        rows = slots.in_flight + 32
        self.scratch = [
            Scratch(
                _aligned_zeros(16, self._width),
                _aligned_zeros(rows, self._width),
                np.zeros((rows, lanes + 1), np.float32),
                np.zeros(rows, np.float32),
                np.zeros(rows, np.uint32),
            )
            for _ in range(slots.groups)
        ]
        has_prior = model.reader_prior is not None or model.writer_prior is not None
        if has_prior and slots.weights.max() > 1 and merged is None:
            self._start_from_priors()
        self._recount()
        self._rounds = (
            has_prior
            or slots.weights.sum(dtype=np.float64) >= 2**24
            or bool((slots.weights != np.floor(slots.weights)).any())
        )

    def _start_from_priors(self) -> None:
        """Draw each slot from the priors alone: heavy slots placed at random would drown them."""
        state = self.state
        self.state = state._replace(weights=np.zeros(len(state.weights), np.float32))
        self._recount(with_edges=False)
        self.sweep()
        self.state = state

    def _recount(self, with_edges: bool = True) -> None:
        """Rebuild the tables from the priors and the assignment, which clears all rounding."""
        model, state, slots = self._model, self.state, self._assignment.slots
        for rows, counts in self._assignment.tallies(slots.readers, with_edges):
            if model.kind == "dual" and model.reader_prior is not None:
                counts += model.reader_prior[slots.readers.entities[rows]]
            state.R[rows, : model.topics] = counts
            state.reader_sums[rows] = counts.sum(axis=1)
        if self.reader_mixture is None:
            state.reader_sums[:] += self._alpha_sum

        self.topic_sums[:] = self._beta_sum if self.writer_mixture is None else 0
        merged = self._merged
        if merged is not None:
            self.topic_sums += merged.sum(axis=0, dtype=np.float64)
        for rows, counts in self._assignment.tallies(slots.writers, with_edges and merged is None):
            self.topic_sums += counts.sum(axis=0)
            if merged is not None:
                counts += merged[slots.writers.entities[rows]]
            if model.kind == "dual" and model.writer_prior is not None:
                counts += model.writer_prior[slots.writers.entities[rows]]
            state.W[rows, : model.topics] = counts

    def sweep(self, mapper: Mapper = map, measure: bool = False) -> float:
        """Draw every slot once. Returns the log-likelihood a unit of weight if asked, else NaN.

        Each stage takes blocks that share no row. They all start from the same topic sums, and
        their changes are merged in a fixed order, so `mapper` may run them in any way it likes.
        """
        if self._sweeps and self._sweeps % SWEEPS_BETWEEN_RECOUNTS == 0 and self._rounds:
            self._recount()
        self._sweeps += 1
        groups = self._assignment.slots.groups
        key = np.uint64(self._random.bit_generator.random_raw())
        every = min(len(self.state.topics) // MEASURED_SLOTS + 1, 16) if measure else 0
        likelihood = weight = 0.0
        block_sums = self._block_sums[:, : self._model.topics]
        for stage in range(groups):
            block_sums[:] = self.topic_sums
            sample = partial(self._sample, stage, key, every)
            for part, measured in mapper(sample, range(groups)):
                likelihood += part
                weight += measured
            self.topic_sums += (block_sums - self.topic_sums).sum(axis=0)
        return float(likelihood / weight - np.log(self._scale)) if measure else np.nan

    def _sample(self, stage: int, key: np.uint64, every: int, group: int) -> tuple[float, float]:
        slots = self._assignment.slots
        start, end = slots.blocks[group, (group + stage) % slots.groups]
        return sample_block(
            self.state, self.reader_mixture, self.writer_mixture,
            self._block_sums[group], self.scratch[group], start, end, key, every,
        )  # fmt: skip

    def _mixture(self, old_topics: Counts, side: int) -> Table:
        weight = max(self._model.mixture_weights[side], MIN_MIXTURE_WEIGHT)
        self._scale *= 1 + weight
        table = _aligned_zeros(len(old_topics), self._width)
        table[:, : self._model.topics] = weight * old_topics
        return table


def _aligned_zeros(rows: int, columns: int) -> Table:
    """A table that starts on a cache line, so that no vector lies across two."""
    memory = np.zeros(rows * columns + CACHE_LINE // 4, np.float32)
    skip = -memory.ctypes.data % CACHE_LINE // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)
