"""Topic counts in the store, and what the UI shows and checks of them."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from uniz_pipeline.assets.step import Check, Result
from uniz_pipeline.store.warehouse import Stored
from uniz_pipeline.topics.describe import ranked
from uniz_pipeline.topics.segment import Counts, TopicCounts

NOT_COLLAPSED = {"topics_not_collapsed": "The counts are finite, and spread over the topics."}
OWN = ""  # the part that is an asset's own counts; no segment has this name


def counts_result(counts: TopicCounts, others: Mapping[str, TopicCounts] | None = None) -> Result:
    result = stored_counts(counts, others)
    result.metadata["top_entities"] = _top_entities(counts)
    result.checks.append(collapse_check(counts))
    return result


def stored_counts(counts: TopicCounts, others: Mapping[str, TopicCounts] | None = None) -> Result:
    """One table of ids and one array of counts, in blocks by part and by entity type."""
    parts = {OWN: counts, **(others or {})}
    blocks = [(part, t, c) for part, by_type in parts.items() for t, c in by_type.items()]
    ids = (c.ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for _, t, c in blocks)
    return Result(
        tables={"entities": pl.concat(ids)},
        arrays={"counts": np.concatenate([c.values for _, _, c in blocks])},
        info={"blocks": [(part, t, len(c.ids)) for part, t, c in blocks]},
    )


def load_counts(stored: Stored) -> dict[str, TopicCounts]:
    ids, values = stored.table("entities")["entity_id"], stored.array("counts")
    parts: dict[str, TopicCounts] = {}
    start = 0
    for part, entity_type, size in stored.info["blocks"]:
        rows = slice(start, start + size)
        parts.setdefault(part, {})[entity_type] = Counts(ids[rows], values[rows])
        start += size
    return parts


def _top_entities(counts: TopicCounts) -> pl.DataFrame:
    tops = []
    for entity_type, of_type in counts.items():
        top = ranked(of_type.values, top=8)
        top = top.with_columns(id=of_type.ids.gather(top["position"]), type=pl.lit(entity_type))
        tops.append(top.group_by("topic", "type").agg(top_ids=pl.col("id").str.join(", ")))
    return pl.concat(tops).sort("topic", "type")


def collapse_check(counts: TopicCounts) -> Check:
    mass = np.sum([c.values.sum(axis=0, dtype=np.float64) for c in counts.values()], axis=0)
    if not np.isfinite(mass).all():
        message = "The topic counts are not finite (NaN). Check for huge edge or prior weights."
        return Check("topics_not_collapsed", False, message, broken=True)
    if not mass.any():
        return Check("topics_not_collapsed", True, "There is nothing to count.")
    shares = mass / mass.sum()
    unused = int((shares < 0.01 / len(shares)).sum())
    collapsed = len(shares) > 1 and (shares.max() > 0.95 or unused >= len(shares) / 2)
    message = (
        f"The largest topic holds {shares.max():.0%}, and {unused} of {len(shares)} are unused."
    )
    if collapsed:
        message = f"The topics have collapsed. {message} Try fewer `topics`."
    return Check("topics_not_collapsed", not collapsed, message)
