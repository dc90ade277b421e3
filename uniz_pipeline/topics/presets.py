"""The presets, which supply the settings of a segment's fit that the user has not given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from uniz_pipeline.topics.incorporate import Prior, Recipe, Sampler, SegmentModel, Sides, fit_model
from uniz_pipeline.topics.segment import Segment, TopicCounts, topic_count

Preset = Literal["auto", "paper"]
Progress = Callable[[str], None]


@dataclass(frozen=True)
class SegmentSettings:
    """The settings that the user gave for one segment. The preset supplies the others."""

    preset: Preset = "auto"
    recipe: dict[str, Any] = field(default_factory=dict)  # fields of Recipe
    weights: dict[str, Sides] = field(default_factory=dict)  # by upstream segment


@dataclass(frozen=True)
class FitPlan:
    """Everything that is needed to fit one segment, with the reason for each prior's weight."""

    segment: Segment
    topics: int
    recipe: Recipe
    priors: dict[str, Prior]
    reasons: dict[str, str]  # by upstream segment

    def fit(
        self, seed: int, threads: int | None, progress: Progress, sampler: Sampler | None
    ) -> SegmentModel:
        return fit_model(
            self.segment, self.priors, self.recipe, self.topics, seed, threads, progress, sampler
        )


def plan_fit(
    segment: Segment, upstream: Mapping[str, TopicCounts], settings: SegmentSettings, topics: int
) -> FitPlan:
    """Choose a segment's recipe and prior weights. With priors, it takes their number of topics."""
    topics = next(map(topic_count, upstream.values()), topics)
    if settings.preset == "auto":
        segment, recipe = (
            segment.damped(),
            Recipe(alpha=0.8 / topics**0.5, beta=0.1, average=20, uniform_start=False),
        )
    else:
        segment, recipe = segment.aged(), Recipe()
    priors, reasons = {}, {}
    for name, counts in upstream.items():
        weight, reasons[name] = 1.0, "the paper's weight of 1"
        if name in settings.weights:
            reasons[name] = "given"
        elif settings.preset == "auto":
            theirs = sum(float(c.values.sum(dtype=np.float64)) for c in counts.values()) / 2
            weight = float(segment.weights.sum() / theirs) ** 0.5 if theirs else 0.0
            reasons[name] = "the square root of the ratio of the two segments' edges"
        priors[name] = Prior(counts, settings.weights.get(name, (weight, weight)))
    return FitPlan(segment, topics, replace(recipe, **settings.recipe), priors, reasons)
