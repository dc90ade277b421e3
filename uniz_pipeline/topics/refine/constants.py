"""The constants of refinement, each with its reason. A change to any of them changes results.

A score is the mean gain of the held-out edges; those marked "relative" are shares of one.
"""

# Holding edges out
HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 20_000  # edges of one segment; more would slow tuning and add little precision
MIN_EDGES = 300  # a smaller graph has none to spare, and is scored on the edges it is fitted to
MIN_HELD_OUT = 100  # edges of one segment; with fewer, it cannot be shown to be noise
SIGNIFICANT = 2.0  # standard errors by which a gain must exceed 0

# Starting values. A segment weighs by its size to the power -balance, so that 0 counts every edge
# alike and 1 every segment. Starts take the balances in turn, and so reach different optima.
BALANCES = (0.25, 0.5, 0.0)
ON_TOPIC = 0.98  # nearly all edges follow a topic, until held-out edges show otherwise
SMOOTHING = 0.8  # times the root of the topics, which is the ordered pass's alpha
SMALL_GRAPH_SMOOTHING = 0.2  # more would outweigh the few edges
UNIFORM_SHARE = 0.02  # of the topic prior, so that a topic that has emptied can fill again
SEED_STRENGTH = 5.0  # a seed's prior over the weight of its edges, which then cannot move it

# One fit
WARM_UP = 35  # sweeps in which topics form; until then they cannot judge the parameters
SWEEPS = 5  # in a round, after which the parameters are tuned
MAX_TUNING_ROUNDS = 16
TOLERANCE = 0.002  # relative; a fit or a search that gains less has converged
STEP = 1.5  # the factor by which a round may change a parameter
MIN_GAIN = 0.5  # nats over all held-out edges; a step that gains less may be chance
# The bounds of each parameter. With less smoothing, one edge would settle an entity's topic.
RANGES = {"weights": (0.02, 20.0), "smoothing": (1.0, 1000.0), "on_topic": (0.02, 0.985)}

# The search. Its cost is (edges + entities) x (topics + EDGE_COST).
EDGE_COST = 24  # the work on an edge that does not grow with the topics, counted in topics
FULL_SEARCH_COST, SHORT_SEARCH_COST = 2e7, 1e8  # the most at which each is worth its time
FINALIST_MARGIN = 0.01  # relative; held-out edges cannot rank fits that are nearer
SAME_OPTIMUM = 0.9  # two fits are one optimum if all matched topics correlate by more

# The last fit, on all edges
FINAL_ROUNDS, SHORT_FINAL_ROUNDS = 30, 6  # the second is for a search with no random start
UPDATE_ROUNDS = 2  # an update starts from its parent, which is nearly right
CONVERGED = 5e-4  # the share of the entities' topic shares that may still move in a round
MIN_EVENNESS = 0.9  # of a topic prior's perplexity; below it, one topic is swallowing the others
MAX_ANNEALING_LOSS = 0.01  # relative; a larger loss means that weak topics have dissolved
MIN_WEIGHT = 1e-4  # of a dropped segment, so that an entity with no other still has topics

# `topics: auto`
TOPIC_COUNTS = (2, 4, 8, 16, 32, 64, 100)
FEW_TOPICS = 8  # fits up to this size are cheap, so all are tried, with every kind of model
MIN_DOUBLING_GAIN = 0.04  # relative; more topics nearly always gain a little
MAX_MERGING_LOSS = 0.015  # relative; fewer topics are preferred if they lose no more
MAX_SAMPLE_EDGES = 500_000  # every count needs a fit of its own, so a larger graph is sampled
