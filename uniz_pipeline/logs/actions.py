"""What each action of a log weighs: as uniz.yaml says, as is usual, or as its rarity suggests."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from uniz_pipeline import sql
from uniz_pipeline.errors import UniZError
from uniz_pipeline.logs.readers.action_names import Meaning, folded, meaning

USUAL: dict[Meaning, float] = {"view": 1, "wish": 3, "purchase": 5, "return": 0, "nothing": 0}
MAX_ACTIONS = 200
ACTIONS = pl.Schema(
    {"action": pl.String, "events": pl.Int64, "weight": pl.Float64, "source": pl.String}
)


def action_weights(events: sql.Rows, given: Mapping[str, float]) -> pl.DataFrame:
    """Return the weight of each action that the events have, and its source.

    An action with a name of the site's own is taken to cost more the rarer it is, as a purchase
    is rarer than a view. It weighs the square root of that ratio, up to a purchase's weight.
    """
    query = "SELECT action, count(*) FROM log WHERE action IS NOT NULL GROUP BY ALL ORDER BY ALL"
    counts = dict(sql.query(f"{query} LIMIT {MAX_ACTIONS + 1}", {"log": events}).rows())
    if len(counts) > MAX_ACTIONS:
        raise UniZError(
            f"The `action` column has over {MAX_ACTIONS} different values. It should say what "
            "kind of event a row is, such as view or purchase."
        )
    named, rows = {folded(action): weight for action, weight in given.items()}, []
    commonest = max((n for a, n in counts.items() if meaning(a) != "nothing"), default=1)
    for action, count in counts.items():
        if folded(action) in named:
            rows.append((action, count, named[folded(action)], "given"))
        elif kind := meaning(action):
            rows.append((action, count, USUAL[kind], "usual"))
        else:
            # Whole numbers, so that one more day seldom changes the weight of every old row.
            weight = min(round((commonest / count) ** 0.5), USUAL["purchase"])
            rows.append((action, count, weight, "learnt"))
    return pl.DataFrame(rows, ACTIONS, orient="row")


def weighed(events: sql.Rows, actions: pl.DataFrame, path: Path) -> sql.Rows:
    """Return the events with each count multiplied by its action's weight, written to `path`."""
    if actions.is_empty():
        return events
    kinds = pl.Series([meaning(action) for action in actions["action"]], dtype=pl.String)
    weights, is_purchase = actions["weight"], kinds.eq_missing("purchase")
    actions = actions.with_columns(
        undoes=kinds.eq_missing("return") & (weights == 0),
        is_purchase=is_purchase if is_purchase.any() else weights == weights.max(),
    )
    sql.write(path, sql.source("log_weighed"), {"log": events, "actions": actions})
    return [path]
