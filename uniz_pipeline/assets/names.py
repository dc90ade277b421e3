"""The names of entities, for the steps that show or look up any."""

import polars as pl

from uniz_pipeline.assets.step import Context
from uniz_pipeline.topics.segment import KEY
from uniz_pipeline.topics.topic_space import NAMES


def load_names(context: Context) -> pl.DataFrame:
    """Names from the user's files, and else from the bibliography."""
    names = [context.inputs["names"].table("rows")] if "names" in context.inputs else []
    if bibliography := context.inputs.get("bibliography"):
        for kind, column in (("paper", "title"), ("author", "name"), ("venue", "name")):
            table = bibliography.table(f"{kind}s")
            names.append(
                table.select(entity_type=pl.lit(kind), entity_id=f"{kind}_id", value=column)
            )
    return pl.concat([pl.DataFrame(schema=NAMES), *names]).unique(KEY, keep="first")
