"""Fitting a question's blend, by a softmax over each asker's candidates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from uniz_pipeline.ranking.blend import Blend, HiddenLayer
from uniz_pipeline.ranking.rows import Floats, Mask
from uniz_pipeline.ranking.signals import Signal

Doubles = NDArray[np.float64]

MIN_ASKERS = 40  # with a right answer among their candidates; with fewer, weights are not fitted
# Penalties on the weights of standardised signals, against the log likelihood of all askers. The
# first leaves a signal with no weight unless it clearly helps.
LASSO, RIDGE = 2.0, 2.0
ROUNDS = 60
# A signal is standardised as if it varied at least so much. One that the lessons seldom see could
# otherwise get a huge weight from little evidence.
LEAST_SPREAD = 0.15
# A hidden layer has a few hundred weights, so it needs more askers and a heavier penalty.
LAYER_ASKERS, UNITS, LAYER_RIDGE, LAYER_ROUNDS = 600, 16, 10.0, 40
CHECKED_PART = 5  # one asker in five does not train the layer, and says whether it helps
NEVER = np.float32(-1e4)  # the logit of a candidate that only fills a row


@dataclass(frozen=True)
class Examples:
    """The candidates of some askers, with a row for each asker."""

    signals: Mapping[Signal, Floats]
    is_real: Mask  # rows are filled up with candidates that are not
    truth: Floats  # each candidate's share of its asker's right answers, found or not


def fit_blend(examples: Sequence[Examples], *, may_have_layer: bool = False) -> Blend | None:
    """Return the blend under which the right answers are likeliest, or None if there are few."""
    found = [each.truth.any(axis=1) for each in examples]
    if sum(askers.sum() for askers in found) < MIN_ASKERS:
        return None

    def joined(part: Callable[[Examples], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([part(e)[askers] for e, askers in zip(examples, found, strict=True)])

    def values(signal: Signal) -> Floats:
        return joined(lambda each: each.signals.get(signal, np.zeros_like(each.truth)))

    truth, is_real = joined(lambda each: each.truth), joined(lambda each: each.is_real)
    coverage = truth.sum() / sum(len(each.truth) for each in examples)
    truth *= np.float32(len(truth) / truth.sum())
    signals = list(dict.fromkeys(signal for each in examples for signal in each.signals))
    features = np.stack([values(signal) for signal in signals])

    weights = _fit_weights(signals, features, is_real, truth)
    used = np.flatnonzero(weights)
    names, features, layer = [str(signals[n]) for n in used], features[used], None
    logits = np.tensordot(weights[used].astype(np.float32), features, 1) + NEVER * ~is_real
    if may_have_layer and len(truth) >= LAYER_ASKERS and len(used) > 1:
        features = np.moveaxis(features, 0, -1)
        layer = _fit_layer(names, features, logits, truth)
        logits += layer.of(features) if layer else 0
    offset = np.log(coverage) - np.median(_softmax(logits)[1])
    return Blend(dict(zip(names, weights[used].tolist(), strict=True)), float(offset), layer)


def _fit_weights(
    signals: Sequence[Signal], features: Floats, is_real: Mask, truth: Floats
) -> Doubles:
    """Return a weight for each signal. `features` has a matrix like `truth` for each."""
    scales = np.array([each[is_real].std() for each in features])
    scales = np.where(scales < 1e-4, np.inf, np.maximum(scales, LEAST_SPREAD))
    flat, absent = features.reshape(len(signals), -1), NEVER * ~is_real
    lasso = LASSO * np.array([not signal.has_either_sign for signal in signals])

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        logits = ((weights / scales).astype(np.float32) @ flat).reshape(truth.shape) + absent
        losses, slopes = _cross_entropy(logits, truth)
        value = losses.sum(dtype=np.float64) + lasso @ weights + RIDGE * weights @ weights / 2
        gradient = flat @ slopes.ravel() / scales + lasso + RIDGE * weights
        return value / len(truth), gradient / len(truth)

    bounds = [(None, None) if signal.has_either_sign else (0, None) for signal in signals]
    options = {"maxiter": ROUNDS, "ftol": 1e-6}
    start = np.zeros(len(signals))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return np.asarray(best / scales)


def _fit_layer(
    names: Sequence[str], features: Floats, logits: Floats, truth: Floats
) -> HiddenLayer | None:
    """Return a layer that corrects the logits, if it clearly helps askers that it has not seen."""
    trains = np.arange(len(truth)) % CHECKED_PART > 0
    inputs, before, wanted = features[trains].reshape(-1, len(names)), logits[trains], truth[trains]
    means, scales = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-4)
    inputs = np.column_stack([(inputs - means) / scales, np.ones(len(inputs), np.float32)])

    def unpacked(parameters: Doubles) -> tuple[Floats, Floats]:
        """Return the units' weights, with their biases as a last row, and their outputs."""
        rows = parameters.reshape(-1, UNITS).astype(np.float32)
        return rows[:-1], rows[-1]

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        weights, outputs = unpacked(parameters)
        units = np.maximum(inputs @ weights, 0)
        losses, slopes = _cross_entropy(before + (units @ outputs).reshape(before.shape), wanted)
        of_outputs = slopes.ravel() @ units
        of_weights = inputs.T @ ((units > 0) * slopes.reshape(-1, 1)) * outputs
        value = losses.sum(dtype=np.float64) + LAYER_RIDGE * parameters @ parameters / 2
        gradient = np.append(of_weights, of_outputs) + LAYER_RIDGE * parameters
        return value / len(wanted), gradient / len(wanted)

    start = np.random.default_rng(0).normal(0, 0.05, (len(names) + 2) * UNITS)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": LAYER_ROUNDS}).x
    standardised, outputs = unpacked(best)
    weights = standardised[:-1] / scales[:, None]
    biases = standardised[-1] - means @ weights
    layer = HiddenLayer(names, weights.tolist(), biases.tolist(), outputs.tolist())

    before, wanted = logits[~trains], truth[~trains]
    after = before + layer.of(features[~trains])
    gains = _cross_entropy(before, wanted)[0] - _cross_entropy(after, wanted)[0]
    return layer if gains.mean() > gains.std() / np.sqrt(len(gains)) else None


def _softmax(logits: Floats) -> tuple[Floats, Floats]:
    """Return each candidate's probability, and the logarithm of each asker's total odds."""
    top = logits.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(logits - top, -60))  # smaller floats are slow
    totals = odds.sum(axis=1, keepdims=True)
    return odds / totals, top + np.log(totals)


def _cross_entropy(logits: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """Return each asker's loss, and its derivative by each logit."""
    chances, totals = _softmax(logits)
    losses = (truth * (totals - logits)).sum(axis=1)
    return losses, chances * truth.sum(axis=1, keepdims=True) - truth
