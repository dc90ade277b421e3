"""Models in the store: topic counts by entity, and what training found out about them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from uniz_pipeline.errors import InputError
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.training import TrainedModel
from uniz_pipeline.store.versions import Content, Stored, save_stacked
from uniz_pipeline.topics.incorporate import SegmentModel
from uniz_pipeline.topics.segment import Counts, FinalCounts, StoredCounts, TopicCounts

OWN = ""  # the part that is a model's own counts; no segment has this name
NOT_COLLAPSED = "topics_not_collapsed"
LEAST_GAIN = 0.02  # nats; choosing the best of many fits gains up to half of it on random edges


def counts_content(
    counts: TopicCounts, scratch: Path, sources: Mapping[str, TopicCounts] | None = None
) -> Content:
    """Store counts as one table of ids and one array, in blocks by source and entity type."""
    parts = {OWN: counts, **(sources or {})}
    blocks = [(part, t, c) for part, by_type in parts.items() for t, c in by_type.items()]
    ids = (c.ids.to_frame("entity_id").with_columns(entity_type=pl.lit(t)) for _, t, c in blocks)
    return Content(
        tables={"entities": pl.concat(ids)},
        links={"counts": save_stacked([c.values for _, _, c in blocks], scratch)},
        info={"blocks": [(part, t, len(c.ids)) for part, t, c in blocks]},
    )


def entity_count(content: Content) -> int:
    """Return the number of entities in some counts, whose table repeats them for each source."""
    return sum(size for part, _, size in content.info["blocks"] if part == OWN)


def load_counts(stored: Stored) -> FinalCounts:
    ids, values = stored.table("entities")["entity_id"], stored.array("counts")
    parts: dict[str, TopicCounts] = {}
    start = 0
    for part, entity_type, size in stored.info["blocks"]:
        rows = slice(start, start + size)
        parts.setdefault(part, {})[entity_type] = Counts(ids[rows], values[rows])
        start += size
    own = parts.pop(OWN)
    if list(own) == sorted(own):
        own = StoredCounts(own, values[: sum(len(each.ids) for each in own.values())])
    return FinalCounts(own, parts)


def model_content(model: SegmentModel, scratch: Path) -> Content:
    content = counts_content(model.counts, scratch)
    content.info["weights"] = model.weights
    return content


def load_model(stored: Stored) -> SegmentModel:
    return SegmentModel(load_counts(stored).counts, stored.info["weights"])


def trained_content(trained: TrainedModel, scratch: Path) -> Content:
    """Store the final counts, with the `report` that the topic space hands on to its evaluation."""
    fit = trained.fit
    gains = fit.gains if fit else {}
    content = counts_content(trained.final.counts, scratch, trained.final.sources)
    content.info["parameters"] = fit and fit.parameters
    content.info["report"] = {
        "scores": [(name, "held-out gain", gain.mean) for name, gain in gains.items()],
        "stability": [fit.stability] if fit and fit.stability is not None else [],
        "predicts": not gains or any(g.mean > max(g.error, LEAST_GAIN) for g in gains.values()),
    }
    return content


def with_curve(content: Content, curve: Sequence[tuple[int, float]]) -> Content:
    """Add the table `topic_curve`, which has the score of each number of topics that was tried."""
    table = pl.DataFrame(curve, {"topics": pl.Int64, "gain": pl.Float64}, orient="row")
    return replace(
        content, tables=content.tables | {"curve": table}, views={"curve": "topic_curve"}
    )


def matrix_model(rows: pl.DataFrame, topics: int | None) -> SegmentModel:
    """Turn the rows of an outside matrix into a first model, whose columns are the topics."""
    widths = rows["value"].list.len().unique().sort().to_list() if rows.height else []
    if len(widths) != 1 or topics not in (None, *widths):
        raise InputError(
            f"The outside matrix has {' and '.join(map(str, widths)) or 'no'} topics. All its "
            "files need the same number, and `topics`, if it is given, must be that number."
        )
    counts = {}
    for part in rows.sort("entity_id").partition_by("entity_type"):
        values = part["value"].list.to_array(widths[0]).to_numpy().astype(np.float32)
        counts[part["entity_type"][0]] = Counts(part["entity_id"], values)
    return SegmentModel(counts)


def check_collapse(counts: TopicCounts) -> Finding:
    """Check that the counts are finite, and spread over the topics."""
    mass = np.sum([c.values.sum(axis=0, dtype=np.float64) for c in counts.values()], axis=0)
    if not np.isfinite(mass).all():
        message = "The topic counts are not finite (NaN). Check for huge edge or prior weights."
        return Finding(NOT_COLLAPSED, False, message, blocks=True)
    if not mass.any():
        return Finding(NOT_COLLAPSED, True, "There is nothing to count.")
    shares = mass / mass.sum()
    unused = int((shares < 0.01 / len(shares)).sum())
    collapsed = len(shares) > 1 and (shares.max() > 0.95 or unused >= len(shares) / 2)
    message = (
        f"The largest topic holds {shares.max():.0%}, and {unused} of {len(shares)} are unused."
    )
    if collapsed:
        message = f"The topics have collapsed. {message} Try fewer `topics`."
    return Finding(NOT_COLLAPSED, not collapsed, message)


def check_seeds(unknown: list[str]) -> Finding:
    message = f"Seeds that the data does not have: {', '.join(unknown) or 'none'}."
    return Finding("seeds_found", not unknown, message)
