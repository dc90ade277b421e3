"""A library in uniz.yaml."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from uniz_pipeline.errors import ProjectError
from uniz_pipeline.machine import parse_size
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.values import (
    Count,
    Patterns,
    Positive,
    Produced,
    Settings,
    SourceOrPath,
    Texts,
)
from uniz_pipeline.topics.order import OrderedSegment, given_order
from uniz_pipeline.topics.segment import Segment

INFLATIONS = (1.4, 3.0, 5.0)  # those that the co-citation paper compares
DEFAULT_INFLATION = 3.0
# The reader and writer of each segment, in incorporation order. A cited work that is in the
# library is its paper, hence `cites`.
LIBRARY_EDGES = {
    "paper_term": ("paper", "term"),
    "paper_work": ("paper", "work"),
    "cites": ("paper", "paper"),
    "algorithm_paper": ("algorithm", "paper"),
    "algorithm_term": ("algorithm", "term"),
    "paper_author": ("paper", "author"),
}


def _bytes(size: object) -> int:
    return parse_size(str(size))


class Matches(Settings):
    same: list[tuple[str, str]] = Field(default_factory=list)
    different: list[tuple[str, str]] = Field(default_factory=list)


class Library(Section, Produced):
    documents: Patterns
    metadata: Patterns | None = None
    keywords: Annotated[Texts, Field(min_length=1)] = ["algorithm", "method", "procedure"]  # noqa: RUF012
    matches: Matches = Matches()
    inflation: Annotated[float, Field(gt=1, le=30)] = DEFAULT_INFLATION
    cluster_memory: Annotated[int, BeforeValidator(_bytes)] | None = None
    seconds_per_file: Positive = 120
    groups: SourceOrPath | None = None
    sheet_sizes: tuple[Count, Count] = (40, 60)

    @property
    def inflations(self) -> list[float]:
        return sorted({*INFLATIONS, self.inflation})

    def ordered_segments(self, segments: Mapping[str, Segment]) -> list[OrderedSegment]:
        return given_order(LIBRARY_EDGES)

    @model_validator(mode="after")
    def _a_band(self) -> Self:
        if self.sheet_sizes[0] > self.sheet_sizes[1]:
            raise ProjectError("give the least size first.", "sheet_sizes")
        return self
