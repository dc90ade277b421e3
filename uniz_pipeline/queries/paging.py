"""Paging of approximate rankings, such that a later page never repeats or skips a row."""

from collections.abc import Callable, Hashable
from typing import TypeVar

T = TypeVar("T")
DEEPEST = 1000


def paged(
    best: Callable[[int], list[T]], key: Callable[[T], Hashable], usual: int, k: int
) -> list[T]:
    """Return the first k of a ranking, in an order that does not depend on k.

    `best(n)` weighs more candidates as n grows, so it is asked only for `usual` and for DEEPEST.
    What only the deeper search finds comes after the usual answer, even if it scores higher.
    """
    found = best(usual)
    if k > usual:
        listed = set(map(key, found))
        found += [each for each in best(max(k, DEEPEST)) if key(each) not in listed]
    return found[:k]
