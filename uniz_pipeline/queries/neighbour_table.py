"""The table `neighbours` of a log: what `similar` answers for every query and page, in bulk."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.english import counted
from uniz_pipeline.logs.neighbour_grounds import GROUNDS, NEIGHBOURS
from uniz_pipeline.logs.privacy import Policy
from uniz_pipeline.project.log_settings import ITEMS
from uniz_pipeline.queries.answers import FAINT, PATIENCE
from uniz_pipeline.queries.reasons import NAMED_OTHERS, NAMED_WORDS, Reasons
from uniz_pipeline.queries.space import Space
from uniz_pipeline.ranking.bulk_evidence import Shared, Tie, best_evidence, ties_among
from uniz_pipeline.ranking.evidence import Evidence, Floor, Witness
from uniz_pipeline.ranking.fit import thread_pool
from uniz_pipeline.ranking.fixed_blends import fixed_blend, suits
from uniz_pipeline.ranking.question import Question, given_entities
from uniz_pipeline.ranking.ranker import Ranking
from uniz_pipeline.ranking.rows import Ints
from uniz_pipeline.ranking.signals import walks_to
from uniz_pipeline.store.versions import Content, Stored, scan

LISTED = 10  # neighbours of each, as many as `similar` gives by default
BLOCK = 1024  # askers at a time


def neighbour_tables(
    vectors: Stored, ranker: Stored, threads: int, progress: Callable[[str], None]
) -> Content:
    """List the neighbours of each query and page that may be shown, with the reasons' grounds."""
    arrays = {name: each.array(name) for each in (vectors, ranker) for name in each.entry.arrays}
    entities = scan(vectors.path("entity_topics")).drop("topics").sort("position").collect()
    ids, found = entities["entity_id"], [pl.DataFrame(schema={**NEIGHBOURS, **GROUNDS})]
    floor = Floor(Policy.as_written(vectors.info["privacy"]).min_users, 1, "user")
    with sql.connect() as con, thread_pool(threads) as pool:
        con.from_arrow(entities.filter("shown").to_arrow()).create("entity_topics")
        space = Space(con, arrays, vectors.info | ranker.info, floor)
        for item in (item for item in ITEMS if item in space.info["spans"]):
            shown = np.flatnonzero(~space.ranker.barred(item))
            shown = shown[space.ranker.alike_together(shown)]
            ties = ties_among(space.ranker, floor, item)
            askers, lists = (shown[n : n + BLOCK] for n in range(0, len(shown), BLOCK)), []
            for done, some in enumerate(pool.map(partial(_lists, space, item, ties), askers)):
                lists += some
                progress(f"{done * BLOCK:,} of {counted(len(shown), item)}")
            if lists:
                rows = _with_reasons(space, item, ties, pl.concat(lists).sort("asker", "rank"))
                rows = rows.with_columns(
                    entity_type=pl.lit(item),
                    entity_id=ids.gather(rows["asker"]),
                    neighbour_type=pl.lit(item),
                    neighbour_id=ids.gather(rows["at"]),
                )
                found.append(rows.select(found[0].columns).cast(found[0].schema))
    table = pl.concat(found)
    tables = {"neighbours": NEIGHBOURS, "neighbour_grounds": GROUNDS}
    return Content({name: table.select(schema.names()) for name, schema in tables.items()})


def _lists(space: Space, item: str, ties: list[Tie], askers: Ints) -> list[pl.DataFrame]:
    """Return the askers' neighbours, in parts, each with what it shares with its asker."""
    # In a sparse log, most items share too few users with any other, and need not be ranked.
    is_tied = np.zeros(len(askers), bool)
    for tie in sorted(ties, key=lambda tie: tie.is_by_people):  # those take longer to rule out
        is_tied[~is_tied] = tie.may_hold(askers[~is_tied])
    rankings = _rankings(space, item, askers[is_tied]) if is_tied.any() else ()
    return [_supported(ties, ranking, own) for own, ranking in rankings]


