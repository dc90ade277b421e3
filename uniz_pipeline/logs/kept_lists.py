"""Which users keep last night's recommendations, so that an update ranks only for the others."""

from collections.abc import Callable

import polars as pl

from uniz_pipeline.topics.segment import KEY

SAMPLE = 300  # users, whose lists are made anew to judge everyone's
MIN_KEPT = 2000  # users; fewer take so little time that all are ranked
MIN_WORTH = 0.98  # of new lists; below it, all are ranked


def kept_lists(
    lists: pl.DataFrame,
    before: pl.DataFrame,
    now: pl.DataFrame,
    shown: pl.DataFrame,
    candidates: Callable[[pl.Series], pl.DataFrame],
    say: Callable[[str], None],
) -> pl.DataFrame:
    """Return those of the stored `lists` that may stay, given the histories `before` and `now`.

    A user's lists stay if the history is the same and all their items are still `shown`. None stay
    unless those of a sample are nearly as good as new ones. `candidates` ranks for some users.
    """
    same = _digests(before).join(_digests(now), on=["user_id", "digest"])
    withdrawn = lists.join(shown, on=KEY, how="anti")
    same = same.join(withdrawn, on="user_id", how="anti")
    kept = lists.join(same, on="user_id", how="semi", maintain_order="left")
    users = kept["user_id"].unique(maintain_order=True)
    if len(users) < MIN_KEPT:
        return kept.clear()
    share = worth(kept, candidates(users.gather_every(len(users) // SAMPLE + 1)))
    stay = share >= MIN_WORTH
    say(
        f"the lists of {len(users):,} users with no new row are worth {share:.1%} of new ones, "
        f"and so {'stay' if stay else 'are made again'}"
    )
    return kept if stay else kept.clear()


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
