"""A project's definitions, used outside a run."""

import dagster as dg
import polars as pl
import pytest
from projects import column

from uniz_pipeline import UniZError, build_defs


def test_load_asset_value_gives_the_published_table(built_shop):
    topics = build_defs(built_shop).load_asset_value(dg.AssetKey(["shop", "topics"]))
    assert isinstance(topics, pl.DataFrame)
    assert topics["entity_id"].to_list() == column(built_shop, "SELECT entity_id FROM shop.topics")


def test_an_asset_that_was_never_built_says_so(built_shop):
    with pytest.raises(dg.Failure, match=r"needs shop/experiment_tables\. Materialize that first"):
        build_defs(built_shop).load_asset_value(dg.AssetKey(["shop", "experiment_tables"]))


def test_a_prefix_that_dagster_would_refuse_is_explained(built_shop):
    with pytest.raises(UniZError, match="only letters, digits and underscores"):
        build_defs(built_shop, prefix="eu-west")
