"""What a reader has decided about a file by itself, such as its encoding, for the run to say."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SAY = ContextVar[Callable[[str], None]]("say", default=lambda _: None)


@contextmanager
def noting_to(say: Callable[[str], None]) -> Iterator[None]:
    """Pass the notes of the readers in this block to `say`."""
    token = _SAY.set(say)
    try:
        yield
    finally:
        _SAY.reset(token)


def note(message: str) -> None:
    _SAY.get()(message)
