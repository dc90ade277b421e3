"""What works are about, by the words of their titles and of the titles cited together with them.

Papers cite a method together with its rivals, but also with its data sets and tools. The rivals
share a subject, so clustering weighs the links by it.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from uniz_pipeline.ranking.rows import Ints, Rows

NEIGHBOURS = 50  # of a work, whose titles are read
AROUND = 2.0  # the weight of its neighbours' titles, where its own has 1
WORK_TERMS, CLUSTER_TERMS = 40, 60  # that a subject keeps
BATCH = 50_000  # pairs that are compared at a time


@dataclass(frozen=True)
class Subjects:
    """A vector of terms, of unit length, for each work or each cluster."""

    vectors: sparse.csr_array

    @staticmethod
    def of_works(terms: pl.DataFrame, network: sparse.csr_array) -> "Subjects":
        """`terms` has the `stem`s in each work's title, by its `number` in a symmetric network."""
        shared = terms.unique(["number", "stem"]).filter(pl.len().over("stem") > 1)
        columns = shared["stem"].rank("dense").to_numpy()
        cells = np.ones(len(columns), np.float32), (shared["number"].to_numpy(), columns)
        shape = network.shape[0], int(columns.max(initial=0)) + 1
        own = sparse.csr_array(TfidfTransformer().fit_transform(sparse.csr_array(cells, shape)))
        around = normalize(_heaviest(network, NEIGHBOURS), "l1") @ own
        return Subjects(normalize(_heaviest(own + AROUND * around, WORK_TERMS)))

    def of_clusters(self, members: sparse.csr_array) -> "Subjects":
        """`members` has a row for each cluster, with a 1 for each of its works."""
        return Subjects(normalize(_heaviest(members @ self.vectors, CLUSTER_TERMS)))

    def cosines(self, first: Ints, second: Ints) -> NDArray[np.float64]:
        found = np.empty(len(first))
        for start in range(0, len(first), BATCH):
            part = slice(start, start + BATCH)
            found[part] = (self.vectors[first[part]] * self.vectors[second[part]]).sum(axis=1)
        return found


def _heaviest(matrix: sparse.csr_array, most: int) -> sparse.csr_array:
    matrix = matrix.tocsr().astype(np.float32).sorted_indices()  # so that ties fall one way
    kept = Rows(matrix.indptr.astype(np.int64), matrix.indices, matrix.data).heaviest(most)
    return sparse.csr_array((kept.values, kept.columns, kept.starts), matrix.shape)
