from dataclasses import dataclass

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment


@dataclass(frozen=True)
class Planted:
    """A graph whose entity n is of topic n % topics, with a tenth of its edges at random."""

    readers: np.ndarray
    writers: np.ndarray
    shape: tuple[int, int]
    topics: int

    @property
    def edges(self):
        return self.readers, self.writers

    def labels(self, side):
        return np.arange(self.shape[side]) % self.topics

    def accuracy(self, counts, side):
        """The share of entities whose top topic is theirs, once topics are matched to labels."""
        table = np.zeros((self.topics, self.topics))
        np.add.at(table, (counts.argmax(axis=1), self.labels(side)), 1)
        return table[linear_sum_assignment(-table)].sum() / len(counts)


@pytest.fixture(scope="session")
def plant():
    def build(edges, shape, topics=4):
        random = np.random.default_rng(0)
        readers = random.integers(shape[0], size=edges)
        topic = np.where(random.random(edges) < 0.1, random.integers(topics, size=edges), readers)
        writers = random.integers(shape[1] // topics, size=edges) * topics + topic % topics
        return Planted(readers, writers, shape, topics)

    return build
