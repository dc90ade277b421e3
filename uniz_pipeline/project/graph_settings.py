"""A graph in uniz.yaml."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from uniz_pipeline.errors import ProjectError, UniZError, suggest
from uniz_pipeline.project.values import (
    Column,
    Count,
    Cron,
    Encoding,
    EntityType,
    Input,
    Name,
    Patterns,
    Positive,
    Settings,
    SourceOrPath,
    TableSource,
    Texts,
    distinct_names,
)
from uniz_pipeline.topics.order import MATRIX, OrderedSegment, SegmentTraits, incorporation_order
from uniz_pipeline.topics.presets import Preset, SegmentSettings
from uniz_pipeline.topics.segment import Segment

MAX_TOPICS = 10_000
BIBLIOGRAPHY_EDGES: dict[str, dict[str, Any]] = {
    "paper_term": {"from": "paper", "to": "term", "text": True},
    "paper_venue": {"from": "paper", "to": "venue"},
    "paper_author": {"from": "paper", "to": "author"},
    "cites": {"from": "paper", "to": "paper"},
}


class SideWeights(Settings):
    reader: Annotated[float, Field(ge=0)] = 0
    writer: Annotated[float, Field(ge=0)] = 0

    @property
    def sides(self) -> tuple[float, float]:
        return self.reader, self.writer


def _both_sides(value: Any) -> Any:
    return value if isinstance(value, dict) else {"reader": value, "writer": value}


Weight = Annotated[SideWeights, BeforeValidator(_both_sides)]


class Sampling(Settings):
    """Settings that a graph gives all its segments, and that an edge type may override."""

    model: Literal["dual", "mixture"] | None = None
    alpha: Positive | None = None
    beta: Positive | None = None
    iterations: Count | None = None
    mixture_weights: Weight | None = None

    def fixed(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in Sampling.model_fields}
        values["mixture_weights"] = self.mixture_weights and self.mixture_weights.sides
        return {name: value for name, value in values.items() if value is not None}


class Edges(TableSource, Sampling):
    reader: EntityType = Field(alias="from")
    writer: EntityType = Field(alias="to")
    weight: Column | None = None
    split: Annotated[str, Field(min_length=1)] | None = None
    text: bool = False
    stop_words: Texts | None = None
    extra_stop_words: Texts = Field(default_factory=list)
    min_count: Count | None = None
    method: Literal["gibbs", "plsa", "nmf"] = "gibbs"
    priors: dict[str, Weight] | None = None

    def _require_place(self) -> None:
        """With none, the rows may come from the graph's bibliography."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.method != "gibbs" and self.priors:
            raise ProjectError(f"{self.method} takes no priors. Remove one of the two.", "method")
        if self.priors and not any(any(weight.sides) for weight in self.priors.values()):
            raise ProjectError("with no weight above 0 it would have topics of its own.", "priors")
        if isinstance(self.weight, str) and not isinstance((self.columns or [1])[0], str):
            raise ProjectError(
                "a weight given by name means a header, so give `columns` by name too.", "weight"
            )
        if self.split and self.text:
            raise ProjectError("text is cut into terms already. Remove one of the two.", "split")
        for key in ("stop_words", "extra_stop_words", "min_count"):
            if key in self.model_fields_set and not self.text:
                raise ProjectError("this applies to text only. Add `text: true`.", key)
        return self


class Entities(Settings):
    names: SourceOrPath | None = None
    labels: SourceOrPath | None = None


class Bibliography(Input):
    file: Patterns
    format: Literal["dblp", "openalex", "aminer"]
    venues: Texts = Field(default_factory=list)
    years: tuple[int | None, int | None] = (None, None)
    encoding: Encoding | None = None


class Experiments(Settings):
    seeds: Count = 20
    weights: dict[str, Positive] = Field(default_factory=dict)


def _topics(value: Any) -> Any:
    if value == "auto" or (type(value) is int and 1 <= value <= MAX_TOPICS):
        return value
    raise ValueError(f"this should be `auto`, or an integer from 1 to {MAX_TOPICS:,}.")


