"""The Markov chain, which keeps the kernel's tables and schedules the blocks of a sweep."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.simd import DRAWS, aligned_zeros
from uniz_pipeline.topics.gibbs.arguments import MIN_MIXTURE_WEIGHT, GibbsModel
from uniz_pipeline.topics.gibbs.kernel import BatchBuffers, ChainState, sample_block
from uniz_pipeline.topics.gibbs.kernel_tables import (
    Table,
    add_prior,
    add_rows,
    add_scaled_columns,
    tally,
    totals,
)
from uniz_pipeline.topics.gibbs.segment_fit import CountMatrix
from uniz_pipeline.topics.gibbs.slots import Side, Slots
from uniz_pipeline.topics.memory import row_width
from uniz_pipeline.topics.threads import Mapper

Term = tuple[CountMatrix, float, NDArray[np.float64]]  # counts by entity, smoothing, scale by row

MAX_UNROLLED_TOPICS = 128
SWEEPS_BETWEEN_RECOUNTS = 25
MEASURED_SLOTS = 4_000
# Equation 4's old topics are folded into R or W only if rounding cannot lose them, and into W only
# if its sums are steady and its rows are used often enough to repay the work.
MIN_FOLDED_WEIGHT = 0.01
MIN_FOLDED_TOPIC_SUM = 256
MIN_SLOTS_A_FOLDED_ROW = 4


class Assignment:
    """The topic of every slot, from which R and W can be counted exactly."""

    def __init__(self, slots: Slots, topics: int, random: np.random.Generator) -> None:
        self.slots = slots
        self.topic_count = topics
        self.topics = random.integers(topics, size=len(slots.weights), dtype=np.uint16)

    def tally(self, side: Side, group: int, counts: CountMatrix) -> None:
        """Add a group's slots to `counts`, which has that group's rows."""
        slots, first = self.slots, side.group_starts[group]
        for start, end in slots.blocks[group] if side is slots.readers else slots.blocks[:, group]:
            span = slice(start, end)
            tally(side.rows[span], self.topics[span], slots.weights[span], first, counts)

    def tallies(self, side: Side) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """Yield a side's rows and their float64 counts, a group at a time to save memory."""
        for group in range(self.slots.groups):
            rows = side.rows_of(group)
            counts = np.zeros((rows.stop - rows.start, self.topic_count))
            self.tally(side, group, counts)
            yield rows, counts

    def add_to(self, reader_counts: CountMatrix, writer_counts: CountMatrix) -> None:
        """Add R and W to tables that have a row for every entity, which is not checked."""
        for side, out in (self.slots.readers, reader_counts), (self.slots.writers, writer_counts):
            for rows, counts in self.tallies(side):
                add_rows(out, side.entities[rows], counts)


