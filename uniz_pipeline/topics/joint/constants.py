"""The constants of the joint model, each with its reason. A change to any of them changes results.

A score is the mean gain of the held-out edges, in nats. `benchmarks/defaults.py --ablate` measures
what each part of the search adds.
"""

# Holding edges out
HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 20_000  # edges of one segment; more would slow tuning and add little precision
MIN_EDGES = 300  # a smaller graph has none to spare, and is scored on the edges it is fitted to
MIN_HELD_OUT = 100  # edges of one segment; with fewer, it cannot be shown to be noise
SIGNIFICANT = 2.0  # standard errors by which a gain must exceed 0

# The model
ON_TOPIC = 0.02, 0.98  # the bounds of the share of a segment's edges that follow a topic
MIN_SMOOTHING = 1.0  # with less, one edge would settle an entity's topic
SMALL_GRAPH_SMOOTHING = 0.3  # under MIN_EDGES, where more would outweigh the few edges
UNIFORM_SHARE = 0.02  # of a topic prior, so that a topic that has emptied can fill again
SEED_STRENGTH = 5.0  # a seed's prior over the weight of its edges, which then cannot move it

# Tuning
TUNING_SWEEPS = 5  # between two steps, in which the counts follow the parameters
STEP = 1.4  # the factor by which the temperature may change in a step; smoothing, by its square
MIN_GAIN = 0.5  # nats over all held-out edges; a step that gains less may be chance
EM_STEPS = 6  # for a segment's share of noise, in one step
PRIOR_EDGES = 10  # that are taken to be on topic, so that a few held-out ones do not settle it

# Annealing. Smoothing falls from a multiple of the root of each type's mean degree, so that broad
# topics form before cliques can. The multiple starts at HEAT / sqrt(topics), and takes
# SWEEPS / sqrt(topics) sweeps to fall: a few topics are cheap, and each one matters more.
HEAT, COOL = 24.0, 0.36
SWEEPS = 250
SWEEP_LIMITS = 15, 100
# A random start evens out over more edges, so topics take longer to part. Above LARGE_GRAPH edges,
# the least number of sweeps grows by so many for ten times the edges.
LARGE_GRAPH, SWEEPS_A_DECADE = 3_000_000, 17
SETTLING_SHARE = 1 / 3  # of those sweeps, which then follow with the tuned parameters

# The search
FOCUS_CANDIDATES = 2  # entity types, of those that join the most segments
FOCUS_BONUS = 0.05  # relative; mixed entities predict a little better by following cliques
FOCUSED_SMOOTHING = 2.0  # times the tuned one, in the last sweeps, for the same reason
SPLIT_NOISE = 0.6  # by how much the parts of a split topic differ at first, in each entity
PARTNERS = 3  # of each topic, to which edges most often join it; only those merges are scored
MIN_ROUND_GAIN = 0.03  # relative; the next round gains about a fifth of the last
MIN_FOCUSED_GAIN = 0.01  # the same where topics are classes, of which a small one scores little
SPARE_TOPICS = 48  # a search ends after this many topics, over its idle rounds, have not helped
MAX_ROUNDS = 12
MAX_CHANGE = 0.1  # edges added or removed, or score lost, before a parent is searched again
UPDATE_SWEEPS = 8  # an update starts from its parent, which is nearly right

# `topics: auto`
FIRST_TOPICS = 8  # twice as many fill one vector, and so cost no more than two
MAX_TOPICS = 1000
DOUBLING_GAIN = 0.06  # relative; what twice the topics must gain, since more always gain a little