class Section(Sampling):
    """What every section has, whatever its input."""

    topics: Annotated[int | Literal["auto"], BeforeValidator(_topics)] = "auto"
    preset: Preset = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    schedule: Cron | None = None
    max_rejected: Annotated[float, Field(ge=0, le=1)] = 0.05
    max_shrink: Annotated[float, Field(ge=0, le=1)] = 0.35
    seeded_topics: dict[str, Annotated[Texts, Field(min_length=1)]] = Field(default_factory=dict)
    topic_names: dict[Annotated[int, Field(ge=0)], Annotated[str, Field(min_length=1)]] = Field(
        default_factory=dict
    )

    @property
    def given_labels(self) -> dict[int, str]:
        """The labels that the user has given, by topic: the seeded topics' and `topic_names`."""
        return dict(enumerate(self.seeded_topics)) | self.topic_names

    @property
    def fixed_topics(self) -> int | None:
        return None if self.topics == "auto" else self.topics

    @property
    def refines(self) -> bool:
        """Whether all segments are fitted together, as the joint model."""
        return self.preset == "auto"

    @property
    def has_ordered_pass(self) -> bool:
        """Whether the ordered pass runs: alone, or as a start where its settings are given."""
        return not self.refines or bool(self.fixed())

    def ordered_segments(self, segments: Mapping[str, Segment]) -> list[OrderedSegment]:
        """Return the incorporation order of these segments, and the priors of each."""
        raise NotImplementedError

    def segment_settings(self, name: str) -> SegmentSettings:
        """Return what the user has fixed for the segment of that name."""
        return SegmentSettings(self.preset, self.fixed())

    def overridden(self, seed: int | None, topics: int | None) -> Self:
        """Return these settings with another seed or number of topics, where one is given."""
        if topics and topics < len(self.seeded_topics):
            raise UniZError(f"{len(self.seeded_topics)} topics are seeded, so {topics} is too few.")
        given = {"seed": seed, "topics": topics}
        return self.model_copy(update={k: v for k, v in given.items() if v is not None})

    @model_validator(mode="after")
    def _topics_have_room(self) -> Self:
        if self.seeded_topics and not self.refines:
            message = "seeds need `preset: auto`, with no `priors` given by hand."
            raise ProjectError(message, "seeded_topics")
        if len(self.seeded_topics) > (self.fixed_topics or MAX_TOPICS):
            raise ProjectError(f"{len(self.seeded_topics)} are seeded, so raise it.", "topics")
        if min(self.topic_names, default=MAX_TOPICS) < len(self.seeded_topics):
            message = f"topic {min(self.topic_names)} is seeded, and has its name from there."
            raise ProjectError(message, "topic_names")
        if max(self.topic_names, default=0) >= (self.fixed_topics or MAX_TOPICS):
            message = f"there is no topic {max(self.topic_names)}. Their numbers start at 0."
            raise ProjectError(message, "topic_names")
        return self


class Graph(Section):
    edges: Annotated[dict[Name, Edges], Field(min_length=1)]
    entities: dict[str, Entities] = Field(default_factory=dict)
    bibliography: Bibliography | None = None
    matrix: dict[EntityType, SourceOrPath] = Field(default_factory=dict)
    order: list[str] = Field(default_factory=list)
    experiments: Experiments = Experiments()

    @model_validator(mode="before")
    @classmethod
    def _add_bibliography_edges(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not given.get("bibliography"):
            return given
        own = given.get("edges") or {}
        if not isinstance(own, dict):
            return given
        edges = dict(own)
        for name, default in BIBLIOGRAPHY_EDGES.items():
            mine = own.get(name, {})
            if isinstance(mine, dict) and not mine.keys() & {"file", "query"}:
                edges[name] = mine | default | {"optional": True}
        return given | {"edges": edges}

    @model_validator(mode="after")
    def _refers_to_what_exists(self) -> Self:
        distinct_names(list(self.edges))
        for name, edges in self.edges.items():
            if name == MATRIX:
                raise ProjectError("this name stands for an outside matrix.", "edges", name)
            if not edges.is_given and not (self.bibliography and name in BIBLIOGRAPHY_EDGES):
                fix = "Add the path of its edges, or a `query`."
                raise ProjectError(f"`file` is missing. {fix}", "edges", name)
        types = sorted({t for edges in self.edges.values() for t in (edges.reader, edges.writer)})
        for where, used, known in (
            (("entities",), self.entities, types),
            (("matrix",), self.matrix, types),
            (("experiments", "weights"), self.experiments.weights, list(self.edges)),
        ):
            for key in used:
                if key not in known:
                    raise ProjectError(f"no edge type uses it. {suggest(key, known)}", *where, key)
        if self.matrix and self.seeded_topics:
            raise ProjectError("the matrix has set the topics already.", "seeded_topics")
        self.ordered_by_density({})
        return self

    @property
    def refines(self) -> bool:
        """Whether to refine. Not if `priors` are given by hand, since it would choose others."""
        return super().refines and not any(edges.priors for edges in self.edges.values())

    @property
    def has_ordered_pass(self) -> bool:
        of_edges = (edges.fixed() or edges.method != "gibbs" for edges in self.edges.values())
        return super().has_ordered_pass or bool(self.matrix or self.order or any(of_edges))

    def ordered_segments(self, segments: Mapping[str, Segment]) -> list[OrderedSegment]:
        return self.ordered_by_density({name: each.density for name, each in segments.items()})

    def ordered_by_density(self, densities: Mapping[str, float]) -> list[OrderedSegment]:
        """Return the incorporation order. With no densities, ties follow the order in the file."""
        links = {MATRIX: SegmentTraits(frozenset(self.matrix), leads=True)} if self.matrix else {}
        for name, edges in self.edges.items():
            links[name] = SegmentTraits(
                types=frozenset((edges.reader, edges.writer)),
                text=edges.text,
                density=densities.get(name),
                priors=None if edges.priors is None else tuple(edges.priors),
                leads=edges.method != "gibbs",
            )
        return incorporation_order(links, self.order)

    def segment_settings(self, name: str) -> SegmentSettings:
        edges = self.edges[name]
        weights = {prior: weight.sides for prior, weight in (edges.priors or {}).items()}
        recipe = self.fixed() | edges.fixed() | {"method": edges.method}
        return SegmentSettings(self.preset, recipe, weights)

    def sources(self, kind: Literal["names", "labels"]) -> dict[str, TableSource]:
        found = {name: getattr(entities, kind) for name, entities in self.entities.items()}
        return {name: source for name, source in found.items() if source}
