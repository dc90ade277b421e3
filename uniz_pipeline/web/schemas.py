"""The shapes of the API's answers. Items have the keys that the commands print."""

from datetime import date
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

Item = TypeVar("Item", bound=BaseModel)


class Answer(BaseModel, Generic[Item]):
    section: str
    version: str = Field(description="All items come from this one published version.")
    built: str
    items: list[Item]
    next_offset: int | None = Field(description="Where the next page starts, if there is one.")


class Failure(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class SectionState(BaseModel):
    section: str
    kind: Literal["graph", "log", "library"]
    version: str
    built: str
    topics: int
    entities: dict[str, int]


class Entity(BaseModel):
    entity_type: str
    entity_id: str
    name: str


class Completion(Entity):
    edges: int


class CompletionInSection(Completion):
    section: str


class Neighbour(Entity):
    score: float
    why: str


class UsersNeighbour(Neighbour):
    user: str
    rank: int


class TopEntity(Entity):
    score: float
    topic: int
    label: str
    rank: int
    share: float


class TopicShare(BaseModel):
    topic: int
    label: str
    share: float


class Comparison(BaseModel):
    a: str
    a_name: str
    b: str
    b_name: str
    similarity: float
    score: float
    shared_topics: list[TopicShare]


class Inference(BaseModel):
    text: str
    known_terms: list[str]
    top_topic: int
    topics: list[float]
    main_topics: list[TopicShare]
    neighbours: list[Neighbour]


class Source(BaseModel):
    source: str
    share: float | None
    edges: int
    main_topics: list[TopicShare]


class Edge(Entity):
    edge_type: str
    weight: float
    topic: int
    support: float


class Explanation(Entity):
    main_topics: list[TopicShare]
    sources: list[Source]
    edges: list[Edge]


class Trend(BaseModel):
    topic: int
    label: str | None
    drift: float | None
    recent_share: float | None
    earlier_share: float | None
    change: float | None


class Hit(BaseModel):
    algorithm_id: str | None
    paper_id: str
    title: str
    label: str | None = None
    caption: str | None
    file: str
    page: int | None = None
    year: int | None
    url: str | None
    score: float


class PaperName(BaseModel):
    paper_id: str
    title: str


class Quote(PaperName):
    sentence: str


class MethodOrWork(BaseModel):
    method_id: str | None = Field(description="Null for a cited work with no named method.")
    name: str | None
    long_form: str | None
    work_id: str = Field(description="The work that proposed it.")
    paper_id: str | None
    title: str | None
    year: int | None
    mentions: int = Field(description="The sentences that cite its work and name it.")
    papers: int = Field(description="The papers of those sentences.")


class MethodHit(MethodOrWork):
    score: float


class Method(MethodOrWork):
    names: list[str] = Field(description="Its other names.")
    namesakes: list[dict[str, str | int | None]] = Field(description="Others of the same name.")
    listings: list[dict[str, str]]
    years: list[dict[str, int | None]] = Field(description="Each `year`, with its `papers`.")


RelatedType = Literal["algorithm", "work", "method"]


class Related(BaseModel):
    type: RelatedType
    method_id: str | None
    name: str | None
    long_form: str | None
    algorithm_id: str | None
    work_id: str
    paper_id: str | None
    title: str | None
    caption: str | None
    score: float
    why: str
    sentences: list[str]
    quotes: list[Quote] = Field(description="The same sentences, each with its paper.")


class Publication(BaseModel):
    title: str | None
    authors: list[str] | None
    year: int | None
    venue: str | None
    doi: str | None
    arxiv: str | None
    cited_by: int


class Paper(Publication):
    paper_id: str
    file: str | None
    is_record: bool = Field(description="Whether it has no full text.")
    algorithms: int
    added: date | None


class MissingWork(Publication):
    work_id: str
    reference: str | None
    url: str | None
    citing: list[PaperName]


class Problem(BaseModel):
    paper_id: str | None = Field(description="Null if the file gave no paper.")
    title: str | None
    file: str | None
    problem: str
    correction: str | None


class Algorithm(BaseModel):
    algorithm_id: str
    paper_id: str
    label: str
    caption: str
    body: str
    page: int | None
    mentions: list[str]
    synopsis: str


class Cluster(BaseModel):
    cluster_id: int
    size: int
    keywords: list[str]


class Member(BaseModel):
    work_id: str
    title: str | None
    year: int | None
    paper_id: str | None
    cited_by: int
    is_record: bool


class Metric(BaseModel):
    task: str
    model: str
    metric: str
    value: float | None
    std: float | None
    runs: int | None
    source: Literal["measured", "published"]
    measured_on: date | None = Field(None, description="Null if published, or not recorded.")
