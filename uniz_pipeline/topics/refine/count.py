"""`topics: auto`: the fewest topics that predict held-out edges about as well as any number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from uniz_pipeline.topics.refine.joint_graph import MIN_EDGES, joint_graph
from uniz_pipeline.topics.refine.local_fit import Fit, merge, settle
from uniz_pipeline.topics.refine.model_search import SIGNIFICANT, Effort, Search
from uniz_pipeline.topics.segment import Segment

LADDER = (2, 4, 8, 16, 32, 64, 100)
WORTH_DOUBLING = 0.04  # of the score
AS_GOOD = 0.015
MAX_EDGES = 500_000


@dataclass(frozen=True)
class TopicCount:
    topics: int
    curve: list[tuple[int, float]]
    reason: str


def choose_topic_count(
    segments: Sequence[Segment],
    *,
    least: int = 2,
    seed: int = 0,
    threads: int = 1,
    say: Callable[[str], None] = lambda _: None,
) -> TopicCount:
    """Double the topics while that pays, then merge them for as long as that costs nothing."""
    whole = joint_graph(segments)
    if whole.size < MIN_EDGES:
        return TopicCount(least, [], "there are too few edges to hold any out")
    graph = whole.sample(MAX_EDGES, seed).split(seed)
    curve: dict[int, float] = {}

    def note(fit: Fit) -> Fit:
        curve[fit.topics] = max(fit.score, curve.get(fit.topics, fit.score))
        say(f"{fit.topics} topics: {fit.score:.4f} nats an edge on held-out edges")
        return fit

    best = None
    for topics in [least, *(rung for rung in LADDER if rung > least)]:
        search = Search(graph, topics, Effort(1, 0), seed, threads, lambda _: None)
        if topics <= 8 or best is None:
            fit = note(search.choose_focus(search.draft(0)))
        else:  # the kind of model is known by now, and these fits are the slow ones
            fit = note(settle(graph, best.parameters, search.draft(0).beliefs, rounds=6))
        pays = best is None or fit.score > best.score + WORTH_DOUBLING * abs(best.score)
        if best is None or fit.score > best.score:
            best = fit
        if not pays and topics >= 8:
            break
    assert best is not None
    if not any(gain.mean > SIGNIFICANT * gain.error for gain in best.gains.values()):
        return TopicCount(least, sorted(curve.items()), "no number predicts held-out edges")

    while best.topics > least:
        fewer = max(best.topics - max(best.topics // 8, 1), least)
        merged = note(settle(graph, best.parameters, merge(best, fewer), rounds=3))
        if merged.score < max(curve.values()) - AS_GOOD * abs(max(curve.values())):
            break
        best = merged
    reason = f"the fewest that score within {AS_GOOD:.1%} of the best on held-out edges"
    if max(curve, key=curve.__getitem__) == LADDER[-1]:
        reason += f"; more than {LADDER[-1]} were not tried"
    return TopicCount(best.topics, sorted(curve.items()), reason)
