"""The passes over entities, compiled. A run of rows is an entity type, a start and an end."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uniz_pipeline.simd import (
    add_rounded,
    lane_maximum,
    lane_sum,
    load,
    maximum,
    store,
    store_whole,
    uniforms,
    zeros,
)
from uniz_pipeline.topics.joint.vectors import (
    LANES,
    NEVER,
    VECTOR,
    F,
    Longs,
    Tables,
    exponentiate,
    inlined,
    kernel,
    log,
)
from uniz_pipeline.topics.segment import Floats, Indices


class TypeTerms(NamedTuple):
    """The parameters of each entity type."""

    priors: Floats  # counts, or for the focused type log-probabilities
    temperatures: Floats  # the factor on the focused type's evidence; 0 for a mixed type


class Tallies(NamedTuple):
    """A CSR matrix that says to which totals each entity's topic shares add, and how much."""

    starts: Longs
    totals: Indices
    weights: Floats


class Remix(NamedTuple):
    """New topics out of old ones: each old topic in `sources` adds to one in `targets`."""

    sources: Indices
    targets: Indices
    factors: Floats
    noise: np.float32  # each entity's factors vary by up to this share
    key: np.uint64  # of the random numbers


@kernel
def absorb_runs(
    tables: Tables, terms: TypeTerms, tallies: Tallies, runs: Longs, scratch: Floats, totals: Longs
) -> None:
    """Turn the evidence into beliefs, and clear it for the next sweep."""
    (beliefs, evidence, units), width = tables, tables.beliefs.shape[1]
    for run in range(len(runs)):
        prior, temperature = terms.priors[runs[run, 0]], terms.temperatures[runs[run, 0]]
        for entity in range(runs[run, 1], runs[run, 2]):
            row, scale = entity * width, (temperature or F(1)) / units[entity]
            for k in range(0, width, LANES):
                store(
                    beliefs,
                    row + k,
                    load(evidence, row + k, VECTOR) * scale + load(prior, k, VECTOR),
                )
                store_whole(evidence, row + k, zeros(VECTOR))
            _tally(beliefs, entity, temperature > 0, tallies, scratch[0], totals)


@kernel
def remix_runs(
    old: tuple[Floats, int],
    new: tuple[Floats, int, int],
    remix: Remix,
    positions: NDArray[np.int32],
    tallies: Tallies,
    runs: Longs,
    scratch: Floats,
    totals: Longs,
) -> None:
    """Fill a new table of beliefs from an old one. Each comes with its focused type, or -1.

    The new one also has its number of topics. An entity's noise depends on its position alone.
    """
    (before, was_focused), (after, focused, topics) = old, new
    shares, noise, width = scratch[0], scratch[1], after.shape[1]
    for run in range(len(runs)):
        for entity in range(runs[run, 1], runs[run, 2]):
            whole = _shares(before, entity, runs[run, 0] == was_focused, shares)
            for n in range(0, len(remix.sources), LANES):
                drawn = uniforms(remix.key, np.int64(positions[entity]) * len(noise) + n)
                store(noise, n, ((drawn * F(2) - F(1)) * remix.noise + F(1)) * (F(1) / whole))
            for n in range(len(remix.sources)):
                part = shares[remix.sources[n]] * remix.factors[n] * noise[n]
                after[entity, remix.targets[n]] += part
            if runs[run, 0] == focused:
                for k in range(entity * width, entity * width + width, LANES):
                    store(after, k, log(load(after, k, VECTOR) + F(1e-12)))
                for k in range(topics, width):
                    after[entity, k] = NEVER
            _tally(after, entity, runs[run, 0] == focused, tallies, shares, totals)


@inlined
def _shares(beliefs: Floats, entity: int, is_focused: bool, out: Floats) -> Any:
    """Fill `out` in proportion to p(z | entity), and return its sum."""
    width, total, top = beliefs.shape[1], zeros(VECTOR), zeros(VECTOR) + NEVER
    for k in range(0, width, LANES):
        belief = load(beliefs, entity * width + k, VECTOR)
        store(out, k, belief)
        total, top = total + belief, maximum(top, belief)
    return exponentiate(out, 0, lane_maximum(top), width) if is_focused else lane_sum(total)


@inlined
def _tally(
    beliefs: Floats, entity: int, is_focused: bool, tallies: Tallies, shares: Floats, totals: Longs
) -> None:
    whole, width = _shares(beliefs, entity, is_focused, shares), beliefs.shape[1]
    for n in range(tallies.starts[entity], tallies.starts[entity + 1]):
        row, weight = tallies.totals[n] * width, tallies.weights[n] / whole
        for k in range(0, width, LANES):
            add_rounded(totals, row + k, load(shares, k, VECTOR) * weight)
