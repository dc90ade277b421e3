"""Markov clustering (MCL) of a sparse weighted graph, with the loops and pruning of `mcl`.

`markov` runs the process within a `budget`, and `abc` reads and writes files. The inner loops are
in `kernels`, and are compiled by Numba.
"""

from uniz_pipeline.clustering.markov import Clustering, markov_cluster, markov_clustering

__all__ = ["Clustering", "markov_cluster", "markov_clustering"]
