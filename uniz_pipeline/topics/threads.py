"""The threads on which the topic engines run their kernels."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def thread_mapper(threads: int) -> Iterator[Mapper]:
    """Yield a `map` that runs on plain threads. Numba's pool aborts if two callers share it."""
    if threads == 1:
        yield map
        return

    def mapper(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        # The caller works too, so a stage starts without waiting for any thread to wake.
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = function(item)

        helpers = [pool.submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    with ThreadPoolExecutor(threads - 1, thread_name_prefix="topics") as pool:
        yield mapper
