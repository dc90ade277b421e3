"""MCL on the co-citation network: as published (section 4.3), or guided by the works' subjects."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from uniz_pipeline.clustering import markov_clustering
from uniz_pipeline.libraries.subjects import Subjects
from uniz_pipeline.ranking.rows import Ints

UNRELATED = 1e-3  # of its weight, a link keeps this much where its works share no subject
# MCL leaves the little cited works of a family in small clusters around it. Linked clusters whose
# subjects have this cosine are clustered in their turn, so many times.
ALIKE, MERGES = 0.55, 2


class WorkClusters(NamedTuple):
    table: pl.DataFrame
    dropped: float  # the largest share of the flow that the memory budget took in one round
    note: str | None  # a warning for the user, if the budget took any


class CocitationNetwork:
    """The network of some `cocitations`. With the `terms` of titles, links weigh by subject."""

    def __init__(self, cocitations: pl.DataFrame, terms: pl.DataFrame | None = None) -> None:
        ends = cocitations["work_a"], cocitations["work_b"]
        self.works = pl.concat(ends).cast(pl.String).unique().sort().rename("work_id")
        a, b = (end.cast(pl.Enum(self.works)).to_physical().to_numpy() for end in ends)
        weights = cocitations["weight"].cast(pl.Float64).to_numpy()
        self.links = sparse.coo_array((weights, (a, b)), shape=(len(self.works), len(self.works)))
        self.subjects = None
        if terms is not None and len(self.works):
            numbered = terms.join(self.works.to_frame().with_row_index("number"), on="work_id")
            self.subjects = Subjects.of_works(numbered, (self.links + self.links.T).tocsr())
            self.links.data = weights * (self.subjects.cosines(a, b) ** 2 + UNRELATED)

    def clusters(
        self, inflation: float, threads: int | None = None, memory: int | None = None
    ) -> WorkClusters:
        """Return the cluster_id of each work_id. Cluster 0 is the largest."""
        runs = [markov_clustering(self.links, inflation, threads=threads, memory=memory)]
        labels = runs[0].labels
        if self.subjects:
            for _ in range(MERGES):
                alike = self._alike(labels, self.subjects)
                runs.append(markov_clustering(alike, inflation, threads=threads, memory=memory))
                labels = runs[-1].labels[labels]
            by_size = np.argsort(-np.bincount(labels), kind="stable")
            labels = np.argsort(by_size)[labels]
        table = pl.DataFrame([pl.Series("cluster_id", labels, pl.Int32), self.works])
        worst = max(runs, key=lambda run: run.dropped)
        return WorkClusters(table.sort("cluster_id", "work_id"), worst.dropped, worst.note)

    def _alike(self, labels: Ints, subjects: Subjects) -> sparse.coo_array:
        """Return the network of the clusters that are linked and share a subject."""
        members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        between = members @ self.links @ members.T
        linked = sparse.triu(between + between.T, 1)
        cosines = subjects.of_clusters(members).cosines(linked.row, linked.col)
        kept = cosines > ALIKE
        cells = cosines[kept] ** 2, (linked.row[kept], linked.col[kept])
        return sparse.coo_array(cells, shape=linked.shape)
