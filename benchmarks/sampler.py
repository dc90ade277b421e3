"""How much sooner `fit_segment` reaches the likelihood that tomotopy has after 100 sweeps.

    python benchmarks/sampler.py [FOLDER] [--topics 100] [--seeds 3]

FOLDER holds .txt or .md files, whose paragraphs are the documents. Without it, a corpus is
generated. Both samplers run on one thread, and one formula scores the counts of both.
"""

import argparse
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomotopy
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from uniz_pipeline.topics.gibbs import SegmentFit, fit_segment
from uniz_pipeline.topics.gibbs.inputs import Model
from uniz_pipeline.topics.gibbs.reference import count, log_joint

PEER_SWEEPS = 100
MAX_SWEEPS = 1000
SWEEP_STEP = 5
MIN_DOCUMENT_TOKENS = 20
MIN_TERM_DOCUMENTS = 10


class Corpus(NamedTuple):
    """The document and the term of each token, in document order."""

    readers: NDArray[np.intp]
    writers: NDArray[np.intp]


class Run(NamedTuple):
    sweeps: int
    likelihood: float
    seconds: float


def paragraphs(folder: Path) -> Iterator[list[str]]:
    for path in sorted(path for path in folder.rglob("*") if path.suffix in {".md", ".txt"}):
        for paragraph in re.split(r"\n\s*\n", path.read_text("utf-8", errors="replace").lower()):
            words = re.findall(r"[a-z]{3,}", paragraph)
            yield [word for word in words if word not in ENGLISH_STOP_WORDS]


def read_corpus(folder: Path, tokens: int) -> Corpus:
    """The first distinct paragraphs that hold `tokens` words, less their rare terms."""
    documents: dict[tuple[str, ...], None] = {}
    for words in map(tuple, paragraphs(folder)):
        if len(words) >= MIN_DOCUMENT_TOKENS and words not in documents:
            documents[words] = None
            tokens -= len(words)
            if tokens <= 0:
                break
    spread = Counter(word for words in documents for word in set(words))
    common = sorted(word for word in spread if spread[word] >= MIN_TERM_DOCUMENTS)
    if not common:
        raise SystemExit(f"{folder} has too little text in .txt or .md files.")
    terms = {word: index for index, word in enumerate(common)}
    pairs = [(d, terms[w]) for d, words in enumerate(documents) for w in words if w in terms]
    return _renumber(*np.array(pairs).T)


def generate_corpus(tokens: int, terms: int = 12_000, topics: int = 100) -> Corpus:
    """Drawn from LDA itself, with Zipf's law for the terms."""
    random = np.random.default_rng(0)
    theta = random.dirichlet(np.full(topics, 0.05), size=max(tokens // 80, 1))
    counts = random.multinomial(random.poisson(80, len(theta)), theta)
    readers, topic = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), topics)
    zipf = 1 / np.arange(20, terms + 20)
    writers = np.empty_like(readers)
    for z, phi in enumerate(random.dirichlet(500 * zipf / zipf.sum(), size=topics)):
        writers[topic == z] = random.choice(terms, np.count_nonzero(topic == z), p=phi)
    order = np.lexsort((random.random(len(readers)), readers))
    return _renumber(readers[order], writers[order])


def _renumber(readers: NDArray[np.intp], writers: NDArray[np.intp]) -> Corpus:
    return Corpus(*(np.unique(side, return_inverse=True)[1] for side in (readers, writers)))


def run_peer(corpus: Corpus, model: Model, seed: int) -> Run:
    peer = tomotopy.LDAModel(k=model.topics, alpha=model.alpha, eta=model.beta, seed=seed)
    peer.optim_interval = 0
    for terms in np.split(corpus.writers, np.flatnonzero(np.diff(corpus.readers)) + 1):
        peer.add_doc([str(term) for term in terms])
    peer.train(0, workers=1)  # its set-up is left off the clock; ours is on it
    start = time.process_time()
    peer.train(PEER_SWEEPS, workers=1)
    seconds = time.process_time() - start
    topics = np.concatenate([document.topics for document in peer.docs])
    words = np.concatenate([document.words for document in peer.docs])
    R = count(corpus.readers, topics, len(peer.docs), model.topics)
    W = count(words, topics, len(peer.used_vocabs), model.topics)
    return Run(PEER_SWEEPS, log_joint(R, W, model) / len(topics), seconds)


def fit(corpus: Corpus, model: Model, sweeps: int, seed: int, threads: int = 1) -> SegmentFit:
    return fit_segment(
        *corpus, model.topics,
        alpha=model.alpha, beta=model.beta, iterations=sweeps, seed=seed, threads=threads,
    )  # fmt: skip


def run_until(target: float, corpus: Corpus, model: Model, seed: int) -> Run | None:
    """The shortest whole call of `fit_segment` that reaches `target`, found by bisection."""

    @cache
    def run(sweeps: int) -> Run:
        start = time.process_time()
        result = fit(corpus, model, sweeps, seed)
        seconds = time.process_time() - start
        likelihood = log_joint(result.reader_counts, result.writer_counts, model)
        return Run(sweeps, likelihood / len(corpus.readers), seconds)

    low, high = 0, PEER_SWEEPS
    while run(high).likelihood < target:
        if high >= MAX_SWEEPS:
            return None
        low, high = high, min(high + high // 100 * 40, MAX_SWEEPS)
    while high - low > SWEEP_STEP:
        middle = (low + high) // (2 * SWEEP_STEP) * SWEEP_STEP
        low, high = (middle, high) if run(middle).likelihood < target else (low, middle)
    return run(high)


def thread_gain(corpus: Corpus, model: Model) -> float:
    """One thread's wall time over two threads', each the best of three."""
    best = {1: np.inf, 2: np.inf}
    for threads in [1, 2] * 3:
        start = time.perf_counter()
        fit(corpus, model, PEER_SWEEPS, seed=0, threads=threads)
        best[threads] = min(best[threads], time.perf_counter() - start)
    return best[1] / best[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="of .txt or .md files")
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--tokens", type=int, default=2_300_000, help="how many words to take")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--two-threads", action="store_true", help="also time two against one")
    args = parser.parse_args()

    corpus = read_corpus(args.folder, args.tokens) if args.folder else generate_corpus(args.tokens)
    model = Model(args.topics, alpha=0.1, beta=0.1)
    print(
        f"{len(corpus.readers):,} {'real' if args.folder else 'generated'} tokens, "
        f"{corpus.readers.max() + 1:,} documents, {corpus.writers.max() + 1:,} terms, "
        f"{model.topics} topics; tomotopy {tomotopy.__version__} ({tomotopy.isa})"
    )
    fit(corpus, model, sweeps=1, seed=0)  # compiles, or loads the cache
    ratios = []
    for seed in range(args.seeds):
        peer = run_peer(corpus, model, seed)
        ours = run_until(peer.likelihood, corpus, model, seed)
        for name, run in ("tomotopy", peer), ("UniZ", ours):
            outcome = (
                f"{run.sweeps:4} sweeps {run.seconds:7.2f} CPU s {run.likelihood:9.4f} a token"
                if run
                else f"not there after {MAX_SWEEPS} sweeps"
            )
            print(f"seed {seed}  {name:9}{outcome}", flush=True)
        ratios.append(peer.seconds / ours.seconds if ours else 0.0)
    print(
        f"ratio: {statistics.median(ratios):.2f} times sooner "
        f"(median; {min(ratios):.2f} to {max(ratios):.2f})"
    )
    if args.two_threads:
        print(f"two threads: {thread_gain(corpus, model):.2f} times faster than one")


if __name__ == "__main__":
    main()
