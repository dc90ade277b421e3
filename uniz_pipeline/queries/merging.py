"""One list for several subjects, made of the list that each has alone."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from math import sqrt

from uniz_pipeline.queries.space import Row

MAX_ASKED = 50  # subjects of one question
MERGED = 100  # results of each subject, whatever k is, so that pages of one list agree


def merged(
    names: Sequence[str], lists: Sequence[list[Row]], identity: Callable[[Row], Hashable]
) -> list[Row]:
    """Return each result once, best first, as it is in the list of the subject closest to it.

    Its `share` says to how many of the subjects it is related.
    """
    votes: dict[Hashable, list[tuple[str, Row]]] = defaultdict(list)
    for name, rows in zip(names, lists, strict=True):
        for row in rows:
            votes[identity(row)].append((name, row))
    results = []
    for each in votes.values():
        # A mean of roots puts what is close to several before what is very close to one.
        score = (sum(sqrt(max(row["score"], 0)) for _, row in each) / len(names)) ** 2
        name, row = max(each, key=lambda vote: vote[1]["score"])
        share = f'Related to {len(each)} of the {len(names)}, most to "{name}"'
        results.append(row | {"score": round(score, 6), "share": share})
    return sorted(results, key=lambda row: -row["score"])


def with_share(row: Row) -> Row:
    """Return a result with its `share`, if it has one, at the start of its reason."""
    rest = {key: value for key, value in row.items() if key != "share"}
    return rest | {"why": f"{row['share']}. {row['why']}"} if "share" in row else row
