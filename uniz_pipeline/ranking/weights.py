"""The weights of a question's signals, by a softmax over each asker's candidates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from uniz_pipeline.ranking.ranker import OFFSET, Weights
from uniz_pipeline.ranking.rows import Floats, Mask
from uniz_pipeline.ranking.signals import Signal

MIN_ASKERS = 40  # with a right answer among their candidates; with fewer, weights are not fitted
# Penalties on the weights of standardised signals, against the log likelihood of all askers. The
# first leaves a signal with no weight unless it clearly helps.
LASSO, RIDGE = 2.0, 2.0
ROUNDS = 60


@dataclass(frozen=True)
class Examples:
    """The candidates of some askers, with a row for each asker."""

    signals: Mapping[Signal, Floats]
    is_real: Mask  # rows are filled up with candidates that are not
    truth: Floats  # each candidate's share of its asker's right answers, found or not


def fit_weights(examples: Sequence[Examples]) -> Weights | None:
    """Return the weights under which the right answers are likeliest, or None if there are few."""
    found = [each.truth.any(axis=1) for each in examples]
    if sum(askers.sum() for askers in found) < MIN_ASKERS:
        return None

    def joined(part: Callable[[Examples], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([part(e)[askers] for e, askers in zip(examples, found, strict=True)])

    def values(signal: Signal) -> Floats:
        return joined(lambda each: each.signals.get(signal, np.zeros_like(each.truth)))

    truth, is_real = joined(lambda each: each.truth), joined(lambda each: each.is_real)
    coverage = truth.sum() / sum(len(each.truth) for each in examples)
    signals = list(dict.fromkeys(signal for each in examples for signal in each.signals))
    features = np.stack([values(signal).ravel() for signal in signals])
    scales = np.array([row[is_real.ravel()].std() for row in features])
    scales[scales < 1e-4] = np.inf  # a signal that never varies gets no weight
    features /= scales[:, None]
    truth = truth * np.float32(len(truth) / truth.sum())
    masses, absent = truth.sum(axis=1), np.where(is_real, 0, -1e4).astype(np.float32)
    lasso = LASSO * np.array([not signal.has_either_sign for signal in signals])

    def softmax(weights: NDArray[np.float64]) -> tuple[Floats, Floats, Floats]:
        logits = (weights.astype(np.float32) @ features).reshape(truth.shape) + absent
        top = logits.max(axis=1)
        odds = np.exp(np.maximum(logits - top[:, None], -60))  # smaller floats are slow
        return logits, odds / odds.sum(axis=1, keepdims=True), top + np.log(odds.sum(axis=1))

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits, chances, totals = softmax(weights)
        value = (truth * (totals[:, None] - logits)).sum(dtype=np.float64)
        gradient = features @ (chances * masses[:, None] - truth).ravel()
        value += lasso @ weights + RIDGE * weights @ weights / 2
        return value / len(truth), (gradient + lasso + RIDGE * weights) / len(truth)

    bounds = [(None, None) if signal.has_either_sign else (0, None) for signal in signals]
    options = {"maxiter": ROUNDS, "ftol": 1e-6}
    start = np.zeros(len(signals))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    weights = {str(s): float(w) for s, w in zip(signals, best / scales, strict=True) if w}
    return weights | {OFFSET: float(np.log(coverage) - np.median(softmax(best)[2]))}
