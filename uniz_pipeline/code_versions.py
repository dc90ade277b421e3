"""The versions of code that several assets or caches depend on.

Raise one when the same inputs and settings give another result. Only what uses it is built again.
An asset whose code nothing else shares has its version where it is defined.
"""

TABLE_READER = 2
LOG_READER = 6
PAPER_PARSER = 10
TOKENISER = 2
SAMPLER = 2
JOINT_MODEL = 4
DESCRIPTION = 4  # of topics: their top entities, labels and tree
RANKER = 6
METRICS = 2
