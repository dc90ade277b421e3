"""The peers of `sampler.py`, and the formulas that score them and UniZ alike."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import numpy as np
import tomotopy
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from numpy.typing import NDArray
from sampler_corpus import Corpus
from scipy.sparse import csr_array, csr_matrix
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from uniz_pipeline.topics.gibbs.arguments import GibbsModel
from uniz_pipeline.topics.gibbs.reference import count, log_joint

ALPHA = BETA = 0.1
SWEEPS = 100
PASSES = 10
FOLD_IN_STEPS = 30

Result = tuple[float, float]  # a score, of which more is better, and seconds


def clock(threads: int) -> float:
    """CPU time for one thread, which other work disturbs least, and wall time for more."""
    return time.process_time() if threads == 1 else time.perf_counter()


def remembered(run: Callable[..., Result]) -> Callable[..., Result]:
    """Keep results in the folder $PEER_CACHE, if that is set."""

    @wraps(run)
    def recall(corpus: Corpus, *settings: int) -> Result:
        if "PEER_CACHE" not in os.environ:
            return run(corpus, *settings)
        digest = hashlib.sha256(np.array(corpus).tobytes()).hexdigest()[:12]
        path = Path(os.environ["PEER_CACHE"], "-".join([run.__name__, digest, *map(str, settings)]))
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(run(corpus, *settings)))
        return tuple(json.loads(path.read_text()))

    return recall


def joint(R: NDArray[np.float64], W: NDArray[np.float64]) -> float:
    """The joint log-likelihood a token."""
    R, W = (counts.astype(np.float64, copy=False) for counts in (R, W))
    return log_joint(R, W, GibbsModel(R.shape[1], ALPHA, BETA)) / R.sum()


@remembered
def run_tomotopy(corpus: Corpus, topics: int, threads: int, seed: int) -> Result:
    peer = tomotopy.LDAModel(k=topics, alpha=ALPHA, eta=BETA, seed=seed)
    peer.optim_interval = 0
    for terms in np.split(corpus.writers, np.flatnonzero(np.diff(corpus.readers)) + 1):
        peer.add_doc([str(term) for term in terms])
    peer.train(0, workers=threads)  # its set-up is left off the clock; ours is on it
    start = clock(threads)
    peer.train(SWEEPS, workers=threads)
    seconds = clock(threads) - start
    drawn = np.concatenate([document.topics for document in peer.docs])
    words = np.concatenate([document.words for document in peer.docs])
    R = count(corpus.readers, drawn, len(peer.docs), topics)
    return joint(R, count(words, drawn, len(peer.used_vocabs), topics)), seconds


class HeldOut:
    """Every tenth document is held out. Half of its tokens give its topics, and half are scored."""

    def __init__(self, corpus: Corpus) -> None:
        out = corpus.readers % 10 == 0
        self.training = corpus.only(~out)
        terms = np.unique(corpus.writers[~out])
        out &= np.isin(corpus.writers, terms)
        self._test = Corpus(corpus.readers[out] // 10, np.searchsorted(terms, corpus.writers[out]))

    def score(self, topic_terms: NDArray[np.float64]) -> float:
        """Mean log p(term | document), from smoothed counts with a row for each term."""
        phi = topic_terms / topic_terms.sum(axis=0)
        readers, writers = self._test
        given, documents = readers[::2], self._test.shape[0]
        by_document = csr_array(
            (np.ones(len(given)), (given, np.arange(len(given)))), (documents, len(given))
        )
        theta, rows = np.ones((documents, phi.shape[1])), phi[writers[::2]]
        for _ in range(FOLD_IN_STEPS):
            shares = theta[given] * rows
            theta = by_document @ (shares / shares.sum(axis=1, keepdims=True)) + ALPHA
        theta /= theta.sum(axis=1, keepdims=True)
        return float(np.log((theta[readers[1::2]] * phi[writers[1::2]]).sum(axis=1)).mean())


def _matrix(corpus: Corpus) -> csr_matrix:
    return csr_matrix((np.ones(len(corpus.readers)), tuple(corpus)))


@remembered
def run_gensim(corpus: Corpus, topics: int) -> Result:
    held = HeldOut(corpus)
    documents = list(Sparse2Corpus(_matrix(held.training), documents_columns=False))
    with threadpool_limits(1):
        start = clock(1)
        peer = LdaModel(documents, topics, alpha=ALPHA, eta=BETA, passes=PASSES,
                        eval_every=None, random_state=0)  # fmt: skip
        seconds = clock(1) - start
    return held.score(peer.state.get_lambda().T.astype(np.float64)), seconds


@remembered
def run_scikit_learn(corpus: Corpus, topics: int) -> Result:
    held = HeldOut(corpus)
    matrix = _matrix(held.training)
    peer = LatentDirichletAllocation(
        topics, doc_topic_prior=ALPHA, topic_word_prior=BETA, max_iter=PASSES, random_state=0
    )
    with threadpool_limits(1):
        start = clock(1)
        peer.fit(matrix)
        seconds = clock(1) - start
    return held.score(peer.components_.T), seconds
