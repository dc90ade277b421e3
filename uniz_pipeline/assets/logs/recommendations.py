"""The recommender, and every user's top queries and pages."""

from functools import partial

import polars as pl
from pyarrow.parquet import read_metadata

from uniz_pipeline.assets.logs.window import WINDOW, load_log
from uniz_pipeline.assets.segments import load_segments
from uniz_pipeline.assets.shrink import ACCEPT
from uniz_pipeline.assets.step import Check, Context, Result, Step
from uniz_pipeline.project.log_settings import LogSettings
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.topics.segment import KEY


def recommendations_step(section: str, settings: LogSettings) -> Step:
    return Step(
        section,
        "recommendations",
        "Every user's top queries and pages, from topics, short walks and popularity, mixed by "
        "weights that are fitted on validation pairs.",
        partial(_recommendations, settings.recommendations, settings.seed),
        settings=[settings.recommendations, settings.seed],
        inputs=["vectors", "history", WINDOW, *(f"segment_{name}" for name in settings.segments)],
        checks={"not_empty": "Some query or page may be shown, and so can be recommended."},
        kind="numba",
    )


def _recommendations(k: int, seed: int, context: Context) -> Result:
    from uniz_pipeline.ranking.batch import recommend_all
    from uniz_pipeline.ranking.fit_recommender import fit_recommender  # Numba is slow to import
    from uniz_pipeline.ranking.walk_graph import SpaceEntities, log_graph

    space, history = context.inputs["vectors"], context.inputs["history"]
    ids = pl.read_parquet(
        space.path("entity_topics"), columns=[*KEY, "position"], glob=False, hive_partitioning=False
    ).sort("position")
    entities = SpaceEntities(
        ids["entity_id"], space.info["spans"], space.array("counts"), space.array("hidden")
    )
    graph = log_graph(entities, load_segments(context))
    model = fit_recommender(entities, graph, load_log(context).events, seed)
    del graph  # a large click log would otherwise stay in memory beside the table
    users = history.table("users")["user_id"]
    table = recommend_all(model, history.table("history"), users, ids, k, context.progress)
    weights = [
        (target, part, round(weight, 3))
        for target, of_target in model.weights.items()
        for part, weight in of_target.items()
    ]
    return Result(
        {"recommendations": table},
        *model.stored(),
        metadata={
            "users": len(users),
            "users_with_recommendations": table["user_id"].n_unique(),
            "distinct_items": table.n_unique(KEY),
            "mixture": pl.DataFrame(weights, ["type", "part", "weight"], orient="row"),
        },
        checks=[_anything_shown(any(map(len, model.heads.values())), context)],
    )


def _anything_shown(passed: bool, context: Context) -> Check:
    """No recommendations take the place of some, unless a privacy setting has asked for it."""
    if passed:
        return Check("not_empty", True, "Some items pass the privacy floor.")
    message = "No query or page passes the privacy floor, so nothing can be recommended."
    last, privacy = context.earlier.get(SPACE), context.inputs["vectors"].info["privacy"]
    is_alike = last and last.info.get("privacy") == privacy and not context.allow_shrink
    if last and is_alike and read_metadata(last.path("recommendations")).num_rows:
        message += f" The last results stay. Check the newest files and `window_days`, or {ACCEPT}."
        return Check("not_empty", False, message, broken=True)
    return Check("not_empty", False, message)