class Chain:
    """A Gibbs sampler that redraws the topics of an assignment, one sweep at a time."""

    def __init__(
        self,
        assignment: Assignment,
        model: GibbsModel,
        writers: int,
        random: np.random.Generator,
        merged: CountMatrix | None = None,
    ) -> None:
        """Build the tables. For a shard, `merged` is W summed over all the shards."""
        self._merged = merged
        self._assignment, self._model, self._random = assignment, model, random
        self._sweeps = 0
        slots, topics = assignment.slots, model.topics
        self._width = row_width(topics)
        lanes = min(self._width, 16)

        # Every sum over writers takes in those with no edge here.
        self._alpha_sum = topics * model.alpha
        self._beta_sum = np.full(topics, writers * model.beta)
        if model.writer_prior is not None:
            self._beta_sum += model.writer_prior.sum(axis=0, dtype=np.float64)

        lightest, heaviest = float(slots.weights.min()), float(slots.weights.max())
        # float32 holds every whole number below 2**24.
        small = slots.weights.sum(dtype=np.float64) < 2**24
        self._adds_exactly = small and np.array_equal(slots.weights, np.floor(slots.weights))
        reader_sums = totals(slots.readers.rows, slots.weights, len(slots.readers.entities))
        self.reader_mixture: Table | None = None
        self.writer_mixture: Table | None = None
        self._scale = 1.0  # what the conditional's terms add up to, in place of 1
        # What each table holds besides the slots, as the arguments of `add_prior`.
        self._reader_terms: list[Term] = []
        self._writer_terms: list[Term] = []
        alpha = self._set_up_readers(reader_sums, lightest if lightest == heaviest <= 1 else None)
        beta = self._set_up_writers()

        self.state = ChainState(
            slots.readers.rows,
            slots.writers.rows,
            slots.weights,
            assignment.topics,
            aligned_zeros(len(slots.readers.entities), self._width),
            aligned_zeros(len(slots.writers.entities), self._width),
            reader_sums,
            np.float32(alpha),
            np.float32(beta),
            np.float32(max(min(lightest, self._alpha_sum, writers * model.beta) / 2, 1e-15)),
            topics,
            slots.in_flight,
            heaviest > 1,
            (0,) * lanes,
            (0,) * (self._width // lanes) if topics <= MAX_UNROLLED_TOPICS else (),
        )
        self.topic_sums = np.zeros(topics)
        # Each block of a stage has its own, with spare room so that threads share no cache line.
        self._block_sums = np.zeros((slots.groups, self._width + 16))
        rows = slots.in_flight + 2 * DRAWS
        self.scratch = [
            BatchBuffers(
                aligned_zeros(16, self._width),
                aligned_zeros(rows, self._width),
                aligned_zeros(rows, lanes),
                np.zeros(rows, np.float32),
                np.zeros(rows, np.uint32),
            )
            for _ in range(slots.groups)
        ]
        # For each group of writers, the topic sums by which its rows of W hold `writer_mixture`.
        self._folded = np.zeros((slots.groups, self._width), np.float32)
        self._may_fold = (
            self.writer_mixture is not None
            and slots.groups > 1
            and heaviest <= 1
            and model.mixture_weights[1] >= MIN_FOLDED_WEIGHT
            and len(slots.weights) >= MIN_SLOTS_A_FOLDED_ROW * slots.groups * len(self.state.W)
        )
        self._needs_recounts = model.has_prior or not self._adds_exactly
        if model.has_prior and heaviest > 1 and merged is None:
            self.draw_from_priors()  # heavy slots placed at random would drown the priors
        self._recount()

    def _set_up_readers(self, sums: NDArray[np.float64], weight: float | None) -> float:
        """Add the priors to `sums`, and return the kernel's alpha.

        `weight` is the weight that every slot has, or None if they differ or are heavy.
        """
        model, entities = self._model, self._assignment.slots.readers.entities
        if model.reader_prior is None:
            sums += self._alpha_sum
            return model.alpha
        old_sums = model.reader_prior.sum(axis=1, dtype=np.float64)[entities] + self._alpha_sum
        if model.kind == "dual":
            sums += old_sums
            self._reader_terms.append((model.reader_prior, 0.0, np.ones(len(sums))))
            return model.alpha

        # lambda_A (A[a,z] + alpha) / (A[a,*] + alpha*)
        scales = self._mixture_weight(side=0) / old_sums
        if weight is not None and model.mixture_weights[0] >= MIN_FOLDED_WEIGHT:
            # R[a,*] is the same whichever slot is out, and R / R* + old = (R + R* old) / R*.
            # A reader with no other slot has R = 0, so any R* will do.
            np.maximum(sums, 2 * weight, out=sums)
            self._reader_terms.append((model.reader_prior, model.alpha, scales * (sums - weight)))
        else:
            self.reader_mixture = aligned_zeros(len(entities), self._width)
            add_prior(self.reader_mixture, model.reader_prior, entities, model.alpha, scales)
        return 0.0

    def _set_up_writers(self) -> float:
        """Prepare the writers' priors, and return the kernel's beta."""
        model, entities = self._model, self._assignment.slots.writers.entities
        ones = np.ones(len(entities))
        if self._merged is not None:
            self._writer_terms.append((self._merged, 0.0, ones))
        if model.writer_prior is None:
            return model.beta
        if model.kind == "dual":
            self._writer_terms.append((model.writer_prior, 0.0, ones))
            return model.beta

        # lambda_B (B[b,z] + beta) / (B[*,z] + beta*)
        table = self.writer_mixture = aligned_zeros(len(entities), self._width)
        add_prior(table, model.writer_prior, entities, model.beta, ones)
        table[:, : model.topics] *= (self._mixture_weight(side=1) / self._beta_sum).astype("f4")
        return 0.0

    def _mixture_weight(self, side: int) -> float:
        weight = max(self._model.mixture_weights[side], MIN_MIXTURE_WEIGHT)
        self._scale *= 1 + weight
        return weight

    def draw_from_priors(self, mapper: Mapper = map) -> None:
        """Draw each slot from the priors alone. The tables then need a recount before a sweep."""
        state = self.state
        self.state = state._replace(weights=np.zeros(len(state.weights), np.float32))
        self._recount(mapper, with_edges=False)
        self.sweep(mapper)
        self.state = state

    def _recount(self, mapper: Mapper = map, with_edges: bool = True) -> None:
        """Rebuild the tables from the priors and the assignment, which clears rounding errors."""
        state, slots, merged = self.state, self._assignment.slots, self._merged
        own = with_edges and merged is None

        def fill(group: int) -> None:
            self._fill(state.R, slots.readers, group, self._reader_terms, with_edges)
            self._fill(state.W, slots.writers, group, self._writer_terms, own)

        list(mapper(fill, range(slots.groups)))
        self._folded[:] = 0
        self.topic_sums[:] = self._beta_sum if self.writer_mixture is None else 0
        if merged is not None:
            self.topic_sums += merged.sum(axis=0, dtype=np.float64)
        if own:
            self.topic_sums += totals(state.topics, state.weights, state.topic_count)

    def _fill(
        self, table: Table, side: Side, group: int, terms: list[Term], with_edges: bool
    ) -> None:
        rows = side.rows_of(group)
        part = table[rows]
        if with_edges and not self._adds_exactly:
            counts = np.zeros(part.shape)
            self._assignment.tally(side, group, counts)
            part[:] = counts
        else:
            part[:] = 0
            if with_edges:
                self._assignment.tally(side, group, part)
        for prior, smoothing, scales in terms:
            add_prior(part, prior, side.entities[rows], smoothing, scales[rows])

    def sweep(self, mapper: Mapper = map, measure: bool = False) -> float:
        """Draw every slot once. Return the mean log-likelihood if `measure`, else NaN.

        Each stage takes blocks that share no row. They all start from the same topic sums, and
        their changes are merged in a fixed order, so `mapper` may run them in any way it likes.
        """
        if self._sweeps and self._sweeps % SWEEPS_BETWEEN_RECOUNTS == 0 and self._needs_recounts:
            self._recount(mapper)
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
        writer_group = (group + stage) % slots.groups
        start, end = slots.blocks[group, writer_group]
        return sample_block(
            self.state, self.reader_mixture, self._fold(writer_group),
            self._block_sums[group], self.scratch[group], start, end, key, every,
        )  # fmt: skip

    def _fold(self, group: int) -> Table | None:
        """Fold a group's mixture term into W if that is safe. If not, unfold it and return it.

        W / W* + old = (W + W* old) / W*, so a draw reads one row and not two. The W* inside the
        brackets is that of the stage's start.
        """
        if self.writer_mixture is None or not self._may_fold:
            return self.writer_mixture
        sums = np.zeros(self._width, np.float32)
        steady = self.topic_sums.min() >= MIN_FOLDED_TOPIC_SUM
        if steady:
            sums[: self._model.topics] = self.topic_sums
        if (change := sums - self._folded[group]).any():
            rows = self._assignment.slots.writers.rows_of(group)
            add_scaled_columns(self.state.W[rows], self.writer_mixture[rows], change)
            self._folded[group] = sums
        return None if steady else self.writer_mixture
