"""The ordered pass (section 2.3): each segment is fitted with those before it as its priors."""

from collections.abc import Callable, Mapping, Sequence

from uniz_pipeline.findings import Finding, raise_if_blocked
from uniz_pipeline.topics.incorporate import Sampler, SegmentModel, overlap
from uniz_pipeline.topics.order import OrderedSegment
from uniz_pipeline.topics.overlap import ADVICE, CHECK, LITTLE_OVERLAP
from uniz_pipeline.topics.presets import SegmentSettings, plan_fit
from uniz_pipeline.topics.segment import Segment, TopicCounts


def ordered_pass(
    segments: Mapping[str, Segment],
    order: Sequence[OrderedSegment],
    settings: Callable[[str], SegmentSettings],
    *,
    topics: int,
    seed: int,
    threads: int | None = None,
    fitted: Mapping[str, SegmentModel] | None = None,
    sampler: Callable[[int], Sampler | None] = lambda edges: None,
    progress: Callable[[str], None] = lambda _: None,
) -> dict[str, SegmentModel]:
    """Fit each segment in turn and return the models. Those in `fitted` are used as they are."""
    models: dict[str, SegmentModel] = {}
    for step in order:
        upstream = {name: models[name].counts for name in step.priors}
        if upstream:
            raise_if_blocked([check_overlap(segments[step.name], upstream)])
        if model := (fitted or {}).get(step.name):
            models[step.name] = model
            continue
        segment = segments[step.name]
        plan = plan_fit(segment, upstream, settings(step.name), topics)
        models[step.name] = plan.fit(seed, threads, progress, sampler(segment.edges.height))
    return models


def check_overlap(segment: Segment, upstream: Mapping[str, TopicCounts]) -> Finding:
    """Check that a segment shares entities with its priors, which is how they share topics."""
    # An empty optional segment has been reported already, and can overlap with nothing.
    shares = {
        name: overlap(segment, counts)
        for name, counts in upstream.items()
        if segment.edges.height and any(len(c.ids) for c in counts.values())
    }
    listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items()) or "none to compare"
    message = f"Overlap of {segment.name}'s edges with its priors: {listed}."
    passed = all(share >= LITTLE_OVERLAP for share in shares.values())
    is_apart = bool(shares) and not any(shares.values())
    if is_apart:
        message += " They share no id, so they cannot share topics."
    if not passed:
        message += f" {ADVICE}"
    return Finding(CHECK, passed, message, is_apart and not segment.optional)
