"""Mixture weights by maximum likelihood, and the popularity that predicts best."""

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.ranking.recommender import Doubles

ROUNDS = 100
DISCOUNTS = (0.0, 0.25, 0.5, 0.75, 0.9)


def mixture_weights(
    likelihoods: Doubles, masses: Doubles, prior: Doubles, repeats: Doubles | None = None
) -> Doubles:
    """Return the w that maximises the sum of log(likelihoods @ w / masses @ w) over the rows.

    A row is a held-out pair, and a column a part of the mixture. `masses` is what each part
    gives to all that the user could have chosen. `prior` has a pseudo-count for each part.
    """
    repeats = np.ones(len(likelihoods)) if repeats is None else repeats
    weights = prior / prior.sum()
    for _ in range(ROUNDS):
        explained = weights * ((repeats / (likelihoods @ weights)) @ likelihoods)
        expected = (repeats / (masses @ weights)) @ masses
        weights = (explained + prior) / (expected + prior.sum())
        weights /= weights.sum()
    return np.asarray(weights)


def popularity(users: NDArray[np.integer], clicks: Doubles) -> Doubles:
    """Estimate p(item) for a user who lacks it, from its distinct users and its clicks.

    Each user is left out in turn. That shows how far to discount the counts, which matters where
    most queries occur once, and how far to trust the click log.
    """
    by_clicks = clicks / clicks.sum() if clicks.any() else np.full(len(users), 1 / len(users))
    if not users.any():
        return np.asarray(0.99 * by_clicks + 0.01 / len(users))
    # An item that is known only through the user left out could not have been recommended.
    judged = (users > 1) | ((users == 1) & (clicks > 0))
    repeats, candidates = users[judged].astype(np.float64), []
    for discount in DISCOUNTS:
        kept = np.maximum(users - discount, 0)
        others = np.maximum(repeats - 1 - discount, 0) / kept.sum()
        likelihoods = np.column_stack([others, by_clicks[judged]])
        masses = np.ones_like(likelihoods)
        weights = mixture_weights(likelihoods + 1e-30, masses, np.ones(2), repeats)
        mixed = weights[0] * kept / kept.sum() + weights[1] * by_clicks
        candidates.append((float(repeats @ np.log(likelihoods @ weights + 1e-30)), mixed))
    return np.asarray(0.99 * max(candidates, key=lambda c: c[0])[1] + 0.01 / len(users))