def _rankings(space: Space, item: str, askers: Ints) -> Iterator[tuple[Ints, Ranking]]:
    """Rank for the askers with the blend that `Ranker.answers` would take for each."""
    ranker, question = space.ranker, Question("similar", item, item)
    given = given_entities(ranker.graph, item, askers, ranker.hidden)
    if not given.groups:
        return
    rank = partial(ranker.rank, question, depth=space.info["depth"], types=(item,))
    is_fitted = np.zeros(len(askers), bool)
    if fitted := ranker.blends.get(str(question)):
        # Whether a blend suits an entity depends only on the kinds of edge that it has.
        has = np.stack([np.diff(group.rows.starts) > 0 for group in given.groups.values()], axis=1)
        _, examples, kinds = np.unique(has, return_index=True, return_inverse=True, axis=0)
        walks, person = walks_to(ranker.graph, given, item), space.floor.person
        suited = [suits(fitted, walks, given.take(one), person) for one in examples[:, None]]
        is_fitted = np.array(suited)[kinds]
        if len(some := np.flatnonzero(is_fitted)):
            ranking = rank(given.take(some), fitted)
            is_fitted[some] = ranking.candidates.is_walked_to.any(axis=1)
            yield askers[some], ranking
    if len(others := np.flatnonzero(~is_fitted)):
        yield askers[others], rank(given.take(others), fixed_blend(ranker.graph, question, given))


def _supported(ties: list[Tie], ranking: Ranking, askers: Ints) -> pl.DataFrame:
    """Return the first results that have evidence. Lists end as `Asking` ends them."""
    scores, (height, depth) = ranking.scores, ranking.positions.shape
    is_open = np.take_along_axis(ranking.candidates.is_walked_to, ranking.order, 1)
    is_open &= ranking.positions >= 0
    found, places = Shared.nothing(height * depth, NAMED_WORDS), np.arange(depth)
    is_listed = np.zeros((height, depth), bool)
    # Most lists are full after the first round. Each other goes on as far as patience allows.
    rows, ranks = np.nonzero(is_open & (places < LISTED))
    going = np.arange(height)
    while len(going):
        is_open[rows, ranks] = False
        evidence = best_evidence(ties, ranking, askers, rows, ranks, NAMED_WORDS)
        found.put(rows * depth + ranks, evidence)
        is_listed[rows, ranks] = evidence.tie >= 0
        listed = is_listed[going]
        last = np.where(listed, places, -1).max(axis=1, keepdims=True)
        is_short = listed.sum(axis=1, keepdims=True) < LISTED
        rows, ranks = np.nonzero(is_open[going] & is_short & (places <= last + PATIENCE + 1))
        going = np.unique(rows := going[rows])
    is_listed &= scores >= FAINT * (scores * is_listed).max(axis=1, keepdims=True)
    numbers = is_listed.cumsum(axis=1)
    rows, ranks = np.nonzero(is_listed & (numbers <= LISTED))
    ranked = {"asker": askers[rows], "rank": numbers[rows, ranks]}
    ranked |= {
        "at": ranking.positions[rows, ranks],
        "score": scores[rows, ranks].astype(float).round(6),
    }
    return pl.DataFrame(ranked | vars(found.take(rows * depth + ranks)))


def _with_reasons(space: Space, item: str, ties: list[Tie], rows: pl.DataFrame) -> pl.DataFrame:
    """Add `why` and its grounds. Each sentence is made once, however many pairs it is true of."""
    graph, asker = space.ranker.graph, rows["asker"].to_numpy()[:1]
    # A reason between peers names neither of them, so any one asker can stand for all.
    given = given_entities(graph, item, asker, space.ranker.hidden)
    witness = Witness(space.ranker, Question("similar", item, item), given, space.floor, True)
    distinct = rows.select("tie", "count", "telling").unique(maintain_order=True)
    evidence = []
    for tie, count, telling in distinct.iter_rows():
        shared = [each for each in telling if each >= 0]
        shared += shared[-1:] * (count - len(shared))  # of the others, only the number matters
        evidence.append(Evidence(witness.asker, ties[tie].hops, count, shared))
    reasons = Reasons(space, witness, evidence, asker)

    def whether(holds: Callable[[Tie], bool]) -> pl.Expr:
        return pl.col("tie").is_in([n for n, tie in enumerate(ties) if holds(tie)])

    are_words = whether(lambda tie: tie.shared_type in space.info["text_types"])
    first = pl.col("telling").arr.to_list().list.filter(pl.element() >= 0)
    distinct = distinct.with_columns(
        why=pl.Series([reasons.of(each, int(asker[0])) for each in evidence], dtype=pl.String),
        named=first.list.head(pl.when(are_words).then(NAMED_WORDS).otherwise(NAMED_OTHERS)),
        users=pl.when(whether(lambda tie: tie.is_by_people and len(tie.hops) == 2)).then("count"),
        by_pairs=whether(lambda tie: len(tie.hops) > 2 or tie.hops[0].counted != "weight"),
    )
    rows = rows.join(distinct, on=["tie", "count", "telling"], maintain_order="left")
    return rows.with_columns(named=pl.concat_list("asker", "at", "named"))
