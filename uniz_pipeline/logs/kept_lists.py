"""Which users keep last night's recommendations, so that an update ranks only for the others."""

from collections.abc import Callable

import numpy as np
import polars as pl

from uniz_pipeline.ranking.fit import blocks
from uniz_pipeline.ranking.question import Question, given_entities
from uniz_pipeline.ranking.ranker import Ranker
from uniz_pipeline.ranking.relations import Entities
from uniz_pipeline.topics.segment import KEY

MAX_AGE = 14  # updates, in which every user's turn comes once
MIN_RISE = 5  # new users, who must also be as many as an item had, for it to be rising
AUDIENCE = 1000  # users nearest to a rising item, whom it may now be recommended to
SAMPLE = 300  # users, whose lists are made anew to judge everyone's
MIN_KEPT = 2000  # users; fewer take so little time that all are ranked
MIN_WORTH = 0.98  # of new lists; below it, all are ranked


def unchanged_lists(
    lists: pl.DataFrame, before: pl.DataFrame, now: pl.DataFrame, shown: pl.DataFrame, update: int
) -> pl.DataFrame:
    """Return the lists whose user has the same history, and whose items are all still `shown`.

    Those whose turn it is at this `update` are left out.
    """
    same = _digests(before).join(_digests(now), on=["user_id", "digest"])
    same = same.filter(pl.col("user_id").hash() % MAX_AGE != update % MAX_AGE)
    same = same.join(lists.join(shown, on=KEY, how="anti"), on="user_id", how="anti")
    return lists.join(same, on="user_id", how="semi", maintain_order="left")


def audience_of_rising(
    ranker: Ranker, entities: Entities, before: pl.DataFrame, now: pl.DataFrame
) -> pl.Series:
    """Return the users who are near an item that has risen from one history to the other."""
    users = now.group_by(KEY).len().join(before.group_by(KEY).len("had"), on=KEY, how="left")
    had = pl.col("had").fill_null(0)
    rising = users.filter(pl.col("len") >= had + had.clip(MIN_RISE))
    rising = rising.join(entities.shown(ranker.hidden), on=KEY)
    found = [np.empty(0, np.int32)]
    for (item,), of_type in rising.group_by("entity_type"):
        for some in blocks(of_type.height):
            positions = of_type["position"].to_numpy()[some]
            given = given_entities(ranker.graph, item, positions, ranker.hidden, new_to="user")
            near = ranker.lists(Question("similar", item, "user"), given, AUDIENCE)[0]
            found.append(np.unique(near[near >= 0]))
    return entities.table["entity_id"].gather(np.unique(np.concatenate(found)))


def if_still_good(
    lists: pl.DataFrame, candidates: Callable[[pl.Series], pl.DataFrame], say: Callable[[str], None]
) -> pl.DataFrame:
    """Return the lists if those of a sample are nearly as good as new ones, and otherwise none.

    `candidates` ranks for some users, as deep as it can.
    """
    users = lists["user_id"].unique(maintain_order=True)
    if len(users) < MIN_KEPT:
        return lists.clear()
    share = worth(lists, candidates(users.gather_every(len(users) // SAMPLE + 1)))
    stay = share >= MIN_WORTH
    say(
        f"the lists of {len(users):,} users with no new row are worth {share:.1%} of new ones, "
        f"and so {'stay' if stay else 'are made again'}"
    )
    return lists if stay else lists.clear()


def worth(lists: pl.DataFrame, candidates: pl.DataFrame) -> float:
    """Return the nDCG of lists, with the scores of their users' `candidates` as the gains.

    It is that of the item type that does worst.
    """
    gain = (pl.col("score") / (pl.col("rank") + 1).log(2)).sum()
    best = candidates.filter(pl.col("rank") <= lists["rank"].max())
    old = lists.drop("score").join(candidates.drop("rank"), on=["user_id", *KEY])
    gains = best.group_by("entity_type").agg(best=gain)
    gains = gains.join(old.group_by("entity_type").agg(old=gain), on="entity_type", how="left")
    return float(gains.select((pl.col("old").fill_null(0) / pl.col("best")).min()).item() or 0)


def _digests(history: pl.DataFrame) -> pl.DataFrame:
    """Return a number for each user's rows. It holds only within one version of Polars."""
    digests = history.select("user_id", digest=history.hash_rows())
    return digests.group_by("user_id").agg(pl.col("digest").bitwise_xor())
