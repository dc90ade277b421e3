"""How the signals of a candidate become the log-odds that it is the right answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uniz_pipeline.ranking.rows import Floats
from uniz_pipeline.ranking.signals import Signal

Weights = Mapping[str, float]  # by the name of a signal; one that is left out has none


class HiddenLayer(NamedTuple):
    """Rectified linear units over some signals, by which one signal can temper another."""

    signals: Sequence[str]
    weights: Sequence[Sequence[float]]  # a row for each signal, and a column for each unit
    biases: Sequence[float]
    outputs: Sequence[float]

    def of(self, features: Floats) -> Floats:
        """Return the layer's output for features whose last axis has its signals."""
        weights, biases, outputs = (np.asarray(each, np.float32) for each in self[1:])
        return np.asarray(np.maximum(features @ weights + biases, 0) @ outputs)


@dataclass(frozen=True)
class Blend:
    """A weighted sum of signals, to which a hidden layer may add a correction."""

    weights: Weights
    offset: float
    layer: HiddenLayer | None = None

    def uses(self, signal: Signal) -> bool:
        return str(signal) in self.weights

    def logits(self, signals: Mapping[Signal, Floats], shape: tuple[int, ...]) -> Floats:
        """Return the log-odds of candidates. A signal that they lack counts as 0."""
        named = {str(signal): values for signal, values in signals.items()}
        logits = np.full(shape, self.offset, np.float32)
        for name, weight in self.weights.items():
            if name in named:
                logits += np.float32(weight) * named[name]
        if self.layer:
            absent = np.zeros(shape, np.float32)
            features = [named.get(name, absent) for name in self.layer.signals]
            logits += self.layer.of(np.stack(features, axis=-1))
        return logits
