"""An estimate of the memory that training takes. It is made without importing Numba."""

from typing import NamedTuple

from uniz_pipeline import machine
from uniz_pipeline.errors import UniZError

# Above this many cells, the sampler returns float32 counts.
MAX_FLOAT64_CELLS = 2**25
# g groups take g**3 times this many slots: more groups allow more threads, but reuse rows less.
SLOTS_FOR_ONE_GROUP = 2**14
MAX_GROUPS = 16


def row_width(topics: int) -> int:
    """Return the length of a row of the sampler's tables, which is padded to whole vectors."""
    return 4 if topics <= 4 else -(-topics // 16) * 16


def group_count(slots: int) -> int:
    """Return the number of groups that the sampler splits the readers and the writers into."""
    groups = 1
    while groups < MAX_GROUPS and (2 * groups) ** 3 * SLOTS_FOR_ONE_GROUP <= slots:
        groups *= 2
    return groups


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
    """Estimate the peak memory of one fit, with its result but without its arguments.

    `slots` matters only to Gibbs sampling. It is the sum of the weights, each rounded up, and at
    most 8 an edge. Give `model="mixture"` only if there is a prior.
    """
    entities = readers + writers
    cells = entities * topics
    if method != "gibbs":
        # Merging repeated pairs; then old and new float64 factors, and their normalised copies.
        return max(80 * edges, 40 * edges + (26 if method == "plsa" else 32) * cells)

    # The checked edges, and the slots twice over while they are sorted.
    laying_out = 16 * edges + 24 * slots + 40 * entities
    tables = 4 * entities * row_width(topics) * (2 if model == "mixture" else 1)
    result = cells * (8 if cells <= MAX_FLOAT64_CELLS else 4)
    # The result is written only once the tables are gone, unless it is an average.
    held = tables + result if average > 1 else max(tables, result)
    # Counts are made in float64 a group at a time, and two groups can be alive at once.
    counting = 8 * max(readers, writers) * topics * 2 // group_count(slots)
    return max(laying_out, 14 * slots + 32 * entities + held + min(counting, 8 * cells))


class Room(NamedTuple):
    """Some memory, and who has it."""

    size: int
    owner: str

    @staticmethod
    def here() -> "Room":
        return Room(machine.memory(), "this machine")


def require_memory(needed_bytes: int, what: str, room: Room | None = None) -> None:
    """Refuse `what`, such as "Training the segment 'plays'", if there is no room for it."""
    available, owner = room or Room.here()
    if needed_bytes > available:
        raise UniZError(
            f"{what} needs about {machine.size_text(needed_bytes)} of memory, and {owner} "
            f"has {machine.size_text(available)}. Lower the number of topics, or keep fewer "
            "readers, writers or edges."
        )
