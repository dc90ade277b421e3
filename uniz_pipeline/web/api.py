"""JSON for every question that the commands answer, except `sql`."""

import zlib
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from uniz_pipeline.queries import clusters as of_clusters
from uniz_pipeline.queries import documents, holdings, methods, neighbours, overview
from uniz_pipeline.queries import name_search as names
from uniz_pipeline.queries.areas import top_entities
from uniz_pipeline.queries.explain import explain as explanation
from uniz_pipeline.queries.merging import MERGED
from uniz_pipeline.queries.recommend import recommend as recommendations
from uniz_pipeline.queries.recommend import recommend_to_each
from uniz_pipeline.queries.related import related as related_to
from uniz_pipeline.queries.space import Row
from uniz_pipeline.web import questions, schemas
from uniz_pipeline.web.dependencies import (
    MAX_DEPTH,
    Ids,
    Inflation,
    Section,
    SectionName,
    StrictRoute,
    Text,
    project_of,
    text,
)
from uniz_pipeline.web.schemas import Answer

DESCRIPTION = (
    "Questions about a UniZ project's published results. {name} is a section of uniz.yaml, as in "
    "/api/dblp/similar?entity=venue:KDD&type=author. "
    "A server that has a token wants it as `Authorization: Bearer TOKEN`."
)
QUICK = 100  # results, up to which a list takes milliseconds
T = TypeVar("T")
Route = TypeVar("Route", bound=Callable[..., Row | Awaitable[Row]])
router = APIRouter(
    route_class=StrictRoute,
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for OpenAPI; the guard checks it
    responses={"4XX": {"model": schemas.Failure, "description": "`detail` says what to change."}},
)

