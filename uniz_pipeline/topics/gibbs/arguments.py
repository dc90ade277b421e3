"""The checks of the sampler's arguments. The kernels test no bounds, so they rely on these."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.gibbs.segment_fit import CountMatrix
from uniz_pipeline.topics.memory import require_memory, training_bytes

MAX_TOPICS = 2**16 - 1
MAX_ENTITIES = 2**31 - 1
# Within these, no product in a conditional leaves the range of float32.
MAX_WEIGHT = 1e18
MAX_SETTING = 1e12
MIN_SMOOTHING = 1e-10
# A weight of 0 in equation 4 is taken as its limit, so that some topic is always possible.
MIN_MIXTURE_WEIGHT = 1e-9


@dataclass(frozen=True, eq=False)
class SegmentEdges:
    """A segment's edges of positive weight, with every index inside `shape`."""

    readers: NDArray[np.int32]
    writers: NDArray[np.int32]
    weights: NDArray[np.float64]
    shape: tuple[int, int]

    def where(self, kept: NDArray[np.bool_]) -> "SegmentEdges":
        return SegmentEdges(self.readers[kept], self.writers[kept], self.weights[kept], self.shape)

    def require_memory(self, topics: int, slots: int = 0, **options: Any) -> None:
        """Refuse a fit that the machine cannot hold. The options are those of `training_bytes`."""
        (readers, writers), edges = self.shape, len(self.weights)
        require_memory(
            training_bytes(edges, slots, readers, writers, topics, **options),
            f"Fitting {topics:,} topics to {readers:,} readers, {writers:,} writers "
            f"and {edges:,} edges",
        )


@dataclass(frozen=True, eq=False)
class GibbsModel:
    """The settings and priors of equations 3 to 5, which is all but the counts R and W."""

    topics: int
    alpha: float
    beta: float
    reader_prior: CountMatrix | None = None
    writer_prior: CountMatrix | None = None
    kind: Literal["dual", "mixture"] = "dual"
    mixture_weights: tuple[float, float] = (1.0, 1.0)

    @property
    def has_prior(self) -> bool:
        return self.reader_prior is not None or self.writer_prior is not None


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    span = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise UniZError(f"{name} must be a whole number {span}, not {value!r}.")


def check_model(
    topics: int,
    alpha: float,
    beta: float,
    reader_prior: ArrayLike | None,
    writer_prior: ArrayLike | None,
    kind: Literal["dual", "mixture"],
    mixture_weights: tuple[float, float],
) -> GibbsModel:
    topics = whole_number("topics", topics, 1, MAX_TOPICS)
    if kind not in ("dual", "mixture"):
        raise UniZError(f"model must be 'dual' or 'mixture', not {kind!r}.")
    lambda_a, lambda_b = (
        _setting("mixture_weights", weight, 0.0)
        for weight in _pair("mixture_weights", mixture_weights)
    )
    return GibbsModel(
        topics,
        _setting("alpha", alpha, MIN_SMOOTHING),
        _setting("beta", beta, MIN_SMOOTHING),
        _prior("reader_prior", reader_prior, topics),
        _prior("writer_prior", writer_prior, topics),
        kind,
        (lambda_a, lambda_b),
    )


def check_edges(
    readers: ArrayLike,
    writers: ArrayLike,
    weights: ArrayLike | None = None,
    shape: tuple[int, int] | None = None,
    reader_prior: CountMatrix | None = None,
    writer_prior: CountMatrix | None = None,
) -> SegmentEdges:
    readers, writers = _indices("readers", readers), _indices("writers", writers)
    if len(readers) != len(writers):
        raise UniZError(
            f"readers and writers must be of one length, not {len(readers)} and {len(writers)}."
        )
    rows = (None, None) if shape is None else _pair("shape", shape)
    shape = (
        _rows("reader", readers, rows[0], reader_prior),
        _rows("writer", writers, rows[1], writer_prior),
    )
    if weights is None:
        return SegmentEdges(readers, writers, np.ones(len(readers)), shape)

    amounts = _numbers("weights", weights)
    if amounts.shape != readers.shape:
        raise UniZError(
            f"weights must hold one number for each of {len(readers)} edges, "
            f"not have shape {amounts.shape}."
        )
    amounts = np.require(amounts, np.float64, ["C", "W"])
    _check_amounts("weights", amounts)
    kept = amounts >= np.finfo(np.float32).tiny
    if not kept.any():
        raise UniZError("The segment has no edges: every weight is 0.")
    edges = SegmentEdges(readers, writers, amounts, shape)
    return edges if kept.all() else edges.where(kept)


def _setting(name: str, value: object, low: float) -> float:
    if isinstance(value, Real) and low <= float(value) <= MAX_SETTING:
        return float(value)
    raise UniZError(f"{name} must be a number from {low:g} to {MAX_SETTING:g}, not {value!r}.")


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise UniZError(f"{name} must be a pair (readers, writers), not {value!r}.") from None
    return first, second


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise UniZError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "iuf":
        raise UniZError(f"{name} must be a dense array of numbers, not of {array.dtype}.")
    return array


def _indices(name: str, values: ArrayLike) -> NDArray[np.int32]:
    array = _numbers(name, values)
    if array.ndim != 1:
        raise UniZError(f"{name} must have one dimension, not shape {array.shape}.")
    if not len(array):
        raise UniZError(f"The segment has no edges: {name} is empty.")
    if array.dtype.kind == "f":
        raise UniZError(f"{name} must be integer indices, not {array.dtype}.")
    low, high = int(array.min()), int(array.max())
    if low < 0 or high >= MAX_ENTITIES:
        raise UniZError(
            f"{name} must be indices from 0 to {MAX_ENTITIES - 1}, not {low if low < 0 else high}."
        )
    return np.require(array, np.int32, ["C", "W"])


def _check_amounts(name: str, array: NDArray[Any]) -> None:
    # NaN fails both comparisons.
    if array.size and not (float(array.min()) >= 0 and float(array.max()) <= MAX_WEIGHT):
        raise UniZError(f"{name} must hold numbers from 0 to {MAX_WEIGHT:g}, and no NaN.")


def _prior(name: str, values: ArrayLike | None, topics: int) -> CountMatrix | None:
    if values is None:
        return None
    array = _numbers(name, values)
    if array.ndim != 2 or array.shape[1] != topics:
        raise UniZError(f"{name} must have shape (entities, {topics}), not {array.shape}.")
    _check_amounts(name, array)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def _rows(side: str, indices: NDArray[np.int32], given: object, prior: CountMatrix | None) -> int:
    highest = int(indices.max())
    if given is None:
        rows = highest + 1 if prior is None else len(prior)
    else:
        rows = whole_number("shape", given, 1, MAX_ENTITIES)
    if prior is not None and len(prior) != rows:
        raise UniZError(f"{side}_prior has {len(prior)} rows, but shape gives {rows} {side}s.")
    if highest >= rows:
        source = f"{side}_prior" if given is None else "shape"
        raise UniZError(f"An edge has {side} {highest}, but {source} gives only {rows} {side}s.")
    return rows
