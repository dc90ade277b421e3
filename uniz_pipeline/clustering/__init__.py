"""Markov clustering (MCL) of a sparse weighted graph, with the loops and pruning of `mcl`.

`markov` runs the process, `kernel` holds its inner loops, and `abc` reads and writes files.
"""

from uniz_pipeline.clustering.markov import markov_cluster

__all__ = ["markov_cluster"]
