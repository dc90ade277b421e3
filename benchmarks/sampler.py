"""`fit_segment` against tomotopy, gensim and scikit-learn, with priors, and on two threads.

    python benchmarks/sampler.py [FOLDER] [--tokens N] [--race TOPICS]

FOLDER holds .txt or .md files, whose paragraphs are the documents. Without it, a corpus is
generated. If $PEER_CACHE names a folder, the peers' results are kept there and used again.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import sampler_peers as peers
from sampler_corpus import Corpus, generate_corpus, read_corpus
from sampler_peers import ALPHA, BETA, SWEEPS, HeldOut, clock, joint

from uniz_pipeline.topics.gibbs import SegmentFit, fit_segment
from uniz_pipeline.topics.gibbs.arguments import GibbsModel, check_edges
from uniz_pipeline.topics.gibbs.chain import Assignment, Chain
from uniz_pipeline.topics.gibbs.slots import lay_out
from uniz_pipeline.topics.gibbs.start import start

Row = tuple[object, ...]

# By the number of topics: the seeds, and the most sweeps that UniZ may take.
RACES = {4: (3, 1000), 100: (3, 300), 1000: (1, 150)}
THREADS = 1, 2
SWEEP_STEP = 5
REPEATS = 2
VARIATIONAL_TOKENS = 500_000


def fit(corpus: Corpus, topics: int, sweeps: int, **more: Any) -> SegmentFit:
    return fit_segment(*corpus, topics, alpha=ALPHA, beta=BETA, iterations=sweeps, **more)


def seconds(corpus: Corpus, topics: int, sweeps: int, threads: int, **more: Any) -> float:
    """Of one whole call."""
    began = clock(threads)
    fit(corpus, topics, sweeps, threads=threads, **more)
    return clock(threads) - began


def sweeps_to(
    targets: list[float], score: Callable[..., float], corpus: Corpus, topics: int, seed: int,
    most: int,
) -> list[int | None]:  # fmt: skip
    """When the chain that `fit_segment` runs for this seed first reaches each score."""
    random, edges = np.random.default_rng(seed), check_edges(*corpus)
    model = GibbsModel(topics, ALPHA, BETA)
    assignment = start(lay_out(edges), model, edges.shape[1], random)
    chain, scores = Chain(assignment, model, edges.shape[1], random), {}
    for sweep in range(1, most + 1):
        chain.sweep()
        if sweep % SWEEP_STEP == 0:
            scores[sweep] = score(*_counts(assignment, edges.shape))
            if scores[sweep] >= max(targets):
                break
    return [next((n for n in scores if scores[n] >= target), None) for target in targets]


def _counts(assignment: Assignment, shape: tuple[int, int]) -> list[np.ndarray]:
    counts = [np.zeros((rows, assignment.topic_count)) for rows in shape]
    assignment.add_to(*counts)
    return counts


def race(corpus: Corpus, topics: int) -> Iterator[Row]:
    seeds, most = RACES[topics]
    fit(corpus, topics, 1)  # compiles, or loads the cache
    runs: dict[int, list[tuple[float, int | None, float]]] = {threads: [] for threads in THREADS}
    for seed in range(seeds):
        theirs = [peers.run_tomotopy(corpus, topics, threads, seed) for threads in THREADS]
        needed = sweeps_to([score for score, _ in theirs], joint, corpus, topics, seed, most)
        for threads, (score, peer), sweeps in zip(THREADS, theirs, needed, strict=True):
            ours = math.inf
            if sweeps is not None:
                began = clock(threads)
                result = fit(corpus, topics, sweeps, seed=seed, threads=threads)
                ours = clock(threads) - began
                assert joint(result.reader_counts, result.writer_counts) >= score
            runs[threads].append((peer, sweeps, ours))
    for threads, found in runs.items():
        ratios = [peer / ours for peer, _, ours in found]
        yield (
            f"{topics:,}", threads,
            ", ".join(f"{peer:.1f}" for peer, _, _ in found),
            ", ".join(f"{ours:.2f}" if sweeps else "never" for _, sweeps, ours in found),
            ", ".join(str(sweeps or f"over {most}") for _, sweeps, _ in found),
            f"**{median(ratios):.1f}**",
        )  # fmt: skip


def variational(corpus: Corpus, topics: int = 100) -> Iterator[Row]:
    held = HeldOut(corpus)
    runs = {"gensim": peers.run_gensim, "scikit-learn": peers.run_scikit_learn}
    theirs = {name: run(corpus, topics) for name, run in runs.items()}
    targets = [score for score, _ in theirs.values()]
    needed = sweeps_to(targets, lambda _, W: held.score(W + BETA), held.training, topics, 0, 300)
    for (name, (score, peer)), sweeps in zip(theirs.items(), needed, strict=True):
        ours = seconds(held.training, topics, sweeps, 1) if sweeps else math.inf
        yield (
            f"{name} {version(name)}", f"{math.exp(-score):,.0f}", f"{peer:.1f}", f"{ours:.2f}",
            sweeps or "never", f"**{peer / ours:.0f}**",
        )  # fmt: skip


def whole_calls(corpus: Corpus) -> Callable[[int, str, int], float]:
    """The best time of a few calls, taken in turns so that a busy moment spoils no one case."""
    upstream = fit(corpus, 100, 30, seed=1)
    priors = {"reader_prior": upstream.reader_counts, "writer_prior": upstream.writer_counts}
    models = {"none": {}} | {kind: priors | {"model": kind} for kind in ("dual", "mixture")}
    for settings in models.values():
        fit(corpus, 100, 2, **settings)
    cases = [(4, "none"), *((100, model) for model in models)]
    best: dict[tuple[int, str, int], float] = {}
    for topics, model in cases * REPEATS:
        for threads in THREADS:
            took = seconds(corpus, topics, SWEEPS, threads, **models[model])
            best[topics, model, threads] = min(best.get((topics, model, threads), took), took)
    return lambda *case: best[case]


def table(caption: str, heading: str, rows: Iterable[Row]) -> None:
    lines = [f"| {heading} |", "|---" * (heading.count("|") + 1) + "|"]
    for row in rows:
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], file=sys.stderr, flush=True)
    print(caption, "", *lines, "", sep="\n", flush=True)


def race_table(rows: Iterable[Row]) -> None:
    table(
        f"Seconds to the joint log-likelihood that tomotopy {version('tomotopy')} has after "
        f"{SWEEPS} sweeps, for each seed. Only UniZ's set-up is timed.",
        "Topics | Threads | tomotopy | UniZ | UniZ's sweeps | Times sooner, median",
        rows,
    )


def call_tables(took: Callable[[int, str, int], float]) -> None:
    table(
        f"Seconds for {SWEEPS} sweeps at 100 topics, with priors on both sides and with none.",
        "Model | Threads | With | Without | Times as long",
        (
            (f"`{model}`", n, f"{took(100, model, n):.2f}", f"{took(100, 'none', n):.2f}",
             f"**{took(100, model, n) / took(100, 'none', n):.2f}**")
            for model in ("dual", "mixture") for n in THREADS
        ),
    )  # fmt: skip
    table(
        f"Seconds for a whole call of {SWEEPS} sweeps.",
        "Topics | One thread | Two threads | Times faster",
        (
            (k, f"{took(k, 'none', 1):.2f}", f"{took(k, 'none', 2):.2f}",
             f"**{took(k, 'none', 1) / took(k, 'none', 2):.2f}**")
            for k in (4, 100)
        ),
    )  # fmt: skip


def variational_table(corpus: Corpus) -> None:
    small = corpus.only(np.arange(len(corpus.readers)) < VARIATIONAL_TOKENS)
    table(
        f"Seconds to the held-out perplexity that a variational peer has after {peers.PASSES} "
        f"passes: the first {len(small.readers):,} tokens, 100 topics, one thread.",
        "Peer | Its perplexity | Its time | UniZ | UniZ's sweeps | Times sooner",
        variational(small),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="of .txt or .md files")
    parser.add_argument("--tokens", type=int, default=2_300_000, help="how many words to take")
    parser.add_argument("--race", type=int, choices=RACES, help="only tomotopy, at so many topics")
    args = parser.parse_args()

    corpus = read_corpus(args.folder, args.tokens) if args.folder else generate_corpus(args.tokens)
    print(
        f"{len(corpus.readers):,} tokens of {'real' if args.folder else 'generated'} text, "
        f"{corpus.shape[0]:,} documents and {corpus.shape[1]:,} terms; alpha = beta = {ALPHA}. "
        "One thread is timed in CPU seconds, and two by the wall clock.\n"
    )
    race_table(row for k in ([args.race] if args.race else RACES) for row in race(corpus, k))
    if not args.race:
        call_tables(whole_calls(corpus))
        variational_table(corpus)


if __name__ == "__main__":
    main()
