"""AC and NMI as the paper defines them (equations 6 and 7), in percent."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from uniz_pipeline.graphs.evaluation.metrics import Score
from uniz_pipeline.topics.segment import KEY, TopicCounts

AVERAGE = "average"


def _joint(labels: ArrayLike, topics: ArrayLike) -> NDArray[np.float64]:
    rows, columns = (np.unique(x, return_inverse=True)[1] for x in (labels, topics))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    return table / len(rows)


def accuracy(labels: ArrayLike, topics: ArrayLike) -> float:
    """Return the share that is right under the best one-to-one map of topics to labels."""
    from scipy.optimize import linear_sum_assignment

    joint = _joint(labels, topics)
    return float(100 * joint[linear_sum_assignment(joint, maximize=True)].sum())


def nmi(labels: ArrayLike, topics: ArrayLike) -> float:
    """MI(C, C') / MI(C, C), where C is the labels; 0 if there is only one label."""
    joint = _joint(labels, topics)
    if len(joint) == 1:
        return 0.0
    of_label, seen = joint.sum(axis=1), joint > 0
    independent = np.outer(of_label, joint.sum(axis=0))
    information = (joint[seen] * np.log2(joint[seen] / independent[seen])).sum()
    return float(100 * information / -(of_label * np.log2(of_label)).sum())


def top_topics(counts: TopicCounts) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame({"entity_id": c.ids, "top_topic": c.values.argmax(axis=1)}).with_columns(
            entity_type=pl.lit(entity_type)
        )
        for entity_type, c in counts.items()
    )


def label_scores(entities: pl.DataFrame, labels: pl.DataFrame) -> list[Score]:
    """Scores of each labelled type, and their plain average. `labels.value` is the label."""
    both = labels.join(entities, on=KEY).sort("entity_type")
    parts = both.partition_by("entity_type")
    scores = []
    for metric, measure in (("AC", accuracy), ("NMI", nmi)):
        values = {p["entity_type"][0]: measure(p["value"], p["top_topic"]) for p in parts}
        if values:
            values[AVERAGE] = float(np.mean(list(values.values())))
        scores += [(task, metric, value) for task, value in values.items()]
    return scores
