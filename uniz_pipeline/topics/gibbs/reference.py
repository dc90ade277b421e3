"""Equations 3, 4 and 5 as the paper writes them, and a sampler that draws one edge at a time.

It is slow, and checks no input. The tests hold the kernel to it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from uniz_pipeline.topics.gibbs.arguments import MIN_MIXTURE_WEIGHT, GibbsModel
from uniz_pipeline.topics.gibbs.segment_fit import CountMatrix

Indices = NDArray[np.intp]


def conditional(R: CountMatrix, W: CountMatrix, a: int, b: int, model: GibbsModel) -> CountMatrix:
    """Return p(z | all else) for an edge from reader a to writer b, which R and W leave out."""
    A, B, alpha, beta = model.reader_prior, model.writer_prior, model.alpha, model.beta
    lambda_a, lambda_b = (max(weight, MIN_MIXTURE_WEIGHT) for weight in model.mixture_weights)

    if A is None:  # equation 3
        reader = _theta(R + alpha, a)
    elif model.kind == "mixture":  # equation 4
        reader = _theta(R, a) + lambda_a * _theta(A + alpha, a)
    else:  # equation 5; A comes with its weight
        reader = _theta(R + A + alpha, a)

    if B is None:
        writer = _phi(W + beta, b)
    elif model.kind == "mixture":
        writer = _phi(W, b) + lambda_b * _phi(B + beta, b)
    else:
        writer = _phi(W + B + beta, b)

    p: CountMatrix = reader * writer
    return p / float(p.sum())


def sweeps(
    readers: Indices, writers: Indices, shape: tuple[int, int], model: GibbsModel, seed: int
) -> Iterator[Indices]:
    """Yield the topic of every edge after each sweep, without end."""
    random = np.random.default_rng(seed)
    topics = random.integers(model.topics, size=len(readers))
    R = count(readers, topics, shape[0], model.topics)
    W = count(writers, topics, shape[1], model.topics)
    while True:
        for edge, (a, b) in enumerate(zip(readers, writers, strict=True)):
            R[a, topics[edge]] -= 1
            W[b, topics[edge]] -= 1
            p = conditional(R, W, a, b, model)
            topics[edge] = np.searchsorted(p.cumsum()[:-1], random.random())
            R[a, topics[edge]] += 1
            W[b, topics[edge]] += 1
        yield topics.copy()


def count(entities: Indices, edge_topics: Indices, rows: int, topics: int) -> CountMatrix:
    """Return the association counts of one side."""
    counts = np.zeros((rows, topics))
    np.add.at(counts, (entities, edge_topics), 1)
    return counts


def log_joint(R: CountMatrix, W: CountMatrix, model: GibbsModel) -> float:
    """Return log p(writers, topics | readers), whose conditionals are equations 3 and 5."""
    A = 0 if model.reader_prior is None else model.reader_prior
    B = 0 if model.writer_prior is None else model.writer_prior
    alpha, beta = np.full(R.shape, model.alpha) + A, np.full(W.shape, model.beta) + B
    return _log_polya(R, alpha) + _log_polya(W.T, beta.T)


def _theta(counts: CountMatrix, a: int) -> CountMatrix:
    return _fraction(counts[a], counts[a].sum())


def _phi(counts: CountMatrix, b: int) -> CountMatrix:
    return _fraction(counts[b], counts.sum(axis=0))


def _fraction(top: CountMatrix, bottom: CountMatrix) -> CountMatrix:
    """Divide, taking 0 / 0 as 0: in equation 4, a reader or a topic may have no other edge."""
    return top / np.where(bottom > 0, bottom, 1)


def _log_polya(counts: CountMatrix, prior: CountMatrix) -> float:
    """Return the log-probability of each row's draws, with its Dirichlet integrated out."""
    cells = gammaln(counts + prior) - gammaln(prior)
    rows = gammaln((counts + prior).sum(axis=1)) - gammaln(prior.sum(axis=1))
    return float(cells.sum() - rows.sum())
