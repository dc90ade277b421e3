"""Most popular, LDA at the paper's settings, and LDA tuned on validation pairs."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from uniz_pipeline.logs.evaluation.scores import Doubles, Predictor, Task, perplexity
from uniz_pipeline.project.log_settings import PAPER
from uniz_pipeline.topics.incorporate import Recipe, fit_model
from uniz_pipeline.topics.segment import Segment

VALIDATION_SHARE = 0.1
DISCOUNTS = (0.0, 0.25, 0.5, 0.75, 0.9)
STEP = 3.0
MAX_STEPS = 4  # from the start, for each of alpha and beta


@dataclass(frozen=True)
class Lda:
    alpha: float
    beta: float
    average: int = 0  # sweeps
    damped: bool = False  # whether repeats of a pair count for less

    def fit(self, task: Task, topics: int, seed: int, threads: int | None) -> Predictor:
        segment = task.segment.damped() if self.damped else task.segment
        recipe = Recipe(
            alpha=self.alpha, beta=self.beta, average=self.average, uniform_start=not self.average
        )
        counts = fit_model(segment, {}, recipe, topics=topics, seed=seed, threads=threads).counts
        readers, writers = (counts[t].values for t in (segment.reader_type, segment.writer_type))
        return by_topics(shares(readers + self.alpha, 1), shares(writers + self.beta, 0))

    def __str__(self) -> str:
        repeats = "damped" if self.damped else "counted in full"
        return f"alpha {self.alpha:.3g}, beta {self.beta:.3g}, repeats {repeats}"


PAPER_LDA = Lda(PAPER["alpha"], PAPER["beta"])
START = Lda(0.1, 0.03, average=50, damped=True)


def shares(counts: np.typing.NDArray[np.floating], axis: int) -> Doubles:
    return np.asarray(counts / counts.sum(axis=axis, keepdims=True, dtype=np.float64))


def by_topics(theta: Doubles, phi: Doubles) -> Predictor:
    """p(item | user), the sum over topics of p(z | user) p(item | z)."""
    return lambda users: theta[users] @ phi.T


def popularity(task: Task) -> Doubles:
    """Estimate p(item) for a user who lacks it, from its number of users.

    Each user is left out in turn. That shows how far to discount the counts, which matters where
    most queries occur once.
    """
    users = np.bincount(task.known.indices, minlength=len(task.items))
    others = users[users > 1]  # an item of one user only could not have been recommended to them

    def likelihood(discount: float) -> float:
        return float(others @ np.log((others - 1 - discount) / (users - discount).sum()))

    kept = users - max(DISCOUNTS, key=likelihood)
    return np.asarray(0.99 * kept / kept.sum() + 0.01 / len(users))


def most_popular(task: Task) -> Predictor:
    chances = popularity(task)
    return lambda rows: np.tile(chances, (len(rows), 1))


def validation_task(segment: Segment, seed: int) -> Task:
    """Return the task of predicting a tenth of the training pairs from the others."""
    chosen = np.random.default_rng([seed, 2]).random(segment.edges.height) < VALIDATION_SHARE
    return Task.of(
        replace(segment, edges=segment.edges.filter(~chosen)), segment.edges.filter(chosen)
    )


def tune_lda(segment: Segment, topics: int, seed: int, threads: int | None) -> Lda:
    """Walk along alpha, then beta, while validation perplexity falls; then try full repeats."""
    task = validation_task(segment, seed)
    if not task.held_out.nnz:
        return START
    loss = cache(lambda lda: perplexity(task, lda.fit(task, topics, seed, threads)))
    best = START
    for on_alpha, on_beta in ((STEP, 1), (1 / STEP, 1), (1, STEP), (1, 1 / STEP)):
        for _ in range(MAX_STEPS):
            alpha, beta = round(best.alpha * on_alpha, 9), round(best.beta * on_beta, 9)
            if loss(trial := replace(best, alpha=alpha, beta=beta)) >= loss(best):
                break
            best = trial
    return min(best, replace(best, damped=False), key=loss)