Entity = Annotated[str, text("TYPE:ID, or TYPE:NAME.")]
OfType = Annotated[str | None, text("Of the neighbours; by default that of the texts.")]
Top = Annotated[int, Query(ge=1, le=MAX_DEPTH, description="How many.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="Items to skip. Rankings end at 1,000.")]
Version = Annotated[str | None, text("That of the first page; 409 if another is published.")]


@dataclass
class Paging:
    """The parameters that choose a page of an answer."""

    section: Section
    k: Annotated[int, Query(ge=1, le=MAX_DEPTH, description="Items on a page.")] = 10
    offset: Offset = 0
    version: Version = None

    def of(self, rows: list[Row], skipped: int = 0, **about: str) -> Row:
        """Return the page, from rows that start `skipped` rows into the whole answer."""
        rest = rows[self.offset - skipped :]
        more = len(rest) > self.k
        answer = _answer(self.section, rest[: self.k], self.offset + self.k if more else None)
        return _pinned(answer | about, self.version)

    @property
    def depth(self) -> int:
        """How much of a ranking shows the page, and whether there is another."""
        if self.offset >= MAX_DEPTH:
            raise HTTPException(422, f"offset: a ranking has at most {MAX_DEPTH:,} items.")
        return min(self.offset + self.k + 1, MAX_DEPTH)

    def ranked(self, best: Callable[[int], list[Row]]) -> Row:
        return self.of(best(self.depth))

    def listed(self, part: Callable[..., list[Row]]) -> Row:
        """Return the page of a list that can start at any `offset`, however deep."""
        return self.of(part(k=self.k + 1, offset=self.offset), skipped=self.offset)

    def of_each(self, rows: list[Row]) -> Row:
        """Return the same page of several lists, whose rows have their `rank`."""
        end = self.offset + self.k
        items = [row for row in rows if self.offset < row["rank"] <= end]
        more = any(row["rank"] > end for row in rows)
        return _pinned(_answer(self.section, items, end if more else None), self.version)


Page = Annotated[Paging, Depends()]


def _answer(section: Section, items: list[Row], next_offset: int | None = None) -> Row:
    about = {"section": section.name, "version": section.version, "built": section.built}
    return about | {"items": items, "next_offset": next_offset}


def _pinned(answer: Row, version: str | None) -> Row:
    """Return the answer, unless the client is paging through another version."""
    if version not in (None, answer["version"]):
        raise HTTPException(409, "Another version is published. Start at the first page.")
    return answer


def question(path: str, item: Any, method: str = "GET") -> Callable[[Route], Route]:
    name = path if method == "GET" else f"{path}_by_{method.lower()}"
    return router.api_route(
        f"/api/{{name}}/{path}", methods=[method], response_model=Answer[item], operation_id=name
    )


async def _section(request: Request, name: str) -> Section:
    """Do as `Section` does, but change threads only to open a new version."""
    project = project_of(request)
    return project.section_if_open(name) or await run_in_threadpool(project.section, name)


async def _paging(request: Request, name: str, asked: questions.Paging) -> Paging:
    return Paging(await _section(request, name), asked.k, asked.offset, asked.version)


async def _promptly(section: Section, kind: Hashable, depth: int, answer: Callable[[], T]) -> T:
    """Make a short list right on the event loop, and any other on a thread.

    Changing threads would take almost as long as the list. The first of each kind about a version
    may load much, so it goes to a thread too.
    """
    answered = section.kept("answered", set[Hashable])
    if depth <= QUICK and kind in answered:
        return answer()
    result = await run_in_threadpool(answer)
    answered.add(kind)
    return result


@router.get("/health")
async def health() -> schemas.Health:
    """Whether the server is up. It needs no token, and tells nothing of the data."""
    return schemas.Health()


@router.get("/api/sections", response_model=list[schemas.SectionState])
def sections(request: Request) -> list[Row]:
    """The sections that have published results."""
    return [
        {"section": e.name, "kind": e.kind, "version": e.version, "built": e.built}
        | {"topics": e.space.info["topics"], "entities": e.once(overview.sizes)}
        for e in overview.sections(project_of(request))
    ]


@router.get("/api/complete", response_model=list[schemas.CompletionInSection])
def complete_in_all(
    request: Request,
    q: Annotated[str, text("The start of any words of a name.")],
    section: Annotated[str | None, text("Only in this section.")] = None,
    k: Top = 10,
) -> list[Row]:
    """The completions of all sections, each with its default types. It never lists users."""
    project = project_of(request)
    asked = [project.section(section)] if section else overview.sections(project)
    return names.complete_in_all(asked, q, k)


@question("complete", schemas.Completion)
async def complete(
    request: Request,
    name: SectionName,
    prefix: Annotated[str, text("The start of a name, or of any of its words.")],
    type: Annotated[str | None, text("By default, a log's queries and pages.")] = None,
    k: Top = 10,
) -> Row:
    """Queries or items for a public search box, best first. It never lists users."""
    section = await _section(request, name)
    names_found = partial(names.complete, section, prefix, type, k)
    return _answer(section, await _promptly(section, ("complete", type), k, names_found))


@router.get("/api/{name}/topics", response_model=Answer[schemas.TopEntity], operation_id="topics")
def topics(
    section: Section,
    k: Annotated[int, Query(ge=1, le=MAX_DEPTH, description="Of each type; 20 are kept.")] = 6,
    offset: Annotated[int, Query(ge=0, le=10**9, description="The first topic, of 100.")] = 0,
    level: Annotated[int | None, Query(ge=1, description="Merge the topics into so many.")] = None,
    version: Version = None,
) -> Row:
    """Each topic's top entities of every type."""
    rows, end = top_entities(section.space, k, level), offset + 100
    topics = range(section.space.info["topics"])
    numbers = sorted({row["topic"] for row in rows}) if level else topics
    rows = [row for row in rows if row["topic"] in numbers[offset:end]]
    more = end < len(numbers)
    return _pinned(_answer(section, rows, end if more else None), version)


@question("similar", schemas.Neighbour)
async def similar(
    request: Request, name: SectionName, asked: Annotated[questions.Similar, Query()]
) -> Row:
    """The neighbours of an entity, or of several together, and why."""
    page = await _paging(request, name, asked)
    given = asked.entity, asked.type, page.depth, asked.by, asked.conditions
    found = partial(neighbours.similar, page.section.space, *given)
    work = page.depth if len(asked.entity) == 1 else len(asked.entity) * MERGED
    return page.of(await _promptly(page.section, ("similar", asked.type), work, found))


@question("similar", schemas.Neighbour, "POST")
async def similar_by_post(request: Request, name: SectionName, asked: questions.Similar) -> Row:
    """The same, with the parameters as a JSON object."""
    return await similar(request, name, asked)


@question("compare", schemas.Comparison)
def compare(section: Section, a: Entity, b: Entity) -> Row:
    """Two entities' similarity and shared topics."""
    return _answer(section, neighbours.compare(section.space, a, b))


@question("infer", schemas.Inference)
def infer(
    section: Section, text: Annotated[str, text("Any text.")], type: OfType = None, k: Top = 10
) -> Row:
    """The topics and k neighbours of a text that the model has not seen."""
    return _answer(section, neighbours.infer(section.space, text, type, k))


@question("explain", schemas.Explanation)
def explain(section: Section, entity: Entity, k: Top = 10) -> Row:
    """Which priors, and which k edges, gave an entity its topics."""
    return _answer(section, explanation(section.space, entity, k))


@question("recommend", schemas.UsersNeighbour | schemas.Neighbour)
async def recommend(
    request: Request, name: SectionName, asked: Annotated[questions.Recommend, Query()]
) -> Row:
    """What a user has no edge to yet, and why. With `users`, the list of each."""
    page = await _paging(request, name, asked)
    typed = asked.query + asked.queries
    given = asked.type, page.depth, typed, asked.after, asked.repeats, asked.conditions
    section, users = page.section, asked.users
    if users is None:
        found = partial(recommendations, section.space, asked.user, *given)
        return page.of(await _promptly(section, ("recommend", asked.type), page.depth, found))
    if asked.user is not None:
        raise HTTPException(422, "users: Give `user` or `users`, but not both.")
    if len(users) * (asked.offset + asked.k) > questions.MAX_RESULTS:
        most = f"{questions.MAX_RESULTS:,}"
        raise HTTPException(422, f"users: Their number times (offset + k) is at most {most}.")
    return page.of_each(await run_in_threadpool(recommend_to_each, section.space, users, *given))


@question("recommend", schemas.UsersNeighbour | schemas.Neighbour, "POST")
async def recommend_by_post(request: Request, name: SectionName, asked: questions.Recommend) -> Row:
    """The same, with the parameters as a JSON object."""
    return await recommend(request, name, asked)


@question("trends", schemas.Trend)
def trends(page: Page) -> Row:
    """The topics of a log whose share has risen most."""
    return page.of(page.section.trends(page.offset + page.k + 1))


@question("search", schemas.Hit | schemas.MethodHit)
def search(
    page: Page,
    text: Annotated[str, text("Any text.")],
    type: Literal["algorithm", "paper", "method"] = "algorithm",
    ranking: Literal["default", "bm25", "tfidf", "expansion"] = "default",
    since: Annotated[int | None, Query(ge=0, le=9999, description="The first year.")] = None,
    until: Annotated[int | None, Query(ge=0, le=9999, description="The last year.")] = None,
    topic: Annotated[int | None, Query(ge=0, description="Only of this main topic.")] = None,
) -> Row:
    """A library's algorithms, papers or methods; of some years, or of one main topic."""
    only = {"since": since, "until": until, "topic": topic}
    return page.ranked(lambda k: documents.search(page.section, text, type, k, ranking, **only))


@question("related", schemas.Related)
def related(
    page: Page,
    id: Annotated[Ids, Query(description="An id, a title or a method's name; repeats.")],
    type: Annotated[schemas.RelatedType | None, Query(description="Only these.")] = None,
) -> Row:
    """Algorithms and works that address the same problem, with the evidence."""
    return page.ranked(lambda k: related_to(page.section.library.space, id, k, type))


@question("papers", schemas.Paper)
def papers(section: Section, asked: Annotated[questions.PageOfPapers, Query()]) -> Row:
    """A library's papers, sorted and filtered."""
    page = Paging(section, asked.k, asked.offset, asked.version)
    return page.listed(partial(holdings.papers, section, **asked.filters))


@question("missing", schemas.MissingWork)
def missing(page: Page, text: Text = "") -> Row:
    """The most cited works that a library lacks; those with every word of a text."""
    return page.listed(partial(holdings.missing, page.section, text))


@question("health", schemas.Problem)
def paper_health(page: Page, text: Text = "") -> Row:
    """What was read badly in a library, with the correction to make."""
    return page.listed(partial(holdings.health, page.section, text))


@question("algorithm", schemas.Algorithm)
def algorithm(section: Section, id: Annotated[str, text("As search gives it.")]) -> Row:
    """An algorithm's pseudo-code and synopsis."""
    return _answer(section, [documents.algorithm(section, id)])


@question("method", schemas.Method)
def method(section: Section, id: Annotated[str, text("An id or a name.")]) -> Row:
    """A method's names, work, listings and use by year."""
    return _answer(section, [methods.method(section.library.space, id)])


@question("clusters", schemas.Cluster)
def clusters(page: Page, inflation: Inflation = None, text: Text = "") -> Row:
    """A library's clusters, most cited first; those with a text in a keyword or title."""
    rows = of_clusters.clusters(page.section, inflation, text, page.offset, page.k + 1)
    return page.of(rows, skipped=page.offset)


@question("cluster", schemas.Member)
def cluster(
    page: Page, work: Annotated[str, text("The id of a work.")], inflation: Inflation = None
) -> Row:
    """The works in the same cluster as one, most cited first."""
    return page.of(of_clusters.cluster(page.section, work, inflation)["works"])


@question("metrics", schemas.Metric)
def metrics(page: Page) -> Row:
    """The section's evaluation and experiments."""
    # Experiments add rows to a version that is already published.
    rows = page.section.report("metrics")
    return page.of(rows, version=f"{page.section.version}-{zlib.crc32(repr(rows).encode()):x}")
