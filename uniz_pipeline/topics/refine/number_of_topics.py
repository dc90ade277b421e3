"""`topics: auto` chooses the fewest topics that predict held-out edges about as well as any."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from uniz_pipeline.topics.refine import constants
from uniz_pipeline.topics.refine.joint_graph import joint_graph
from uniz_pipeline.topics.refine.local_fit import LocalOptimum, local_fit, merge
from uniz_pipeline.topics.refine.model_search import Effort, ModelSearch
from uniz_pipeline.topics.segment import Segment


@dataclass(frozen=True)
class NumberOfTopics:
    """The number of topics that was chosen and why, with the score of each number tried."""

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
) -> NumberOfTopics:
    """Double the topics while the score rises enough, then merge them while it hardly falls."""
    whole = joint_graph(segments)
    if whole.size < constants.MIN_EDGES:
        return NumberOfTopics(least, [], "there are too few edges to hold any out")
    graph = whole.sample(constants.MAX_SAMPLE_EDGES, seed).split(seed)
    curve: dict[int, float] = {}

    def note(fit: LocalOptimum) -> LocalOptimum:
        curve[fit.topics] = max(fit.score, curve.get(fit.topics, fit.score))
        say(f"{fit.topics} topics: {fit.score:.4f} nats an edge on held-out edges")
        return fit

    best = None
    for topics in [least, *(n for n in constants.TOPIC_COUNTS if n > least)]:
        search = ModelSearch(graph, topics, Effort(1, 0), seed, threads, lambda _: None)
        if topics <= constants.FEW_TOPICS or best is None:
            fit = note(search.choose_focus(search.draft(0)))
        else:  # the kind of model is known by now, and these fits are the slow ones
            fit = note(local_fit(graph, best.parameters, search.draft(0).beliefs, rounds=6))
        needed = constants.MIN_DOUBLING_GAIN
        pays = best is None or fit.score > best.score + needed * abs(best.score)
        if best is None or fit.score > best.score:
            best = fit
        if not pays and topics >= constants.FEW_TOPICS:
            break
    assert best is not None
    if not any(gain.mean > constants.SIGNIFICANT * gain.error for gain in best.gains.values()):
        return NumberOfTopics(least, sorted(curve.items()), "no number predicts held-out edges")

    margin = constants.MAX_MERGING_LOSS
    while best.topics > least:
        fewer = max(best.topics - max(best.topics // 8, 1), least)
        merged = note(local_fit(graph, best.parameters, merge(best, fewer), rounds=3))
        if merged.score < max(curve.values()) - margin * abs(max(curve.values())):
            break
        best = merged
    reason = f"the fewest that score within {margin:.1%} of the best on held-out edges"
    if max(curve, key=curve.__getitem__) == constants.TOPIC_COUNTS[-1]:
        reason += f"; more than {constants.TOPIC_COUNTS[-1]} were not tried"
    return NumberOfTopics(best.topics, sorted(curve.items()), reason)
