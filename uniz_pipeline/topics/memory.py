"""How much memory training takes, known before it starts. Nothing here imports Numba."""

from uniz_pipeline import machine
from uniz_pipeline.errors import UniZError

# Above this many cells, the sampler returns float32 counts.
MAX_FLOAT64_CELLS = 2**25


def training_bytes(
    edges: int,
    slots: int,
    readers: int,
    writers: int,
    topics: int,
    *,
    method: str = "gibbs",
    model: str = "dual",
    average: int = 0,
) -> int:
    """The most that one fit holds at once: its result, but not its arguments or the interpreter.

    `slots` matters only to Gibbs sampling. It is the sum of the weights, each rounded up, and at
    most 8 an edge. Give `model="mixture"` only if there is a prior.
    """
    cells = (readers + writers) * topics
    if method != "gibbs":
        return 80 * edges + 40 * cells
    result = cells * (8 if cells <= MAX_FLOAT64_CELLS else 4)
    tables = (readers + writers) * (topics + 15) * (8 if model == "mixture" else 4)
    held = tables + result if average > 1 else max(tables, result)
    return 14 * slots + max(64 * edges, held + 4 * cells)


def require_memory(needed_bytes: int, what: str) -> None:
    """Refuse `what`, such as "Training the segment 'plays'", if the machine cannot hold it."""
    available = machine.memory()
    if needed_bytes > available:
        raise UniZError(
            f"{what} needs about {_size(needed_bytes)} of memory, and this machine has "
            f"{_size(available)}. Lower the number of topics, or keep fewer readers, writers or "
            "edges."
        )


def require_training_memory(
    edges: int,
    slots: int,
    readers: int,
    writers: int,
    topics: int,
    *,
    method: str = "gibbs",
    model: str = "dual",
    average: int = 0,
) -> None:
    needed = training_bytes(
        edges, slots, readers, writers, topics, method=method, model=model, average=average
    )
    require_memory(
        needed,
        f"Fitting {topics:,} topics to {readers:,} readers, {writers:,} writers "
        f"and {edges:,} edges",
    )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
