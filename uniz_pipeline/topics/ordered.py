"""The whole ordered pass in one call, for those who need no asset for each segment."""

from collections.abc import Callable, Mapping, Sequence

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.incorporate import SegmentModel, overlap
from uniz_pipeline.topics.order import Link, Place, incorporation_order
from uniz_pipeline.topics.presets import Wishes, choose
from uniz_pipeline.topics.segment import Segment


def default_order(segments: Sequence[Segment]) -> list[Place]:
    links = {s.name: Link(frozenset(s.ids), s.text, s.density) for s in segments}
    return incorporation_order(links)


def ordered_pass(
    segments: Mapping[str, Segment],
    places: Sequence[Place],
    wishes: Callable[[str], Wishes],
    *,
    topics: int,
    seed: int,
    threads: int | None = None,
) -> dict[str, SegmentModel]:
    models: dict[str, SegmentModel] = {}
    for place in places:
        segment = segments[place.name]
        upstream = {name: models[name].counts for name in place.priors}
        if upstream and not any(overlap(segment, counts) for counts in upstream.values()):
            raise UniZError(f"{place.name} shares no id with {', '.join(upstream)}.")
        models[place.name] = choose(segment, upstream, wishes(place.name), topics).fit(
            seed, threads
        )
    return models
