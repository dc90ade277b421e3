"""Every user's top queries and pages, as one table."""

from collections.abc import Callable

import polars as pl

from uniz_pipeline.ranking.profiles import profiles, with_terms
from uniz_pipeline.ranking.recommender import Recommender
from uniz_pipeline.ranking.top_items import BLOCK, RANKED, top
from uniz_pipeline.topics.segment import KEY


def recommend_all(
    model: Recommender,
    history: pl.DataFrame,
    users: pl.Series,
    entities: pl.DataFrame,
    k: int,
    progress: Callable[[str], None] = lambda _: None,
) -> pl.DataFrame:
    """Return each user's top k of each target type. `entities` has KEY for each position."""
    shown = entities.select(KEY).with_row_index("position").filter(~model.hidden)
    everyone = profiles(with_terms(history), users, shown, entities.height)
    blocks = [pl.DataFrame(schema=RANKED)]
    for start in range(0, len(users), BLOCK):
        progress(f"{start:,} of {len(users):,} users")
        factors = model.user_factors(everyone[start : start + BLOCK])
        both = [top(model, factors, target, k) for target in model.targets]
        blocks += [ranked.with_columns(pl.col("row") + start) for ranked in both]
    ranked = pl.concat(blocks).sort("row", maintain_order=True)
    return pl.DataFrame(
        {"user_id": users.gather(ranked["row"])}
        | {column: entities[column].gather(ranked["position"]) for column in KEY}
        | {"rank": ranked["rank"], "score": ranked["score"].cast(pl.Float64)}
    )
