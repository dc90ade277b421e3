"""What each preset chooses for a segment, wherever the user has not."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from uniz_pipeline.topics.incorporate import Prior, Recipe, Sides
from uniz_pipeline.topics.segment import Segment, TopicCounts

Preset = Literal["auto", "paper"]


@dataclass(frozen=True)
class Wishes:
    """What the user fixed for one segment."""

    preset: Preset = "auto"
    recipe: dict[str, Any] = field(default_factory=dict)  # fields of Recipe
    weights: dict[str, Sides] = field(default_factory=dict)  # by upstream segment


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    priors: dict[str, Prior]
    reasons: dict[str, str]  # by upstream segment


def choose(segment: Segment, upstream: Mapping[str, TopicCounts], wishes: Wishes) -> Choice:
    priors, reasons = {}, {}
    for name, counts in upstream.items():
        priors[name] = Prior(counts, wishes.weights.get(name, (1.0, 1.0)))
        reasons[name] = "given" if name in wishes.weights else "the paper's weight of 1"
    return Choice(replace(Recipe(), **wishes.recipe), priors, reasons)
