import numpy as np
import polars as pl
import pytest

from uniz_pipeline.topics.incorporate import (
    Prior,
    Recipe,
    SegmentModel,
    final_counts,
    fit_model,
    overlap,
)
from uniz_pipeline.topics.segment import Counts, Segment


def segment(reader_type, writer_type, *edges):
    frame = pl.DataFrame(edges, {"reader": str, "writer": str, "weight": float}, orient="row")
    return Segment("test", reader_type, writer_type, frame)


def counts(**rows):
    return Counts(pl.Series(list(rows)), np.array(list(rows.values()), np.float32))


def row(model_counts, entity_type, entity_id):
    return model_counts[entity_type].on(pl.Series([entity_id]))[0].tolist()


def fit(edges, *priors, **recipe):
    return fit_model(
        edges,
        dict(zip(("first", "second"), priors, strict=False)),
        Recipe(alpha=1e-6, beta=1e-6, **recipe),
        topics=2,
        seed=0,
    )


WROTE = segment("author", "paper", ("ann", "p", 1), ("bob", "q", 2))
TEXT = {"paper": counts(p=[9, 0], q=[0, 9], unwritten=[5, 5])}


@pytest.mark.parametrize("model", ["dual", "mixture"])
def test_a_prior_is_looked_up_by_entity(model):
    fitted = fit(WROTE, Prior(TEXT, (1, 1)), model=model)
    assert row(fitted.counts, "author", "ann") == [1, 0]
    assert row(fitted.counts, "author", "bob") == [0, 2]


def test_priors_add_up_each_with_the_weight_of_its_side():
    venues = {"paper": counts(p=[1, 0]), "author": counts(ann=[4, 0])}
    fitted = fit(WROTE, Prior(TEXT, (7, 0.5)), Prior(venues, (2, 100)))
    models = {"first": SegmentModel(TEXT), "second": SegmentModel(venues), "own": fitted}
    assert row(final_counts(models).counts, "paper", "p") == [1 + 0.5 * 9 + 100, 0]
    assert row(final_counts(models).counts, "author", "ann") == [1 + 2 * 4, 0]
    assert row(final_counts(models).sources["first"], "paper", "p") == [0.5 * 9, 0]


def test_writers_known_only_upstream_count_in_the_sum_over_writers():
    # Alone, p is split evenly. Topic 0 is mostly about another paper, which makes p unlikely in it.
    upstream = {"paper": counts(p=[1, 1], other=[1e6, 0])}
    fitted = fit(segment("author", "paper", ("ann", "p", 1)), Prior(upstream, (1, 1)), average=90)
    assert row(fitted.counts, "author", "ann") == pytest.approx([0, 1], abs=0.02)


def test_an_entity_keeps_the_topics_of_the_last_segment_that_has_it():
    first = fit(segment("paper", "term", ("p", "x", 3), ("unwritten", "y", 5)))
    second = fit(segment("author", "paper", ("ann", "p", 1)), Prior(first.counts, (2, 2)))
    final = final_counts({"first": first, "own": second}).counts
    assert sum(row(final, "paper", "p")) == 1 + 2 * 3
    assert sum(row(final, "paper", "unwritten")) == 5


def test_within_one_type_both_ends_count():
    fitted = fit(segment("user", "user", ("a", "b", 1), ("b", "c", 2)))
    assert fitted.counts["user"].values.sum(axis=1).tolist() == [1, 3, 2]


def test_overlap_is_the_share_of_edges_with_a_known_end():
    assert overlap(WROTE, {"paper": counts(p=[1, 0])}) == 0.5
    assert overlap(WROTE, {"author": counts(p=[1, 0])}) == 0
