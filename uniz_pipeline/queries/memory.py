"""What repeated questions keep in memory, and when it is loaded."""

from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar, cast

T = TypeVar("T")
SCANS = 4  # more than one command needs of any table, so a command loads none


class Memory:
    """Values by name, each loaded once however many threads ask."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}
        self._asked: dict[str, int] = {}

    def always(self, name: str, load: Callable[[], T]) -> T:
        if name not in self._values:
            with self._locks.setdefault(name, Lock()):
                if name not in self._values:
                    self._values[name] = load()
        return cast(T, self._values[name])

    def if_repeated(self, name: str, load: Callable[[], T]) -> T | None:
        """None at first, and while another thread loads it: the caller then scans the table."""
        if name not in self._values:
            self._asked[name] = self._asked.get(name, 0) + 1  # a lost count costs one more scan
            lock = self._locks.setdefault(name, Lock())
            if self._asked[name] <= SCANS or not lock.acquire(blocking=False):
                return None
            try:
                if name not in self._values:
                    self._values[name] = load()
            finally:
                lock.release()
        return cast(T, self._values[name])
