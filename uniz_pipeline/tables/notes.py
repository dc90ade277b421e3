"""What a reader has decided about a file by itself, such as its encoding, for the run to say.

A log's notes are shown in Dagster, so a note quotes no cell.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

_SAY = ContextVar[Callable[[str], None]]("say", default=lambda _: None)
_FILE = ContextVar("file", default="")


@contextmanager
def noting_to(say: Callable[[str], None]) -> Iterator[None]:
    """Pass the notes of the readers in this block to `say`, each only once."""
    token = _SAY.set(cache(say))
    try:
        yield
    finally:
        _SAY.reset(token)


@contextmanager
def kept_notes() -> Iterator[list[str]]:
    """Also keep the notes of this block in a list, to say them again without reading the file."""
    kept, say = list[str](), _SAY.get()

    def keep(message: str) -> None:
        kept.append(message)
        say(message)

    with noting_to(keep):
        yield kept


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Start each note in this block with the name of the file."""
    outer = _FILE.get()
    _FILE.set(file or outer)
    try:
        yield
    finally:
        _FILE.set(outer)  # not by a token: a reader that yields may be closed in another context


def file_being_read() -> str:
    return _FILE.get()


def note(message: str) -> None:
    _SAY.get()(f"{file}: {message}" if (file := _FILE.get()) else message)
